package record

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gate/gate/gate"
	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox"
)

// tree holds the contents of some files, by name.
type tree map[string]string

// enter makes a folder with those files, and goes there.
func (files tree) enter(t *testing.T) (dir string) {
	dir = sandbox.Resolve(t.TempDir())
	t.Chdir(dir)
	for name, text := range files {
		os.MkdirAll(filepath.Dir(name), 0o755)
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func (files tree) and(more tree) tree {
	joined := maps.Clone(files)
	maps.Copy(joined, more)
	return joined
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

const (
	trusted, edited = "#!/bin/sh\necho 1\n", "#!/bin/sh\necho 2\n"
	recordedLeg     = "\n[[leg]]\nname = 'r'\nrecorded = true\n"
	keptScript      = "samples/r/baseline/c.sh"
)

func TestWhichScriptARefreshTrusts(t *testing.T) {
	const subject, baseline = "subject = 'c.sh'\n", "baseline = '" + keptScript + "'\n"
	from := "recorded_from = '" + digest(trusted) + "'\n"
	kept := tree{
		"gate.toml": subject + baseline + recordedLeg, "c.sh": trusted, "new.sh": edited,
		keptScript: trusted, "samples/r/baseline/.digests": digest(trusted),
	}
	for name, c := range map[string]struct {
		files         tree
		rewrite, want string
	}{
		"the subject, if it is the baseline": {nil, "", "c.sh"},
		"an edited subject":                  {tree{"c.sh": edited}, "", keptScript},
		"an edited module":                   {tree{"samples/r/baseline/m.sh": "1", "m.sh": "2"}, "", keptScript},
		"a plan with no subject":             {tree{"gate.toml": baseline + recordedLeg}, "", keptScript},
		"a copy with made-up values":         {tree{keptScript: "madeup1x"}, "", "c.sh"},
		"the same, and the original is gone": {tree{keptScript: "madeup1x", "c.sh": edited}, "", "stands for is gone"},
		"a baseline of the operator's":       {tree{"gate.toml": subject + "baseline = 'new.sh'\n" + recordedLeg}, "", "new.sh"},
		"the script that was recorded":       {tree{"gate.toml": subject + recordedLeg + from}, "c.sh", "c.sh"},
		"one that was edited since":          {tree{"gate.toml": subject + recordedLeg + from, "c.sh": edited}, "", "its own judge"},
		"one that is not known":              {tree{"gate.toml": subject + recordedLeg}, "new.sh", "c.sh"},
		"the same, as its own rewrite":       {tree{"gate.toml": subject + recordedLeg}, "c.sh", "its own judge"},
		"a rewrite that is missing":          {nil, "gone.sh", "no such file"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := kept.and(c.files).enter(t)
			all, err := refreshers(Options{Options: gate.Options{Subject: c.rewrite}})
			if err != nil && (strings.HasSuffix(c.want, ".sh") || !strings.Contains(err.Error(), c.want)) {
				t.Error(err)
			} else if err == nil && all[0].Subject != filepath.Join(dir, c.want) {
				t.Errorf("it trusts %q", all[0].Subject)
			}
		})
	}
}

func TestWhichLegsAreRefreshed(t *testing.T) {
	const second, others = "\n[[leg]]\nname = 's'\nrecorded = true\n", "\n[[leg]]\nname = 'h'\n\n[[leg]]\nname = 'l'\nlike = 'r'\n"
	t.Setenv("SET_TOKEN", "real")
	for _, c := range []struct {
		legs, leg string
		args      []string
		want      string
	}{
		{recordedLeg + others + second, "", nil, "r s."},
		{recordedLeg + second, "s", list("a"), "s."},
		{recordedLeg + second, "", list("a"), "are for one leg"},
		{recordedLeg + others, "l", nil, `no recorded leg "l"`},
		{"\n[[leg]]\nname = 'h'\n", "", nil, "has no recorded leg;"},
		{recordedLeg + "args = ['madeup1x']\n", "", nil, "give the real ones"},
		{recordedLeg + "args = ['madeup1x']\n", "", list("real"), "r."},
		{recordedLeg + "env.UNSET_TOKEN = 'madeup1x'\n", "", nil, "export the real one"},
		{recordedLeg + "env.SET_TOKEN = 'madeup1x'\n", "", nil, "r."},
		{"env.UNSET_TOKEN = 'madeup1x'\n" + recordedLeg, "", nil, "r."},
		{"env.UNSET_TOKEN = 'a'\n" + recordedLeg + "env.UNSET_TOKEN = 'madeup1x'\n", "", nil, "export the real one"},
	} {
		tree{"gate.toml": "subject = 'c.sh'\n" + c.legs, "c.sh": trusted}.enter(t)
		all, err := refreshers(Options{Leg: c.leg, Options: gate.Options{Args: c.args}})
		var names []string
		for _, r := range all {
			names = append(names, r.name)
			if value := r.variables.real()["SET_TOKEN"]; value != "real" {
				t.Errorf("the real run gets %q", value)
			}
		}
		if got := strings.Join(names, " ") + "."; got != c.want && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%q: got %q, %v", c.legs, got, err)
		}
	}
}

// refreshing returns the recorder of the leg r, which has some more keys.
func refreshing(t *testing.T, keys string, files tree) *recorder {
	files.and(tree{"gate.toml": "subject = 'c.sh'\n" + recordedLeg + keys, "c.sh": trusted}).enter(t)
	r, err := refresher(Options{}, "r")
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestARefreshFindsItsOwnSamples(t *testing.T) {
	for _, c := range []struct {
		keys  string
		files tree
		want  string
	}{
		{"stdout.same_as = 'samples/r/a'\n", tree{"samples/r/a": "1"}, "samples/r"},
		{"stdout.same_as = 'samples/gate-r/a'\n", tree{"samples/gate-r/a": "1", "samples/r/a": "1"}, "samples/gate-r"},
		{"", tree{}, "samples/r"},
		{"", tree{"samples/r/a": "another plan's", "samples/gate-r-2/a": "a third's"}, "samples/gate-r-3"},
	} {
		if r := refreshing(t, c.keys, c.files); r.refreshed.samples != c.want || r.samples != c.want+".new" {
			t.Errorf("%q: got %s and %s", c.keys, r.refreshed.samples, r.samples)
		}
	}
}

func TestARefreshIncludesWhatWasIncluded(t *testing.T) {
	const keys = "stdout.same_as = 'samples/r/a'\n"
	r := refreshing(t, keys, tree{"samples/r/a": "1", "samples/r/.included": `["/srv/app", "logs"]`})
	if !slices.Equal(r.Include, list("/srv/app", r.dir+"/logs")) {
		t.Errorf("it includes %q", r.Include)
	}
	expectPieces(t, strings.Join(r.terms("it", r.Include), "\n"), list(`"/srv/app" is copied`, "/samples/r, with"), nil)
	os.WriteFile("samples/r/.included", []byte("<<<<"), 0o600)
	if _, err := refresher(Options{}, "r"); !strings.Contains(fmt.Sprint(err), "give --include again") {
		t.Error(err)
	}
	testDrafts(t, []draftCase{{
		"the list", all(uses(read("/srv/app/l", "a job", 0o600)), func(r *realRun) { r.Include = list("/srv/b", "/srv/app", "/srv/app") }),
		list(".included>>[\n  \"/srv/app\"\n]\n<<end>>", "/srv/b was not copied"), nil,
	}, {"no list", all(), nil, list(".included")}})
}

func TestARefreshThatShowsOnlyALaterTime(t *testing.T) {
	const keys = "clock = '2030-05-06T07:08:09Z'\nstdout.same_as = 'samples/r/a'\n" +
		"[[leg.http]]\nurl = 'http://a/'\nheaders = ['date: Mon, 06 May 2030 07:08:09 GMT', 'X-Date: Mon, 06 May 2030 07:08:09 GMT']\n"
	const date, laterDate = "Date: Mon, 06 May 2030 07:08:09 GMT\n", "Date: Tue, 07 May 2030 01:00:00 GMT\n"
	for name, c := range map[string]struct {
		from, to string
		fresh    tree
		want     bool
	}{
		"the clock":        {"06T07", "07T01", nil, true},
		"a date":           {"'date: Mon, 06", "'date: Tue, 07", nil, true},
		"another header":   {"X-Date: Mon, 06", "X-Date: Tue, 07", nil, false},
		"a file of them":   {"", "", tree{"samples/r.new/h": "HTTP/1.1 200 OK\n" + laterDate}, true},
		"its status":       {"", "", tree{"samples/r.new/h": "HTTP/1.1 201 OK\n" + date}, false},
		"a date in output": {"", "", tree{"samples/r.new/a": laterDate}, false},
		"a new sample":     {"", "", tree{"samples/r.new/b": ""}, false},
		"a new --include":  {"", "", tree{"samples/r.new/.included": "[]"}, false},
		"the gate's mark":  {"", "", tree{"samples/r.new/.unfinished": ""}, true},
	} {
		old := tree{"samples/r/a": date, "samples/r/h": "HTTP/1.1 200 OK\n" + date}
		r := refreshing(t, keys, old)
		os.Mkdir("samples/r.new", 0o700)
		for name, text := range (tree{"samples/r.new/a": date, "samples/r.new/h": old["samples/r/h"]}).and(c.fresh) {
			os.WriteFile(name, []byte(text), 0o600)
		}
		if r.isOnlyLater(strings.Replace(r.oldText, c.from, c.to, 1)) != c.want {
			t.Errorf("%s: not %t", name, c.want)
		}
	}
}

func TestTheOldSamplesAreReplacedAndKept(t *testing.T) {
	r := refreshing(t, "stdout.same_as = 'samples/r/stdout.txt'\ngiven.'/a' = 'samples/r/gone'\ngiven.'/b' = 'samples/r/stays'\n", tree{
		"samples/r/stdout.txt": "1\n", "samples/r/gone": "g", "samples/r/stays": "s", "samples/r/README": "mine",
		"samples/r.before-refresh/.gitignore": "*\n", "samples/r.before-refresh/older": "",
	})
	staging, err := files.NewStaging(r.samplesFolder(), r.path)
	if err != nil {
		t.Fatal(err)
	}
	defer staging.Close(false)
	os.WriteFile("samples/r.new/stdout.txt", []byte("2\n"), 0o600)
	os.WriteFile("samples/r.new/added", nil, 0o600)
	text, err := r.carryOver(strings.Replace(r.oldText, "'samples/r/gone'", `"samples/r.new/added"`, 1))
	var saved Recording
	if err = cmp.Or(err, r.replaceSamples(&saved, text)); err != nil {
		t.Fatal(err)
	}
	got := readSamples(".")
	expectPieces(t, got["gate.toml"], list(`"samples/r/added"`), list("r.new"))
	for name, want := range (tree{
		"samples/r/stdout.txt": "2\n", "samples/r/gone": "", "samples/r/stays": "s", "samples/r/README": "mine",
		"samples/r.before-refresh/samples/gone": "g", "samples/r.before-refresh/gate.toml.old": r.oldText,
		"samples/r.before-refresh/.gitignore": "*\n",
	}) {
		if got[name] != want {
			t.Errorf("%s holds %q", name, got[name])
		}
	}
	if len(saved.Changes) != 4 || !strings.Contains(saved.Changes[1], "-1\n+2") ||
		!slices.Equal(saved.Changes[2:], list("added samples/r/added", "removed samples/r/gone")) {
		t.Errorf("the changes are %q", saved.Changes)
	}
	// A folder of that name which the gate did not make is never removed.
	os.Remove("samples/r.before-refresh/.gitignore")
	if err := r.replaceSamples(&saved, text); err == nil || readSamples(".")["samples/r.before-refresh/samples/gone"] != "g" {
		t.Errorf("it is replaced: %v", err)
	}
}

func TestARefreshKeepsWhatTheOldLegAllowed(t *testing.T) {
	span := func(name string, low, high float64) []plan.Range {
		return []plan.Range{{Names: list(name), Min: low, Max: high}}
	}
	clockBound := plan.Assertion{Text: "all(1 < s['value'] < 9 for s in data if s['name'] == 'a')"}
	for name, c := range map[string]struct {
		old          plan.Output
		holds, lacks []string
	}{
		"a name that varies":   {plan.Output{Exact: true, Varies: list("b", "gone")}, list(`varies = ["b", "a"]`), nil},
		"an earlier release's": {plan.Output{Varies: list("b")}, list(`varies = ["a"]`), nil},
		"an order":             {plan.Output{Shuffled: list("lines")}, list(`shuffled = ["lines"]`), nil},
		"a wider range":        {plan.Output{Within: span("a", 10, 99)}, list("min = 10", "max = 99"), list("max = 20")},
		"one that starts late": {plan.Output{Within: span("a", 11, 99)}, list("max = 20"), list("max = 99")},
		"one that ends early":  {plan.Output{Within: span("a", 1, 19)}, list("max = 20"), list("max = 19")},
		"a range around 0":     {plan.Output{Exact: true, Varies: list("b"), Within: span("b", 0, 99)}, list("max = 99"), nil},
		"one of a past time":   {plan.Output{Exact: true, Varies: list("b"), Within: span("b", 1, 99)}, nil, list("max = 99")},
		"one of a fixed value": {plan.Output{Within: span("b", 0, 99)}, nil, list("max = 99")},
		"assertions":           {plan.Output{Asserts: []plan.Assertion{clockBound, {Text: "len(data) > 0"}}}, list(`assert = ["len(data) > 0"]`), nil},
		"a range below 0":      {plan.Output{Exact: true, Varies: list("b"), Within: span("b", -99, -1)}, nil, list("-99")},
		"a file that is gone":  {plan.Output{Kind: plan.File, Path: "/srv/a", Shuffled: list("lines")}, nil, list("shuffled")},
		"stderr":               {plan.Output{Kind: plan.Stderr, Shuffled: list("lines")}, nil, list("shuffled")},
	} {
		t.Run(name, func(t *testing.T) {
			run := plainRun(t)
			run.Was, run.Result.Stdout.Data = &plan.Leg{Outputs: []plan.Output{c.old}}, []byte("a 15\nb 2\n")
			d := draftLeg(run)
			d.leg.Stdout.Varies, d.leg.Stdout.Within = list("a"), []plan.RangeDraft{{Names: list("a"), Min: new(10.0), Max: new(20.0)}}
			d.outputs.keepAllowances()
			expectPieces(t, d.draft().Encode(), c.holds, c.lacks)
		})
	}
}
