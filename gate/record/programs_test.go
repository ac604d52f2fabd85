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
		{"a call", runs(a), list("[[leg.stub]]\nprogram = \"raid\"\n", `"show"`, `out = "a"`), list("status", "times", "err =")},
		{"the status 1", runs(call("raid", "", 1)), list("status = 1\n"), list("\nout =")},
		{"the status 255", runs(call("raid", "", 255)), list("status = 255\n"), nil},
		{"stderr", runs(noisy), list(`out = "x"`, `err = "careful\n"`), nil},
		{"a path", runs(byPath), list(`program = "/usr/bin/raid"`), nil},
		{"one that never ended", runs(killed), list(`delay = "1h`, "was killed"), list("status")},
		{"sudo", runs(call("sudo -n raid show", "a", 0)), list(`program = "raid"`), list("sudo", `"-n`)},
		{"the same reply each time", runs(a, a, a), list(`out = "a"`), list("times")},
		{"replies that change", runs(a, a, b, a), list("out = \"a\"\ntimes = 2\n", "out = \"b\"\ntimes = 1\n"), list("out = \"a\"\ntimes = 1")},
		{"a status that changes", runs(a, call("raid show", "a", 3)), list("out = \"a\"\ntimes = 1\n", "status = 3\n"), nil},
		{"two calls in turn", runs(a, call("raid list", "c", 0), a), list(`"list"`), list("times")},
		{"a time among the arguments", runs(call("raid --since 1904281689", "a", 0)), list(`*"`), list("1904281689")},
		{"160 bytes", runs(call("raid", strings.Repeat("a ", 80), 0)), list(`out = "a a`), nil},
		{"161 bytes", runs(call("raid", strings.Repeat("a ", 80)+"b", 0)), list(`out_file = "samples/r/raid`, "a b<<end>>"), nil},
		{"bytes that are not text", runs(call("raid", "\xff\x00", 0)), list(">>\xff\x00<<end>>"), nil},
		{"a plan that others can read", all(runs(a), func(r *realRun) { r.SharedPlan = true }), list(">>a<<end>>"), list("\nout =")},
	})
}
