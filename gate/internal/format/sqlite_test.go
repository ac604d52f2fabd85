package format

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// makeDatabase has Python's SQLite run a script and then die, so that its journals stay as they were.
func makeDatabase(t testing.TB, script string) (raw []byte, o Options) {
	t.Helper()
	const program = `import os, sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None)
db.create_collation("backwards", lambda a, b: (a < b) - (a > b))
db.create_function("mine", 1, abs, deterministic=True)
db.executescript(sys.stdin.read())
os._exit(0)`
	path := filepath.Join(t.TempDir(), "db")
	command := exec.Command("python3", "-I", "-c", program, path)
	command.Stdin = strings.NewReader(script)
	if out, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	raw, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	o.Journals = map[string][]byte{}
	for _, suffix := range sqliteFormat.Journals {
		o.Journals[suffix], _ = os.ReadFile(path + suffix)
	}
	return raw, o
}

func readRows(t *testing.T, script string) *Document {
	t.Helper()
	raw, o := makeDatabase(t, script)
	return mustParse(t, "sqlite", string(raw), o)
}

const (
	oneRow   = "CREATE TABLE t(a); INSERT INTO t VALUES (1);"
	thousand = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000) "
	// spill changes more pages than the cache holds, so that they reach the file before any commit.
	spill = "PRAGMA cache_size = 1; BEGIN; UPDATE t SET a = 2;" +
		thousand + "INSERT INTO t SELECT zeroblob(200) FROM n;"
	inLog = "PRAGMA journal_mode = WAL;"
)

func TestSQLiteRows(t *testing.T) {
	const text = "CREATE TABLE é(a); INSERT INTO é VALUES ('ü😀');"
	for script, want := range map[string]string{
		"": "{}",
		"CREATE TABLE t(a, b, c, d, e); INSERT INTO t VALUES (NULL, -9007199254740993, 2.0, 'x', x'00ff');" +
			"CREATE TABLE s(id INTEGER PRIMARY KEY AUTOINCREMENT); INSERT INTO s VALUES (7); CREATE TABLE u(a);": `{` +
			`s:[{id:7}] t:[{a:<nil> b:-9007199254740993 c:2f d:"x" e:"00ff"}] u:[]}`,
		"CREATE TABLE t(a, b PRIMARY KEY) WITHOUT ROWID; INSERT INTO t VALUES (1, 'z'), (2, 'y');": `{` +
			`t:[{a:2 b:"y"} {a:1 b:"z"}]}`,
		"CREATE TABLE t(a, b); CREATE INDEX i ON t(a, b); INSERT INTO t VALUES (2, 0), (1, 0);": `{` +
			`t:[{a:2 b:0} {a:1 b:0}]}`,
		"CREATE TABLE t(a PRIMARY KEY COLLATE backwards) WITHOUT ROWID; INSERT INTO t VALUES ('a'), ('b');": `{` +
			`t:[{a:"b"} {a:"a"}]}`,
		"CREATE TABLE t(a CHECK (mine(a)), b AS (mine(a)) NOT NULL, c AS (mine(a)) STORED);" +
			"CREATE INDEX i ON t(mine(a)); INSERT INTO t VALUES (-1);": "{t:[{a:-1 c:1}]}",
		`CREATE TABLE "a""b"("c d" CHECK ("c d" != "e")); INSERT INTO "a""b" VALUES (CAST(x'ff00' AS TEXT));`: `{` +
			`a"b:[{c d:"\xff\x00"}]}`,
		oneRow + "CREATE VIEW v AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT i FROM n;": `{` +
			`t:[{a:1}]}`,
		oneRow + "ALTER TABLE t ADD b DEFAULT 5;": "{t:[{a:1 b:5}]}",
		"PRAGMA encoding = 'UTF-16le';" + text:    `{é:[{a:"ü😀"}]}`,
		"PRAGMA encoding = 'UTF-16be';" + text:    `{é:[{a:"ü😀"}]}`,
		"PRAGMA page_size = 65536;" + oneRow:      "{t:[{a:1}]}",
		"PRAGMA journal_mode = PERSIST;" + oneRow: "{t:[{a:1}]}",
		inLog + oneRow:         "{t:[{a:1}]}",
		inLog + oneRow + spill: "{t:[{a:1}]}",
		inLog + oneRow + "PRAGMA wal_checkpoint(TRUNCATE);": "{t:[{a:1}]}",
	} {
		if got := renderData(readRows(t, script)); got != want {
			t.Errorf("%s:\n got %.200s\nwant %s", script, got, want)
		}
	}
}

func TestSQLiteRollsBackAHotJournalInACopy(t *testing.T) {
	raw, o := makeDatabase(t, oneRow+spill)
	if d, err := Parse("sqlite", raw, Options{}); err == nil && renderData(d) == "{t:[{a:1}]}" && len(raw) < 10000 {
		t.Fatal("the transaction did not reach the file")
	}
	before := slices.Concat(raw, o.Journals["-journal"])
	if d, err := Parse("sqlite", raw, o); err != nil || renderData(d) != "{t:[{a:1}]}" {
		t.Errorf("got %v, %v", d, err)
	}
	if !bytes.Equal(before, slices.Concat(raw, o.Journals["-journal"])) {
		t.Error("the evidence was changed")
	}
}

func TestSQLiteIgnoresATornCommitInTheLog(t *testing.T) {
	raw, o := makeDatabase(t, inLog+oneRow+"INSERT INTO t VALUES (2);")
	o.Journals[walSuffix] = o.Journals[walSuffix][:len(o.Journals[walSuffix])-1]
	accepts(t, "sqlite", o, map[string]string{string(raw): "{t:[{a:1}]}"})
}

func TestSQLiteNamesAndText(t *testing.T) {
	const script = `CREATE TABLE t(a, "b c"); CREATE TABLE u(d);
		INSERT INTO t VALUES (1, 'x' || char(10, 27)), (1700000000.0, NULL), (-1e300, x'01');`
	raw, _ := makeDatabase(t, script)
	names := []string{"t", "t.a", "t.b c", "u", "u.d"}
	catalogWant{lacks: []string{"a", "t.d", "t.", "ta"}, required: names}.check(t, "sqlite", string(raw))
	const want = `t a=1 "b c"="x\n\x1b"` + "\n" + `t a=1700000000.0 "b c"=NULL` + "\n" +
		`t a=-1e+300 "b c"=x'01'` + "\n"
	if name, d := Recognise("state", raw); name != "sqlite" || string(d.Text) != want || d.Empty {
		t.Errorf("got %s, with the text %s", name, d.Text)
	}
	if !readRows(t, "CREATE TABLE t(a); BEGIN; INSERT INTO t VALUES (1);").Empty {
		t.Error("a row that was never committed counts as data")
	}
	if readRows(t, "CREATE TABLE t(a); INSERT INTO t VALUES (CAST(x'ff' AS TEXT));").Data.(*Object).KnownUTF8() {
		t.Error("a stray byte is taken for UTF-8")
	}
}

func TestSQLiteDamageIsNamed(t *testing.T) {
	raw, _ := makeDatabase(t, "PRAGMA page_size = 512; CREATE TABLE t(a); CREATE INDEX i ON t(a);"+
		"INSERT INTO t VALUES (zeroblob(2000));")
	whole, zeros := string(raw), strings.Repeat("\x00", 512)
	const damaged = "the database is damaged or cut short"
	rejects(t, "sqlite", Options{}, map[string]string{
		"Error: no disks\n":                 "the file does not begin as a SQLite database does",
		whole[:len(whole)-1]:                damaged + " (the file has",
		whole[:1024]:                        damaged,
		whole[:50]:                          damaged,
		whole[:512] + zeros + whole[1024:]:  damaged,
		whole[:1024] + zeros + whole[1536:]: damaged, // This page is the index, which no scan reads.
	})
}

func TestSQLiteLimits(t *testing.T) {
	long := strings.Repeat("x", 100<<10)
	defaults, _ := makeDatabase(t, "CREATE TABLE t(a);"+thousand+"INSERT INTO t SELECT i FROM n;"+
		"ALTER TABLE t ADD b DEFAULT '"+long+"';")
	names, _ := makeDatabase(t, "CREATE TABLE "+long+"("+numbered("c%d,", 5000)+"c);")
	for _, raw := range [][]byte{defaults, names, make([]byte, maxDatabaseBytes+1)} {
		_, err := Parse("sqlite", raw, Options{})
		if _, ok := errors.AsType[*TooLargeError](err); !ok {
			t.Errorf("%d bytes: got %v", len(raw), err)
		}
	}
}

func FuzzSQLite(f *testing.F) {
	const small = "PRAGMA page_size = 512;"
	for _, script := range []string{
		small + "CREATE TABLE t(a PRIMARY KEY, b) WITHOUT ROWID; INSERT INTO t VALUES ('a', zeroblob(600)), (1.5, 2);",
		small + inLog + oneRow,
		small + oneRow + "PRAGMA cache_size = 1; BEGIN; INSERT INTO t VALUES (zeroblob(6000));",
	} {
		raw, o := makeDatabase(f, script)
		f.Add(raw, o.Journals[walSuffix], o.Journals["-journal"])
	}
	f.Fuzz(func(t *testing.T, raw, wal, journal []byte) {
		d, err := Parse("sqlite", raw, Options{Journals: map[string][]byte{walSuffix: wal, "-journal": journal}})
		if err != nil {
			if strings.Contains(err.Error(), "\n") || len(err.Error()) > 1000 {
				t.Errorf("the error is not one short line: %q", err)
			}
			return
		}
		render(d.Data)
		if d.Empty != (len(d.Text) == 0) {
			t.Errorf("Empty is %v, with the text %q", d.Empty, d.Text)
		}
		for _, name := range d.Required() {
			if !d.Has(name) {
				t.Errorf("%q is required but missing", name)
			}
		}
	})
}

func BenchmarkParseSQLite(b *testing.B) {
	raw, o := makeDatabase(b, "CREATE TABLE disks(at, device, temp);"+thousand+
		"INSERT INTO disks SELECT 1700000000 + a.i, 'sd' || b.i, 41.5 FROM n a, n b LIMIT 590000;")
	b.SetBytes(int64(len(raw)))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Parse("sqlite", raw, o); err != nil {
			b.Fatal(err)
		}
	}
}
