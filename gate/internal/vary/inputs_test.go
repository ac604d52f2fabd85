package vary_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

// leg builds a healthy run, one input at a time.
type leg struct{ *vary.Healthy }

func newLeg() leg {
	same := func(text string) string { return text }
	return leg{&vary.Healthy{Result: &spec.Result{}, Show: same, MaskOwn: same, MaskTheirs: same}}
}

// program adds a stub, and a call to it with each of the arguments.
func (l leg) program(stub spec.Stub, calls ...string) leg {
	for _, args := range calls {
		l.Result.Effects.Calls = append(l.Result.Effects.Calls,
			spec.Call{Program: stub.Program, Args: strings.Fields(args), Stub: len(l.Spec.Stubs), Locale: "LANG=C.UTF-8"})
	}
	l.Spec.Stubs = append(l.Spec.Stubs, stub)
	return l
}

func ctl(out string, status int) leg {
	return newLeg().program(spec.Stub{Program: "ctl", Out: []byte(out), Status: status}, "")
}

func (l leg) http(method string, status int, body string, urls ...string) leg {
	for _, url := range urls {
		l.Result.Effects.Requests = append(l.Result.Effects.Requests,
			spec.Request{Method: method, URL: url, Stub: len(l.Spec.HTTP)})
	}
	l.Spec.HTTP = append(l.Spec.HTTP, spec.HTTPStub{
		URL: urls[0], At: spec.Address{Network: "tcp", Host: urls[0][:1], Port: 80}, Status: status, Body: []byte(body),
	})
	return l
}

func (l leg) socket(network, when, out string) leg {
	l.Result.Effects.Exchanges = append(l.Result.Effects.Exchanges,
		spec.Exchange{Address: "s", Stub: len(l.Spec.Sockets)})
	l.Spec.Sockets = append(l.Spec.Sockets,
		spec.SocketStub{At: spec.Address{Network: network, Host: "s", Port: 1}, When: when, Out: []byte(out)})
	return l
}

func (l leg) file(g spec.Given, uses ...spec.Use) leg {
	l.Given = append(l.Given, g)
	l.Spec.Given, l.Result.Effects.Uses = l.Given, append(l.Result.Effects.Uses, uses...)
	return l
}

func reading(path, text string) leg {
	return newLeg().file(spec.Given{Path: path, Data: []byte(text)}, spec.Use{Path: path, Read: true})
}

// keeping has the script use a path in the same way in every run.
func (l leg) keeping(use spec.Use, points ...spec.InjectionPoint) leg {
	l.Result.Effects.Uses = append(l.Result.Effects.Uses, use)
	l.Again, l.Control = l.Result, &spec.Result{Effects: l.Result.Effects, InjectionPoints: points}
	return l
}

func (l leg) with(change func(*vary.Healthy)) leg {
	change(l.Healthy)
	return l
}

func (l leg) faults(kinds string) []*vary.Fault {
	l.Kinds = strings.Fields(kinds)
	return vary.Faults(l.Healthy)
}

func (l leg) after(trial vary.Trial) spec.Spec {
	s := l.Spec
	for _, edit := range trial.Edits {
		edit.Apply(&s)
	}
	return s
}

var stateFile = spec.Use{Path: "/state", Read: true, Wrote: true}

func TestWhichFaultsAnInputCanHave(t *testing.T) {
	const broken, table = "failing silent garbled missing denied refused unauthorized truncated hanging", "a 1\nb 2\n"
	used := func(use spec.Use) leg {
		use.Path = "/f"
		return newLeg().file(spec.Given{Path: "/f", Data: []byte(table)}, use)
	}
	given := func(g spec.Given) leg {
		g.Path = "/f"
		return newLeg().file(g, spec.Use{Path: "/f", Read: true})
	}
	endless := func(h *vary.Healthy) { h.Spec.RunFor = time.Second }
	wrote := func(text string) leg {
		return newLeg().with(func(h *vary.Healthy) { h.Result.Files = []spec.File{{Stream: spec.Stream{Data: []byte(text)}}} })
	}
	const ofState = "state-empty counter-reset clock-back same-instant"
	for name, c := range map[string]struct {
		leg         leg
		tried, want string
	}{
		"a quiet program":       {ctl("", 0), broken, "failing missing hanging"},
		"a quiet failure":       {ctl("", 1), broken, "missing hanging"},
		"a failure with output": {ctl(table, 1), broken, "failing silent garbled missing hanging"},
		"one byte":              {ctl("1", 0), "truncated", ""},
		"two bytes":             {ctl("12", 0), "truncated", "truncated"},
		"a script with no end":  {ctl(table, 0).with(endless), "failing hanging", "failing"},
		"an empty reply":        {newLeg().http("GET", 204, "\n", "h/"), broken, "failing refused unauthorized hanging"},
		"the last success":      {newLeg().http("GET", 299, "[7]", "h/"), "failing zero", "failing zero"},
		"a redirection":         {newLeg().http("GET", 300, "[7]", "h/"), broken + " zero", "refused hanging"},
		"no request":            {newLeg().http("", 200, "[7]", "h/"), "failing refused", "refused"},
		"a quiet socket":        {newLeg().socket("tcp", "", ""), broken, "refused"},
		"a table":               {ctl("NAME N\na 1\nb 2\n", 0), "empty-list", "empty-list"},
		"one from a socket":     {newLeg().socket("tcp", "", "NAME N\na 1\nb 2\n"), "empty-list", ""},
		"one in an error page":  {newLeg().http("GET", 404, "NAME N\na 1\nb 2\n", "h/"), "empty-list", ""},
		"a plugin":              {ctl("OK - fine | n=1\n", 0), "alerting", "alerting"},
		"one that fails":        {ctl("OK - fine | n=1\n", 1), "alerting", ""},
		"data that says OK":     {ctl(`{"state": "OK"}`, 0), "alerting", ""},
		"a rounded fraction":    {ctl("load 0.125\n", 0), "exponent", ""},
		"a whole fraction":      {ctl("load 0.0625\n", 0), "exponent", "exponent"},
		"nine columns":          {reading("/f", "a 1 2 3 4 5 6 7 8\nb 1 2 3 4 5 6 7 8\n"), "extra-column", ""},
		"ten columns": {reading("/f", "a 1 2 3 4 5 6 7 8 9\nb 1 2 3 4 5 6 7 8 9\n"), "extra-column",
			"extra-column"},
		"datagrams":               {newLeg().socket("udp", "", ""), broken, ""},
		"answered datagrams":      {newLeg().socket("udp", "", "1"), "refused", "refused"},
		"a log":                   {reading("/a.log", table), broken, "missing denied"},
		"one in /var/log":         {reading("/var/log/messages", table), broken, "missing denied"},
		"a table of the kernel":   {reading("/proc/mdstat", table), broken, "silent missing"},
		"one on every host":       {reading("/proc/meminfo", table), broken, ""},
		"a kernel setting":        {reading("/proc/sys/net/core/somaxconn", table), broken, "missing"},
		"an attribute in /sys":    {reading("/sys/block/sda/stat", table), broken, "missing"},
		"a file of a process":     {reading("/proc/7/status", table), broken, ""},
		"an empty file":           {reading("/f", ""), broken, "missing denied"},
		"a file of single words":  {reading("/f", "aa\nbb\n"), "silent truncated", "silent"},
		"a file that it looks at": {used(spec.Use{Looked: true}), broken + " zero", "missing"},
		"one that it writes":      {used(spec.Use{Read: true, Wrote: true}), broken, ""},
		"one that it lists":       {used(spec.Use{Read: true, Listed: true}), broken, ""},
		"one that it locks":       {used(spec.Use{Locked: true}), broken, ""},
		"a module": {
			reading("/f", table).with(func(h *vary.Healthy) { h.Result.Effects.Opened = []string{"/f"} }), broken, "",
		},
		"one that it came upon": {
			reading("/d/e/f", table).file(spec.Given{Path: "/x"}, spec.Use{Path: "/d", Listed: true}), "missing denied",
			"denied",
		},
		"an absent file": {given(spec.Given{Absent: true}), broken, ""},
		"a denied file":  {given(spec.Given{Denied: true}), broken, ""},
		"a folder":       {given(spec.Given{Folder: true}), broken, ""},
		"a link":         {given(spec.Given{Link: "/g"}), broken, ""},
		"a file of a host": {newLeg().file(spec.Given{Path: "/d", Folder: true}, spec.Use{Path: "/d/f", Read: true}),
			broken, ""},
		"a written file":       {wrote("1"), "disk-full", "disk-full"},
		"a blank one":          {wrote("\n"), "disk-full", ""},
		"one with no end":      {wrote("1").with(endless), "disk-full", ""},
		"state and counters":   {ctl(table, 0).keeping(stateFile), ofState, ofState},
		"state and no count":   {ctl("a 0\nb 0.5\n", 0).keeping(stateFile), ofState, "state-empty clock-back same-instant"},
		"state that is a lock": {ctl(table, 0).keeping(spec.Use{Path: "/l", Wrote: true, Locked: true}), ofState, ""},
		"a calendar": {newLeg().with(func(h *vary.Healthy) { h.Source = []byte("time.strftime") }), "leap-day",
			"leap-day"},
		"no calendar":       {newLeg(), "leap-day", ""},
		"one asked by name": {newLeg().with(func(h *vary.Healthy) { h.Named = true }), "leap-day", "leap-day"},
	} {
		got := lists.Map(c.leg.faults(c.tried), func(f *vary.Fault) string { return f.Kind.Name })
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestEachCallIsAnInputWithItsOwnName(t *testing.T) {
	stub := func(when string) spec.Stub { return spec.Stub{Program: "ctl", When: when, Out: []byte("a 1\n")} }
	masked := func(h *vary.Healthy) {
		h.MaskOwn, h.MaskTheirs = strings.NewReplacer("pw", "OWN").Replace, strings.NewReplacer("pw", "THEIRS").Replace
	}
	two := func(first, second spec.Stub) leg {
		first.Program, first.When, first.Args = "ctl", "q", []string{"q"}
		second.Program, second.When, second.Args = "ctl", "q", []string{"q"}
		return newLeg().program(first, "q").program(second, "q")
	}
	long := strings.Repeat("é", 100)
	for i, c := range []struct {
		leg        leg
		kind, want string
	}{
		{newLeg().program(stub("*"), "a", "a"), "failing", "ctl"},
		{newLeg().program(stub("*"), "1800000000", "1800000009"), "failing", "ctl"},
		{newLeg().program(stub("*"), "pw", "b", "").with(masked), "failing", "ctl|ctl (no arguments)|ctl b|ctl THEIRS"},
		{newLeg().program(stub("pw"), "pw").program(stub("b"), "b").with(masked), "failing", "ctl|ctl OWN|ctl b"},
		{newLeg().program(stub("*"), "a", "b"), "missing", "ctl"},
		{newLeg().program(stub("*"), "a", "b"), "hanging", "ctl a|ctl b"},
		{newLeg().program(stub("*"), "a", "b"), "truncated", "ctl a|ctl b"},
		{newLeg().program(stub("*"), "a", "b"), "zero", "ctl a|ctl b"},
		{ctl("", 0).program(spec.Stub{Program: "df"}, "").program(spec.Stub{Program: "unused"}), "failing", "ctl|df"},
		{two(spec.Stub{Dir: "/a"}, spec.Stub{Dir: "/b"}), "hanging", "ctl q in /a|ctl q in /b"},
		{two(spec.Stub{Dir: "/a", Stdin: []byte("x\n y")},
			spec.Stub{Dir: "/a", Reads: []spec.StubFile{{Data: []byte("z")}}}),
			"hanging", "ctl q < x y|ctl q < z"},
		{two(spec.Stub{HasEnv: true, Env: []spec.Variable{{Name: "A", Value: "1"}, {Name: "B", Value: "1"}}},
			spec.Stub{HasEnv: true, Env: []spec.Variable{{Name: "A", Value: "1"}, {Name: "B", Value: "2"}}}),
			"hanging", "ctl q with B=1|ctl q with B=2"},
		{newLeg().http("GET", 200, "", "a/pw").http("POST", 200, "", "a/x").with(masked), "failing", "a/OWN|POST a/x"},
		{newLeg().http("GET", 200, "", "a/x", "a/pw").with(masked), "failing", "a/THEIRS|a/x"},
		{newLeg().http("GET", 200, "", "a/1").http("GET", 200, "", "a/2").http("GET", 200, "", "b/"), "refused", "a/1|b/"},
		{newLeg().http("GET", 200, "", long), "failing", long},
		{newLeg().http("GET", 200, "", long+"a").http("GET", 200, "", long+"b"), "failing",
			long + "...|" + long + "... #2"},
		{newLeg().socket("tcp", "", "1").socket("tcp", "pw", "1").with(masked), "failing", "s:1 (greeting)|s:1 OWN"},
		{newLeg().socket("tcp", "a", "1").socket("tcp", "b", "1"), "refused", "s:1 a"},
		{newLeg().socket("unix", "a", "1"), "failing", "unix:s"},
	} {
		got := lists.Map(c.leg.faults(c.kind), func(f *vary.Fault) string { return f.Input })
		if strings.Join(got, "|") != c.want {
			t.Errorf("row %d: got %q, want %q", i, got, c.want)
		}
	}
}

func TestAFaultBreaksTheStubsOfItsOwnCall(t *testing.T) {
	stub := func(name, when string) spec.Stub { return spec.Stub{Program: name, When: when} }
	l := newLeg().program(stub("df", "*"), "").program(stub("ctl", "a"), "a").program(stub("ctl", "a"), "a").
		program(stub("ctl", "*"), "b", "c").program(stub("ctl", "unused"))
	l.Result.Effects.Calls = append(l.Result.Effects.Calls, spec.Call{Program: "unanswered", Stub: -1})
	l.Result.Effects.Exchanges = []spec.Exchange{{Stub: -1}}
	var got []string
	for _, f := range l.faults("failing") {
		statuses := lists.Map(l.after(f.Trials[0]).Stubs, func(s spec.Stub) int { return s.Status })
		got = append(got, fmt.Sprint(f.Number, " ", f.Source, statuses))
	}
	want := []string{"1 df[1 0 0 0 0]", "2 ctl[0 1 1 1 1]", "3 ctl[0 1 1 0 0]", "4 ctl[1 0 0 0 0 0]",
		"5 ctl[1 0 0 0 0 0]"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestWhatEachTrialAnswers(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "f"), []byte("n 7\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	inFolder := newLeg().file(spec.Given{Path: "/d", From: dir}, spec.Use{Path: "/d/f", Read: true},
		spec.Use{Path: "/d/gone", Read: true})
	naming := func(l leg, source string) leg {
		l.Result.Stdout.Data, l.Source = []byte("tank"), []byte(source)
		return l
	}
	const pools = "tank 7\npool 8\n"
	renamed := "tank\"é\\x 7\npool 8\n"
	for i, c := range []struct {
		leg        leg
		kind, want string
	}{
		{ctl("aa 1\nbb 22\ncc 3\n", 0), "truncated", "aa 1\nbb"},
		{ctl("a=1\n  bb=22\nc=3\n", 0), "truncated", "a=1\n  bb"},
		{ctl("aaaa\nbbb\n", 0), "truncated", "aaaa"},
		{ctl(`{"a": 1, "b": 2}`, 0), "truncated", `{"a": 1,`},
		{newLeg().socket("tcp", "", "STAT a:1"), "failing", "ERROR internal error\r\n"},
		{newLeg().socket("tcp", "", "+OK"), "unauthorized", "-NOAUTH Authentication required.\r\n"},
		{ctl("DISK OK - 2 OK | n=1\n", 0), "alerting", "DISK CRITICAL - 2 OK | n=1\n"},
		{ctl(`{"a": 0.5, "b": 0.0, "c": 2}`, 0), "exponent", `{"a": 5e-01, "b": 0.0, "c": 2}`},
		{inFolder, "zero", "n 0\n"},
		{ctl(`{"a": 1, "b": 0, "c": 2}`, 0), "zero",
			`{"a": 0, "b": 0, "c": 2}|{"a": 1, "b": 0, "c": 0}|{"a": 0, "b": 0, "c": 0}`},
		{ctl("MemTotal: 5\nMemFree: 3\n", 0), "zero", "MemTotal: 5\nMemFree: 0\n"},
		{naming(ctl(pools, 0), "tanks mytank tank2"), "quotes", renamed},
		{naming(ctl(pools, 0), "tanks 'tank'"), "quotes", ""},
		{naming(ctl(pools, 0), "tank"), "quotes", ""},
		{naming(ctl("tank 7\n\"pool\" 8\n", 0), ""), "quotes", ""},
		{naming(ctl(pools, 0).keeping(spec.Use{Path: "/mnt/tank/x"}), ""), "quotes", ""},
		{ctl(pools, 0), "quotes", ""},
		{ctl("load 0.5\n", 0), "decimal-comma", "load 0,5\n"},
		{ctl("load 0.5 1,2\n", 0), "decimal-comma", ""},
		{naming(ctl("load 0.5\n", 0), "LANG=C.UTF-8"), "decimal-comma", ""},
		{ctl("load 0.5\n", 0).with(func(h *vary.Healthy) { h.Result.Effects.Calls[0].Locale = "LC_ALL=C" }),
			"decimal-comma", ""},
		{ctl("load 0.5\n", 0).with(func(h *vary.Healthy) { h.StatesLocale = true }), "decimal-comma", ""},
		{ctl("load 0.5\n", 0).with(func(h *vary.Healthy) { h.StatesLocale, h.Named = true, true }), "decimal-comma",
			"load 0.5\n"},
		{ctl("a 8\nb 0.5\n", 0).keeping(stateFile), "counter-reset", "a 80\nb 0.5\n"},
		{ctl("a 8\nb 0.5\n", 0).keeping(stateFile), "clock-back", "a 4\nb 0.5\n"},
	} {
		var got []string
		for _, f := range c.leg.faults(c.kind) {
			for _, trial := range f.Trials {
				switch s := c.leg.after(trial); {
				case f.Input == "locale":
				case len(s.Stubs) > 0:
					got = append(got, string(s.Stubs[0].Out))
				case len(s.Sockets) > 0:
					got = append(got, string(s.Sockets[0].Out))
				default:
					got = append(got, string(s.Given[len(s.Given)-1].Data))
				}
			}
		}
		if strings.Join(got, "|") != c.want {
			t.Errorf("row %d, %s: got %q, want %q", i, c.kind, got, c.want)
		}
	}
}

func TestAFaultCarriesWhatItsJudgementNeeds(t *testing.T) {
	l := ctl(`{"n": 2, "id": 5, "on": true, "as": "x"}`, 0)
	answer := func(trial vary.Trial) string { return string(l.after(trial).Stubs[0].Out) }
	f := l.faults("failing")[0]
	if got, want := answer(f.Changed[0]), `{"n": 13, "id": 22, "on": false, "as": "failed"}`; got != want {
		t.Errorf("other data is %s, want %s", got, want)
	}
	if got, want := answer(f.Varied[0]), `{"n": 13, "id": 5, "on": true, "as": "x"}`; got != want {
		t.Errorf("other numbers are %s, want %s", got, want)
	}
	l = ctl("sda 1\nsdb 2\n", 0)
	f = l.faults("failing")[0]
	if !strings.Contains(answer(f.Changed[1]), "DEGRADED") || strings.Count(answer(f.Varied[1]), "sda ") != 2 ||
		!strings.Contains(answer(f.Varied[2]), "sda2 ") {
		t.Errorf("got %q and %q", lists.Map(f.Changed, answer), lists.Map(f.Varied, answer))
	}
	for want, f := range map[string]*vary.Fault{
		"alone error":                 f,
		"alone":                       l.faults("silent")[0],
		"alone nonsense":              l.faults("garbled")[0],
		"alone partial":               l.faults("truncated")[0],
		"error":                       ctl("", 0).http("GET", 200, "", "h/").faults("missing")[0],
		"alone error gone service":    newLeg().http("GET", 200, "", "h/a", "h/b").faults("unauthorized")[0],
		"alone gone nonsense service": newLeg().socket("tcp", "", "1").faults("garbled")[0],
		"alone error later":           ctl("", 0).keeping(spec.Use{Path: "/c", Wrote: true}).faults("failing")[0],
	} {
		var got []string
		for name, is := range map[string]bool{
			"alone": f.Alone, "error": f.Kind.ReportsError, "partial": f.Partial, "service": f.Service,
			"nonsense": strings.Contains(f.Nonsense, "unexpected") && strings.Contains(f.Nonsense, "Welcome"),
			"gone":     len(f.Gone) == 1, "later": f.Trials[len(f.Trials)-1].Later,
		} {
			if is {
				got = append(got, name)
			}
		}
		slices.Sort(got)
		if strings.Join(got, " ") != want {
			t.Errorf("%s is %q, want %q", f.Name(), got, want)
		}
	}
	l = ctl(`{"a": 900, "b": 7, "time": 1800000000}`, 0).keeping(stateFile)
	if got := l.faults("same-instant")[0].Largest; got != 900 {
		t.Errorf("the largest number is %v", got)
	}
	s := l.after(l.faults("failing")[0].Trials[1])
	if s.Runs != 2 || !s.Stubs[0].First || s.Stubs[0].Status != 0 || s.Stubs[1].Status != 1 {
		t.Errorf("a fault after a healthy run is %+v", s)
	}
}

func TestWhatCountsAsState(t *testing.T) {
	keeping := func(use spec.Use) leg { return newLeg().keeping(use) }
	for name, c := range map[string]struct {
		leg  leg
		kind string
		want bool
	}{
		"read and written":  {keeping(stateFile), "killed", true},
		"a cache":           {keeping(stateFile), "failing", true},
		"no such kind":      {keeping(stateFile), "silent", false},
		"a lock":            {keeping(spec.Use{Path: "/l", Wrote: true, Locked: true}), "killed", true},
		"a marker":          {keeping(spec.Use{Path: "/m", Wrote: true, Looked: true}), "killed", true},
		"a textfile":        {keeping(spec.Use{Path: "/a.prom", Wrote: true, Looked: true}), "killed", false},
		"only read":         {keeping(spec.Use{Path: "/r", Read: true}), "killed", false},
		"only written":      {keeping(spec.Use{Path: "/w", Wrote: true}), "killed", false},
		"a temporary file":  {keeping(stateFile).with(func(h *vary.Healthy) { h.Again = &spec.Result{} }), "killed", false},
		"a run with no end": {keeping(stateFile).with(func(h *vary.Healthy) { h.Spec.RunFor = 1 }), "killed", false},
	} {
		c.leg.Kinds = []string{c.kind}
		if c.leg.KeepsState() != c.want {
			t.Errorf("%s: want %t", name, c.want)
		}
	}
	l := ctl("a 8\n", 0).keeping(stateFile, spec.BeforeChange)
	for kind, want := range map[string]spec.InjectedFault{
		"killed": spec.Killed, "overlap": spec.Overlap, "state-empty": spec.Emptied, "clock-back": spec.ClockBack,
		"same-instant": spec.SameInstant, "counter-reset": spec.NothingInjected,
	} {
		if s := l.after(l.faults(kind)[0].Trials[0]); s.Sequence.Injected != want || s.Runs != 4 {
			t.Errorf("%s gives %d runs with %+v", kind, s.Runs, s.Sequence)
		}
	}
}

func TestWhereASequenceIsDisturbed(t *testing.T) {
	for _, c := range []struct{ kind, points, want, last string }{
		{"killed", "iiciic", "[3 6]", "at change 2 of 2"},
		{"killed", "cii", "[1 3]", "at call 2 of 2"},
		{"overlap", "iiciic", "[2 3 5 6]", "at change 2 of 2"},
		{"killed", strings.Repeat("c", 11), "[1 2 3 4 5 6 7 8 9 10 11]", ""},
		{"killed", strings.Repeat("c", 12), "[1 3 5 7 9 11 12]", ""},
	} {
		points := lists.Map([]byte(c.points), func(letter byte) spec.InjectionPoint {
			return map[byte]spec.InjectionPoint{'i': spec.BeforeInput, 'c': spec.BeforeChange}[letter]
		})
		l := newLeg().keeping(stateFile, points...)
		trials := l.faults(c.kind)[0].Trials
		got := fmt.Sprint(lists.Map(trials, func(trial vary.Trial) int { return l.after(trial).Sequence.Point }))
		if last := trials[len(trials)-1].What; got != c.want || !strings.Contains(last, c.last) {
			t.Errorf("%+v: got %s, and last %q", c, got, last)
		}
	}
}

func TestTheMostTellingTrialsAreKept(t *testing.T) {
	killing := newLeg().keeping(stateFile, slices.Repeat([]spec.InjectionPoint{spec.BeforeChange}, 11)...)
	numbers := ctl(`{"a":1,"b":1,"c":1,"d":1,"e":1,"f":1,"g":1,"h":1,"i":1,"total":1}`, 0)
	for seed := range 8 {
		for most, want := range map[int]int{1: 4, 2: 5, 3: 7, 100: 11} {
			for ends, f := range map[[2]string]*vary.Fault{
				{"change 1 of", "change 11 of"}: killing.faults("killed")[0],
				{"total", "every number"}:       numbers.faults("zero")[0],
			} {
				trials := vary.Choose([]*vary.Fault{f}, most, seed)[0].Trials
				said := fmt.Sprint(lists.Map(trials, func(trial vary.Trial) string { return trial.What }))
				if len(trials) != want || f.Untried != 11-want || !strings.Contains(said, ends[0]) ||
					!strings.Contains(trials[want-1].What, ends[1]) {
					t.Errorf("with %d at most: got %s, and %d untried", most, said, f.Untried)
				}
			}
		}
	}
}

func TestTheChangesOfStableKeepTheirOrder(t *testing.T) {
	var got []string
	for _, v := range vary.Stable(subject.Default())[:8] {
		s := spec.Spec{}
		v.Edit.Apply(&s)
		if _, isUmask := v.Edit.(experiment.Umask); isUmask {
			s.Env = []string{fmt.Sprintf("%o", s.Umask)}
		}
		got = append(got, v.Cause.String()+" "+slices.Min(s.Env))
	}
	want := []string{
		"the hash seed PYTHONHASHSEED=2", "the hash seed PYTHONHASHSEED=3", "the hash seed PYTHONHASHSEED=4",
		"the hash seed PYTHONHASHSEED=5", "the time zone TZ=EAST-13:45", "the time zone TZ=WEST+11:30",
		"the locale LC_ALL=C", "the umask 77",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
