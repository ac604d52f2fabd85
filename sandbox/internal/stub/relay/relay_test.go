package relay

import (
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gate/gate/sandbox/protocol"
	"github.com/gate/gate/sandbox/spec"
)

func serviceOn(network string) protocol.Service {
	return protocol.Service{Names: []spec.Address{{Network: network, Host: "a", Port: 1}}}
}

func turnsOf(connection *spec.Connection) (text string) {
	for _, trip := range connection.RoundTrips {
		text += fmt.Sprintf("[%s|%s]", trip.Sent, trip.Reply)
	}
	return text
}

func TestATapSplitsWhatIsSaidIntoRoundTrips(t *testing.T) {
	// In an event, > is from the client and < from the server. One with no text is the end of that side.
	for _, c := range []struct {
		network, events, turns string
		closed                 bool
	}{
		{"tcp", ">a >b <1 <2 >c <3", "[ab|12][c|3]", false},
		{"tcp", "<hi >a <1 < >", "[|hi][a|1]", true},
		{"tcp", ">a > <1 <", "[a|1]", false},
		{"udp", ">a >b <1", "[a|][b|1]", false},
	} {
		var recorder Recorder
		tap := recorder.NewTap(serviceOn(c.network), false)
		for event := range strings.FieldsSeq(c.events) {
			tap.add([]byte(event[1:]), event[0] == '>', len(event) == 1)
		}
		if connection := recorder.Connections()[0]; turnsOf(connection) != c.turns || connection.Closed != c.closed || connection.Cut {
			t.Errorf("%q: got %s, closed %v, cut %v", c.events, turnsOf(connection), connection.Closed, connection.Cut)
		}
	}
}

func TestARecordingIsBounded(t *testing.T) {
	recorder := Recorder{size: spec.MaxRecordedBytes - 1}
	for range 2 * spec.MaxRecordedCalls {
		recorder.NewTap(serviceOn("tcp"), false).add([]byte("a"), true, false)
	}
	connections := recorder.Connections()
	if len(connections) != spec.MaxRecordedCalls+1 || connections[0].Cut || !connections[1].Cut || len(connections[1].RoundTrips) > 0 {
		t.Errorf("got %d, of which the first two are %+v and %+v", len(connections), connections[0], connections[1])
	}
}

func upstreamAt(t *testing.T, network, address string) *Upstream {
	u := &Upstream{Network: network, Address: address, Ended: t.Context(), Working: &sync.WaitGroup{}}
	t.Cleanup(u.Working.Wait)
	return u
}

func TestAServiceThatIsDownIsNotReached(t *testing.T) {
	u := upstreamAt(t, "unix", filepath.Join(t.TempDir(), "s"))
	dialing, _ := u.Dial(nil)
	if _, err := dialing(); err == nil || u.Reached() {
		t.Errorf("the error is %v, and reached is %v", err, u.Reached())
	}
}

func TestEachClientOfDatagramsGetsItsOwnReplies(t *testing.T) {
	echo, err := net.ListenPacket("udp4", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer echo.Close()
	var recorder Recorder
	u := upstreamAt(t, "udp", echo.LocalAddr().String())
	u.NewTap = func() *Tap { return recorder.NewTap(serviceOn("udp"), false) }
	replies := make(chan string)
	for _, client := range []string{"a", "b", "a"} {
		u.Send(&net.UnixAddr{Name: client}, []byte(client), func(reply []byte) { replies <- client + string(reply) })
		buffer := make([]byte, 8)
		size, from, _ := echo.ReadFrom(buffer)
		echo.WriteTo(buffer[:size], from)
		if got := <-replies; got != client+client {
			t.Errorf("the client %s and its reply are %q", client, got)
		}
	}
	if connections := recorder.Connections(); len(connections) != 2 || turnsOf(connections[0]) != "[a|a][a|a]" {
		t.Errorf("got %d connections, and the first is %s", len(connections), turnsOf(connections[0]))
	}
}
