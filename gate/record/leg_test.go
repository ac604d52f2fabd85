package record

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/gate/internal/vocabulary"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/compression"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject/lang"
)

// This file holds what the tests of a draft share. They need no sandbox: each describes a run, and reads the draft.

var started = time.Date(2030, 5, 6, 7, 8, 9, 0, time.UTC)

// draftCase is a run, and the pieces that the plan and its samples must hold or lack. A sample is shown as
// "<<PATH>>CONTENT<<end>>", unpacked if it is compressed.
type draftCase struct {
	name         string
	change       func(*realRun)
	holds, lacks []string
}

func list(items ...string) []string { return items }

// plainRun is a run of a shell script that printed one series, and used nothing.
func plainRun(t testing.TB) realRun {
	dir := sandbox.Resolve(t.TempDir())
	script := filepath.Join(dir, "collect.sh")
	if err := os.WriteFile(script, []byte("#!/bin/sh\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	reading := &lang.Reading{Path: script, SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte("#!/bin/sh\n")))}
	reading.Interpreter.Path = "/bin/sh"
	result := &spec.Result{Recording: &spec.Recording{Started: started}}
	result.Stdout.Data = []byte("jobs 17\n")
	return realRun{
		observation: observation{
			Plan: plan.Empty(dir).With(plan.Overrides{Subject: script}), Reading: reading, Result: result,
		},
		Name: "r", Samples: "samples/r",
	}
}

// show returns a draft with its samples. It fails unless they make a plan that can be loaded.
func show(t *testing.T, dir string, draft *plan.Draft) string {
	t.Helper()
	text := draft.Encode()
	shown := text
	for _, sample := range draft.Samples() {
		path := filepath.Join(dir, sample.Path)
		os.MkdirAll(filepath.Dir(path), 0o700)
		if sample.Folder {
			os.Mkdir(path, 0o700)
		} else {
			os.WriteFile(path, sample.Data, 0o600)
			shown += "<<" + sample.Path + ">>" + compression.Text(sample.Data) + "<<end>>\n"
		}
	}
	if _, err := plan.Parse(filepath.Join(dir, plan.DefaultName), text, vocabulary.All()); err != nil {
		t.Errorf("%v in\n%s", err, text)
	}
	return shown
}

func expectPieces(t *testing.T, text string, holds, lacks []string) {
	t.Helper()
	for _, piece := range holds {
		if !strings.Contains(text, piece) {
			t.Errorf("it lacks %q", piece)
		}
	}
	for _, piece := range lacks {
		if strings.Contains(text, piece) {
			t.Errorf("it holds %q", piece)
		}
	}
	if t.Failed() {
		t.Log(text)
	}
}

func testDrafts(t *testing.T, cases []draftCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			run := plainRun(t)
			c.change(&run)
			d := draftLeg(run)
			if d.refusal != nil {
				t.Fatal(d.refusal)
			}
			expectPieces(t, show(t, run.Plan.Dir, d.draft()), c.holds, c.lacks)
		})
	}
}

// all makes several changes.
func all(changes ...func(*realRun)) func(*realRun) {
	return func(r *realRun) {
		for _, change := range changes {
			change(r)
		}
	}
}

func prints(text string) func(*realRun) {
	return func(r *realRun) { r.Result.Stdout.Data = []byte(text) }
}

func withArgs(args ...string) func(*realRun) { return func(r *realRun) { r.Plan.Legs[0].Args = args } }

// writes has the script write a file beside the plan.
func writes(name, text string, mode fs.FileMode) func(*realRun) {
	return func(r *realRun) {
		file := spec.File{Path: filepath.Join(r.Plan.Dir, name), Exists: true, Mode: mode}
		file.Real, file.Data = file.Path, []byte(text)
		r.Result.Files = append(r.Result.Files, file)
		r.Result.Effects.Writes = append(r.Result.Effects.Writes, spec.Write{Path: file.Path})
		r.Result.Recording.Written = append(r.Result.Recording.Written, file.Path)
	}
}

func TestTheKeysOfALeg(t *testing.T) {
	testDrafts(t, []draftCase{
		{"a plain run", all(), list(
			"version = 2\n", `subject = "collect.sh"`, "[[leg]]\nname = \"r\"\nrecorded = true\n",
			`recorded_from = "a8076d3d`, `baseline = "samples/r/baseline/collect.sh"`,
			`clock = "2030-05-06T07:08:09Z"`, "exit = 0\n", "writes = []",
		), list("args", "timeout", "hostname", "user", "live", "given")},
		{"the exit code", func(r *realRun) { r.Result.Exit = 1 }, list("exit = 1\n"), nil},
		{"arguments", withArgs("-w", "80", "a b"), list(`args = ["-w", "80", "a b"]`), nil},
		{"a leg for a plan that exists", func(r *realRun) { r.Old = r.Plan }, list("args = []"),
			list("version", "subject =")},
		{"a time limit", func(r *realRun) { r.Timeout = 90 * time.Second }, list(`timeout = "1m30s"`), nil},
		{"an account", func(r *realRun) { r.Plan.Legs[0].User = &user.User{Username: "root"} }, list(`user = "root"`),
			nil},
		{"a variable", func(r *realRun) { r.Env = map[string]string{"TZ": "CET-1"} }, list(`env.TZ = "CET-1"`), nil},
		{"the host's name", func(r *realRun) { r.Result.Recording.AskedName = true }, list("hostname = "), nil},
		{"disks", func(r *realRun) {
			r.Result.Recording.Disks = []spec.Disk{
				{Path: "/a", Size: 100, Used: 60, Free: 35, Inodes: 9, FreeInodes: 0},
				{Path: "/b", Size: 100, Used: 100, Free: 5},
			}
		}, list(
			`disk."/a" = { size = 100, used = 60, free = 35, inodes = 9, free_inodes = 0 }`,
			`disk."/b" = { size = 100, used = 100, free = 0 }`,
		), nil},
		{"a device", func(r *realRun) { r.Result.Recording.Devices = list("/dev/ipmi0") }, list("device /dev/ipmi0"),
			nil},
	})
}

func TestWhatALegExpects(t *testing.T) {
	bySource := func(r *realRun) { r.Result.Recording.Written = nil }
	testDrafts(t, []draftCase{
		{"series", all(), list(
			"[leg.stdout]\nformat = \"prometheus\"\nsame_as = \"samples/r/stdout.prom\"",
			"stdout.prom>>jobs 17\n<<end>>",
		), nil},
		{"JSON", prints(`{"a": 1}`), list(`format = "json"`, "stdout.json>>"), nil},
		{"text", prints("all is well here\n"), list(`format = "text"`, "stdout.txt>>all is well here\n"), nil},
		{"a published file", all(prints(""), writes("out.json", `{"a": 1}`, 0o644)), list(
			`live = ["out.json"]`, `writes = ["out.json"]`, "[leg.file.\"out.json\"]\nformat = \"json\"",
			`out.json>>{"a": 1}`,
		), list("leg.stdout")},
		{"a file that others cannot read", writes("out.json", `{"a": 1}`, 0o640), list(`writes = ["out.json"]`),
			list("leg.file")},
		{"a lock", writes("x.lock", "12", 0o644), nil, list("leg.file")},
		{"a file with a date", writes("r-20300506.json", "[1]", 0o644), list(`writes = ["r-*.json"]`),
			list("leg.file", "live")},
		{"what a source wrote", all(writes("out.json", "[1]", 0o644), bySource), list("writes = []"), list("out.json")},
	})
}

func TestSamplesHaveSafeNamesOfTheirOwn(t *testing.T) {
	d := newSampleStore("samples/r", false, &redact.StandIns{})
	for _, c := range [][2]string{
		{"a b.txt", "a-b.txt"}, {"A/B.txt", "A-B-2.txt"}, {"../../x.txt", "x.txt"}, {"..", "sample"},
		{".hidden", "hidden"}, {"café_x.txt", "caf-_x.txt"},
		{strings.Repeat("n", 300) + ".json", strings.Repeat("n", 80) + ".json"},
	} {
		if got := d.sample(c[0], nil).Path; got != "samples/r/"+c[1] {
			t.Errorf("%q is saved as %s, not as %s", c[0], got, c[1])
		}
	}
}

func TestHowALegStarts(t *testing.T) {
	from := func(dir string) func(*realRun) { return func(r *realRun) { r.StartFolder = dir } }
	there, cwd := from("/srv/app"), list(`cwd = "/srv/app"`)
	repeats, refreshed := func(r *realRun) { r.Repeats = true }, func(r *realRun) { r.Old, r.Was = r.Plan, &plan.Leg{} }
	relative := effects(func(e *spec.Effects) { e.Relative = true })
	testDrafts(t, []draftCase{
		{"a folder that it did not use", there, nil, list("cwd")},
		{"a relative path", all(there, relative), cwd, nil},
		{"it asks for the folder", all(there, says("echo $PWD")), cwd, nil},
		{"an argument from there", all(there, withArgs("d/f"), uses(read("/srv/app/d/f", "1", 0o644))), cwd, nil},
		{"the same by its whole path", all(there, withArgs("/srv/app/d/f"), uses(read("/srv/app/d/f", "1", 0o644))), nil, list("cwd")},
		{"a program used it", all(there, calls(func(_ *realRun, c *spec.ProgramRun) { c.Dir, c.UsedDir = "/srv/app", true })),
			list("# where it was recorded"), nil},
		{"above the plan", all(relative, func(r *realRun) { r.StartFolder = filepath.Dir(r.Plan.Dir) }), list(`cwd = ".."`), nil},
		{"a link's name", func(r *realRun) {
			r.Plan.Subject = r.Plan.Dir + "/if_eth0"
			os.Symlink("collect.sh", r.Plan.Subject)
		}, list(`as = "if_eth0"`), nil},
		{"a plan with several runs", repeats, list("runs = 1"), nil},
		{"a refreshed leg", all(repeats, refreshed), nil, list("runs =", "args")},
		{"one that never exits", all(prints("jobs 17\njobs 1"), func(r *realRun) { r.Result.Lasted, r.Plan.Legs[0].RunFor = true, time.Second }),
			list(`run_for = "1s"`, ">>jobs 17\n<<end>>"), list("exit =")},
		{"a file that it does not name", all(there, uses(read("/srv/app/d/f", "1", 0o644), read("/srv/b/f", "1", 0o644), listing("/srv/app"))), nil, list("cwd")},
		{"programs that did not use it", all(there, calls(func(_ *realRun, c *spec.ProgramRun) { c.Dir = "/srv/app" },
			func(_ *realRun, c *spec.ProgramRun) { c.UsedDir = true })), nil, list("# where it was recorded")},
		{"the root folder", all(relative, from("/")), list(`cwd = "/"`), nil},
		{"more free inodes than there are", func(r *realRun) {
			r.Result.Recording.Disks = []spec.Disk{{Path: "/a", Size: 1, Inodes: 1, FreeInodes: 2}}
		}, nil, list("inodes")},
	})
}

func TestTheFilesThatNothingChecks(t *testing.T) {
	var many []func(*realRun)
	for i := range 21 {
		many = append(many, writes(fmt.Sprint("f", i), "1", 0o644))
	}
	testDrafts(t, []draftCase{
		{"too many", all(many...), list(`[leg.file."f19"]`, "f20, which is one of too many"), list(`[leg.file."f20"]`)},
		{"one that was cut", all(writes("o", "1", 0o644), func(r *realRun) { r.Result.Files[0].Truncated = true }),
			list("o, which cannot be compared"), list("leg.file")},
		{"an empty one", writes("o", "", 0o644), list("it was empty"), list(`"samples/r/o"`)},
		{"the files of a new folder", all(writes("d/a", "1", 0o600), effects(func(e *spec.Effects) {
			e.Writes = append(e.Writes, spec.Write{Path: filepath.Dir(e.Writes[0].Path), Folder: true})
		}), func(r *realRun) { r.Result.Recording.Written = list(r.Plan.Dir + "/d") }), list(`writes = ["d"]`), nil},
		{"one that could not be read", all(writes("o", "1", 0o644), func(r *realRun) { r.Result.Files[0].Problem = "no" }), list("cannot be compared"), list("leg.file")},
		{"no data, as the plan allows", all(prints(""), writes("s", "1", 0o600), func(r *realRun) { r.Plan.Legs[0].Outputs = []plan.Output{{Empty: true}} }),
			list("empty = true"), nil},
	})
}

func TestANoteAboutManyPathsIsShort(t *testing.T) {
	n := newNotebook(&redact.StandIns{})
	for i := range quote.MaxNamed + 2 {
		n.noteOnPath("%s is %d", fmt.Sprint("/a\n", i), 7)
	}
	n.note("more is 7")
	if len(n.notes) != quote.MaxNamed+1 || n.notes[quote.MaxNamed] != "more is 7" || strings.Contains(n.notes[0], "\n") {
		t.Errorf("got %q", n.notes)
	}
}
