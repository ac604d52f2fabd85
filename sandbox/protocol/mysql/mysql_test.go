package mysql

import (
	"bytes"
	"encoding/hex"
	"slices"
	"strings"
	"testing"

	"github.com/gate/gate/sandbox/protocol"
	"github.com/gate/gate/sandbox/protocol/protocoltest"
	"github.com/gate/gate/sandbox/spec"
)

func packet(sequence byte, payload string) []byte {
	return append(append(appendNumber(nil, uint64(len(payload)), 3), sequence), payload...)
}

// client returns a login with a proof, and some commands.
func client(capabilities uint64, proof string, commands ...string) []byte {
	start := appendNumber(nil, capabilities|protocol41|withDatabase, 4)
	sent := packet(1, string(start)+strings.Repeat("\x00", 24)+string(appendNumber(nil, capabilities>>32, 4))+"me\x00"+
		string(appendCounted(nil, []byte(proof)))+"app\x00")
	for _, command := range commands {
		sent = append(sent, packet(0, command)...)
	}
	return sent
}

func stubs() []spec.SocketStub {
	query := func(text, columns string, cells ...[]string) spec.SocketStub {
		return protocoltest.Query(spec.MySQL, text, strings.Split(columns, ", "), cells...)
	}
	denied, elsewhere := query("select secret", "x text"), query("select far", "x int", []string{"9"})
	second, last := query("call p()", "b int", []string{"2"}), query("call p()", "")
	denied.Error, denied.Code, elsewhere.Database = "denied", "1142 (42000)", "other"
	second.Further, last.Further, last.Columns, last.Affected = true, true, nil, 3
	return []spec.SocketStub{
		query("select a from t where a = 'it''s' and n = -5 and z is NULL",
			"a varchar, b blob, n bigint unsigned not null, m tinyint, f double, d datetime, t time, e date, z int, c decimal",
			[]string{"", `\x00ff`, "18446744073709551615", "-3", "0.5", "2026-01-02 03:04:05.250000", "-30:00:01", "2026-01-02",
				`\N`, "1.50"}),
		query("call p()", "a int", []string{"1"}), second, last, denied, elsewhere,
		query(statistics, "s text", []string{"Uptime: 5"}),
	}
}

const allKinds = `(|\x00ff|18446744073709551615|-3|0.5|2026-01-02 03:04:05.250000|-30:00:01|2026-01-02|\N|1.50)`

var conversations = []struct {
	name         string
	sent         []string
	want, missed string
}{
	{"text", []string{"\x03SELECT `a` FROM t WHERE a = \"it\\'s\" AND n = '-5' AND z IS null"},
		"SELECT `a` FROM t WHERE a = \"it\\'s\" AND n = '-5' AND z IS null => " + allKinds, ""},
	{"binary", []string{
		"\x16select a from t where a = ? and n = ? and z is ?", "\x18\x01\x00\x00\x00\x00\x00it's",
		"\x17\x01\x00\x00\x00\x00\x01\x00\x00\x00\x04\x01\xfd\x00\x02\x00\x06\x00\xfb\xff", "\x19\x01\x00\x00\x00",
	}, "select a from t where a = 'it''s' and n = -5 and z is NULL => " + allKinds, ""},
	{"a driver's own", []string{"\x03SET NAMES utf8mb4", "\x03SET @@session.autocommit = OFF", "\x0e", "\x1b\x00\x00",
		"\x03COMMIT"}, "", ""},
	{"a global setting", []string{"\x03SET GLOBAL wait_timeout = 1"},
		"SET GLOBAL wait_timeout = 1 => 1105 (HY000) no stub of the gate's answers this query",
		"SET GLOBAL wait_timeout = 1"},
	{"several results", []string{"\x03call p()"}, "call p() => (1)\ncall p() => (2)\ncall p() => 3 affected", ""},
	{"several, to an error", []string{"\x03use other; select far; select secret; select 1"},
		"select far => (9)\nselect secret => 1142 (42000) denied", ""},
	{"another database", []string{"\x02other", "\x03select far", "\x09"},
		"select far => (9)\nCOM_STATISTICS => (Uptime: 5)", ""},
	{"a short packet", []string{"\x16select a from t where a = ? and n = ? and z is ?", "\x17\x01\x00\x00\x00\x00"},
		"its packets of MySQL could not be followed: " + errMalformed.Error(), "the client's message is not MySQL's: " +
			errMalformed.Error()},
}

func decode(sent, received []byte) (transcript spec.Transcript) {
	New(nil, nil).Decode(spec.Connection{RoundTrips: []spec.RoundTrip{{Reply: received}, {Sent: sent}}}, &transcript)
	return transcript
}

func TestWhatIsServedIsDecoded(t *testing.T) {
	for _, c := range conversations {
		var log protocol.Log
		sent := client(multiStatements, "", c.sent...)
		got := protocoltest.Show(decode(sent, protocoltest.Talk(New(stubs(), &log), sent)))
		if missed := protocoltest.Missed(&log); got != c.want || missed != c.missed {
			t.Errorf("%s: got\n%s\nand missed %q", c.name, got, missed)
		}
	}
}

// newer returns a conversation with a server that offers all the capabilities which change the form of a packet.
func newer() (sent, received []byte) {
	column := "\x03def\x00\x00\x00\x01n\x01n\x00\x0c\x3f\x00\x01\x00\x00\x00\x08\x01\x00\x00\x00\x00"
	return client(deprecateEOF|queryAttributes|extendedColumns|cachedColumns, "",
			"\x03\x01\x01\x00\x01\x01\x00\x01a\x05select n"), slices.Concat(
			packet(0, "\x0a11.0\x00\x01\x00\x00\x00abcdefgh\x00\xfe\xff\x2d\x02\x00\xff\xff\x15\x00\x00\x00\x00\x00\x00\xff\x00\x00\x00ijklmnopqrst\x00"),
			packet(2, "\xfemysql_native_password\x00abcdefghijklmnopqrst\x00"), packet(4, "\x00\x00\x00\x02\x00\x00\x00"),
			packet(1, "\xff\xff\xff progress"), packet(2, "\x01\x01"), packet(3, column), packet(4, "\x017"),
			packet(5, "\xfe\x00\x00\x02\x00\x00\x00"))
}

func TestTheFormsOfNewerServers(t *testing.T) {
	transcript := decode(newer())
	if got := protocoltest.Show(transcript); got != "select n => (7)" ||
		transcript.Queries[1].Columns[0].Type != "bigint not null" {
		t.Errorf("got %q", got)
	}
}

func TestALoginTellsItsPasswordFromOthers(t *testing.T) {
	// PyMySQL made these of "pencil" and the nonce of the stub's greeting.
	for _, proof := range []string{"5279aebaa4562b3363b3e2c4329e2c19e8fb2797",
		"a4768237b040eef7295d9c34845afb4d4adbf9571c705e77f616caa29fa4edc8"} {
		raw, _ := hex.DecodeString(proof)
		sent := client(0, string(raw))
		login := decode(sent, protocoltest.Talk(New(stubs(), &protocol.Log{}), sent)).Logins[0]
		if !login.Is("pencil") || login.Is("pen") {
			t.Errorf("the proof %s does not", proof)
		}
	}
}

func TestAPacketOfSeveralParts(t *testing.T) {
	for _, size := range []int{maxPart - 1, maxPart, maxPart + 1} {
		var c session
		c.send(make([]byte, size))
		stream := bytes.NewReader(c.out)
		if payload, _, err := readPacket(stream, 2*maxPart); len(payload) != size || err != nil || stream.Len() > 0 {
			t.Errorf("%d bytes came back as %d, with %v", size, len(payload), err)
		}
	}
}

func FuzzMySQL(f *testing.F) {
	all := stubs()
	for _, c := range conversations {
		sent := client(multiStatements, "proof", c.sent...)
		f.Add(sent, protocoltest.Talk(New(all, &protocol.Log{}), sent))
	}
	sent, received := newer()
	f.Add(sent, received)
	server := New(all, nil)
	f.Fuzz(func(t *testing.T, sent, received []byte) {
		server.Answers = protocol.NewAnswers(spec.MySQL, all, &protocol.Log{})
		protocoltest.RequireTables(t, decode(sent, protocoltest.Talk(server, sent)))
		transcript := decode(sent, received)
		protocoltest.RequireTables(t, transcript)
		for _, login := range transcript.Logins {
			login.Is("pencil")
		}
	})
}
