package discover

import (
	"bytes"
	"cmp"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gate/gate/gate/internal/cmdline"
	"github.com/gate/gate/gate/internal/environment"
	"github.com/gate/gate/subject"
)

// munin reads the configuration of munin-node 2.0.
type munin struct{}

// muninSection holds the keys of a section of plugin-conf.d.
type muninSection map[string]setting

var (
	muninName    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[-\w@.:]+$`) })
	muninSetting = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([\w.]+)\s+(.+)$`) })
	muninComment = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|[^\\])#.*`) })
)

func (m munin) read(h *host) {
	plugins := h.list(environment.FindAgent(h.agent).Links)
	if len(plugins) == 0 {
		return
	}
	d := h.daemon(daemonUnits[h.agent]...)
	node, ignores := m.readNode(h, d.option("/etc/munin/munin-node.conf", "--config"))
	isIgnored := func(path string) bool {
		return slices.ContainsFunc(ignores, func(r *regexp.Regexp) bool { return r.MatchString(filepath.Base(path)) })
	}
	sections := map[string]muninSection{}
	for _, path := range h.list("/etc/munin/plugin-conf.d") {
		switch name := filepath.Base(path); {
		case name[0] == '.' || h.isFolder(path):
		case isIgnored(path) || !muninName().MatchString(name) || strings.Contains(name, "@"):
			h.skip(path, "munin-node skips it, for its name")
		default:
			m.readSections(h, h.open(path), sections)
		}
	}
	base := d.base
	base.User, base.Groups, base.Cwd = node["default_plugin_user"], strings.Fields(node["default_plugin_group"]), ""
	hostname, _ := os.Hostname()
	base.Inherited = withEntry(base.Inherited, "FQDN", cmp.Or(node["host_name"], node["hostname"], hostname))
	for _, name := range []string{"LANG", "LC_ALL", "PATH"} {
		delete(base.Inherited, name)
	}
	for _, path := range plugins {
		switch name := filepath.Base(path); {
		case name[0] == '.' || h.isFolder(path):
		case isIgnored(path) || !muninName().MatchString(name) || strings.HasSuffix(name, ".conf"):
			h.skip(path, "munin-node skips it, for its name")
		case h.program(path).missing:
			h.skip(path, "munin-node skips it, since it is a link to nothing")
		case !h.program(path).executable:
			h.skip(path, "munin-node skips it, since it is not executable")
		default:
			h.add(m.jobOf(h, base, path, keysFor(name, sections), node["timeout"]))
		}
	}
}

func muninLine(line string) string {
	return strings.Trim(strings.ReplaceAll(muninComment().ReplaceAllString(line, "$1"), `\#`, "#"), whiteSpace)
}

func (munin) readNode(h *host, path string) (keys map[string]string, ignores []*regexp.Regexp) {
	keys = map[string]string{}
	for at, line := range h.open(path).lines() {
		line = muninLine(line)
		switch parts := muninSetting().FindStringSubmatch(line); {
		case line == "":
		case parts == nil:
			h.problem(Invalid, at, "munin-node does not start: this line is no key with a value%s", because(line))
		case parts[1] != "ignore_file":
			keys[strings.Replace(parts[1], "_client_", "_plugin_", 1)] = parts[2]
		default:
			pattern, err := regexp.Compile(parts[2])
			if err != nil {
				h.problem(Invalid, at, "the gate cannot read this pattern, so it may list plugins that munin-node "+
					"skips")
				continue
			}
			ignores = append(ignores, pattern)
		}
	}
	return keys, ignores
}

func (munin) readSections(h *host, f *file, sections map[string]muninSection) {
	var section muninSection
	for at, line := range f.lines() {
		line = muninLine(line)
		parts, why := muninSetting().FindStringSubmatch(line), ""
		switch {
		case line == "":
		case len(line) > 2 && line[0] == '[' && strings.Index(line, "]") == len(line)-1:
			name := line[1 : len(line)-1]
			if sections[name] == nil {
				sections[name] = muninSection{}
			}
			section = sections[name]
		case section == nil:
			why = "it stands before any section"
		case parts == nil:
			why = "it is no key with a value"
		case strings.HasPrefix(parts[1], "env."),
			slices.Contains(strings.Fields("user group command host_name timeout update_rate"), parts[1]):
			section[parts[1]] = setting{parts[2], at, f.isPrivate()}
		default:
			why = "its key is unknown; a variable is written env.NAME VALUE"
		}
		if why != "" {
			h.problem(Skipped, at, "munin-node skips this line and the rest of the file: %s%s", why, because(line))
			return
		}
	}
}

// keysFor merges the sections of a plugin. Its own comes first, and then the wildcards, from the last by name.
func keysFor(name string, sections map[string]muninSection) muninSection {
	keys := muninSection{}
	for _, title := range slices.Sorted(maps.Keys(sections)) {
		pattern := ""
		if start, isWild := strings.CutSuffix(title, "*"); isWild {
			pattern = "^" + start
		} else if end, isWild := strings.CutPrefix(title, "*"); isWild {
			pattern = end + "$"
		}
		if pattern != "" && matches(pattern, name) {
			maps.Copy(keys, sections[title])
		}
	}
	maps.Copy(keys, sections[name])
	return keys
}

// matches spares most patterns from being compiled, since each is tried on every plugin.
func matches(pattern, name string) bool {
	if start, isStart := strings.CutPrefix(pattern, "^"); isStart && regexp.QuoteMeta(start) == start {
		return strings.HasPrefix(name, start)
	}
	matched, _ := regexp.MatchString(pattern, name)
	return matched
}

func (munin) jobOf(h *host, job Job, link string, keys muninSection, timeout string) Job {
	job.Name, job.Source = filepath.Base(link), Source{File: link}
	job.User = cmp.Or(keys["user"].value, job.User)
	if stated := strings.FieldsFunc(keys["group"].value,
		func(r rune) bool { return r == ',' || r == ' ' || r == '\t' }); len(stated) > 0 {
		job.Groups = nil
		for _, name := range stated {
			if _, found := h.accounts.Group(strings.Trim(name, "()")); found || h.hasDirectory {
				job.Groups = append(job.Groups, strings.Trim(name, "()"))
			} else if name[0] != '(' {
				job.Problem = "this host has no group " + name + ", so munin-node does not start it"
			}
		}
	}
	if len(job.Groups) == 0 {
		job.Groups = nil
	}
	seconds, _ := strconv.Atoi(cmp.Or(keys["timeout"].value, timeout))
	job.setTimeout(h.agent, time.Duration(seconds)*time.Second)
	for key, s := range keys {
		if name, isVariable := strings.CutPrefix(key, "env."); isVariable && name != "" {
			job.set(name, s.value, s.private)
		}
	}
	inheritState(h, &job)
	var build func(args []string) Job
	build = func(args []string) Job {
		var words []string
		for word := range strings.FieldsSeq(cmp.Or(keys["command"].value, "%c")) {
			if word == "%c" {
				words = append(append(words, link), args...)
			} else {
				words = append(words, word)
			}
		}
		built := h.starting(job, cmdline.Join(words))
		if built.Script == link && h.lstat(link).Mode()&os.ModeSymlink != 0 {
			built.Script, built.As = h.resolve(link), filepath.Base(link)
		}
		built.rebuild = build
		return built
	}
	return build(nil)
}

// inheritState finds the state of a plugin, whose name ends with the address of the master that asked for it last.
func inheritState(h *host, job *Job) {
	agent := environment.FindAgent(h.agent)
	dir := agent.StateFolder(cmp.Or(job.User, agent.Account))
	entries, _ := os.ReadDir(h.real(dir))
	var newest time.Time
	for _, entry := range entries {
		address, isOwn := strings.CutPrefix(entry.Name(), job.Name+"-")
		if _, err := netip.ParseAddr(address); !isOwn || err != nil {
			continue
		}
		if info, err := entry.Info(); err == nil && info.ModTime().After(newest) {
			newest = info.ModTime()
			job.Inherited = withEntry(job.Inherited, "MUNIN_MASTER_IP", address)
			job.Inherited["MUNIN_STATEFILE"] = filepath.Join(dir, entry.Name())
		}
	}
}

// asking returns a plugin as it is started with a question. Whether it can run is asked of the script, and not of a
// link to it.
func asking(job Job, question string) Job {
	asked, _ := job.With([]string{question})
	if question == "autoconf" && asked.Command == "" {
		asked.As = ""
	}
	return asked
}

func muninLegs(job Job, links []Job) (legs []RecordedLeg) {
	for _, link := range links {
		fetch, config := link.ShortName(), link.ShortName()+"-config"
		if len(links) == 1 && !strings.HasSuffix(job.Script, "_") {
			fetch, config = "fetch", "config"
		}
		legs = append(legs, RecordedLeg{fetch, link}, RecordedLeg{config, asking(link, "config")})
	}
	// A plugin that does not know the question would answer it with its data.
	if len(links) > 0 && bytes.Contains(subject.Source(job.Script), []byte("autoconf")) {
		legs = append(legs, RecordedLeg{"autoconf", asking(links[0], "autoconf")})
	}
	return legs
}
