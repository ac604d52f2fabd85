package protocol

import (
	"io"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/gate/gate/sandbox/spec"
)

func TestWhichAddressesStandForAService(t *testing.T) {
	resolved := map[string]string{"/var/run/a": "/run/a"}
	for _, c := range []struct {
		names, at string
		want      bool
	}{
		{"192.0.2.1:80 web:80", "web:80", true},
		{"web.lan:80", "*.lan:*", true},
		{"web:80", "web:81", false},
		{"web:80", "udp:web:80", false},
		{"unix:/run/a", "unix:/var/run/a", true},
		{"unix:/run/a", "unix:/run/*", false},
		{"unix:@a1", "unix:@a*", true},
		{"unix:/run/a", "*:*", false},
	} {
		service := Service{Resolved: resolved}
		for name := range strings.FieldsSeq(c.names) {
			address, _ := spec.ParseAddress(name)
			service.Names = append(service.Names, address)
		}
		if at, err := spec.ParseAddress(c.at); err != nil || service.IsAt(at) != c.want {
			t.Errorf("%+v does not hold (%v)", c, err)
		}
	}
}

func TestAFullLogStillShowsEachStubAndSomeMisses(t *testing.T) {
	var log Log
	for range maxLogged {
		log.AddRequest(spec.Request{Stub: 0})
	}
	for _, c := range []struct {
		stub, times, extra int
		overflow           bool
	}{{1, 1, 1, false}, {1, 1, 1, true}, {-1, 2 * maxUnanswered, maxUnanswered, true}, {2, 2, maxUnanswered + 1, true}} {
		for range c.times {
			log.AddRequest(spec.Request{Stub: c.stub})
		}
		if requests, _, overflow := log.Entries(); len(requests) != maxLogged+c.extra || overflow != c.overflow {
			t.Errorf("got %d requests and %v after %+v", len(requests), overflow, c)
		}
	}
}

func TestUnansweredBytesAreLoggedOnceAndCutShort(t *testing.T) {
	var log Log
	long := strings.Repeat("a", maxSentBytes)
	for _, sent := range []string{"a", "a", long + "b", "\x16\x03one", "\x16\x03two"} {
		log.AddUnanswered(spec.Address{Host: "a", Port: 1}, "", []byte(sent), false)
	}
	want := []spec.Exchange{
		{Address: "a:1", Stub: -1, Sent: "a"}, {Address: "a:1", Stub: -1, Sent: long}, {Address: "a:1", Stub: -1, TLS: true},
	}
	if _, got, _ := log.Entries(); !slices.Equal(got, want) {
		t.Errorf("got %.40v", got)
	}
}

func TestPeekLeavesEverythingToBeRead(t *testing.T) {
	for parts, want := range map[string]string{"": "", "GET| /\n|more": "GET /\n", "\x16\x03|more": "\x16\x03"} {
		ours, theirs := net.Pipe()
		go func() {
			for part := range strings.SplitSeq(parts, "|") {
				io.WriteString(theirs, part)
			}
			theirs.Close()
		}()
		start, conn := Peek(ours, 0)
		all, _ := io.ReadAll(conn)
		if string(start) != want || string(all) != strings.ReplaceAll(parts, "|", "") {
			t.Errorf("%q: saw %q, and then read %q", parts, start, all)
		}
	}
}
