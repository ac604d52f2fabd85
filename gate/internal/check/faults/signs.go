package faults

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/filekind"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/sandbox/spec"
)

// This file compares a run in which something is broken with a healthy one.

// InputRuns names a set of runs in which the input of a fault is different.
type InputRuns int

// The sets, which the evidence holds as Changed, Varied and Gone.
const (
	NoRuns InputRuns = iota
	ChangedRuns
	VariedRuns
	GoneRuns
)

// signs tells a sign of trouble from a loss, and from invented data.
type signs struct {
	*check.Sheet
	healthy compare.Healthy
	moving  *compare.Moving
	lacks   InputRuns // the first runs that were needed, and had not been made
}

func newSigns(s *check.Sheet) *signs {
	healthy := compare.Healthy{
		Reader: s.Reader(), Result: s.Healthy, Again: s.Again, Others: []*spec.Result{s.Control, s.Result},
	}
	return &signs{Sheet: s, healthy: healthy, moving: healthy.Moving()}
}

// inputRuns returns a set of runs, and notes if it has not been made.
func (s *signs) inputRuns(set InputRuns) []*spec.Result {
	runs, trials := s.Changed, s.Fault.Changed
	switch set {
	case VariedRuns:
		runs, trials = s.Varied, s.Fault.Varied
	case GoneRuns:
		runs, trials = s.Gone, s.Fault.Gone
	}
	if len(runs) < len(trials) {
		s.lacks = cmp.Or(s.lacks, set)
	}
	return runs
}

func lazyPattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

var (
	// OK is the status of a Nagios plugin, and of the many scripts that copy its form.
	sayingOK   = lazyPattern(`\bOK\b`)
	checkmkBad = lazyPattern(`(?m)^[123] `)
)

// contrast is how a run differs from a healthy one.
type contrast struct {
	sign     string       // the first sign of trouble
	codes    []codeChange // each is a sign or a change; see sortCodes
	flags    []string     // the keys of the values that are signs, or may be
	changed  compare.Summary
	lost     compare.Summary
	spoiled  string // what is wrong with an output as a whole
	gained   bool
	reworded bool // a status line has other words
	tooLarge error

	// These say what the healthy run publishes: a status, any other series, a series that is 1, and no steady one that
	// is not.
	status, series, hasOne, onlyOnes bool
	printed                          string
}

func (c contrast) differs() bool {
	return c.sign != "" || c.changed.Total+c.lost.Total+len(c.codes) > 0 || c.spoiled != "" || c.gained || c.reworded
}

func (s *signs) compareRuns(healthy, run *spec.Result) (c contrast) {
	c.sign, c.printed = s.signOutsideData(healthy, run), "stdout: "+quote.Sample(run.Stdout.Data)
	notOne := 0
	for _, p := range s.healthy.Pairs(healthy, run) {
		before, after := p.Before, p.After
		document, _ := before.Parse()
		hasValues := document != nil && document.HasValues()
		if before.ReportsStatus() || before.Format == "" && sayingOK().Match(before.Data) {
			c.status, c.printed = before.ReportsStatus() ||
				sayingOK().Match(after.Data), after.Name+": "+quote.Sample(after.Data)
		} else if before.IsDatabase() {
			c.series, c.printed = true, "it wrote to "+after.Name
		} else if hasValues {
			c.series = true
			for _, value := range document.Numbers {
				if value == 1 {
					c.hasOne = true
				} else {
					notOne++
				}
			}
		}
		if before.Format == "checkmk" &&
			len(checkmkBad().FindAll(after.Data, -1)) > len(checkmkBad().FindAll(before.Data, -1)) {
			c.sign = cmp.Or(c.sign, "a service has another state")
		}
		_, err := after.Parse()
		switch {
		case compare.IsTooLarge(err):
			c.tooLarge = err
		case compare.IsBlank(before.Data) && compare.IsBlank(after.Data):
		case !after.Present():
			c.spoiled = cmp.Or(c.spoiled, "did not write "+after.Name)
		case compare.IsBlank(after.Data) && !hasValues:
			c.spoiled = cmp.Or(c.spoiled, "left "+after.Name+" empty")
		case err != nil && (before.ReportsStatus() || !s.wordsOf(before.Data).hasMessage(after.Data)):
			c.spoiled = cmp.Or(c.spoiled, check.NotValid(after, err))
		case err != nil || !hasValues:
			c.compareText(p, s.wordsOf(before.Data), s.moving.NumbersMove(before.Name))
		default:
			s.compareDocuments(&c, p)
		}
	}
	c.onlyOnes = notOne <= s.moving.Count()
	return c
}

// signOutsideData looks at the exit code, stderr and the logs.
func (s *signs) signOutsideData(healthy, run *spec.Result) string {
	if s.exitIsSign(healthy, run) {
		return "it " + check.Ending(run)
	}
	if line := compare.NewLine(healthy.Stderr.Data, run.Stderr.Data); line != "" && !s.Environment.DropsStderr() {
		return "stderr has " + quote.Text(line)
	}
	if sign := s.signInLogs(healthy, run); sign != "" {
		return sign
	}
	for _, program := range run.Effects.Programs {
		if slices.Contains([]string{"logger", "systemd-cat", "mail", "sendmail"}, filepath.Base(program)) &&
			!slices.Contains(healthy.Effects.Programs, program) {
			return "it ran " + filepath.Base(program)
		}
	}
	return ""
}

func (s *signs) exitIsSign(healthy, run *spec.Result) bool {
	isUnseen := s.Environment.IgnoresExit() && !s.Stdout.ReportsStatus() && !compare.IsBlank(run.Stdout.Data)
	return run.Exit != 0 && !run.EndedOnRequest() && !isUnseen &&
		(run.Exit != healthy.Exit || s.Fault.Kind.Group == vary.Broken && run == s.Result)
}

// signInLogs looks for new words in a log, and in a file that a healthy run does not write.
func (s *signs) signInLogs(healthy, run *spec.Result) string {
	logsOf := func(r *spec.Result) []spec.File {
		return slices.DeleteFunc(slices.Clone(r.Files), func(file spec.File) bool {
			isUsual := slices.ContainsFunc(healthy.Files, func(f spec.File) bool { return f.Real == file.Real })
			return isUsual && !filekind.IsLog(file.Real) || !compare.WasWritten(r, file.Real) || !utf8.Valid(file.Data)
		})
	}
	logs := logsOf(run)
	if len(logs) == 0 {
		return ""
	}
	known := s.wordsOf(lists.Map(healthy.Streams(), func(s *spec.Stream) []byte { return s.Data })...)
	// Each healthy run may log a few words of its own, such as the name of a temporary file.
	byChance := 0
	for _, file := range logsOf(cmp.Or(s.Again, healthy)) {
		for line := range bytes.Lines(file.Data) {
			byChance = max(byChance, len(known.newIn(string(line))))
		}
	}
	for _, file := range logs {
		for line := range bytes.Lines(file.Data) {
			if len(known.newIn(string(line))) > byChance {
				return s.Show(file.Real) + " has " + quote.Text(string(bytes.TrimSpace(line)))
			}
		}
	}
	return ""
}

// compareText counts new words as an error message, unless the text still says OK. Changed numbers alone count as
// invented data.
func (c *contrast) compareText(p compare.Pair, known vocabulary, numbersMove bool) {
	before, after := p.Before, p.After
	old, now := before.Timeless(), after.Timeless()
	for line := range bytes.Lines(now) {
		if len(known.newIn(string(line))) == 0 {
			continue
		}
		c.reworded = true
		if !before.ReportsStatus() && !sayingOK().Match(line) {
			c.sign = cmp.Or(c.sign, after.Name+" has "+quote.Text(string(bytes.TrimSpace(line))))
		}
	}
	if numbersMove {
		old, now = compare.Shape(old), compare.Shape(now)
	}
	var lost, gained []string
	comparison := format.Comparison{Report: func(d format.Difference) {
		if d.Kind == format.Lost {
			lost = append(lost, d.Key)
		} else {
			gained = append(gained, d.Key)
		}
	}}
	comparison.Lines(string(old), string(now))
	for i, line := range lost {
		if i >= len(gained) {
			c.lost.Add(format.Difference{Kind: format.Lost, Key: quote.Text(line)})
		} else if c.status {
			c.reworded = true
		} else {
			c.changed.Add(format.Difference{Kind: format.Changed, Key: "a line of " + after.Name, Want: line,
				Got: gained[i]})
		}
	}
	c.gained = c.gained || len(gained) > len(lost)
}

func runName(run *spec.Result) string { return fmt.Sprintf("run %d", run.Run) }
