package web

import (
	"io"
	"net"
	"net/http"
	"testing"

	"github.com/gate/gate/sandbox/spec"
)

func TestAReplyIsSentAsGiven(t *testing.T) {
	header := func(name, value string) []spec.Header { return []spec.Header{{Name: name, Value: value}} }
	for _, c := range []struct {
		method string
		reply  spec.HTTPStub
		want   string
		goesOn bool
	}{
		{"GET", spec.HTTPStub{Status: 200, Headers: header("x-odd", "é"), Body: []byte("a")},
			"200 OK\r\nx-odd: é\r\nContent-Length: 1\r\n\r\na", true},
		{"HEAD", spec.HTTPStub{Status: 200, Body: []byte("abc")}, "200 OK\r\nContent-Length: 3\r\n\r\n", true},
		{"GET", spec.HTTPStub{Status: 204}, "204 No Content\r\n\r\n", true},
		{"GET", spec.HTTPStub{Status: 200, Headers: header("Content-Length", "9"), Body: []byte("a")},
			"200 OK\r\nContent-Length: 9\r\n\r\na", false},
		{"GET", spec.HTTPStub{Status: 200, Headers: header("Transfer-Encoding", "chunked"), Body: []byte("a")},
			"200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n", true},
		{"GET", spec.HTTPStub{Status: 200, Headers: header("Transfer-Encoding", "chunked"),
			Body: []byte("1\r\na\r\n0\r\n\r\n")},
			"200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n", true},
	} {
		ours, theirs := net.Pipe()
		goesOn := make(chan bool, 1)
		go func() {
			goesOn <- writeReply(ours, &http.Request{Method: c.method}, c.reply)
			ours.Close()
		}()
		if got, _ := io.ReadAll(theirs); string(got) != "HTTP/1.1 "+c.want || <-goesOn != c.goesOn {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
