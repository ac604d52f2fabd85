package discover

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gate/gate/gate/internal/environment"
)

// This file reads what a service gives to its processes, by systemd.exec(5) and systemd.service(5).

// service is a unit of that kind, with the job that each of its processes starts from.
type service struct {
	*unit
	*host
	base Job
}

func (h *host) service(name string) *service {
	u := h.unit(name)
	if u == nil || u.masked {
		return nil
	}
	s := &service{unit: u, host: h, base: Job{Inherited: h.systemLocale()}}
	s.readAccount()
	s.readVariables()
	s.readRestrictions()
	return s
}

// systemLocale returns the variables that systemd gives to every service.
func (h *host) systemLocale() map[string]string {
	all := map[string]string{}
	environmentFile(cmp.Or(h.quietly("/etc/locale.conf"), h.quietly("/etc/default/locale")), func(name, value string) {
		if strings.HasPrefix(name, "LANG") || strings.HasPrefix(name, "LC_") && name != "LC_ALL" {
			all[name] = value
		}
	})
	return all
}

func (s *service) fail(format string, args ...any) {
	s.base.Problem = cmp.Or(s.base.Problem, fmt.Sprintf(format, args...))
}

var specifier = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`%[%a-zA-Z]`) })

// expand replaces the specifiers of systemd.unit(5). Those of an account are root's, whatever User= says.
func (s *service) expand(text string) string {
	return specifier().ReplaceAllStringFunc(text, func(found string) string {
		_, instance := cutInstance(s.name)
		stem := strings.TrimSuffix(s.name, ".service")
		prefix, _, _ := strings.Cut(stem, "@")
		hostname, _ := os.Hostname()
		short, _, _ := strings.Cut(hostname, ".")
		unescaped, _ := unitWords(strings.ReplaceAll(instance, "-", "/"))
		value, known := map[byte]string{
			'%': "%", 'i': instance, 'I': strings.Join(unescaped, " "), 'f': "/" + strings.Join(unescaped, " "),
			'n': s.name,
			'N': stem, 'p': prefix, 'H': hostname, 'l': short, 'h': "/root", 'u': "root", 'U': "0", 'g': "root",
			'G': "0",
			's': "/bin/sh", 't': "/run", 'S': "/var/lib", 'C': "/var/cache", 'L': "/var/log", 'E': "/etc", 'T': "/tmp",
			'V': "/var/tmp",
		}[found[1]]
		if !known {
			s.fail("it has the specifier %s, which the gate cannot fill in; a percent sign is written %%%%", found)
			return found
		}
		return value
	})
}

func (s *service) value(key string) string { return s.expand(s.last("Service." + key)) }

// words returns those of all the values of a setting that takes a list.
func (s *service) words(key string) (all []string) {
	for _, line := range s.settings["Service."+key] {
		words, _ := unitWords(line.value)
		for _, word := range words {
			all = append(all, s.expand(word))
		}
	}
	return all
}

func (s *service) isDynamic() bool { return yesOrNo(s.value("DynamicUser")) == "yes" }

func (s *service) readAccount() {
	j := &s.base
	j.User = s.value("User")
	if _, found := s.accounts.User(j.User); s.isDynamic() && !found {
		j.User = "nobody" // The real account exists only while the service runs.
	}
	j.Groups = s.groupsOf(cmp.Or(j.User, "root"), s.value("Group"), s.words("SupplementaryGroups")...)
	j.Cwd = strings.TrimPrefix(s.value("WorkingDirectory"), "-")
	if j.Cwd == "~" {
		account, _ := s.accounts.User(cmp.Or(j.User, "root"))
		j.Cwd = account.Home
	}
	if strings.HasPrefix(s.value("WorkingDirectory"), "-") && s.isMissing(j.Cwd) || j.Cwd == "/" {
		j.Cwd = ""
	}
}

// groupsOf returns the groups of an account that is given a primary one and others, or nil if they are its own.
func (h *host) groupsOf(user, primary string, others ...string) []string {
	account, _ := h.accounts.User(user)
	own, _ := h.accounts.Group(fmt.Sprint(account.GID))
	if (primary == "" || primary == own.Name) && len(others) == 0 {
		return nil
	}
	groups := []string{cmp.Or(primary, own.Name, fmt.Sprint(account.GID))}
	for _, g := range h.accounts.Memberships(account.Name) {
		others = append(others, g.Name)
	}
	for _, name := range others {
		if !slices.Contains(groups, name) {
			groups = append(groups, name)
		}
	}
	return groups
}

func (s *service) readVariables() {
	for _, line := range s.settings["Service.Environment"] {
		words, _ := unitWords(line.value)
		for _, word := range words {
			if name, value, sets := strings.Cut(s.expand(word), "="); sets && name != "" {
				s.base.set(name, value, line.private)
			}
		}
	}
	for _, line := range s.settings["Service.EnvironmentFile"] {
		pattern, isOptional := strings.CutPrefix(s.expand(line.value), "-")
		paths := s.glob(pattern)
		if len(paths) == 0 && !s.isMissing(pattern) {
			paths = []string{pattern}
		} else if len(paths) == 0 && !isOptional {
			s.fail("its EnvironmentFile %s is not there, so it does not start", pattern)
		}
		for _, path := range paths {
			f := s.open(path)
			if f == nil && !s.isMissing(path) {
				s.fail("its variables are in %s, which cannot be read", path)
			}
			environmentFile(f, func(name, value string) { s.base.set(name, value, f.isPrivate()) })
		}
	}
}

func (s *service) readRestrictions() {
	u := environment.Unit{}
	if s.isDynamic() {
		u = environment.Unit{
			environment.ProtectSystem: {"strict"}, environment.ProtectHome: {"read-only"},
			environment.PrivateTmp: {"yes"},
		}
	}
	for _, key := range environment.UnitKeys() {
		// The names that end in Directories are from before version 231.
		values := slices.Concat(s.words(key), s.words(strings.Replace(key, "Paths", "Directories", 1)))
		choices, isChoice := environment.Choices[key]
		if len(values) > 0 && (isChoice || key == environment.UMask) {
			values = values[len(values)-1:]
		}
		for _, value := range values {
			value, _, _ = strings.Cut(strings.TrimLeft(value, "-+"), ":")
			if isChoice {
				value = yesOrNo(value)
			}
			isUsual := isChoice && value == choices[0] || key == environment.UMask &&
				strings.TrimLeft(value, "0") == "22"
			if environment.CheckSetting(key, value) == nil && !isUsual && !slices.Contains(u[key], value) {
				if isChoice {
					u[key] = nil
				}
				u[key] = append(u[key], value)
			}
		}
	}
	delete(u, environment.StandardInput)
	delete(u, environment.StandardOutput)
	delete(u, environment.StandardError)
	s.base.Unit = u
	if s.value("RootDirectory")+s.value("RootImage") != "" {
		s.fail("it runs in another root folder, which a leg cannot")
	}
}

// execLine is one command of a service.
type execLine struct {
	words            []string
	optional, asRoot bool
	setting
}

// commands reads a setting such as ExecStart.
func (s *service) commands(key string) (all []execLine, err error) {
	for _, line := range s.settings["Service."+key] {
		words, failed := unitWords(line.value)
		err = cmp.Or(err, failed)
		for len(words) > 0 {
			end := slices.Index(append(slices.Clip(words), ";"), ";")
			if end > 0 {
				all = append(all, s.command(words[:end], line))
			}
			words = words[min(end+1, len(words)):]
		}
	}
	if slices.ContainsFunc(all, func(line execLine) bool { return len(line.words) == 0 || line.words[0] == "" }) {
		return nil, errors.New("a command has no program")
	}
	return all, err
}

var unitVariable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\$|\$\{\w+\}`) })

func (s *service) command(words []string, from setting) execLine {
	program := strings.TrimLeft(words[0], "-@:+!")
	prefix := strings.TrimSuffix(words[0], program)
	line := execLine{
		words: []string{s.expand(program)}, setting: from,
		optional: strings.Contains(prefix, "-"),
		// With two marks the account changes all the same, on any kernel since 4.3.
		asRoot: strings.Contains(prefix, "+") || strings.Count(prefix, "!") == 1,
	}
	words = words[1:]
	if strings.Contains(prefix, "@") && len(words) > 0 {
		words = words[1:]
	}
	env := s.base.Variables()
	for _, word := range words {
		word = s.expand(strings.Replace(word, escapedSemicolon, ";", 1))
		name, isVariable := strings.CutPrefix(word, "$")
		switch {
		case strings.Contains(prefix, ":"):
			line.words = append(line.words, word)
		case isVariable && name != "" && !strings.ContainsAny(name[:1], "{$"):
			split, _ := unitWords(env[name])
			line.words = append(line.words, split...)
		default:
			line.words = append(line.words, unitVariable().ReplaceAllStringFunc(word, func(found string) string {
				if found == "$$" {
					return "$"
				}
				return env[strings.Trim(found, "${}")]
			}))
		}
	}
	return line
}

// daemon is how systemd starts an agent. Its scripts inherit that.
type daemon struct {
	base Job
	args []string
}

// daemonUnits are the names under which the agents are started. They are no jobs themselves.
var daemonUnits = map[string][]string{
	"cron": {"cron.service"}, "munin": {"munin-node.service"}, "nrpe": {"nagios-nrpe-server.service", "nrpe.service"},
	"zabbix": {"zabbix-agent.service", "zabbix-agent2.service"}, "telegraf": {"telegraf.service"},
	"checkmk": {"check-mk-agent@.service", "check_mk@.service", "check-mk-agent-async.service"},
	"snmpd":   {"snmpd.service"},
}

// daemon reads the first of some units that is there. With none, nothing restricts the agent.
func (h *host) daemon(units ...string) daemon {
	d, own := daemon{base: Job{Inherited: h.systemLocale()}}, environment.Unit{}
	for _, name := range units {
		if s := h.service(name); s != nil {
			if lines, _ := s.commands("ExecStart"); len(lines) > 0 {
				d.args = lines[0].words[1:]
			}
			d.base, own = s.base, s.base.Unit
			break
		}
	}
	d.base.IsPlugin, d.base.Schedule = true, "on request"
	d.base.Inherited, d.base.Env, d.base.Unit = d.base.Variables(), nil, nil
	usual := environment.FindAgent(h.agent).Unit
	for _, key := range slices.Concat(slices.Collect(maps.Keys(usual)), slices.Collect(maps.Keys(own))) {
		value, isStated := own[key]
		if !isStated {
			value = environment.Choices[key][:1]
		}
		// The agents set the last two for their scripts themselves, and have no use for a folder of their own there.
		if !slices.Equal(value, usual[key]) && key != environment.UMask && key != environment.IgnoreSIGPIPE &&
			(key != "RuntimeDirectory" || len(own.Closed()) > 0) {
			d.base.Unit = d.base.Unit.With(environment.Unit{key: value})
		}
	}
	return d
}

// options returns the values that the daemon is given for an option, which has several spellings.
func (d daemon) options(names ...string) (values []string) {
	for i, arg := range d.args {
		name, value, isJoined := strings.Cut(arg, "=")
		if slices.Contains(names, name) && isJoined {
			values = append(values, value)
		} else if slices.Contains(names, arg) && i+1 < len(d.args) {
			values = append(values, d.args[i+1])
		}
	}
	return values
}

// option returns the last of those, or else the usual one.
func (d daemon) option(usual string, names ...string) string {
	values := append([]string{usual}, d.options(names...)...)
	return values[len(values)-1]
}

// absolute joins a relative path to a folder.
func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
