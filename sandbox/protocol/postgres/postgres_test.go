package postgres

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	pg "github.com/jackc/pgx/v5/pgproto3"

	"github.com/gate/gate/sandbox/protocol"
	"github.com/gate/gate/sandbox/protocol/protocoltest"
	"github.com/gate/gate/sandbox/spec"
)

type messages = []pg.FrontendMessage

func encode[M pg.Message](all ...M) (stream []byte) {
	for _, message := range all {
		stream, _ = message.Encode(stream)
	}
	return stream
}

func startAs(user, database string) pg.FrontendMessage {
	return &pg.StartupMessage{ProtocolVersion: pg.ProtocolVersion30,
		Parameters: map[string]string{"user": user, "database": database}}
}

func ask(queries ...string) (all messages) {
	for _, query := range queries {
		all = append(all, &pg.Query{String: query})
	}
	return all
}

func stubs() []spec.SocketStub {
	query := func(text, columns string, cells ...[]string) spec.SocketStub {
		return protocoltest.Query(spec.Postgres, text, strings.Split(columns, ", "), cells...)
	}
	denied, slow, insert, elsewhere := query("select secret", "x text"), query("select slow", "x text"),
		query("insert *", ""), query("select far", "x text")
	denied.Error, denied.Code, slow.Delay, elsewhere.Database = "denied"+hintMark+"ask", "42501", time.Hour, "other"
	insert.Columns, insert.Affected = nil, 3
	return []spec.SocketStub{
		query("select a, n from t", "a text, n int8", []string{"x", "1"}, []string{`\N`, "-2"}, []string{"", `\N`}),
		query("select n from t where a = 'x' and n > 5 and d < '2026-01-02'::date", "n int4", []string{"7"}),
		query("select kinds", "b bytea, f float8, n numeric, t timestamptz, i interval, l int4[], j jsonb, o bool, p 3220",
			[]string{`\x00ff`, "0.5", "12.50", "2026-01-02 03:04:05Z", "04:05:06", "{1,NULL}", `{"a": 1}`, "t",
				`\x0000000000000001`}),
		denied, insert, elsewhere, slow,
	}
}

var conversations = []struct {
	name         string
	sent         messages
	want, missed string
}{
	{"NULL is not an empty text", ask("SELECT  a,n FROM t -- all\n;"), `SELECT  a,n FROM t -- all => (x|1)(\N|-2)(|\N)`,
		""},
	{"a driver's own", ask("BEGIN", "SET datestyle TO 'ISO'", "/* ping */", "DEALLOCATE p1", "COMMIT"), "", ""},
	{"a setting that matters", ask("SET search_path = x"),
		"SET search_path = x => XX000 no stub of the gate's answers this query", "SET search_path = x"},
	{"several, to an error", ask("begin; insert into t values (';'); select secret; select far"),
		"insert into t values (';') => 3 affected\nselect secret => 42501 denied\nHINT:  ask", ""},
	{"a failed transaction", ask("begin", "select secret", "select far", "rollback", "insert 1"),
		"select secret => 42501 denied\nHINT:  ask\ninsert 1 => 3 affected", ""},
	{"another database", ask("select far"), "select far => XX000 no stub of the gate's answers this query", "select far"},
	{"a time limit", ask("set statement_timeout = '5s'", "select slow"),
		"select slow => 57014 canceling statement due to statement timeout", ""},
	{"parameters in binary", messages{
		&pg.Parse{Name: "s", Query: "select n from t where a = $1 and n > $3 and d < $2"},
		&pg.Describe{ObjectType: 'S', Name: "s"}, &pg.Sync{},
		&pg.Bind{PreparedStatement: "s", ParameterFormatCodes: []int16{1}, ResultFormatCodes: []int16{1},
			Parameters: [][]byte{[]byte("x"), {0, 0, 0x25, 0x1a}, {0, 0, 0, 0, 0, 0, 0, 5}}}, &pg.Execute{},
		&pg.Close{ObjectType: 'S'}, &pg.Sync{},
	}, "select n from t where a = 'x' and n > 5 and d < '2026-01-02'::date => (7)", ""},
	{"results in binary", messages{
		&pg.Parse{Query: "select kinds"}, &pg.Bind{ResultFormatCodes: []int16{1}}, &pg.Describe{ObjectType: 'P'},
		&pg.Execute{}, &pg.Sync{},
	}, `select kinds => (\x00ff|0.5|12.50|2026-01-02 03:04:05Z|04:05:06|{1,NULL}|{"a": 1}|t|\x0000000000000001)`, ""},
	{"a few rows at a time", messages{
		&pg.Parse{Query: "select a, n from t"}, &pg.Bind{}, &pg.Describe{ObjectType: 'P'}, &pg.Execute{MaxRows: 2},
		&pg.Flush{},
		&pg.Execute{MaxRows: 2}, &pg.Sync{},
	}, `select a, n from t => (x|1)(\N|-2)(|\N)`, ""},
	{"an error skips to the Sync", messages{
		&pg.Parse{Query: "select secret"}, &pg.Bind{}, &pg.Execute{}, &pg.Parse{Query: "select far"}, &pg.Bind{},
		&pg.Execute{}, &pg.Sync{},
	}, "select secret => 42501 denied\nHINT:  ask", ""},
}

func decode(sent, received []byte) (transcript spec.Transcript) {
	New(nil, nil).Decode(spec.Connection{RoundTrips: []spec.RoundTrip{{Sent: sent, Reply: received}}}, &transcript)
	return transcript
}

func TestWhatIsServedIsDecoded(t *testing.T) {
	for _, c := range conversations {
		var log protocol.Log
		sent := encode(append(messages{startAs("me", "app")}, c.sent...)...)
		got := protocoltest.Show(decode(sent, protocoltest.Talk(New(stubs(), &log), sent)))
		if missed := protocoltest.Missed(&log); got != c.want || missed != c.missed {
			t.Errorf("%s: got\n%s\nand missed %q", c.name, got, missed)
		}
	}
}

func TestMalformedBytesAreNamed(t *testing.T) {
	var log protocol.Log
	start := encode(startAs("me", "app"))
	greeting := protocoltest.Talk(New(stubs(), &log), append(start, "?\x00\x00\x00\x04"...))
	if missed := protocoltest.Missed(&log); !strings.Contains(missed, "not PostgreSQL's: unknown message type") {
		t.Errorf("the log has %q", missed)
	}
	ready := bytes.Index(greeting, []byte("Z\x00\x00\x00\x05I")) + 6
	transcript := decode(append(start, encode(ask("select 1")...)...), append(greeting[:ready], encode(&pg.DataRow{})...))
	if got := protocoltest.Show(transcript); !strings.Contains(got, "does not have the columns") ||
		transcript.Raw[0].RoundTrips != nil {
		t.Errorf("got %q", got)
	}
}

// logins holds one by each method, with the password "pencil". That of SCRAM is the example in RFC 7677.
func logins() (all [][2][]byte) {
	const nonce = "r=rOprNGfwEbeRWgbNEkqO%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0"
	add := func(sent messages, received ...pg.BackendMessage) {
		all = append(all, [2][]byte{encode(append(messages{startAs("user", "app")}, sent...)...), encode(received...)})
	}
	add(messages{&pg.PasswordMessage{Password: "pencil"}}, &pg.AuthenticationCleartextPassword{})
	add(messages{&pg.PasswordMessage{Password: "md5d3d9bcccbaa2fb5234570d4d0f22b055"}},
		&pg.AuthenticationMD5Password{Salt: [4]byte([]byte("salt"))})
	add(messages{
		&pg.SASLInitialResponse{AuthMechanism: scram, Data: []byte("n,,n=user,r=rOprNGfwEbeRWgbNEkqO")},
		&pg.SASLResponse{Data: []byte("c=biws," + nonce + ",p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ=")},
	}, &pg.AuthenticationSASL{AuthMechanisms: []string{scram}},
		&pg.AuthenticationSASLContinue{Data: []byte(nonce + ",s=W22ZaJ0SNY7soEsUEjb6gQ==,i=4096")})
	return all
}

func TestALoginTellsItsPasswordFromOthers(t *testing.T) {
	for i, streams := range logins() {
		login := decode(streams[0], streams[1]).Logins[0]
		if login.Password != "pencil" && (!login.Is("pencil") || login.Is("pen")) {
			t.Errorf("the login %d does not", i)
		}
	}
}

func FuzzPostgres(f *testing.F) {
	quick := stubs()[:len(stubs())-1]
	for _, c := range conversations {
		sent := encode(append(messages{startAs("me", "app")}, c.sent...)...)
		f.Add(sent, protocoltest.Talk(New(quick, &protocol.Log{}), sent))
	}
	for _, streams := range logins() {
		f.Add(streams[0], streams[1])
	}
	server := New(quick, nil)
	f.Fuzz(func(t *testing.T, sent, received []byte) {
		server.Answers = protocol.NewAnswers(spec.Postgres, quick, &protocol.Log{})
		protocoltest.RequireTables(t, decode(sent, protocoltest.Talk(server, sent)))
		protocoltest.RequireTables(t, decode(sent, received))
	})
}

// BenchmarkRows serves a result, and decodes it.
func BenchmarkRows(b *testing.B) {
	for _, count := range []int{10_000, 100_000} {
		var cells [][]string
		for n := range count {
			cells = append(cells, []string{fmt.Sprint("name", n), fmt.Sprint(n), "0.5"})
		}
		stub := protocoltest.Query(spec.Postgres, "select 1", []string{"a text", "n int8", "f float8"}, cells...)
		sent := encode(startAs("me", "app"), ask("select 1")[0])
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				received := protocoltest.Talk(New([]spec.SocketStub{stub}, &protocol.Log{}), sent)
				if got := len(decode(sent, received).Queries[1].Rows); got != count {
					b.Fatal(got)
				}
			}
		})
	}
}
