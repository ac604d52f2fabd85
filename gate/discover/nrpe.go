package discover

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// nrpe reads the configuration of NRPE 4.
type nrpe struct{}

type nrpeConfig struct {
	*host
	seen     visited
	keys     map[string]string
	names    []string
	commands map[string]setting
}

var nrpeMacro = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$ARG\d+\$|\$\$`) })

func (nrpe) read(h *host) {
	d := h.daemon(daemonUnits[h.agent]...)
	c := &nrpeConfig{host: h, seen: visited{}, keys: map[string]string{}, commands: map[string]setting{}}
	c.readFile(d.option("/etc/nagios/nrpe.cfg", "-c", "--config"), true)
	base, kept := d.base, strings.FieldsFunc(c.keys["keep_env_vars"], func(r rune) bool { return r == ',' || r == ' ' })
	base.Cwd, base.Inherited = "", map[string]string{}
	for name, value := range d.base.Inherited {
		if slices.Contains(kept, name) {
			base.Inherited[name] = value
		}
	}
	if base.User == "" || base.User == "root" { // Otherwise it has no rights with which to change its account.
		base.User = c.keys["nrpe_user"]
		base.Groups = h.groupsOf(cmp.Or(base.User, "nagios"), c.keys["nrpe_group"])
	}
	seconds, _ := strconv.Atoi(c.keys["command_timeout"])
	base.setTimeout(h.agent, time.Duration(seconds)*time.Second)
	for _, name := range c.names {
		command, job := c.commands[name], base
		line := strings.TrimSpace(c.keys["command_prefix"] + " " + command.value)
		job.Name, job.Source, job.written = name, command.at, line
		build := func(args []string) Job {
			return h.starting(job, nrpeMacro().ReplaceAllStringFunc(line, func(macro string) string {
				if number, _ := strconv.Atoi(strings.Trim(macro, "$ARG")); number >= 1 && number <= len(args) {
					return args[number-1]
				} else if macro == "$$" {
					return "$"
				}
				return ""
			}))
		}
		built := build(nil)
		if strings.Contains(line, "$ARG") && c.keys["dont_blame_nrpe"] == "1" {
			built.TakesArguments, built.rebuild = true, build
		}
		h.add(built)
	}
}

// readFile reports whether NRPE reads the file to its end.
func (c *nrpeConfig) readFile(path string, isMain bool) bool {
	if !c.seen.first(c.host, path) {
		return true
	}
	f := c.open(path)
	for at, line := range f.settings() {
		key, value, _ := strings.Cut(line, "=")
		_, name, isCommand := strings.Cut(key, "command[")
		name, _, _ = strings.Cut(name, "]")
		switch {
		case value == "" || isCommand && name == "":
			outcome := "skips this line and the rest of the file"
			if isMain {
				outcome = "does not start"
			}
			c.problem(Invalid, at, "NRPE %s: the line is no NAME=VALUE%s", outcome, because(line))
			return false
		case key == "include_dir":
			c.readFolder(value)
		case key == "include" || key == "include_file":
			if c.isMissing(value) {
				c.problem(Skipped, at, "NRPE skips this line, since the file that it includes is not there")
			}
			c.readFile(value, false)
		case isCommand:
			if old, known := c.commands[name]; known {
				c.problem(Skipped, old.at, "NRPE skips this command, since %s has one of the same name", at)
			} else {
				c.names = append(c.names, name)
			}
			c.commands[name] = setting{value, at, f.isPrivate()}
		case strings.HasPrefix(key, bom):
			c.problem(Skipped, at, "NRPE skips this line%s", because(line))
		default:
			c.keys[key] = value
		}
	}
	return true
}

// readFolder stops at a file with an error, as NRPE does.
func (c *nrpeConfig) readFolder(dir string) bool {
	if !c.seen.first(c.host, dir) {
		return true
	}
	failed := ""
	for _, path := range c.list(dir) {
		isFolder := c.isFolder(path)
		switch {
		case filepath.Base(path)[0] == '.' && (isFolder || filepath.Ext(path) != ".cfg"):
		case !isFolder && filepath.Ext(path) != ".cfg":
			c.skip(path, "NRPE skips it, since its name does not end in .cfg")
		case !isFolder && c.lstat(path) != nil && c.isMissing(path):
			c.skip(path, "NRPE skips it, since it is a link that leads nowhere")
		case failed != "":
			c.skip(path, "NRPE skips it, since it stops reading the folder at the error in %s", failed)
		case isFolder && !c.readFolder(path), !isFolder && !c.readFile(path, false):
			failed = path
		}
	}
	return failed == ""
}
