package discover

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// checkmk reads the folders and the files of the Checkmk agent 2 for Linux.
type checkmk struct{}

var (
	checkmkFolder = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?m)^\s*(?:export |: "\$\{)(MK_LIBDIR|MK_CONFDIR):?="?(/[^"}\s]+)`)
	})
	mrpeOptions = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\((?:[^)]*interval=(\d+))?[^)]*\) +`)
	})
)

func (c checkmk) read(h *host) {
	base := h.daemon(daemonUnits[h.agent]...).base
	delete(base.Inherited, "LANG")
	folders := map[string]string{"MK_LIBDIR": "/usr/lib/check_mk_agent", "MK_CONFDIR": "/etc/check_mk"}
	// A package may move the folders, in the agent's own script or in its unit.
	if agent := h.quietly("/usr/bin/check_mk_agent"); agent != nil {
		for _, parts := range checkmkFolder().FindAllStringSubmatch(agent.text, -1) {
			base.Inherited[parts[1]] = cmp.Or(base.Inherited[parts[1]], parts[2])
		}
	}
	for name, usual := range folders {
		if folders[name] = cmp.Or(base.Inherited[name], usual); folders[name] != usual {
			base.set(name, folders[name], false)
		}
	}
	for _, kind := range []string{"plugins", "local"} {
		c.readFolder(h, base, filepath.Join(folders["MK_LIBDIR"], kind))
	}
	c.readMRPE(h, base, filepath.Join(folders["MK_CONFDIR"], "mrpe.cfg"))
	for at, line := range h.open(filepath.Join(folders["MK_CONFDIR"], "runas.cfg")).lines() {
		words, job := strings.Fields(line), base
		if len(words) == 0 || words[0][0] == '#' {
			continue
		} else if len(words) != 3 || !slices.Contains([]string{"mrpe", "local", "plugin"}, words[0]) ||
			because(line) != "" {
			h.problem(Skipped, at, "the Checkmk agent can do nothing with this line, which is not TYPE USER PATH%s",
				because(line))
			continue
		}
		if words[1] != "-" {
			job.User, job.Groups = words[1], nil
		}
		if words[0] == "mrpe" {
			c.readMRPE(h, job, words[2])
		} else {
			c.readTree(h, job, words[2])
		}
	}
}

// readFolder reads the scripts of a folder, and those of its folders that are named for an interval.
func (c checkmk) readFolder(h *host, base Job, dir string) {
	for _, path := range h.list(dir) {
		seconds, err := strconv.Atoi(filepath.Base(path))
		switch {
		case !h.isFolder(path):
			c.addScript(h, base, path, filepath.Base(dir) == "plugins")
		case err == nil && seconds > 0:
			job := cached(base, seconds)
			job.Cwd = dir
			for _, inner := range h.list(path) {
				c.addScript(h, job, inner, filepath.Base(dir) == "plugins")
			}
		case filepath.Base(path)[0] != '.' && filepath.Base(path) != "__pycache__":
			h.skip(path, "the Checkmk agent skips the folder, since its name is no number of seconds")
		}
	}
}

// cached describes a job that runs in the background, and is killed after twice its interval.
func cached(job Job, seconds int) Job {
	interval := time.Duration(seconds) * time.Second
	job.Schedule, job.Timeout = fmt.Sprint("every ", interval), 2*interval
	return job
}

func (checkmk) addScript(h *host, job Job, path string, choosesPython bool) {
	job.Source = Source{File: path}
	switch name := filepath.Base(path); {
	case name[0] == '.' || h.isFolder(path):
	case slices.Contains([]string{".dpkg-new", ".dpkg-old", ".dpkg-temp"}, filepath.Ext(name)):
		h.skip(path, "the Checkmk agent skips it, for its name")
	case !h.program(path).executable:
		h.skip(path, "the Checkmk agent skips it, since it is not executable")
	case choosesPython && strings.HasSuffix(name, "_2.py"):
		if !h.program(strings.TrimSuffix(path, "_2.py") + ".py").executable {
			h.add(h.startingWords(job, "python2", path))
		}
	case choosesPython && filepath.Ext(name) == ".py":
		h.add(h.startingWords(job, "python3", path))
	default:
		h.add(h.startingWords(job, path))
	}
}

// readTree adds each executable file beneath a folder of runas.cfg. It follows no link, as find does not.
func (c checkmk) readTree(h *host, job Job, dir string) {
	for _, path := range h.list(dir) {
		if info := h.lstat(path); info != nil && info.IsDir() {
			c.readTree(h, job, path)
		} else if info != nil && info.Mode().IsRegular() && h.program(path).executable {
			job.Source = Source{File: path}
			h.add(h.startingWords(job, path))
		}
	}
}

func (checkmk) readMRPE(h *host, base Job, path string) {
	f := h.open(path)
	for at, line := range f.lines() {
		job := base
		name, command := cutWord(line)
		switch {
		case strings.TrimSpace(line) == "" || name[0] == '#':
			continue
		case command == "" || strings.HasPrefix(name, bom+"#"):
			h.problem(Invalid, at, "the line is not NAME COMMAND%s", because(line))
			continue
		case strings.HasSuffix(line, "\r"):
			job.Problem = "the line ends with a carriage return (CRLF), which the agent takes for a part of its last " +
				"word"
		}
		if options := mrpeOptions().FindStringSubmatch(command); options != nil {
			command = command[len(options[0]):]
			if seconds, _ := strconv.Atoi(options[1]); seconds > 0 {
				job = cached(job, seconds)
			}
		}
		job.Name, job.Source = name, at
		h.add(h.starting(job, command))
	}
}
