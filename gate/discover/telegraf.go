package discover

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/gate/gate/gate/internal/cmdline"
	"github.com/gate/gate/gate/internal/format"
)

// telegraf reads the inputs exec and execd.
type telegraf struct{}

// telegrafFile holds what is needed of a file. Several keys take more than one type.
type telegrafFile struct {
	Agent  struct{ Interval any }
	Inputs struct{ Exec, Execd []telegrafInput }
}

type telegrafInput struct {
	Alias, Signal     string
	Command           any
	Commands          []any
	Environment       []string
	Timeout, Interval any
	DataFormat        string `toml:"data_format"`
	IgnoreError       bool   `toml:"ignore_error"`
}

var (
	telegrafVariable = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\$\{(\w+)(?:(:?[-?])([^}]*))?\}|\$(\w+)`)
	})
	telegrafHeader = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\s*\[\[\s*inputs\.(execd?)\s*\]\]`)
	})
)

func (t telegraf) read(h *host) {
	d := h.daemon(daemonUnits[h.agent]...)
	base := d.base
	if f := h.open("/etc/default/telegraf"); d.args == nil {
		environmentFile(f, func(name, value string) {
			base.Inherited, base.Private = withEntry(base.Inherited, name, value),
				withEntry(base.Private, name, f.isPrivate())
		})
	}
	paths, dirs := d.options("-config", "--config"), d.options("-config-directory", "--config-directory")
	if len(paths)+len(dirs) == 0 {
		paths, dirs = []string{"/etc/telegraf/telegraf.conf"}, []string{"/etc/telegraf/telegraf.d"}
	}
	for _, dir := range dirs {
		paths = append(paths, t.filesIn(h, dir, visited{})...)
	}
	interval := 10 * time.Second
	for _, path := range paths {
		if strings.Contains(path, "://") {
			h.problem(Unreadable, Source{File: "telegraf.service"},
				"Telegraf fetches a part of its configuration from a URL")
		} else if f := h.open(path); f != nil {
			t.readFile(h, f, base, &interval)
		}
	}
}

func (t telegraf) filesIn(h *host, dir string, seen visited) (paths []string) {
	if !seen.first(h, dir) {
		return nil
	}
	for _, path := range h.list(dir) {
		switch name := filepath.Base(path); {
		case h.isFolder(path) && !strings.HasPrefix(name, ".."):
			paths = append(paths, t.filesIn(h, path, seen)...)
		case filepath.Ext(name) == ".conf":
			paths = append(paths, path)
		case name[0] != '.':
			h.skip(path, "Telegraf skips it, since its name does not end in .conf")
		}
	}
	return paths
}

// substitute puts the daemon's variables into a file, as Telegraf does before it parses that. It also returns the
// values.
func (telegraf) substitute(text string, env map[string]string) (_ string, used map[string]string) {
	used = map[string]string{}
	return telegrafVariable().ReplaceAllStringFunc(text, func(found string) string {
		parts := telegrafVariable().FindStringSubmatch(found)
		value, isSet := env[parts[1]+parts[4]]
		switch {
		case parts[2] == "-" && !isSet, parts[2] == ":-" && value == "":
			return parts[3]
		case !isSet:
			return found
		}
		used[parts[1]+parts[4]] = value
		return value
	}), used
}

func (t telegraf) readFile(h *host, f *file, base Job, interval *time.Duration) {
	text, used := t.substitute(strings.TrimPrefix(f.text, bom), base.Inherited)
	var config telegrafFile
	if err := toml.Unmarshal([]byte(text), &config); err != nil {
		at := Source{File: f.path}
		if fault, known := errors.AsType[*toml.DecodeError](err); known {
			at.Line, _ = fault.Position()
		}
		cause := ""
		if !strings.HasPrefix(f.text, bom) {
			cause = because(f.text[:min(len(f.text), 2)])
		}
		h.problem(Invalid, at, "it cannot be read as Telegraf's TOML%s, so its jobs are not listed", cause)
		return
	}
	*interval = cmp.Or(telegrafTime(config.Agent.Interval), *interval)
	places := map[string][]Source{}
	for at, line := range f.lines() {
		if parts := telegrafHeader().FindStringSubmatch(strings.TrimPrefix(line, bom)); parts != nil {
			places[parts[1]] = append(places[parts[1]], at)
		}
	}
	for kind, inputs := range [][]telegrafInput{config.Inputs.Exec, config.Inputs.Execd} {
		for i, input := range inputs {
			job, every := base, cmp.Or(telegrafTime(input.Interval), *interval)
			job.Name, job.Source, job.Schedule = input.Alias, Source{File: f.path}, fmt.Sprint("every ", every)
			if found := places[[]string{"exec", "execd"}[kind]]; i < len(found) {
				job.Source = found[i]
			}
			for _, entry := range input.Environment {
				if name, value, _ := strings.Cut(entry, "="); name != "" {
					job.set(name, value, f.isPrivate() || len(used) > 0)
				}
			}
			if kind == 0 {
				t.addExec(h, job, input, used)
			} else {
				t.addExecd(h, job, input, every, used)
			}
		}
	}
}

// telegrafTime takes a bare number for seconds.
func telegrafTime(value any) time.Duration {
	span, err := time.ParseDuration(fmt.Sprint(value))
	if err != nil {
		span, _ = time.ParseDuration(fmt.Sprint(value, "s"))
	}
	return span
}

func telegrafWords(command any) (words []string, err error) {
	switch command := command.(type) {
	case string:
		return cmdline.Split(command)
	case []any:
		for _, word := range command {
			words = append(words, fmt.Sprint(word))
		}
	}
	return words, nil
}

// formatFor returns "" for a format that the gate does not know.
func formatFor(name string) string {
	return format.Lookup(strings.Replace(name, "json_v2", "json", 1)).Name
}

func (t telegraf) addExec(h *host, job Job, input telegrafInput, used map[string]string) {
	job.Format, job.AnyExit = formatFor(cmp.Or(input.DataFormat, "json")), input.IgnoreError
	job.setTimeout(h.agent, telegrafTime(input.Timeout))
	for _, command := range append(input.Commands, input.Command) {
		words, err := telegrafWords(command)
		if err != nil {
			h.problem(Invalid, job.Source, "Telegraf cannot split a command of this input, since a quote is not closed")
		}
		if len(words) == 0 {
			continue
		}
		programs := words[:1]
		if filepath.IsAbs(words[0]) && len(h.glob(words[0])) > 0 {
			programs = h.glob(words[0])
		}
		for _, program := range programs {
			t.add(h, job, slices.Concat([]string{program}, words[1:]), used)
		}
	}
}

func (t telegraf) addExecd(h *host, job Job, input telegrafInput, every time.Duration, used map[string]string) {
	job.Format, job.Schedule = formatFor(cmp.Or(input.DataFormat, "influx")), "always"
	switch input.Signal {
	case "", "none":
		job.RunFor = every + time.Second
	case "STDIN":
		job.Stdin = "\n"
	default:
		job.Problem = "Telegraf asks it for its data with a signal, which a leg cannot send"
	}
	if words, _ := telegrafWords(input.Command); len(words) > 0 {
		t.add(h, job, words, used)
	}
}

// add shows each variable by its name, since its value may come from a private file.
func (telegraf) add(h *host, job Job, words []string, used map[string]string) {
	shown := slices.Clone(words)
	for _, name := range slices.Sorted(maps.Keys(used)) {
		for i := range shown[1:] {
			if used[name] != "" {
				shown[i+1] = strings.ReplaceAll(shown[i+1], used[name], "${"+name+"}")
			}
		}
	}
	job.written = cmdline.Join(shown)
	h.add(h.startingWords(job, words...))
}
