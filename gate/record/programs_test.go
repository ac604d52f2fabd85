package record

import (
	"strings"
	"testing"

	"github.com/gate/gate/sandbox/spec"
)

// call is a run of a program that was found on PATH.
func call(command, out string, status int) spec.ProgramRun {
	words := strings.Fields(command)
	return spec.ProgramRun{
		Path: "/usr/bin/" + words[0], Searched: true, Args: words[1:], Out: []byte(out), Status: status, Ended: true,
	}
}

func runs(each ...spec.ProgramRun) func(*realRun) {
	return func(r *realRun) { r.Result.Recording.Runs = each }
}

func TestTheStubsOfPrograms(t *testing.T) {
	byPath, killed, noisy := call("raid", "x", 0), call("raid", "x", 137), call("raid", "x", 0)
	byPath.Searched, killed.Ended, noisy.Err = false, false, []byte("careful\n")
	a, b := call("raid show", "a", 0), call("raid show", "b", 0)
	testDrafts(t, []draftCase{
		{"a call", runs(a), list("[[leg.stub]]\nprogram = \"raid\"\n", `"show"`, `out = "a"`),
			list("status", "times", "err =")},
		{"the status 1", runs(call("raid", "", 1)), list("status = 1\n"), list("\nout =")},
		{"the status 255", runs(call("raid", "", 255)), list("status = 255\n"), nil},
		{"stderr", runs(noisy), list(`out = "x"`, `err = "careful\n"`), nil},
		{"a path", runs(byPath), list(`program = "/usr/bin/raid"`), nil},
		{"one that never ended", runs(killed), list(`delay = "1h`, "was killed"), list("status")},
		{"sudo", runs(call("sudo -n raid show", "a", 0)), list(`program = "raid"`), list("sudo", `"-n`)},
		{"the same reply each time", runs(a, a, a), list(`out = "a"`), list("times")},
		{"replies that change", runs(a, a, b, a), list("out = \"a\"\ntimes = 2\n", "out = \"b\"\ntimes = 1\n"),
			list("out = \"a\"\ntimes = 1")},
		{"a status that changes", runs(a, call("raid show", "a", 3)), list("out = \"a\"\ntimes = 1\n", "status = 3\n"),
			nil},
		{"two calls in turn", runs(a, call("raid list", "c", 0), a), list(`"list"`), list("times")},
		{"a time among the arguments", runs(call("raid --since 1904281689", "a", 0)), list(`*"`), list("1904281689")},
		{"the script's own id", all(runs(call("ps -p 4242,14242", "a", 0)),
			func(r *realRun) { r.Result.Recording.Callers = []int{4242} }),
			list(`"*,14242"`), nil},
		{"160 bytes", runs(call("raid", strings.Repeat("a ", 80), 0)), list(`out = "a a`), nil},
		{"161 bytes", runs(call("raid", strings.Repeat("a ", 80)+"b", 0)),
			list(`out_file = "samples/r/raid`, "a b<<end>>"), nil},
		{"bytes that are not text", runs(call("raid", "\xff\x00", 0)), list(">>\xff\x00<<end>>"), nil},
		{"a plan that others can read", all(runs(a), func(r *realRun) { r.SharedPlan = true }), list(">>a<<end>>"),
			list("\nout =")},
	})
}

// calls has the script make one call for each change, of `db get` in the plan's folder.
func calls(changes ...func(*realRun, *spec.ProgramRun)) func(*realRun) {
	return func(r *realRun) {
		for _, change := range changes {
			run := call("db get", "1", 0)
			run.Dir = r.Plan.Dir
			change(r, &run)
			r.Result.Recording.Runs = append(r.Result.Recording.Runs, run)
		}
	}
}

func TestTheWholeCallOfAProgram(t *testing.T) {
	type change = func(*realRun, *spec.ProgramRun)
	const temporary = "/tmp/tmp.Zq8xW2kd0P"
	plain := func(*realRun, *spec.ProgramRun) {}
	args := func(args ...string) change {
		return func(r *realRun, run *spec.ProgramRun) { run.Args, r.Result.Recording.Made = args, list(temporary) }
	}
	fed := func(text string) change { return func(_ *realRun, run *spec.ProgramRun) { run.Stdin = []byte(text) } }
	in := func(dir string) change { return func(_ *realRun, run *spec.ProgramRun) { run.Dir = dir } }
	with := func(name, value string) change {
		return func(_ *realRun, run *spec.ProgramRun) { run.Env = []spec.Variable{{Name: name, Value: value}} }
	}
	reads := func(text string) change {
		return func(r *realRun, run *spec.ProgramRun) {
			args("--file="+temporary)(r, run)
			run.Reads = []spec.ProgramFile{{Path: temporary, Data: []byte(text), Private: true}}
		}
	}
	creates := func(path string, used bool) change {
		return func(r *realRun, run *spec.ProgramRun) {
			args(temporary)(r, run)
			run.Creates = []spec.ProgramFile{{Path: path, Data: []byte("token=Xk29dhs7Qa1 977"), Used: used}}
		}
	}
	byPath := func(_ *realRun, run *spec.ProgramRun) { run.Searched, run.Args = false, nil }
	lacks := func(r *realRun, run *spec.ProgramRun) {
		r.Env, run.Lacks = map[string]string{"KEPT": "1"}, list("KEPT", "SPARE")
	}
	testDrafts(t, []draftCase{
		{"a plain call", calls(plain), list(`path = "/usr/bin/db"`, `args = ["get"]`, "env = {}"),
			list("cwd", "stdin", "when")},
		{"by name and by path", calls(plain, byPath), list("program = \"db\"\nargs = []"), list(`program = "/`)},
		{"a blank and a star", calls(args("a b", "*")), list(`args = ["a b", "\\*"]`), nil},
		{"a size that looks like a time", calls(args("1073741824")), list(`"1073741824"`), nil},
		{"a temporary name", calls(args("-t", temporary+".x")), list(`["-t", "*.x"]`), list(temporary)},
		{"a lenient stub comes last", calls(args(temporary), plain), list("path = \"/usr/bin/db\"\nargs = [\"get\"]"),
			nil},
		{"input", calls(fed("count(*)"), plain), list(`stdin = "count(\\*)"`, `stdin = ""`), list("times")},
		{"a password in the input", calls(fed("password=hun*ter2x\n")), list(`stdin = "password=*\n"`), list("ter2x")},
		{"another folder", calls(in("/srv"), plain), list(`cwd = "/srv"`, `cwd = "."`), list("times")},
		{"the root folder", calls(in("/")), nil, list("cwd")},
		{"a variable", calls(with("DB", "app")), list(`env = { DB = "app" }`), nil},
		{"a password in a variable", calls(with("MYSQL_PWD", "abc")), list(`MYSQL_PWD = "*"`), list("abc\"")},
		{"variables that did not reach it", calls(lacks), list("env = { KEPT = false }"), list("SPARE")},
		{"a variable of sudo", runs(call("sudo DB=app db", "1", 0)), list(`env = { DB = "app" }`), list("sudo")},
		{"a query in a file", calls(reads("select 1")),
			list(`"--file=<file1>"`, `reads."<file1>" = { text = "select 1" }`), list(temporary)},
		{"a password in a file", calls(reads("[client]\npassword=hunter2x\n")), list("[client]"), list("hunter2x")},
		{"a file that it writes", calls(creates(temporary+"/a", true)), list(`creates."<file1>/a"`, " 977"),
			list("Xk29dhs7Qa1")},
		{"its own cache", calls(creates("/var/cache/db", false)), nil, list("creates", "977")},
	})
}

func TestTheFinerPointsOfACall(t *testing.T) {
	one := func(change func(*spec.ProgramRun)) func(*realRun) {
		return calls(func(_ *realRun, run *spec.ProgramRun) { change(run) })
	}
	made := func(r *realRun) { r.Result.Recording.Made = list("/tmp/tmp.Zq8xW2kd0P") }
	passesFile := func(path string) func(*realRun) {
		shared := []spec.ProgramFile{{Path: path, Data: []byte("1")}}
		return all(one(func(c *spec.ProgramRun) { c.Args, c.Creates = list("put", path), shared }),
			one(func(c *spec.ProgramRun) { c.Args, c.Reads = list(path), shared }))
	}
	loud := call("db", "1", 0)
	loud.Err = []byte("e")
	testDrafts(t, []draftCase{
		{"stderr that changes", runs(call("db", "1", 0), loud), list("times = 1", `err = "e"`), nil},
		{"an output that was cut", one(func(c *spec.ProgramRun) { c.Cut = true }), list("db get is over the limit"), nil},
		{"input that was left", one(func(c *spec.ProgramRun) { c.Stdin, c.StdinLeft = []byte("a"), true }), list(`stdin = "a*"`), nil},
		{"a relative path", one(func(c *spec.ProgramRun) { c.UsedDir = true }), list(`cwd = "."`), nil},
		{"an argument of 160 bytes", runs(call("db "+strings.Repeat("a", 160), "1", 0)), nil, list("argument.txt")},
		{"one of 161", runs(call("db "+strings.Repeat("a", 161), "1", 0)), list(`from = "samples/r/db-argument.txt"`), nil},
		{"sudo of a text tool", runs(call("sudo -n cat /a", "1", 0), call("sudo db", "1", 0)), list(`args = ["-n", "cat", "/a"]`, `args = ["db"]`), nil},
		{"a variable that sudo drops", one(func(c *spec.ProgramRun) {
			c.Path, c.Args, c.Env = "/usr/bin/sudo", list("db"), []spec.Variable{{Name: "DB", Value: "x"}, {Name: "LANG", Value: "de"}}
		}), list(`env = { LANG = "de" }`), list("DB")},
		{"sudo of nothing", runs(call("sudo -l", "1", 0)), list(`program = "sudo"`), nil},
		{"sudo of a relative path", one(func(c *spec.ProgramRun) { c.Path, c.Args = "/usr/bin/sudo", list("./db") }), list(`program = "./db"`), nil},
		{"the plan's folder", calls(func(r *realRun, c *spec.ProgramRun) { c.Args = list(r.Plan.Dir + "/a") }), list(`["*/a"]`), nil},
		{"a backslash before a gap", runs(call(`db a\1904281689`, "1", 0)), nil, list(`\\*`)},
		{"a line of a private file", all(uses(read("/srv/app/q", "select FAKE\n", 0o600)), one(func(c *spec.ProgramRun) { c.Stdin = []byte("select FAKE;") })),
			list(`stdin = "*;"`), list("FAKE")},
		{"Python's own locale", one(func(c *spec.ProgramRun) { c.Env = []spec.Variable{{Name: "LC_CTYPE", Value: "C.UTF-8"}} }), list("env = {}"), nil},
		{"a stub with a locale comes first", calls(func(*realRun, *spec.ProgramRun) {}, func(_ *realRun, c *spec.ProgramRun) {
			c.Env = []spec.Variable{{Name: "LC_ALL", Value: "C"}}
		}), list("path = \"/usr/bin/db\"\nargs = [\"get\"]\nenv = { LC_ALL"), nil},
		{"a descriptor", one(func(c *spec.ProgramRun) {
			c.Args, c.Reads = list("/dev/fd/63"), []spec.ProgramFile{{Path: "/dev/fd/63", Data: []byte("q"), Cut: true}}
		}), list(`reads."<file1>" = { text = "q*" }`), list("63\"")},
		{"a temporary name that it repeats", all(made, one(func(c *spec.ProgramRun) {
			const path = "/tmp/tmp.Zq8xW2kd0P"
			c.Args, c.Out, c.Reads = list(path, "<file1>"), []byte("in "+path), []spec.ProgramFile{{Path: path}}
		})), list(`["<file_1>", "<file1>"]`, `out = "in <file_1>"`), nil},
		{"a data file that it is told to write", one(func(c *spec.ProgramRun) {
			c.Args, c.Creates = list("o.json"), []spec.ProgramFile{{Path: "/srv/o.json", Data: []byte("[1]")}}
		}), list(`creates."/srv/o.json" = { text = "[1]" }`), nil},
		{"two usual folders", calls(func(*realRun, *spec.ProgramRun) {}, func(_ *realRun, c *spec.ProgramRun) { c.Dir = "/" }), list(`cwd = "/"`), nil},
		{"sudo of an absolute path", one(func(c *spec.ProgramRun) { c.Path, c.Args = "/usr/bin/sudo", list("/srv/db") }), list(`program = "/srv/db"`), nil},
		{"variables that are removed", all(one(func(c *spec.ProgramRun) {
			c.Lacks, c.Env = list("TZ", "TMPDIR", "STATED"), []spec.Variable{{Name: "\xff"}, {Name: "LC_CTYPE", Value: "C"}}
		}), func(r *realRun) {
			r.Env, r.Stated = map[string]string{"TZ": "UTC0", "TMPDIR": "/tmp"}, map[string]bool{"STATED": true}
		}),
			list(`env = { LC_CTYPE = "C", STATED = false }`), nil},
		{"a device that it writes", one(func(c *spec.ProgramRun) {
			c.Creates = []spec.ProgramFile{{Path: "/dev/a", Used: true}, {Path: "/srv/\xff", Used: true}}
		}),
			nil, list("creates")},
		{"data files of its own", one(func(c *spec.ProgramRun) {
			c.Args = list("a.json", "b.json")
			c.Creates = []spec.ProgramFile{{Path: "/srv/a.json", Private: true}, {Path: "/srv/b.json", Data: []byte("\xff")}, {Path: "/srv/c.json"}}
		}), nil, list("creates")},
		{"a temporary file between two calls", all(made, passesFile("/tmp/tmp.Zq8xW2kd0P")), list(`creates."<file1>"`, `reads."<file1>"`), nil},
		{"a lasting one", passesFile("/srv/cache"), nil, list("creates", "reads")},
		{"a path that the host has", all(one(func(c *spec.ProgramRun) { c.Args = list("/proc/stat") }), func(r *realRun) { r.Result.Recording.Made = list("/proc/stat") }),
			list(`["/proc/stat"]`), nil},
		{"an output that it is told of", all(writes("o", "1", 0o644), calls(func(r *realRun, c *spec.ProgramRun) {
			c.Args, r.Result.Recording.Made = list("o"), list(r.Plan.Dir+"/o")
		})), list(`args = ["o"]`), nil},
		{"a descriptor that it did not read", one(func(c *spec.ProgramRun) { c.Args = list("/dev/fd/1") }), list(`["/dev/fd/1"]`), nil},
		{"a file in a temporary folder", calls(func(r *realRun, c *spec.ProgramRun) {
			r.Result.Recording.Made = list("/tmp/tmp.Zq8x", "/tmp/tmp.Zq8x/a", "/tmp/tmp.Zq8y")
			c.Args, c.Reads = r.Result.Recording.Made, []spec.ProgramFile{{Path: "/tmp/tmp.Zq8x/a"}}
		}), list(`["*", "<file1>", "*"]`, `reads."<file1>" =`), nil},
		{"a tab", runs(call("db", "a\tb", 0)), list(`out = "a\tb"`), nil},
	})
}
