// Package discover finds a host's jobs in the configuration of its agents. It only reads files, and runs nothing.
package discover

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/tomlfile"
)

// reader finds the jobs of one agent. To add one, write a file with such a type, and list it in readers.
type reader interface {
	// read adds the jobs and the problems that it finds. It must go on after a problem.
	read(h *host)
}

// readers are named as the agents of package environment are.
var readers = []struct {
	agent string
	reader
}{
	{"cron", cron{}}, {"systemd", systemd{}}, {"munin", munin{}}, {"nrpe", nrpe{}}, {"zabbix", zabbix{}},
	{"telegraf", telegraf{}}, {"checkmk", checkmk{}}, {"snmpd", snmpd{}},
}

// Result is what a scan found.
type Result struct {
	Jobs     []Job
	Problems []Problem
}

// Source is a place in a file. Line is zero for the file as a whole.
type Source struct {
	File string
	Line int
}

func (s Source) String() string {
	if s.Line == 0 {
		return s.File
	}
	return fmt.Sprintf("%s:%d", s.File, s.Line)
}

// Problem is a piece of configuration that gives no job.
type Problem struct {
	Agent   string
	Source  Source
	Kind    ProblemKind
	Message string // it never quotes a line, which may hold a secret
}

// ProblemKind says whose problem it is.
type ProblemKind string

// The kinds of problem.
const (
	Skipped    ProblemKind = "skipped"    // the agent passes over it
	Invalid    ProblemKind = "invalid"    // the agent, or this package, cannot parse it
	Unreadable ProblemKind = "unreadable" // the scan could not read it, so there may be more jobs
)

// Scan reads the configuration beneath a root folder, which is / for this host. Its paths are as that host has them.
func Scan(root string) *Result {
	h := newHost(root)
	for _, r := range readers {
		// Each has a copy of its own, since a job may come back to that for other arguments.
		own := *h
		own.agent, own.Result = r.agent, Result{}
		r.read(&own)
		h.Jobs, h.Problems = append(h.Jobs, own.Jobs...), append(h.Problems, own.Problems...)
	}
	nameJobs(h.Jobs)
	return &h.Result
}

var unfitForName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[.-]+|[^\w.@:+-]+`) })

// nameJobs makes each name unique, and fit to be that of a folder.
func nameJobs(jobs []Job) {
	const longest = 100
	taken := map[string]int{}
	for i := range jobs {
		job := &jobs[i]
		stem := unfitForName().ReplaceAllString(job.Name, "_")
		if stem = stem[:min(len(stem), longest)]; stem == "" {
			stem = "job"
		}
		stem = job.Agent + "/" + stem
		for job.Name = stem; taken[job.Name] > 0; job.Name = fmt.Sprint(stem, "-", taken[stem]) {
			taken[stem]++
		}
		taken[job.Name]++
	}
}

// Find returns the job with a name. The agent and its slash may be left out, if only one job has the rest.
func (r *Result) Find(name string) (Job, error) {
	found := slices.DeleteFunc(slices.Clone(r.Jobs), func(j Job) bool {
		return j.Name != name && j.ShortName() != name
	})
	names := func(jobs []Job) []string { return lists.Map(jobs, func(j Job) string { return j.Name }) }
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return Job{}, fmt.Errorf("%s could be %s; give the whole name", quote.Text(name),
			strings.Join(names(found), " or "))
	}
	advice := "`gate scan` lists them, and says what their agents skip"
	if len(r.Jobs) > 0 && len(r.Jobs) <= quote.MaxNamed {
		advice = tomlfile.Suggest(name, names(r.Jobs))
	}
	if !r.Whole("") {
		advice += "; some files could not be read, so try as root"
	}
	return Job{}, fmt.Errorf("this host has no job %s; %s", quote.Text(name), advice)
}

// Whole reports whether all of an agent's configuration could be read. With no agent, it asks that of every one.
func (r *Result) Whole(agent string) bool {
	return !slices.ContainsFunc(r.Problems, func(p Problem) bool {
		return p.Kind == Unreadable && (agent == "" || p.Agent == agent)
	})
}
