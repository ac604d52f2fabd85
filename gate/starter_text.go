package gate

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/sandbox"
)

const (
	maxRequired    = 300
	maxFileOutputs = 20
	lineWidth      = 100
)

// draft is a starter plan, being written from one observed run.
type draft struct {
	*run
	seen    *sandbox.Result
	text    strings.Builder
	healthy bool
}

func (d *draft) line(format string, args ...any) { fmt.Fprintf(&d.text, format+"\n", args...) }

// list writes a key and its list, over several lines if it is long.
func (d *draft) list(key string, items []string, comment string) {
	if line := key + " = " + check.TOMLList(items); len(line) <= lineWidth {
		d.line("%s  # %s", line, comment)
		return
	}
	d.line("%s = [  # %s", key, comment)
	row := " "
	for _, item := range items {
		if item = " " + check.TOML(item) + ","; len(row)+len(item) > lineWidth && row != " " {
			d.line("%s", row)
			row = " "
		}
		row += item
	}
	d.line("%s\n]", row)
}

// named gives a path as a plan would.
func (d *draft) named(path string) string {
	if inside, ok := strings.CutPrefix(path, d.target.Dir+"/"); ok {
		return inside
	}
	if inside, ok := strings.CutPrefix(path, homeFolder()+"/"); ok {
		return "~/" + inside
	}
	return path
}

func (d *draft) write() string {
	leg := d.verdict.Legs[0]
	d.healthy = !slices.ContainsFunc(leg.Checks, func(c Check) bool {
		return c.Status == StatusUnknown || c.Status == StatusFail && c.ID != "writes"
	})
	d.line("# A starter plan, from one observed run. `gate run` checks the script against it.")
	d.line("subject = %s", check.TOML(d.named(d.target.Subject)))
	if python := d.Python; python != "" {
		if strings.Contains(python, "/") {
			python = d.named(d.reading.Python.Path)
		}
		d.line("python = %s", check.TOML(python))
	}
	if len(d.Args) > 0 {
		d.line("args = %s", check.TOMLList(d.Args))
	}
	if d.Timeout != 0 {
		d.line("timeout = %q", d.Timeout)
	}
	if live := d.livePaths(); len(live) > 0 {
		d.list("live", mapped(live, d.named), "what production depends on; a run must not change it")
	}
	d.list("writes", slices.Compact(mapped(d.writtenPaths(), d.asGlob)), "all that it may write")
	if slices.ContainsFunc(d.seen.Effects.Connects, func(c sandbox.Connect) bool { return c.Blocked }) {
		d.line(`# network = "host"  # it tried to connect: "host" lets that through, "none" tests it cut off`)
	}
	if format.Lookup(format.Guess(d.seen.Stdout.Data)).StatusExits != nil && d.healthy {
		d.line("exit = %d  # the state that it was in", d.seen.Exit)
	}
	files := slices.DeleteFunc(slices.Clone(d.seen.Files), func(f sandbox.File) bool {
		return f.Problem != "" || f.Truncated || generalise(f.Real) != f.Real
	})
	printed := len(bytes.TrimSpace(d.seen.Stdout.Data)) > 0
	switch {
	case printed:
		d.output("stdout", "", d.seen.Stdout.Data)
	case len(files) > 0:
	case len(d.seen.Files) > 0:
		d.line(`severity.data = "fail"  # its files have new names each time, so all that is asked is that it writes one`)
	default:
		d.line("\n[stdout]\nmatches = '\\S'  # it gave no data: say here what it should print")
	}
	for _, file := range files[:min(len(files), maxFileOutputs)] {
		d.output("file."+check.TOML(d.named(file.Real)), file.Real, file.Data)
	}
	if left := len(d.seen.Files) - min(len(files), maxFileOutputs); left > 0 {
		d.line("\n# Nothing here checks %d more of the files that it wrote.", left)
	}
	d.stubs()
	return d.text.String()
}

// writtenPaths names a new folder in place of what is in it.
func (d *draft) writtenPaths() []string {
	var paths []string
	for _, write := range d.seen.Effects.Writes {
		paths = append(paths, write.Path)
	}
	for _, denial := range d.seen.Effects.Denied {
		paths = append(paths, denial.Path)
	}
	slices.Sort(paths)
	var outermost []string
	for _, path := range paths {
		if len(outermost) == 0 || !contains(outermost[len(outermost)-1], path) {
			outermost = append(outermost, path)
		}
	}
	return outermost
}

// changing stands, in a path, for a part that will be another in the next run.
const changing = "\x00"

var oneOffPart = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`tmp[a-z0-9_]{8}|\d([-_.:T]?\d){5,}`)
})

// generalise marks, in the part of a path that is new, what looks like a date, a time or a temporary name.
func generalise(path string) string {
	old := path
	for _, err := os.Lstat(old); err != nil && old != "/"; _, err = os.Lstat(old) {
		old = filepath.Dir(old)
	}
	return old + oneOffPart().ReplaceAllString(path[len(old):], changing)
}

func (d *draft) asGlob(path string) string {
	escape := strings.NewReplacer(changing, "*", `\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`, "}", `\}`)
	return escape.Replace(d.named(generalise(path)))
}

// output writes what is expected of an output. Of an empty file, that is only that it is written.
func (d *draft) output(table, path string, data []byte) {
	if d.line("\n[%s]", table); len(bytes.TrimSpace(data)) == 0 {
		return
	}
	name, document := format.Recognise(path, data)
	if name == "" {
		d.line("format = \"text\"  # it must not be blank; add contains or matches to say more")
		return
	}
	if d.line("format = %q", name); document == nil {
		return
	}
	if document.Empty {
		d.line("empty = true  # it held no data; drop this if it should have")
		return
	}
	if names := slices.DeleteFunc(slices.Clone(document.Required()), func(name string) bool { return name == "" }); len(names) > 0 {
		comment := "drop any that a healthy run may lack"
		if len(names) > maxRequired {
			comment = fmt.Sprintf("the first %d of %d; %s", maxRequired, len(names), comment)
		}
		d.list("require", names[:min(len(names), maxRequired)], comment)
	}
	if object, ok := document.Data.(*format.Object); ok {
		var filled []string
		for key, value := range object.All() {
			if list, _ := value.([]any); len(list) > 0 && len(filled) < maxFileOutputs && !strings.ContainsAny(key, `'\`) && check.Visible(key) == key {
				filled = append(filled, fmt.Sprintf("len(data['%s']) > 0", key))
			}
		}
		if len(filled) > 0 {
			d.list("assert", filled, "the lists that held something")
		}
	}
}

func (d *draft) stubs() {
	for _, program := range d.seen.Effects.Missing {
		if d.healthy {
			d.line("\n# It looked for this program, and did without it.\n# [[stub]]\n# program = %s\n# out = \"\"", check.TOML(d.named(program)))
			continue
		}
		d.line("\n[[stub]]  # this program is missing here\nprogram = %s", check.TOML(d.named(program)))
		d.line("out = \"\"  # fill in what it prints, or name a sample with out_file")
	}
	for _, program := range d.seen.Effects.Programs {
		if name := filepath.Base(program); !slices.Contains([]string{"sh", "bash", "dash", "env"}, name) {
			d.line("\n# It ran this program. To test against a sample instead:\n# [[stub]]\n# program = %s\n# out_file = %s",
				check.TOML(d.named(program)), check.TOML("samples/"+name+".txt"))
		}
	}
}
