package raw

import (
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gate/gate/sandbox/protocol"
	"github.com/gate/gate/sandbox/spec"
)

var (
	here    = spec.Address{Network: "tcp", Host: "db", Port: 1}
	service = protocol.Service{Names: []spec.Address{here}}
)

// scripted is a client that sends some parts, one for each read, and then hangs up.
type scripted struct {
	net.Conn
	parts   []string
	replies strings.Builder
}

func (s *scripted) SetReadDeadline(time.Time) error { return nil }
func (s *scripted) Write(data []byte) (int, error)  { return s.replies.Write(data) }

func (s *scripted) Read(buffer []byte) (int, error) {
	if len(s.parts) == 0 {
		return 0, io.EOF
	}
	size := copy(buffer, s.parts[0])
	s.parts = s.parts[1:]
	return size, nil
}

func stub(when, out string) spec.SocketStub {
	return spec.SocketStub{At: here, When: when, Out: []byte(out)}
}

func unanswered(log *protocol.Log) (sent []string) {
	_, exchanges, _ := log.Entries()
	for _, x := range exchanges {
		if x.Stub < 0 {
			sent = append(sent, x.Sent)
		}
	}
	return sent
}

func TestStreams(t *testing.T) {
	type stubs = []spec.SocketStub
	once, last, banner, elsewhere := stub("a", "1"), stub("a", "1"), stub("", "hi"), stub("a", "0")
	once.Times, last.Close, banner.Close, elsewhere.At.Port = 1, true, true, 2
	exact := func(when string, closes bool) stubs {
		return stubs{{At: here, When: when, Out: []byte("1"), Close: closes, Exact: true}}
	}
	for name, c := range map[string]struct {
		stubs                     stubs
		sent, replies, unanswered string
	}{
		"a probe":                    {stubs{stub("a", "1")}, "", "", ""},
		"a greeting":                 {stubs{stub("a", "1"), stub("", "hi")}, "a", "hi1", ""},
		"a message in parts":         {stubs{stub("abc", "1")}, "a b c", "1", ""},
		"messages sent ahead":        {stubs{stub("a", "1"), stub("b", "2")}, "aba", "121", ""},
		"the whole before the start": {stubs{stub("a", "1"), stub("ab", "2")}, "ab", "2", ""},
		"a final star":               {stubs{stub("a*", "1")}, "a b a", "1", ""},
		"a final star in HTTP":       {stubs{stub("GET*", "1")}, "GET_/_HTTP/1.0\n \n GET_/_HTTP/1.0\n\n", "11", ""},
		"no match":                   {stubs{stub("a", "1")}, "a x a", "1", "x"},
		"a stub that is used up":     {stubs{once}, "a a", "1", "a"},
		"another address":            {stubs{elsewhere, stub("a", "1")}, "a", "1", ""},
		"hanging up":                 {stubs{last}, "a a", "1", ""},
		"more before an exact end":   {exact("a", true), "ab", "", "ab"},
		"more after an exact end":    {exact("a", true), "a b", "1", "b"},
		"a star of its own":          {exact("KEYS \\*\n", false), "KEYS_*\n KEYS_a\n", "1", "KEYS a\n"},
		"a star is within a line":    {exact("AUTH *\n", false), "AUTH_a\nFLUSH\n", "1", "FLUSH\n"},
		"a banner does not listen":   {stubs{banner}, "a", "hi", "a"},
	} {
		var log protocol.Log
		client := &scripted{}
		for part := range strings.SplitSeq(c.sent, " ") {
			client.parts = append(client.parts, strings.ReplaceAll(part, "_", " "))
		}
		spoke := New(c.stubs, &log).Serve(protocol.Client{Conn: client, To: service})
		missed := strings.Join(unanswered(&log), " ")
		if client.replies.String() != c.replies || missed != c.unanswered || spoke != (c.sent != "") {
			t.Errorf("%s: replied %q, missed %q, and spoke is %v", name, client.replies.String(), missed, spoke)
		}
	}
}

func TestADatagramIsMatchedAsAWhole(t *testing.T) {
	var log protocol.Log
	fallback := stub("", "any")
	fallback.Times = 1
	server := New([]spec.SocketStub{stub("a", "1"), fallback}, &log)
	for _, c := range [][2]string{{"a", "1"}, {"ab", "any"}, {"ac", ""}} {
		if reply, _ := server.Answer(service, []byte(c[0])); string(reply) != c[1] {
			t.Errorf("%q got %q, want %q", c[0], reply, c[1])
		}
	}
	if got := unanswered(&log); !slices.Equal(got, []string{"ac"}) {
		t.Errorf("%q went unanswered", got)
	}
}
