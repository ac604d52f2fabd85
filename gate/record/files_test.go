package record

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"time"

	"github.com/gate/gate/sandbox/spec"
)

func read(path, text string, mode fs.FileMode) spec.Input {
	return spec.Input{Path: path, Kind: spec.InputRead, Mode: mode, Data: []byte(text), Size: int64(len(text))}
}

func uses(each ...spec.Input) func(*realRun) {
	return func(r *realRun) { r.Result.Recording.Inputs = each }
}

func TestOnlyAFileThatAllCanReadIsCopied(t *testing.T) {
	var cases []draftCase
	const text = "some words for nobody else\n"
	for _, mode := range []fs.FileMode{0o600, 0o640, 0o660, 0o400, 0o771, 0o602} {
		cases = append(cases, draftCase{mode.String(), uses(read("/srv/app/f", text, mode)), list("not copied"), list("nobody else")})
	}
	for _, mode := range []fs.FileMode{0o644, 0o604, 0o444} {
		cases = append(cases, draftCase{mode.String(), uses(read("/srv/app/f", text, mode)), list("nobody else"), list("not copied")})
	}
	testDrafts(t, cases)
}

func TestGivenFiles(t *testing.T) {
	const f = "/srv/app/f"
	old, counter, tail := read(f, "1", 0o644), read("/proc/stat", "cpu 1\n", 0o444), read(f, "the end\n", 0o644)
	old.Modified, counter.Then, tail.Cut = started.Add(-90*time.Minute), [][]byte{[]byte("cpu 2\n")}, true
	var many []spec.Input
	for i := range maxSingleFiles + 1 {
		many = append(many, read(fmt.Sprint("/sys/class/net/eth0/n", i), fmt.Sprint(i), 0o444))
	}
	listed := spec.Input{Path: "/srv/spool", Kind: spec.InputListed, Mode: fs.ModeDir | 0o755}
	listed.Entries = []spec.Entry{{Name: "a"}, {Name: "d", Folder: true}}
	testDrafts(t, []draftCase{
		{"a short file", uses(read(f, "1\n", 0o644)), list(`"/srv/app/f" = { text = "1\n"`), list("mode")},
		{"an empty file", uses(read(f, "", 0o644)), list(`"/srv/app/f" = { text = ""`), nil},
		{"a long file", uses(read(f, strings.Repeat("1\n", 99), 0o644)), list(`{ from = "samples/r/f", mode = "0644"`, "f>>1\n1\n"), nil},
		{"a mode", uses(read(f, "1", 0o755)), list(`mode = "0755"`), nil},
		{"a time", uses(old), list(`modified = "2030-05-06T05:38:09Z"`), nil},
		{"a missing file", uses(spec.Input{Path: f}), list(`"/srv/app/f" = { absent = true }`), nil},
		{"a file that is denied", uses(spec.Input{Path: f, Kind: spec.InputDenied}), list(`"/srv/app/f" = { denied = true`), nil},
		{"a file that was only looked at", uses(spec.Input{Path: f, Kind: spec.InputSeen, Mode: 0o644, Size: 77}), list("{ size = 77"), nil},
		{"a link", uses(spec.Input{Path: "/srv/app/l", Kind: spec.InputLink, Data: []byte("v2")}, read("/srv/app/l/f", "1", 0o644)),
			list(`"/srv/app/l" = { link = "v2" }`, `"/srv/app/v2/f" = { text = "1"`), nil},
		{"a listing", uses(listed), list(`"/srv/spool" = { folder = true`, `"/srv/spool/a" = `, `"/srv/spool/d" = { folder = true`), nil},
		{"a counter that is read twice", uses(counter), list(`text = "cpu 1\n", then = ["samples/r/`, ">>cpu 2\n<<end>>"), nil},
		{"the end of a log", uses(tail), list("the end", "only the last"), nil},
		{"many of the kernel's files", uses(many...), list(`"/sys/class/net" = "samples/r/sys-class-net"`, "eth0/n12>>12<<end>>"), list("text =")},
		{"the script itself", func(r *realRun) { uses(read(r.Plan.Subject, "x", 0o755))(r) }, nil, list("given")},
	})
}
