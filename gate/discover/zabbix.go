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
	"unicode/utf8"
)

// zabbix reads the UserParameter lines of the Zabbix agent 6.0, and of agent 2.
type zabbix struct{}

type zabbixConfig struct {
	*host
	seen       visited
	keys       map[string]string
	parameters []setting
}

var (
	zabbixKey   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([\w.-]+)(\[\*\])?$`) })
	zabbixMacro = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$[1-9$]`) })
)

func (zabbix) read(h *host) {
	seen := visited{}
	for i, usual := range []string{"/etc/zabbix/zabbix_agentd.conf", "/etc/zabbix/zabbix_agent2.conf"} {
		d := h.daemon(daemonUnits[h.agent][i])
		c := &zabbixConfig{host: h, seen: seen, keys: map[string]string{}}
		c.readFile(d.option(usual, "-c", "--config"))
		base := d.base
		base.Cwd = cmp.Or(c.keys["UserParameterDir"], base.Cwd)
		if base.User == "" || base.User == "root" {
			base.User, base.Groups = c.keys["User"], nil
			if c.keys["AllowRoot"] == "1" {
				base.User = "root"
			}
		}
		seconds, _ := strconv.Atoi(c.keys["Timeout"])
		base.setTimeout(h.agent, time.Duration(seconds)*time.Second)
		c.addJobs(base)
	}
}

func (c *zabbixConfig) refuse(at Source, why string) {
	c.problem(Invalid, at, "the Zabbix agent does not start: %s", why)
}

func (c *zabbixConfig) readFile(path string) {
	if !c.seen.first(c.host, path) {
		return
	}
	f := c.open(path)
	for at, line := range f.settings() {
		key, value, sets := strings.Cut(line, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		switch {
		case !sets || strings.HasPrefix(key, bom):
			c.refuse(at, "this line is no NAME=VALUE"+because(line))
		case !utf8.ValidString(line):
			c.refuse(at, "this line is not in UTF-8")
		case key == "UserParameter":
			c.parameters = append(c.parameters, setting{value, at, f.isPrivate()})
		case key == "Include":
			c.include(at, absolute(filepath.Dir(path), value))
		default:
			c.keys[key] = value
		}
	}
}

// include takes a file, a folder, or a folder with a pattern.
func (c *zabbixConfig) include(at Source, path string) {
	pattern := "*"
	if strings.Contains(filepath.Base(path), "*") {
		path, pattern = filepath.Dir(path), filepath.Base(path)
	}
	switch {
	case c.isMissing(path):
		c.refuse(at, "what this line includes is not there")
	case !c.isFolder(path):
		c.readFile(path)
	}
	if !c.isFolder(path) {
		return
	}
	for _, inner := range c.list(path) {
		switch matches, _ := filepath.Match(pattern, filepath.Base(inner)); {
		case c.isFolder(inner):
		case matches:
			c.readFile(inner)
		case filepath.Base(inner)[0] != '.':
			c.skip(inner, "the Zabbix agent skips it, since its name does not match %s", pattern)
		}
	}
}

func (c *zabbixConfig) addJobs(base Job) {
	var names []string
	for _, parameter := range c.parameters {
		key, command, _ := strings.Cut(parameter.value, ",")
		parts := zabbixKey().FindStringSubmatch(key)
		if parts == nil || command == "" {
			c.refuse(parameter.at, "this line is not of the form KEY,COMMAND or KEY[*],COMMAND")
			continue
		} else if slices.Contains(names, parts[1]) {
			c.refuse(parameter.at, "an earlier line has the same key")
			continue
		}
		names = append(names, parts[1])
		job := base
		job.Name, job.Source, job.written = parts[1], parameter.at, command
		if parts[2] == "" {
			c.add(c.starting(job, command))
			continue
		}
		build := func(args []string) Job {
			return c.starting(job, zabbixMacro().ReplaceAllStringFunc(command, func(macro string) string {
				if macro == "$$" {
					return "$"
				} else if number := int(macro[1] - '0'); number <= len(args) {
					return args[number-1]
				}
				return ""
			}))
		}
		built := build(nil)
		if slices.ContainsFunc(zabbixMacro().FindAllString(command, -1),
			func(macro string) bool { return macro != "$$" }) {
			built.TakesArguments, built.rebuild = true, build
		}
		c.add(built)
	}
}
