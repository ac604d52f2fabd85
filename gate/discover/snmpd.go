package discover

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gate/gate/gate/internal/environment"
)

// snmpd reads the lines with which Net-SNMP 5.9 starts a program: extend and its older kin.
type snmpd struct{}

type snmpdConfig struct {
	*host
	base  Job
	seen  visited
	names []string
}

var numericOID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\.\d+(\.\d+)*$`) })

func (snmpd) read(h *host) {
	d := h.daemon(daemonUnits[h.agent]...)
	c := &snmpdConfig{host: h, base: d.base, seen: visited{}}
	if d.args != nil {
		c.base.User = d.option(cmp.Or(d.base.User, "root"), "-u")
		c.base.Groups = h.groupsOf(c.base.User, d.option("", "-g"))
	} else if h.lacksAccount(environment.FindAgent(h.agent).Account) {
		c.base.User = "root"
	}
	var paths []string
	if !slices.Contains(d.args, "-C") {
		paths = []string{"/etc/snmp/snmpd.conf", "/etc/snmp/snmpd.local.conf"}
	}
	for _, list := range d.options("-c") {
		paths = append(paths, strings.Split(list, ",")...)
	}
	for _, path := range paths {
		c.readFile(path)
	}
}

func (c *snmpdConfig) readFile(path string) {
	if !c.seen.first(c.host, path) {
		return
	}
	f := c.open(path)
	for at, line := range f.settings() {
		token, rest := cutWord(line)
		job := c.base
		job.Source = at
		switch token = strings.ToLower(token); token {
		case "includefile":
			c.readFile(absolute(filepath.Dir(path), rest))
		case "includedir":
			for _, inner := range c.list(rest) {
				if filepath.Ext(inner) == ".conf" {
					c.readFile(inner)
				} else if filepath.Base(inner)[0] != '.' {
					c.skip(inner, "snmpd skips it, since its name does not end in .conf")
				}
			}
		case "extend", "extend-sh", "exec", "sh":
			c.addExtension(job, strings.HasSuffix(token, "sh"), rest)
		case "pass", "pass_persist":
			if strings.HasPrefix(rest, "-p") {
				_, rest = cutWord(rest)
				_, rest = cutWord(rest)
			}
			_, rest = cutWord(rest)
			job.Problem = "snmpd asks it for one OID at a time, so record it by hand: `gate record SCRIPT -- -g OID`"
			c.add(c.starting(job, rest))
		default:
			if strings.HasPrefix(token, bom) && !strings.HasPrefix(token, bom+"#") {
				c.problem(Skipped, at, "snmpd skips this line%s", because(line))
			}
		}
	}
}

func (c *snmpdConfig) addExtension(job Job, byShell bool, line string) {
	name, rest := cutToken(line)
	for ; name == "-cacheTime" || name == "-execType"; name, rest = cutToken(rest) {
		var value string
		value, rest = cutToken(rest)
		byShell = byShell || name == "-execType" && value == "sh"
	}
	table := ""
	if numericOID().MatchString(name) {
		table = name
		name, rest = cutToken(rest)
	}
	job.Name = name
	switch {
	case rest == "":
		c.problem(Invalid, job.Source, "snmpd skips this line, which names no program")
		return
	case slices.Contains(c.names, table+" "+name):
		c.problem(Skipped, job.Source, "snmpd skips this line, since an earlier one has the same name")
		return
	}
	c.names = append(c.names, table+" "+name)
	if byShell {
		// Such a script has the daemon's own stdin and stderr.
		job.Unit = job.Unit.With(environment.Unit{
			environment.StandardInput: {"null"}, environment.StandardError: {"journal"},
		})
		c.add(c.starting(job, rest))
		return
	}
	var words []string
	for rest != "" {
		var word string
		word, rest = cutToken(rest)
		words = append(words, word)
	}
	if !strings.Contains(words[0], "/") {
		job.Problem = "snmpd does not search for a program, so give its whole path"
	}
	c.add(c.startingWords(job, words...))
}

// cutToken is cutWord for snmpd, in which a word may be in either kind of quotes, and a backslash escapes.
func cutToken(line string) (token, rest string) {
	var word []byte
	ends, i := " \t", 0
	if line != "" && (line[0] == '"' || line[0] == '\'') {
		ends, i = line[:1], 1
	}
	for ; i < len(line) && strings.IndexByte(ends, line[i]) < 0; i++ {
		if line[i] == '\\' && i+1 < len(line) {
			i++
		}
		word = append(word, line[i])
	}
	return string(word), strings.TrimLeft(line[min(i+1, len(line)):], " \t")
}
