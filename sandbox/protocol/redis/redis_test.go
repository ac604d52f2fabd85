package redis

import (
	"slices"
	"strings"
	"testing"

	"github.com/gate/gate/sandbox/protocol"
	"github.com/gate/gate/sandbox/protocol/protocoltest"
	"github.com/gate/gate/sandbox/spec"
)

// pipeline takes commands with a semicolon between them.
func pipeline(lines string) (sent []byte) {
	for line := range strings.SplitSeq(lines, ";") {
		list := value{kind: '*'}
		for _, word := range Words(line) {
			list.items = append(list.items, value{kind: '$', text: []byte(word)})
		}
		sent = list.appendTo(sent, 2)
	}
	return sent
}

func stubs() []spec.SocketStub {
	stub := func(when, out string, form spec.Form) spec.SocketStub {
		return spec.SocketStub{Protocol: spec.Redis, At: protocoltest.At, When: when, Out: []byte(out),
			Reply: spec.Reply{Form: form}}
	}
	denied, elsewhere := stub("GET secret", "", 0), stub("GET far", "9", spec.TextForm)
	denied.Error, elsewhere.Database = "NOPERM no", "2"
	return []spec.SocketStub{
		stub("LLEN a", "3", 0), stub("INFO memory", "used:12\r\n", spec.TextForm),
		stub(`TYPE "a b"`, "list", spec.StatusForm),
		stub("HGETALL h", `{"b": "1", "a": "\\x00"}`, 0), stub(`KEYS \*`, `["k", null, 1.5, true]`, 0),
		stub("GET none", "null", 0),
		denied, elsewhere,
	}
}

const noStub = "-ERR no stub of the gate's answers this command "

var conversations = []struct{ sent, replies, decoded, missed string }{
	{`info MEMORY; AUTH me pw; llen a; TYPE 'a b'; PING`, "$9 used:12  +OK :3 +list +PONG ",
		"info MEMORY => used:12\r\n\nllen a => 3\nTYPE \"a b\" => list", ""},
	{"LLEN A", noStub, "LLEN A => ERR no stub of the gate's answers this command", "LLEN A"},
	{"HGETALL h; GET none; GET secret", "*4 $1 b $1 1 $1 a $1 \x00 $-1 -NOPERM no ",
		"HGETALL h => {\"b\": \"1\",\n \"a\": \"\\\\x00\"}\nGET none => null\nGET secret => NOPERM no", ""},
	{"HELLO 3 AUTH me pw; KEYS *", "*4 $1 k _ ,1.5 #t ", `KEYS * => ["k", null, 1.5, true]`, ""},
	{"KEYS a", noStub, "KEYS a => ERR no stub of the gate's answers this command", "KEYS a"},
	{"MULTI; SELECT 2; GET far; EXEC; QUIT; LLEN a", "+OK +QUEUED +QUEUED *2 +OK $1 9 +OK ", "GET far => 9", ""},
	{"GET far", noStub, "GET far => ERR no stub of the gate's answers this command", "GET far"},
	{"SUBSCRIBE a", noStub, "its commands of Redis could not be followed: no stub sends messages unasked, as for a subscription", "SUBSCRIBE a"},
}

func decode(sent, received []byte) (transcript spec.Transcript, known bool) {
	known = New(nil, nil).Decode(spec.Connection{RoundTrips: []spec.RoundTrip{{Sent: sent, Reply: received}}}, &transcript)
	return transcript, known
}

func TestWhatIsServedIsDecoded(t *testing.T) {
	for _, c := range conversations {
		var log protocol.Log
		replies := protocoltest.Talk(New(stubs(), &log), pipeline(c.sent))
		transcript, _ := decode(pipeline(c.sent), replies)
		decoded, missed := protocoltest.Show(transcript), protocoltest.Missed(&log)
		if !strings.HasSuffix(strings.ReplaceAll(string(replies), "\r\n", " "), c.replies) || decoded != c.decoded ||
			missed != c.missed {
			t.Errorf("%s: the replies %q were decoded as %q, and it missed %q", c.sent, replies, decoded, missed)
		}
		if strings.Contains(c.sent, "AUTH") && transcript.Logins[0].Password != "pw" {
			t.Errorf("%s: the password is %q", c.sent, transcript.Logins[0].Password)
		}
	}
}

func TestCommandsOnLinesAreKnownByTheirReplies(t *testing.T) {
	for _, c := range []struct {
		sent, replies string
		known         bool
	}{
		{"INFO\r\nQUIT\r\n", "$1\r\na\r\n+OK\r\n", true}, {"PING\n", "+PONG\r\n", true}, {"LLEN a\n", ":1\r\n", true},
		{"stats\r\n", "STAT pid 1\r\nEND\r\n", false}, {"OFFSET\n", "-5\n", false}, {"PING\n", "+PONG\r\nmore\r\n", false},
	} {
		if _, known := decode([]byte(c.sent), []byte(c.replies)); known != c.known {
			t.Errorf("%q with %q: known is %v", c.sent, c.replies, known)
		}
	}
}

func FuzzRedis(f *testing.F) {
	all := stubs()
	for _, c := range conversations {
		f.Add(pipeline(c.sent), protocoltest.Talk(New(all, &protocol.Log{}), pipeline(c.sent)))
	}
	f.Add([]byte("INFO\r\nGET \"a\\n\"\n"), []byte("=5\r\ntxt:a\r\n~2\r\n(12\r\n!1\r\ne\r\n"))
	f.Fuzz(func(t *testing.T, sent, received []byte) {
		protocoltest.Talk(New(all, &protocol.Log{}), sent)
		transcript, _ := decode(sent, received)
		for _, q := range transcript.Queries {
			words := Words(q.Text)
			if !slices.Equal(words, Words(Line(words))) {
				t.Fatalf("%q is written as %q", words, Line(words))
			}
			var log protocol.Log
			stub := spec.SocketStub{Protocol: spec.Redis, At: protocoltest.At, When: "*", Out: q.Data, Reply: q.Reply}
			protocoltest.Talk(New([]spec.SocketStub{stub}, &log), pipeline("GET a"))
			if missed := protocoltest.Missed(&log); missed != "" {
				t.Fatalf("the reply %q cannot be replayed: %s", q.Data, missed)
			}
		}
	})
}

func BenchmarkWordsOfALongCommand(b *testing.B) {
	line := "MGET" + strings.Repeat(" queue:12345", 100_000)
	for b.Loop() {
		Words(line)
	}
}
