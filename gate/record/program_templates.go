package record

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/sandbox/spec"
)

// This file turns the parts of a program's call into what its stub must match. A star takes the place only of what a
// replay will not repeat, and of what must not be saved.

var digits = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b\d{10,}(\.\d+)?\b`) })

type templates struct {
	*workspace
	// unsaved puts a star for each line of a private file, and for each folder that a replay may have elsewhere.
	unsaved *strings.Replacer
}

func newTemplates(w *workspace) templates {
	const shortestLine = 8
	var lines []string
	for _, input := range w.recording.Inputs {
		if !w.private.isLeftOut(input) {
			continue
		}
		for line := range strings.Lines(string(input.Data)) {
			// A single word is a value, for which there are other rules.
			line = strings.TrimSpace(line)
			if len(line) >= shortestLine && strings.ContainsAny(line, " \t=:") {
				lines = append(lines, line)
			}
		}
	}
	slices.SortFunc(lines, func(a, b string) int { return len(b) - len(a) })
	var swaps []string
	for _, line := range lines {
		swaps = append(swaps, line, "*")
	}
	if w.Plan.Dir != "/" {
		swaps = append(swaps, w.Plan.Dir+"/", "*/")
	}
	if home := files.Home(); len(home) > 1 && !strings.Contains(string(w.Source), home) {
		swaps = append(swaps, home+"/", "*/")
	}
	return templates{w, strings.NewReplacer(swaps...)}
}

// withStars masks the secrets in a text, and then what a replay will not repeat.
func (t templates) withStars(text string, mask func(string) string) string {
	return maskExactly(text, func(text string) string { return t.withoutUnsaved(mask(text)) })
}

func (t templates) withoutUnsaved(text string) string { return t.withoutTimes(t.unsaved.Replace(text)) }

// withoutTimes leaves a number that is far from the time of the recording, such as a size in bytes.
// It takes out the script's process ids too, as in `ps -p $$`.
func (t templates) withoutTimes(text string) string {
	text = t.withoutOwnIDs(text)
	return digits().ReplaceAllStringFunc(text, t.withoutTime)
}

// withoutTime takes a number of at least ten digits. It returns a star for a Unix time near that of the recording.
func (w *workspace) withoutTime(number string) string {
	const near = 2 * 366 * 24 * time.Hour
	seconds, _ := strconv.ParseInt(number[:10], 10, 64)
	if w.recording.Started.Sub(time.Unix(seconds, 0)).Abs() > near {
		return number
	}
	return quote.WithoutTimes(number)
}

var wholeNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b\d{3,7}\b`) })

func (t templates) withoutOwnIDs(text string) string {
	if len(t.recording.Callers) == 0 {
		return text
	}
	return wholeNumber().ReplaceAllStringFunc(text, func(number string) string {
		if id, _ := strconv.Atoi(number); slices.Contains(t.recording.Callers, id) {
			return "*"
		}
		return number
	})
}

func (t templates) text(text string) string { return t.withStars(text, t.secrets.Request) }

// arguments leaves the options of sudo as they are.
func (t templates) arguments(run spec.ProgramRun) []string {
	inner := withoutSudo(run)
	own := len(run.Args) - len(inner.Args)
	args := maskAllExactly(run.Args, func(args []string) []string {
		outer := lists.Map(args[:own], func(arg string) string {
			if name, value, sets := strings.Cut(arg, "="); sets {
				return name + "=" + t.maskValue(name, value)
			}
			return arg
		})
		return lists.Map(append(outer, t.secrets.Arguments(inner.Path, args[own:])...), t.withoutUnsaved)
	})
	return lists.Map(args, func(arg string) string { return strings.ToValidUTF8(arg, "*") })
}

func (t templates) maskValue(name, value string) string {
	masked := t.secrets.Request(value)
	if t.Unsteady[name] || masked == value && redact.IsNamedSecret(name, value) {
		return "*"
	}
	return masked
}

// describe fills in all but the program and its arguments.
func (t templates) describe(c *programCall) {
	run := c.run
	c.Stdin, c.Dir = []byte(t.text(string(run.Stdin))), t.folder(run.Dir)
	if run.StdinLeft || run.Cut {
		c.Stdin = append(c.Stdin, '*')
	}
	for _, v := range run.Env {
		// Python sets this for itself where the locale is plain.
		if v.Name == "LC_CTYPE" && v.Value == "C.UTF-8" || !utf8.ValidString(v.Name) {
			continue
		}
		value := t.withStars(v.Value, func(value string) string { return t.maskValue(v.Name, value) })
		c.Env = append(c.Env, spec.Variable{Name: v.Name, Value: strings.ToValidUTF8(value, "*")})
	}
	for _, name := range run.Lacks {
		if _, kept := t.Env[name]; kept && name != "TZ" && name != "TMPDIR" || t.Stated[name] {
			c.Env = append(c.Env, spec.Variable{Name: name, Removed: true})
		}
	}
	for _, file := range run.Reads {
		content := t.text(string(file.Data))
		if file.Cut {
			content += "*"
		}
		c.Reads = append(c.Reads, spec.StubFile{Path: file.Path, Data: []byte(content)})
	}
	for _, file := range run.Creates {
		c.Creates = append(c.Creates, spec.StubFile{Path: file.Path, Data: file.Data})
	}
	t.namePaths(c)
	c.command = fmt.Sprintf("%q %q", c.Program, c.Args)
}

func (t templates) folder(dir string) string {
	if dir == t.Plan.Dir {
		return "."
	}
	return strings.ToValidUTF8(spec.Literal(t.named(dir)), "*")
}

// namePaths puts a placeholder for each temporary path that leads to a file of the stub's, and a star for any other.
func (t templates) namePaths(c *programCall) {
	parts := func() (all []string) {
		all = slices.Concat(c.Args, []string{c.Dir, string(c.Stdin)})
		all = append(all, lists.Map(c.Env, func(v spec.Variable) string { return v.Value })...)
		return append(all, lists.Map(c.Reads, func(f spec.StubFile) string { return string(f.Data) })...)
	}
	whole, stem := strings.Join(parts(), "\n"), "<file"
	for strings.Contains(whole, stem) {
		stem += "_"
	}
	c.names = map[string]string{}
	mentioned := temporaryMark().FindAllString(whole, -1)
	name := func(file spec.StubFile) (spec.StubFile, bool) {
		mark, rest := t.temporaries.leadingTo(file.Path, mentioned)
		if mark == "" {
			file.Path = t.named(file.Path)
			return file, utf8.ValidString(file.Path) && !strings.HasPrefix(file.Path, "/dev/")
		}
		c.names[mark] = cmp.Or(c.names[mark], fmt.Sprint(stem, len(c.names)+1, ">"))
		file.Path = c.names[mark] + rest
		return file, utf8.ValidString(rest)
	}
	for _, list := range []*[]spec.StubFile{&c.Reads, &c.Creates} {
		var named []spec.StubFile
		for _, file := range *list {
			if file, ok := name(file); ok {
				named = append(named, file)
			}
		}
		*list = named
	}
	fill := func(text string) string {
		return temporaryMark().ReplaceAllStringFunc(text, func(mark string) string {
			return cmp.Or(c.names[mark], "*")
		})
	}
	c.Args, c.Dir, c.Stdin = lists.Map(c.Args, fill), fill(c.Dir), []byte(fill(string(c.Stdin)))
	for i := range c.Env {
		c.Env[i].Value = fill(c.Env[i].Value)
	}
	for i := range c.Reads {
		c.Reads[i].Data = []byte(fill(string(c.Reads[i].Data)))
	}
	c.Out, c.Err = t.temporaries.rename(c.run.Out, c.names), t.temporaries.rename(c.run.Err, c.names)
}
