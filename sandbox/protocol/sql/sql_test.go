package sql

import (
	"fmt"
	"testing"

	"github.com/gate/gate/sandbox/protocol"
	"github.com/gate/gate/sandbox/protocol/protocoltest"
	"github.com/gate/gate/sandbox/spec"
)

func TestSpellingMakesNoDifferenceAndMeaningDoes(t *testing.T) {
	const pg, my = spec.Postgres, spec.MySQL
	for _, c := range []struct {
		dialect        Dialect
		pattern, query string
		matches        bool
	}{
		{pg, "select state, count(*) from a group by 1", "SELECT state,COUNT( * )\n FROM a /* x */ GROUP BY 1;", true},
		{pg, `select \* from t`, "select a from t", false},
		{pg, `select a \* 100`, "select a / 100", false},
		{pg, "select * from pg_stat_*", "select a, b from pg_stat_database", true},
		{pg, "/* why */ select 1", "select 1", true},
		{pg, "select a b", "select ab", false},
		{pg, "select 'a  b'", "select 'a b'", false},
		{pg, "select 'Idle'", "select 'idle'", false},
		{pg, `select "a"`, "select A", true},
		{pg, `select "A"`, "select A", false},
		{pg, "select 'it''s', 'a\\'", `select $q$it's$q$, E'a\\'`, true},
		{pg, "select 1 where n > 5 and m in (-1)", "select 1 where n>'5' and m in ('-1')", true},
		{pg, "select 1 where n > 5", "select 1 where n >= 5", false},
		{pg, "select 1 where a = $1 and b = '*'", "select 1 where a = 'x' and b = 7", true},
		{pg, "select 1 where a = 'x'", "select 1 where a = 'x", false},
		{pg, "select a", `select "a`, false},
		{pg, "select 'x'", "select $$x", false},
		{pg, "select 1", "select 1 /* why", false},
		{pg, "select 1 where n >= 5", "select 1 where n > = 5", false},
		{pg, `select "user" from t`, "select user from t", false},
		{pg, `select t."user" as "order" from t`, "select t.user as order from t", true},
		{my, "show global status", "SHOW /*!50002 GLOBAL */ STATUS # all", true},
		{my, "show global status", "show status", false},
		{my, `show status like 'a\_b'`, `show status like "a\\_b"`, true},
		{my, "select 1 from app.jobs", "SELECT 1 FROM `app`.`jobs`", true},
		{my, "select 1 from jobs", "select 1 from JOBS", false},
		{my, "select 1 from a join app.b", "select 1 from a join app.B", false},
		{my, "select extract(day from t) from information_schema.tables", "select extract(day from T) from INFORMATION_SCHEMA.TABLES", true},
		{my, "select `current_user` from t", "select current_user from t", false},
		{my, "select t.`key`, `user` from t", "select t.key, user from t", true},
		{my, "select 5--1", "select 5", false},
	} {
		pattern := protocol.PatternOf(c.dialect.Normal(protocol.WithGaps(c.pattern), true))
		if got := c.dialect.Normal(c.query, false); pattern.Matches(got) != c.matches {
			t.Errorf("%q and %q are %q and %q", c.pattern, c.query, pattern.Parts, got)
		}
	}
}

func TestWhichStatementsWrite(t *testing.T) {
	for want, statements := range map[bool][]string{
		false: {"select 'delete' from t", "SHOW STATUS", "begin; set search_path = a; commit",
			"with a as (select 1) select 2", "(select 1)"},
		true: {
			"insert into t values (1)", "select 1; VACUUM", "with a as (delete from t returning 1) select 2", "SET GLOBAL a = 1",
			"select pg_terminate_backend(1)", "select 1 into t", "call p()", "explain analyze update t set a = 1",
			"commit prepared 'p'",
		},
	} {
		for _, statement := range statements {
			if Dialect(spec.Postgres).Writes(statement) != want {
				t.Errorf("%q: want %v", statement, want)
			}
		}
	}
}

func TestWhichResultsAQueryCouldGive(t *testing.T) {
	for query, want := range map[string]string{
		"select count(*), max(a) from t":                    "{true false [true false]}",
		"select a, count(*) from t group by 1":              "{false true [false true]}",
		"select 1, f(a, b)":                                 "{true false [true false]}",
		"select a, sum(b) over () from t":                   "{false false [false false]}",
		"select * from (select count(*) from t group by a)": "{false false []}",
	} {
		if got := fmt.Sprint(Dialect(spec.Postgres).OutlineOf(query, 2)); got != want {
			t.Errorf("%q: got %s", query, got)
		}
	}
}

// ask returns the result of a statement, given one stub with some columns.
func ask(protocolName, stub, statement string, columns ...string) Result {
	stubs := []spec.SocketStub{protocoltest.Query(protocolName, stub, columns)}
	client := protocol.Client{To: protocol.Service{Names: []spec.Address{protocoltest.At}}}
	return NewServer(Dialect(protocolName), stubs, &protocol.Log{}).NewSession(client).Ask(statement)[0]
}

func TestAStarInQuotesStandsForOneValue(t *testing.T) {
	for rest, matches := range map[string]bool{
		"> '2030-01-02'": true, "> 1900000000": true, "> '2030-01-02'::date": true,
		">= '2030-01-02'": false, "> '2030-01-02' or true": false,
	} {
		got := ask(spec.Postgres, "select 1 where t > '*'", "select 1 where t "+rest)
		if (got.Error == "") != matches {
			t.Errorf("%q: got %q", rest, got.Error)
		}
	}
}

func TestNothingElsePassesWithADriversOwnStatement(t *testing.T) {
	for statement, passes := range map[string]bool{
		"SET NAMES utf8, autocommit = 1, @@session.wait_timeout = 5": true, "SET TRANSACTION READ ONLY, ISOLATION LEVEL SERIALIZABLE": true,
		"SET NAMES utf8, time_zone = '+05:00'": false, "BEGIN; DELETE FROM t": false,
	} {
		if got := ask(spec.MySQL, "select 1", statement); (got.Error == "") != passes {
			t.Errorf("%q: got %q", statement, got.Error)
		}
	}
}

func TestMySQLNamesAColumnAsTheQuerySpellsIt(t *testing.T) {
	got := ask(spec.MySQL, `SELECT COUNT(\*), SUM(Total) AS Total, t.Host FROM t`,
		"select count( * ), sum(Total) as `total`, t.HOST from t", "COUNT(*) int", "Total int", "Host text")
	if names := fmt.Sprint(got.Columns); names != "[{count( * ) int } {total int } {HOST text }]" {
		t.Errorf("got %s", names)
	}
}

func TestOnlyADialectsOwnHousekeepingNeedsNoStub(t *testing.T) {
	for statement, want := range map[string][2]bool{
		"BEGIN": {true, true}, "SET NAMES 'utf8'": {true, true}, "USE app": {false, true}, "SET autocommit = 0": {false, true},
		"SET statement_timeout = 5": {true, false}, "DISCARD ALL": {true, false},
		"SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY": {true, false},
	} {
		for i, d := range []Dialect{spec.Postgres, spec.MySQL} {
			if d.isHousekeeping(d.Normal(statement, false)) != want[i] {
				t.Errorf("%s in %s: want %t", statement, d, want[i])
			}
		}
	}
}
