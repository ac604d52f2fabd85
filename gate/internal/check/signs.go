package check

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/gate/gate/gate/internal/fault"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/sandbox/spec"
)

// This file compares a run in which something is broken with a healthy one.

func lazyPattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

var (
	times = lazyPattern(`\b(?:[12]\d{9}\d*|\d{4}-\d\d-\d\d|\d\d:\d\d(?::\d\d)?)(?:T\d\d:\d\d:\d\d)?(?:\.\d+)?`)
	// OK is the status of a Nagios plugin, and of the many scripts that copy its form.
	sayingOK   = lazyPattern(`\bOK\b`)
	checkmkBad = lazyPattern(`(?m)^[123] `)
	digits     = lazyPattern(`\d+(?:\.\d+)?`)
)

// pair is one output in two runs, read in the healthy one's format.
type pair struct{ before, after *view }

// pairsOf returns stdout, the plan's files, and the other files that a healthy run publishes.
func (j *judge) pairsOf(healthy, run *spec.Result) (pairs []pair) {
	befores, afters := j.viewsOf(healthy), j.viewsOf(run)
	for _, file := range healthy.Files {
		output := Output{Kind: File, Name: j.show(file.Real), Path: file.Path, Format: format.OfFile(file.Real)}
		if !slices.ContainsFunc(befores, func(v *view) bool { return v.file.Real == file.Real }) && j.isPublished(file) {
			befores, afters = append(befores, fileView(output, healthy)), append(afters, fileView(output, run))
		}
	}
	for i, before := range befores {
		if before.Kind == Stderr || !before.present() || before.truncated {
			continue
		}
		if before.Format == "" {
			if name, document := format.Recognise("", before.data); document != nil {
				before.Format = name
			}
		}
		if _, err := before.parse(); err != nil && !isTooLarge(err) || before.isFile() && before.reportsStatus() {
			// A file has no exit code, so its status is in its words.
			before = &view{Output: before.Output, data: before.data, file: before.file, written: true}
			before.Format = ""
		}
		afters[i].Format = before.Format
		pairs = append(pairs, pair{before, afters[i]})
	}
	return pairs
}

// isPublished reports whether a file that the plan does not name as an output is for others to read.
func (j *judge) isPublished(file spec.File) bool {
	sameFile := func(f spec.File) bool { return f.Real == file.Real }
	switch {
	case j.Again != nil && !slices.ContainsFunc(j.Again.Files, sameFile), !utf8.Valid(file.Data), isBlank(file.Data):
		return false
	case format.IsTextfile(file.Real):
		return true
	}
	uses := slices.Concat(j.Healthy.Effects.Uses, cmp.Or(j.Control, j.Healthy).Effects.Uses, j.Result.Effects.Uses)
	return !IsLock(file.Real) && !strings.HasSuffix(file.Real, LogSuffix) &&
		!slices.ContainsFunc(uses, func(u spec.Use) bool {
			return (u.Read || u.Locked) && filepath.Base(u.Path) == filepath.Base(file.Real)
		})
}

// contrast is how a run differs from a healthy one.
type contrast struct {
	sign     string       // the first sign of trouble
	codes    []codeChange // each is a sign or a change; see sortCodes
	changed  differences
	lost     keyList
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
	return c.sign != "" || c.changed.total+c.lost.total+len(c.codes) > 0 || c.spoiled != "" || c.gained || c.reworded
}

// moving is what differs between two healthy runs.
type moving struct {
	outputs map[string]bool // those whose text differs in more than its times
	values  map[valueKey]format.Difference
}

// valueKey names one value in one output.
type valueKey struct{ output, key string }

func (j *judge) movingValues() moving {
	m := moving{map[string]bool{}, map[valueKey]format.Difference{}}
	if j.Again == nil {
		return m
	}
	for _, p := range j.pairsOf(j.Healthy, j.Again) {
		p.after.compareValues(p.before, func(d format.Difference) { m.values[valueKey{p.before.Name, d.Key}] = d })
		m.outputs[p.before.Name] = !bytes.Equal(p.before.timeless(), p.after.timeless())
	}
	return m
}

// explains is false for a value that moves and is now lost, is no number any more, or is 0 and was never near that.
func (m moving) explains(output string, d format.Difference) bool {
	move, moves := m.values[valueKey{output, d.Key}]
	if !moves || move.Kind != format.Changed {
		return moves // It comes and goes.
	}
	got, isNumber := format.Number(d.Got)
	_, wasNumber := format.Number(d.Want)
	return d.Kind == format.Changed && (!wasNumber || isNumber && !math.IsNaN(got) && (got != 0 || mayReachZero(move)))
}

// mayReachZero is false for a value such as an age, which moves by very little for its size.
func mayReachZero(move format.Difference) bool {
	const farMore = 100
	first, _ := format.Number(move.Want)
	second, _ := format.Number(move.Got)
	return math.Abs(first) < farMore*math.Abs(first-second)
}

func (j *judge) compareRuns(healthy, run *spec.Result) (c contrast) {
	c.sign, c.printed = j.signOutsideData(healthy, run), "stdout: "+quote.Sample(run.Stdout.Data)
	moving, notOne := j.movingValues(), 0
	for _, p := range j.pairsOf(healthy, run) {
		before, after := p.before, p.after
		document, _ := before.parse()
		hasValues := document != nil && document.HasValues()
		if before.reportsStatus() || before.Format == "" && sayingOK().Match(before.data) {
			c.status, c.printed = before.reportsStatus() ||
				sayingOK().Match(after.data), after.Name+": "+quote.Sample(after.data)
		} else if before.isDatabase() {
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
			len(checkmkBad().FindAll(after.data, -1)) > len(checkmkBad().FindAll(before.data, -1)) {
			c.sign = cmp.Or(c.sign, "a service has another state")
		}
		_, err := after.parse()
		switch {
		case isTooLarge(err):
			c.tooLarge = err
		case isBlank(before.data) && isBlank(after.data):
		case !after.present():
			c.spoiled = cmp.Or(c.spoiled, "did not write "+after.Name)
		case isBlank(after.data) && !hasValues:
			c.spoiled = cmp.Or(c.spoiled, "left "+after.Name+" empty")
		case err != nil && (before.reportsStatus() || !j.wordsOf(before.data).hasMessage(after.data)):
			c.spoiled = cmp.Or(c.spoiled, notValid(after, err))
		case err != nil || !hasValues:
			c.compareText(p, j.wordsOf(before.data), moving.outputs[before.Name])
		default:
			j.compareDocuments(&c, p, moving)
		}
	}
	c.onlyOnes = notOne <= len(moving.values)
	return c
}

// signOutsideData looks at the exit code, stderr and the logs.
func (j *judge) signOutsideData(healthy, run *spec.Result) string {
	if run.Exit != 0 && !run.EndedOnRequest() &&
		(run.Exit != healthy.Exit || j.Fault.Kind.Group == fault.Broken && run == j.Result) {
		return "it " + ending(run)
	}
	if line := newLine(healthy.Stderr.Data, run.Stderr.Data); line != "" {
		return "stderr has " + quote.Text(line)
	}
	if sign := j.signInLogs(healthy, run); sign != "" {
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

// signInLogs looks for new words in a log, and in a file that a healthy run does not write.
func (j *judge) signInLogs(healthy, run *spec.Result) string {
	logsOf := func(r *spec.Result) []spec.File {
		return slices.DeleteFunc(slices.Clone(r.Files), func(file spec.File) bool {
			isUsual := slices.ContainsFunc(healthy.Files, func(f spec.File) bool { return f.Real == file.Real })
			return isUsual && !strings.HasSuffix(file.Real, LogSuffix) || !wasWritten(r, file.Real) || !utf8.Valid(file.Data)
		})
	}
	logs := logsOf(run)
	if len(logs) == 0 {
		return ""
	}
	known := j.wordsOf(lists.Map(healthy.Streams(), func(s *spec.Stream) []byte { return s.Data })...)
	// Each healthy run may log a few words of its own, such as the name of a temporary file.
	byChance := 0
	for _, file := range logsOf(cmp.Or(j.Again, healthy)) {
		for line := range bytes.Lines(file.Data) {
			byChance = max(byChance, len(known.newIn(string(line))))
		}
	}
	for _, file := range logs {
		for line := range bytes.Lines(file.Data) {
			if len(known.newIn(string(line))) > byChance {
				return j.show(file.Real) + " has " + quote.Text(string(bytes.TrimSpace(line)))
			}
		}
	}
	return ""
}

// newLine returns the first line that an earlier text lacks, whatever its numbers.
func newLine(before, after []byte) string {
	shape := func(line []byte) string { return string(digits().ReplaceAll(bytes.TrimSpace(line), []byte("0"))) }
	known := map[string]bool{"": true}
	for line := range bytes.Lines(before) {
		known[shape(line)] = true
	}
	for line := range bytes.Lines(after) {
		if !known[shape(line)] {
			return string(bytes.TrimSpace(line))
		}
	}
	return ""
}

// timeless returns an output as text, without its times and what `ignore` masks.
func (v *view) timeless() []byte {
	text := v.data
	if document, _ := v.parse(); v.isDatabase() {
		text = cmp.Or(document, &format.Document{}).Text
	}
	text, _ = v.mask(text)
	return times().ReplaceAll(text, []byte("0"))
}

// compareText counts new words as an error message, unless the text still says OK. Changed numbers alone count as
// invented data.
func (c *contrast) compareText(p pair, known vocabulary, numbersMove bool) {
	before, after := p.before, p.after
	old, now := before.timeless(), after.timeless()
	for line := range bytes.Lines(now) {
		if len(known.newIn(string(line))) == 0 {
			continue
		}
		c.reworded = true
		if !before.reportsStatus() && !sayingOK().Match(line) {
			c.sign = cmp.Or(c.sign, after.Name+" has "+quote.Text(string(bytes.TrimSpace(line))))
		}
	}
	if numbersMove {
		old, now = digits().ReplaceAll(old, []byte("0")), digits().ReplaceAll(now, []byte("0"))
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
			c.lose(quote.Text(line))
		} else if c.status {
			c.reworded = true
		} else {
			c.changed.add(format.Difference{Kind: format.Changed, Key: "a line of " + after.Name, Want: line,
				Got: gained[i]})
		}
	}
	c.gained = c.gained || len(gained) > len(lost)
}

// lineAtFault returns the line that a parser's error is about, or nil.
func lineAtFault(data []byte, err error) []byte {
	problem, known := errors.AsType[*format.LineError](err)
	number := 0
	for line := range bytes.Lines(data) {
		number++
		if known && number == problem.Line {
			return line
		}
	}
	return nil
}

func runName(run *spec.Result) string { return fmt.Sprintf("run %d", run.Run) }
