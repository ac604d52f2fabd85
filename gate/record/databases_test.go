package record

import (
	"crypto/md5"
	"fmt"
	"slices"
	"strings"
	"testing"

	pg "github.com/jackc/pgx/v5/pgproto3"

	"github.com/gate/gate/sandbox/spec"
)

func encoded(all ...pg.Message) string {
	var stream []byte
	for _, message := range all {
		stream, _ = message.Encode(stream)
	}
	return string(stream)
}

// asksPostgres logs in as "acct" by MD5, with the password "tangerine". Each answer has one column of text.
func asksPostgres(database, query, column string, values ...string) spec.Connection {
	stored := fmt.Sprintf("%x", md5.Sum([]byte("tangerineacct")))
	answer := []pg.Message{&pg.RowDescription{Fields: []pg.FieldDescription{{Name: []byte(column), DataTypeOID: 25}}}}
	for _, value := range values {
		answer = append(answer, &pg.DataRow{Values: [][]byte{[]byte(value)}})
	}
	start := &pg.StartupMessage{ProtocolVersion: pg.ProtocolVersion30,
		Parameters: map[string]string{"user": "acct", "database": database}}
	return talk(7, encoded(start), encoded(&pg.AuthenticationMD5Password{Salt: [4]byte([]byte("salt"))}),
		encoded(&pg.PasswordMessage{Password: fmt.Sprintf("md5%x", md5.Sum([]byte(stored+"salt")))}),
		encoded(&pg.AuthenticationOk{}, &pg.ReadyForQuery{TxStatus: 'I'}),
		encoded(&pg.Query{String: query}), encoded(append(answer, &pg.CommandComplete{},
			&pg.ReadyForQuery{TxStatus: 'I'})...))
}

func TestTheStubsOfDatabases(t *testing.T) {
	simple, random := asksPostgres("app", "select * from t", "a", "7"), "q8Zr4Lw9Xk2Vb7Nm5Tp3"
	args := func(r *realRun) { r.Plan.Legs[0].Args = list("tangerine", "orange") }
	const get = "*2\r\n$3\r\nGET\r\n$1\r\na\r\n"
	testDrafts(t, []draftCase{
		{"a query", connects(simple, talk(7)),
			list("address = \"postgres://192.0.2.1:7/app\"\nexact = true\nquery = \"select * from t\"", `rows = [["7"]]`),
			list("acct", "md5", "leg.socket")},
		{"a password with no name", all(connects(simple), args), list(`"orange"`, "a login to 192.0.2.1:7"),
			list("tangerine")},
		{"a password among the words of a file", all(connects(simple), uses(read("/srv/login", "acct tangerine\n", 0o644))),
			list("acct madeup"), list("tangerine")},
		{"a password among the fields of an argument", all(connects(simple), withArgs("db:7:acct:tangerine"),
			func(r *realRun) { r.Declined = map[precaution]bool{{Value: "db:7:acct:tangerine"}: true} }),
			list("db:7:acct:madeup"), list("tangerine")},
		{"a limit that looks like a Unix time", connects(asksPostgres("app", "select 1 where n > 1073741824", "a")),
			list("exact = true\nquery = \"select 1 where n > 1073741824\""), nil},
		{"a Unix time", connects(asksPostgres("app", fmt.Sprint("select 1 where t > ", started.Unix()-60), "a")),
			list(`query = "select 1 where t > '*'"`), nil},
		{"a password in Redis's settings", connects(talk(7, "*3\r\n$6\r\nCONFIG\r\n$3\r\nGET\r\n$1\r\n*\r\n",
			"*2\r\n$10\r\nmasterauth\r\n$7\r\nkumquat\r\n")), list(`"masterauth": "madeup`), list("kumquat")},
		{"a password in a list's item that is no text", connects(talk(7, "*2\r\n$4\r\nAUTH\r\n$6\r\nFAKEpw\r\n"+get,
			"+OK\r\n*1\r\n$7\r\n\rFAKEpw\r\n")), list(fmt.Sprintf("x%x", "\rmadeup")), list(fmt.Sprintf("%x", "FAKEpw"))},
		{"the account's own database", connects(asksPostgres("acct", "select 1", "a")), list(`192.0.2.1:7"`, "rows = []"),
			list("acct")},
		{"a time", connects(asksPostgres("app", "select * where t > '2030-05-06 07:08:09'", "a")),
			list(`query = "select \\* where t > '*'"`), list("exact = true\nquery")},
		{"answers that change", connects(simple, asksPostgres("app", "select * from t", "a", "8")),
			list("[[\"7\"]]\ntimes = 1\n"), nil},
		{"many rows", connects(asksPostgres("app", "select 1", "a", slices.Repeat(list("x,y"), 99)...)),
			list("select-1.csv>>a\n\"x,y\"\n"), nil},
		{"secrets in rows", connects(asksPostgres("app", "select 1", "password", "hunter2a", "\x00"+random)), list("madeup"),
			list("hunter2a", random, fmt.Sprintf("%x", random))},
		{"other bytes to the same server", connects(simple, talk(7, "a\n", "1")), list("only some of its connections"),
			list("leg.sql")},
		{"Redis", connects(talk(7, "*2\r\n$4\r\nAUTH\r\n$6\r\nFAKEpw\r\n"+get+"*2\r\n$4\r\nKEYS\r\n$1\r\n*\r\n",
			"+OK\r\n$-1\r\n*1\r\n$1\r\na\r\n")),
			list("redis://192.0.2.1:7/0", "command = \"GET a\"\n\n", `KEYS.json>>["a"]`), list("FAKEpw", "AUTH")},
		{"a malformed reply", connects(talk(7, get, "$x\r\n")), list("cannot be replayed, since its commands of Redis"),
			list("leg.redis")},
	})
}

func TestAStatementThatWritesIsNamed(t *testing.T) {
	run := plainRun(t)
	connects(asksPostgres("app", "select 1", "a"), asksPostgres("app", "delete from t\n  returning a", "a"))(&run)
	if got := strings.Join(unsafeRequests(run), ";"); got != "delete from t returning a, to 192.0.2.1:7" {
		t.Errorf("got %q", got)
	}
}
