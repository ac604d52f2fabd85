package compare

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gate/gate/gate/internal/environment"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox/spec"
)

// ran returns a run that printed a text, and made some files in /p, each a name and then its content.
func ran(stdout string, files ...string) *spec.Result {
	r := &spec.Result{Stdout: spec.Stream{Data: []byte(stdout)}}
	for file := range slices.Chunk(files, 2) {
		path := "/p/" + file[0]
		r.Files = append(r.Files, spec.File{Path: path, Real: path, Exists: true, Stream: spec.Stream{Data: []byte(file[1])}})
		r.Effects.Writes = append(r.Effects.Writes, spec.Write{Path: path, Op: spec.OpCreate})
	}
	return r
}

func changed(r *spec.Result, change func(*spec.Result)) *spec.Result {
	change(r)
	return r
}

func file(name, format string) plan.Output {
	return plan.Output{Kind: plan.File, Name: name, Path: "/p/" + name, Format: format}
}

func TestHowStdoutIsRead(t *testing.T) {
	cut := func(r *spec.Result) { r.Stdout.Truncated = true }
	lasted := func(r *spec.Result) { r.Lasted = true }
	for _, c := range []struct {
		name, stated, under string
		run                 *spec.Result
		want                string
	}{
		{"a guess", "", "", ran("[1]"), `"[1]" json guessed`},
		{"no guess", "", "", ran("a"), `"a" `},
		{"a stated format", "text", "", ran("[1]"), `"[1]" text`},
		{"as the console shows it", "", "latin-1", ran("\xe9"), `"é" `},
		{"cut short", "", "latin-1", changed(ran("[\"\xe9\"]"), cut), `"[\"\xe9\"]"  cut`},
		{"stopped in a line", "", "", changed(ran("a\nb"), lasted), `"a\n"  endless`},
		{"a status and its code", "nagios", "", ran("OK"), `"OK" nagios`},
		{"another code", "nagios", "", ran("CRITICAL"), `"CRITICAL" nagios invalid`},
		{"no code", "nagios", "", changed(ran("CRITICAL"), func(r *spec.Result) { r.Exit = -1 }), `"CRITICAL" nagios`},
	} {
		v := Reader{Outputs: []plan.Output{{Format: c.stated}}, Environment: environment.Lookup(c.under)}.Read(c.run)[0]
		_, err := v.Parse()
		got := fmt.Sprintf("%q %s", v.Data, v.Format)
		for word, is := range map[string]bool{" guessed": v.Guessed, " cut": v.Truncated, " endless": v.endless, " invalid": err != nil} {
			if is {
				got += word
			}
		}
		if got != c.want {
			t.Errorf("%s: got %s", c.name, got)
		}
	}
}

func TestAFileCountsOnlyIfTheRunWroteItWhole(t *testing.T) {
	for name, spoil := range map[string]func(*spec.Result){
		"":                   func(*spec.Result) {},
		"gone":               func(r *spec.Result) { r.Files[0].Exists = false },
		"unreadable":         func(r *spec.Result) { r.Files[0].Problem = "a folder" },
		"an earlier run's":   func(r *spec.Result) { r.Files[0].Stale = true },
		"cut short":          func(r *spec.Result) { r.Files[0].Truncated = true },
		"another is written": func(r *spec.Result) { r.Effects.Writes[0].Path = "/p/other" },
		"only its mode":      func(r *spec.Result) { r.Effects.Writes[0].Op = spec.OpMetadata },
		"undone":             func(r *spec.Result) { r.Effects.Writes[0].Undone = true },
	} {
		run := changed(ran("1", "out", "3"), spoil)
		run.Stderr.Data = []byte("2")
		whole := Reader{Outputs: []plan.Output{file("out", "")}}.Whole(run)
		got := strings.Join(lists.Map(whole, func(v *Output) string { return string(v.Data) }), "")
		if want := map[bool]string{true: "123", false: "12"}[name == ""]; got != want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestATextfileHasRulesOfItsOwn(t *testing.T) {
	for _, c := range []struct {
		keys plan.Output
		is   bool
	}{{plan.Output{}, false}, {plan.Output{Textfile: true}, true}, {plan.Output{Path: "/p/a.prom"}, true}} {
		c.keys.Format = "prometheus"
		if _, err := output(c.keys, "a 1 1800000000000").Parse(); (err != nil) != c.is {
			t.Errorf("%+v: a timestamp gives %v", c, err)
		}
	}
}

func TestACounterpartHasTheSameKeys(t *testing.T) {
	other := ran("[2]", "out", "b")
	for _, c := range []struct {
		keys plan.Output
		want string
	}{{as("", "a"), "[2] json [a]"}, {as("text", "a"), "[2] text [a]"}, {file("out", "csv"), "b csv []"}} {
		twin := Reader{}.Counterpart(&Output{Output: c.keys}, other)
		if got := fmt.Sprint(string(twin.Data), " ", twin.Format, " ", twin.Varies); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

// describe gives each pair's name, its format, and what each run left.
func describe(pairs []Pair) string {
	side := func(v *Output) string { return map[bool]string{true: string(v.Data), false: "-"}[v.Present()] }
	return strings.Join(lists.Map(pairs, func(p Pair) string {
		if p.Before.Format != p.After.Format || p.Before.Format == "" && p.Before.HasValues() {
			return "two formats"
		}
		return fmt.Sprintf("%s(%s) %s>%s", p.Before.Name, p.Before.Format, side(p.Before), side(p.After))
	}), ", ")
}

func TestAPairIsReadInTheHealthyRunsFormat(t *testing.T) {
	const silent = "stdout() >"
	for _, c := range []struct {
		name         string
		keys         []plan.Output
		healthy, run *spec.Result
		want         string
	}{
		{"a weak sign", nil, ran("a 1\n"), ran("[1]"), "stdout(prometheus) a 1\n>[1]"},
		{"a near miss is text", nil, ran("a{b=c} 1\n"), ran(""), "stdout() a{b=c} 1\n>"},
		{"a stated format", []plan.Output{{Name: "stdout", Format: "text"}}, ran("[1]"), ran(""), "stdout(text) [1]>"},
		{"a status", nil, ran("OK | a=1"), ran(""), "stdout(nagios) OK | a=1>"},
		{"a status in a file", nil, ran("", "f", "OK | a=1"), ran(""), silent + ", f() OK | a=1>-"},
		{"data in a file", nil, ran("", "f", "[1]"), ran("", "f", "x"), silent + ", f(json) [1]>x"},
		{"a name that misleads", nil, ran("", "a.json", "{"), ran(""), silent + ", a.json() {>-"},
		{"a named file, once", []plan.Output{file("f", "text")}, ran("", "f", "a"), ran("", "f", "b"), silent + ", f(text) a>b"},
		{"one that is not written", []plan.Output{file("f", "text")}, ran(""), ran("", "f", "b"), silent},
		{"nothing, and no text", nil, ran("", "f", " \n", "g", "\xff"), ran(""), silent},
		{"cut short", nil, changed(ran("a"), func(r *spec.Result) { r.Stdout.Truncated = true }), ran(""), ""},
	} {
		h := Healthy{Reader: Reader{Outputs: c.keys, Dir: "/p"}, Result: c.healthy}
		if got := describe(h.Pairs(c.healthy, c.run)); got != c.want {
			t.Errorf("%s: got %q", c.name, got)
		}
	}
}

func TestFilesThatOnlyAnotherDayBrings(t *testing.T) {
	alert := func(change func(*spec.Result)) *spec.Result { return changed(ran("", "alert", "a"), change) }
	for _, c := range []struct {
		name          string
		first, second *spec.Result
		want          string
	}{
		{"in both", ran("", "alert", "[1]"), ran("", "alert", "b"), "alert(json) [1]>b"},
		{"in the first", ran("", "alert", "a"), ran(""), "alert() a>-"},
		{"in the second", ran(""), ran("", "alert", "b"), "alert() ->b"},
		{"with other numbers in the name", ran("", "alert-1", "a"), ran("", "alert-22", "b"), "alert-1() a>b"},
		{"a usual one", ran("", "usual-2", "a"), ran(""), ""},
		{"a log", ran("", "a.log", "a"), ran(""), ""},
		{"a temporary name", alert(func(r *spec.Result) { r.Effects.Writes[0].Temporary = true }), ran(""), ""},
		{"beside one", changed(ran("", "alert", "a", "tmpx", "b"), func(r *spec.Result) { r.Effects.Writes[1].Temporary = true }),
			ran(""), "alert() a>-"},
		{"cut short", alert(func(r *spec.Result) { r.Files[0].Truncated = true }), ran(""), ""},
		{"gone again", alert(func(r *spec.Result) { r.Files[0].Exists = false }), ran(""), ""},
		{"not written", alert(func(r *spec.Result) { r.Effects.Writes = nil }), ran(""), ""},
		{"state", ran("", "alert", "a"),
			changed(ran(""), func(r *spec.Result) { r.Effects.Uses = []spec.Use{{Path: "/p/alert", Read: true}} }), ""},
	} {
		h := Healthy{Reader: Reader{Dir: "/p"}, Result: ran("", "usual-1", "u")}
		if got := describe(h.Occasional(c.first, c.second)); got != c.want {
			t.Errorf("%s: got %q", c.name, got)
		}
	}
}

func TestWhatMovesIsKnownForEachOutput(t *testing.T) {
	h := Healthy{Reader: Reader{Dir: "/p"}, Result: ran("a 1\nb 1\n", "f.prom", "a 1\nb 1\n")}
	if count := h.Moving().Count(); count != 0 {
		t.Errorf("in one run, %d values move", count)
	}
	h.Again = ran("a 2\nb 1\n", "f.prom", "a 1\nb 2\n")
	m, a := h.Moving(), format.Difference{Kind: format.Changed, Key: "a", Want: 1.0, Got: 3.0}
	if m.Count() != 2 || !m.Explains("stdout", a) || m.Explains("f.prom", a) {
		t.Errorf("got %+v", m)
	}
}

// databases returns a database with the row 1, the log that adds the row 2, and one with other columns.
func databases(t *testing.T) (db, log, other string) {
	const program = `import os, sqlite3
db = sqlite3.connect("db", isolation_level=None)
db.executescript("pragma synchronous=off; create table t(a); insert into t values(1);"
                 "pragma journal_mode=wal; insert into t values(2)")
sqlite3.connect("other").executescript("pragma synchronous=off; create table t(b); insert into t values(1)")
os._exit(0)`
	python := exec.Command("python3", "-c", program)
	python.Dir = t.TempDir()
	if said, err := python.CombinedOutput(); err != nil {
		t.Fatal(err, string(said))
	}
	read := func(name string) string {
		data, err := os.ReadFile(filepath.Join(python.Dir, name))
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	return read("db"), read("db-wal"), read("other")
}

func TestADatabaseIsReadWithItsLog(t *testing.T) {
	db, log, other := databases(t)
	both := func(change func(*spec.Result)) *spec.Result { return changed(ran("", "db", db, "db-wal", log), change) }
	onlyLog := func(change func(*spec.File)) *spec.Result {
		return both(func(r *spec.Result) {
			r.Effects.Writes = r.Effects.Writes[1:]
			change(&r.Files[1])
		})
	}
	logGone := func(path string, op spec.Op) *spec.Result {
		return both(func(r *spec.Result) {
			r.Files, r.Effects.Writes = r.Files[:1], append(r.Effects.Writes, spec.Write{Path: path, Op: op})
		})
	}
	const absent, unread = 0, -1
	for name, c := range map[string]struct {
		run  *spec.Result
		rows int
	}{
		"alone":                  {ran("", "db", db), 1},
		"with its log":           {ran("", "db-wal", log, "db", db), 2},
		"only the log changed":   {onlyLog(func(*spec.File) {}), 2},
		"in an earlier run":      {onlyLog(func(f *spec.File) { f.Stale = true }), absent},
		"and is empty":           {onlyLog(func(f *spec.File) { f.Data = nil }), absent},
		"nothing changed":        {both(func(r *spec.Result) { r.Effects.Writes = nil }), absent},
		"it was cut":             {both(func(r *spec.Result) { r.Files[0].Truncated = true }), absent},
		"the log was cut":        {both(func(r *spec.Result) { r.Files[1].Truncated = true }), absent},
		"or cannot be read":      {both(func(r *spec.Result) { r.Files[1].Problem = "a folder" }), unread},
		"or was removed":         {logGone("/p/db-wal", spec.OpRemove), 1},
		"or renamed":             {logGone("/p/db-wal", spec.OpRename), 1},
		"or was not handed back": {logGone("/p/else", spec.OpRemove), unread},
	} {
		v := ReadFile(file("db", "sqlite"), c.run)
		if rows := strings.Count(string(v.Data), "\n"); rows != max(c.rows, 0) || v.IsUnreadDatabase() != (c.rows == unread) {
			t.Errorf("%s: got %q, %v", name, v.Data, v.ParseErr)
		}
	}

	run := ran("", "db", db, "db-wal", log, "a.json", "[1]")
	for i, want := range map[int]string{0: "sqlite 2", 2: "json 0"} {
		name, document := RecogniseFile(run.Files[i], run)
		if got := fmt.Sprint(name, " ", strings.Count(string(document.Text), "\n")); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}

	keys := exact(file("db", "sqlite"))
	two := ReadFile(keys, run)
	rows := slices.Collect(strings.Lines(string(two.Data)))
	for want, old := range map[string]*Output{
		"": two.SavedAs([]byte(rows[1] + rows[0])), "also has " + strings.TrimSpace(rows[1]): ReadFile(keys, ran("", "db", db)),
		"lacks t.b": ReadFile(keys, ran("", "db", other)),
	} {
		var found Summary
		_, err := two.Compare(old, found.Add)
		if first, _, _ := strings.Cut(found.String(), ";"); first != want || err != nil {
			t.Errorf("got %q, %v; want %q", &found, err, want)
		}
	}
}
