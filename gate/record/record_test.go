package record

import (
	"fmt"
	"os"
	"os/user"
	"strings"
	"testing"
	"time"

	"github.com/gate/gate/gate"
	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/baseline"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox/spec"
)

func prepared(t *testing.T, files tree, o Options) (*recorder, error) {
	files.and(tree{"c.sh": trusted}).enter(t)
	o.Subject = "c.sh"
	r := &recorder{Options: o, name: o.Leg, base: plan.DefaultLeg()}
	if o.Leg == "" {
		r.name = defaultRecordedLeg
	}
	return r, r.prepare()
}

func TestEveryReasonNotToSaveIsFoundBeforeTheRun(t *testing.T) {
	old, none := tree{"gate.toml": "subject = 'c.sh'\n" + recordedLeg}, tree{}
	for _, c := range []struct {
		files tree
		o     Options
		want  string // a piece of the error, or else the folder for the samples
	}{
		{none, Options{Exit: new(0), Format: "json"}, "samples/recorded"},
		{none, Options{Exit: new(255), Leg: "a b"}, "samples/a b"},
		{none, Options{Exit: new(256)}, "--exit takes"},
		{none, Options{Exit: new(-1)}, "--exit takes"},
		{none, Options{RunFor: -1}, "--run-for must"},
		{none, Options{Format: "jsno"}, "no format of stdout"},
		{none, Options{Format: "sqlite"}, "no format of stdout"},
		{none, Options{Include: list("gone")}, "cannot include"},
		{none, Options{Leg: "a/b"}, "name of a folder"},
		{none, Options{Leg: ".a"}, "name of a folder"},
		{none, Options{Leg: "a\nb"}, "name of a folder"},
		{none, Options{User: "no such account"}, "--user"},
		{none, Options{User: "root", Options: gate.Options{Isolation: spec.User}}, "--user needs"},
		{none, Options{Options: gate.Options{Isolation: spec.None}}, "no isolation"},
		{none, Options{Options: gate.Options{Plan: "gone/gate.toml"}}, "cannot write in"},
		{old, Options{}, "is there already"},
		{old, Options{Leg: "r"}, "cannot be added"},
		{old, Options{Leg: "s"}, "samples/s"},
		{tree{"samples/recorded/a": ""}, Options{}, "samples/gate-recorded"},
		{tree{"samples/recorded/a": "", "samples/gate-recorded/a": ""}, Options{}, "name another leg"},
	} {
		r, err := prepared(t, c.files, c.o)
		if err == nil && r.samples != c.want || err != nil && (!strings.Contains(err.Error(), c.want) || c.want[:2] == "sa") {
			t.Errorf("want %q, got %q and %v", c.want, r.samples, err)
		}
	}
}

func TestALegIsAddedToAPlan(t *testing.T) {
	for old, want := range map[string]string{
		"# Ours.\r\nexit = 0":  "# Ours.\r\nexit = 0\r\n\r\n[[leg]]\r\nname = \"s\"\r\n",
		"stdout.lacks = 'e'\n": "stdout.lacks = 'e'\n\n[[leg]]\nname = \"" + plan.DefaultLeg().Name + "\"\n\n[[leg]]\nname = \"s\"\n",
	} {
		r, err := prepared(t, tree{"gate.toml": old}, Options{Leg: "s"})
		if err != nil {
			t.Fatal(err)
		}
		if got := r.planText(emptyLeg("s")); got != want {
			t.Errorf("got %q", got)
		}
		expectPieces(t, r.planText(&plan.Draft{Subject: "a", Dest: "/b", Baseline: "c"}),
			list(`subject = "a"`, `dest = "/b"`, `baseline = "c"`), nil)
		os.WriteFile("gate.toml", []byte("# Edited.\n"), 0o600)
		if err := r.savePlan(want); !strings.Contains(fmt.Sprint(err), "has changed since") {
			t.Errorf("an edit is lost: %v", err)
		}
	}
}

func TestWhatOfAPlanAppliesToTheRealRun(t *testing.T) {
	files := tree{"a": "1", "gate.toml": `args = ["x"]
as = "link"
cwd = "/"
timeout = "7s"
run_for = "2s"
exit = 3
severity.traceback = "warn"
env.STATED = "s"
given."/srv/a" = { text = "" }
stdout = { format = "json", same_as = "a", varies = ["b"], lacks = "e" }
[[stub]]
program = "p"
`}
	for want, o := range map[string]Options{
		"[x] link / 7s 2s [3] warn s host json [e]  [] 0 0": {},
		"[y] link / 9s 1s [4] warn s host text [e]  [] 0 0": {
			Exit: new(4), RunFor: time.Second, Format: "text", Options: gate.Options{Args: list("y"), Timeout: 9 * time.Second},
		},
	} {
		o.Leg = "s"
		r, err := prepared(t, files, o)
		if err != nil {
			t.Fatal(err)
		}
		p, err := r.realPlan("c.sh")
		if err != nil {
			t.Fatal(err)
		}
		l, out := p.Legs[0], p.Legs[0].Outputs[0]
		if got := fmt.Sprintln(l.Args, l.As, l.Cwd, l.Timeout, l.RunFor, l.Exit, l.Severity["traceback"], l.Env["STATED"],
			l.Network, out.Format, out.Lacks, out.SameAs, out.Varies, len(l.Given), len(l.Stubs)); got != want+"\n" {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheVariablesOfTheRealRun(t *testing.T) {
	for _, entry := range list("MINE=m", "OLDPWD=/o", "HOME=/h", "LANG=xx", "PATH=/p", "TZ=AAA1", "BOTH=mine") {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
	stated := &plan.Plan{Defaults: plan.Leg{Env: map[string]string{"LANG": "C", "PATH": "/s", "BOTH": "s", "TZ": "BBB2"}}}
	for want, r := range map[string]recorder{
		"m  /h xx /p AAA1 mine": {},
		"m   xx /p AAA1 mine":   {account: &user.User{}},
		"m  /h C /p BBB2 mine":  {old: stated},
		"o  /h xx /p CCC3 mine": {refreshed: oldLeg{env: map[string]string{"MINE": "o", "TZ": "CCC3", "PATH": "/o"}}},
	} {
		r.chooseVariables()
		var got []string
		for _, name := range list("MINE", "OLDPWD", "HOME", "LANG", "PATH", "TZ", "BOTH") {
			got = append(got, r.variables.real()[name])
		}
		if strings.Join(got, " ") != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestARunThatLackedSetuidRightsIsNotSaved(t *testing.T) {
	r, result := &recorder{Options: Options{Leg: "l"}}, &spec.Result{}
	r.Subject, r.Args = "c.sh", list("--password", "FAKEword")
	if err := r.requireRights(result); err != nil {
		t.Error(err)
	}
	result.Effects.Obstacles = []spec.Obstacle{{}, {Kind: spec.ObstacleSetuid, Path: "/bin/su"}}
	expectPieces(t, fmt.Sprint(r.requireRights(result)),
		list("/bin/su needs", "sudo gate record c.sh --user ", " --leg l -- --password "), list("FAKE", "--plan"))
}

func TestNothingIsOverwrittenAndAllIsPrivate(t *testing.T) {
	r, err := prepared(t, tree{"b": "mine"}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	made, err := saveBeside(r.dir, []baseline.File{{Name: "d/a", Mode: 0o600}, {Name: "b", Mode: 0o600}})
	if err == nil || len(made) != 1 || readSamples(".")["b"] != "mine" {
		t.Errorf("it made %q: %v", made, err)
	}
	if err := r.savePlan("1"); err != nil || r.savePlan("2") == nil {
		t.Errorf("a plan is not saved exactly once: %v", err)
	}
	staging, err := files.NewStaging(r.samplesFolder(), r.path)
	if err != nil {
		t.Fatal(err)
	}
	defer staging.Close(false)
	in := func(name string) string { return "samples/recorded/" + name }
	r.saveSamples(staging, &plan.Draft{Kept: []plan.Sample{{Path: in("earlier")}}})
	if err := r.saveSamples(staging, &plan.Draft{Kept: []plan.Sample{
		{Path: in("d/f")}, {Path: in("x"), Mode: 0o700}, {Path: in("e"), Folder: true}, {Path: in("l"), Link: true, Data: []byte("x")},
	}}); err != nil {
		t.Fatal(err)
	}
	for name, want := range (tree{
		"gate.toml": "-rw-------", in("d/f"): "-rw-------", in("d"): "drwx------", in("x"): "-rwx------", in("e"): "drwx------",
		in("l"): "Lrwxrwxrwx", in(".gitattributes"): "-rw-------", in("earlier"): "",
	}) {
		if info, err := os.Lstat(name); (err != nil) != (want == "") || err == nil && info.Mode().String() != want {
			t.Errorf("%s is not %q: %v", name, want, err)
		}
	}
}
