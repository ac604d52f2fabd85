package plan_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gate/gate/sandbox/spec"
)

func TestBadStubsOfDatabasesGiveTheirLineAndCause(t *testing.T) {
	short := filepath.Join(t.TempDir(), "short.csv")
	os.WriteFile(short, []byte("a,b\n1,2\n\n3\n"), 0o644)
	const pg, my = `sql = { address = "postgres://a", query = "q", `, `sql = { address = "mysql://a", `
	for text, want := range map[string]string{
		`sql.address = "a:5432"`:                               "must start with postgres://",
		`sql.address = "postgres://me:FAKEpw@a/b"`:             "leave out the account",
		`sql.address = "postgres://a/b?password=FAKEpw"`:       "only database, host",
		`sql.address = "redis://a"`:                            "belongs in [[redis]]",
		`sql.address = "mysql://a:0"`:                          "the port must be",
		pg + `rows = [[1]] }`:                                  "need the key columns",
		pg + `columns = ["a"], rows = [[1, 2]] }`:              "2 values, and there are 1 columns",
		pg + `columns = ["a"], rows = [[[1]]] }`:               "must be text",
		pg + `columns = ["a"], types = [] }`:                   "types has 0 items",
		pg + `columns = ["a"], types = ["blob"] }`:             "not a type of that server",
		pg + `columns = ["a"], types = "int2", rows = 70000 }`: "cannot hold",
		pg + `rows_file = "` + short + `" }`:                   "line 4: the row has 1 values",
		pg + `error = "no", columns = ["a"] }`:                 "cannot go with error",
		pg + `error = "no", code = 1142 }`:                     `like "42501"`,
		pg + `insert_id = 1 }`:                                 "MySQL",
		pg + `further = true }`:                                "must follow a stub",
		pg + `settings.TimeZone = "UTC" }`:                     "is for the login",
		pg + `colums = ["a"] }`:                                `did you mean "columns"`,
		my + `settings.TimeZone = "UTC" }`:                     "the only setting",
		my + `columns = ["a"] }`:                               "needs a query",
		my + `query = " " }`:                                   "cannot be empty",
		`redis = { address = "redis://a", reply = 1 }`:         "needs a command",
		`snmp.address = "a"`:                                   "needs the key walk_file",
		`snmp = { address = "FAKEpw@a", walk = "" }`:           "with no community",
		`snmp = { address = "a", walk = "\n.1.3 = Guage: 1" }`: "walk, line 2",
		my + "}\nsocket.address = 'a:3306'":                    "different protocols",
	} {
		_, err := loadText(t, "\n"+text)
		if got := fmt.Sprint(err); !strings.Contains(got, "p.toml:2: ") || !strings.Contains(got, want) ||
			strings.Contains(got, "FAKEpw") {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestTheAddressesOfDatabases(t *testing.T) {
	const socket = "postgres://unix:/run/pg/.s.PGSQL.5432"
	for text, want := range map[string]string{
		"postgresql://DB1": "postgres://db1:5432", "mysql://[::1]/a%20b": "mysql://[::1]:3306/a+b",
		"redis://a:1/2":        "redis://a:1/2",
		socket + "?database=a": socket + "?database=a", "postgres:///a?host=/run/pg": socket + "?database=a",
		"postgres:///run/pg":     socket,
		"mysql:///run/my.sock/a": "mysql://unix:/run/my.sock?database=a",
	} {
		protocol, at, database, err := spec.ParseDatabaseURL(text)
		if got := spec.DatabaseURL(protocol, at, database); got != want || err != nil {
			t.Errorf("%s: got %s and %v", text, got, err)
		}
	}
}

func TestRowsBecomeDataThatCanBeVaried(t *testing.T) {
	table := filepath.Join(t.TempDir(), "t.csv")
	os.WriteFile(table, []byte("a,b\n1,x\n,y\n2.5,\\N\n"), 0o644)
	const all = `{"a":1,"b":"x"}, {"a":null,"b":"y"}, {"a":2.5,"b":null}]`
	for keys, want := range map[string]string{
		`rows_file = "` + table + `"`:                                "[" + all,
		`columns = ["a", "b"], rows_file = "` + table + `"`:          "[" + all,
		`columns = ["a", "b", "c"], rows = [["7", true, '\N']]`:      `{"a":"7","b":true,"c":null}`,
		`columns = ["name", "n"], rows = [["idle", 1], ["busy", 2]]`: `[{"name":"idle","idle":1}, {"name":"busy","busy":2}]`,
	} {
		p, err := loadText(t, `sql = { address = "postgres://a", query = "q", `+keys+" }")
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.ReplaceAll(string(p.Legs[0].Sockets[0].Out), "\n", " "); got != want {
			t.Errorf("%s: got %s", keys, got)
		}
	}
}
