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
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/sample"
	"github.com/gate/gate/sandbox"
)

// This file compares a run in which something is broken with a healthy one.

func lazyPattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

var (
	goodSeries   = lazyPattern(`(?i)(?:^|[_.\s])(?:up|success|successful|ok|healthy|alive|available|reachable)$`)
	badSeries    = lazyPattern(`(?i)(?:^|[_.\s])(?:errors?|err|failed|failures?|timeouts?)(?:$|[_.])`)
	resultCodes  = lazyPattern(`(?i)(?:status|exit|return|response|result|http)_?code$|exit_?status$|(?:^|[_.])rc$`)
	states       = lazyPattern(`(?i)(?:^|[_.])(?:status|state|result|health)$`)
	times        = lazyPattern(`\b(?:[12]\d{9}\d*|\d{4}-\d\d-\d\d|\d\d:\d\d(?::\d\d)?)(?:T\d\d:\d\d:\d\d)?(?:\.\d+)?`)
	durations    = lazyPattern(`(?i)duration|elapsed|latency|took|time|seconds|_ms$|age`)
	troubleWords = lazyPattern(`(?i)(?:^|[^a-z])(?:crit|warn|unknown|error|fail|cannot|can't|could ?n[o']t|unable|unavailable|` +
		`timed? ?out|refused|denied|invalid|missing|not found|no such|unreachable|stale|down\b)`)
	sayingOK    = lazyPattern(`\bOK\b`)
	checkmkBad  = lazyPattern(`(?m)^[123] `)
	digits      = lazyPattern(`\d+(?:\.\d+)?`)
	letterWords = lazyPattern(`\pL{2,}`)
)

// pair is one output in two runs, read in the healthy one's format.
type pair struct{ before, after *view }

// pairsOf returns stdout, the plan's files, and the other files that a healthy run publishes.
func (j *judge) pairsOf(healthy, run *sandbox.Result) (pairs []pair) {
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
func (j *judge) isPublished(file sandbox.File) bool {
	sameFile := func(f sandbox.File) bool { return f.Real == file.Real }
	switch {
	case j.Again != nil && !slices.ContainsFunc(j.Again.Files, sameFile), !utf8.Valid(file.Data), isBlank(file.Data):
		return false
	case format.IsTextfile(file.Real):
		return true
	}
	uses := slices.Concat(j.Healthy.Effects.Uses, cmp.Or(j.Control, j.Healthy).Effects.Uses, j.Result.Effects.Uses)
	return !IsLock(file.Real) && !strings.HasSuffix(file.Real, LogSuffix) &&
		!slices.ContainsFunc(uses, func(u sandbox.Use) bool {
			return (u.Read || u.Locked) && filepath.Base(u.Path) == filepath.Base(file.Real)
		})
}

// contrast is how a run differs from a healthy one.
type contrast struct {
	sign     string // the first sign of trouble
	changed  differences
	lost     keyList
	spoiled  string // what is wrong with an output as a whole
	gained   bool
	reworded bool // a status line has other words
	tooLarge error

	// These say what the healthy run publishes: a status, any other series, and a series for its own health.
	status, series, health bool
	printed                string
}

func (c contrast) differs() bool {
	return c.sign != "" || c.changed.total+c.lost.total > 0 || c.spoiled != "" || c.gained || c.reworded
}

// moving is what differs between two healthy runs.
type moving struct {
	outputs map[string]bool // those whose text differs in more than its times
	// keys holds the output's name with each key, and whether the key comes and goes.
	keys map[[2]string]bool
}

func (j *judge) movingValues() moving {
	m := moving{map[string]bool{}, map[[2]string]bool{}}
	if j.Again == nil {
		return m
	}
	for _, p := range j.pairsOf(j.Healthy, j.Again) {
		p.after.compareValues(p.before, func(d format.Difference) {
			m.keys[[2]string{p.before.Name, d.Key}] = d.Kind != format.Changed
		})
		m.outputs[p.before.Name] = !bytes.Equal(p.before.timeless(), p.after.timeless())
	}
	return m
}

// explains is false for a value that moves and is now lost, or is no number any more.
func (m moving) explains(output string, d format.Difference) bool {
	comesAndGoes, moves := m.keys[[2]string{output, d.Key}]
	got, isNumber := format.Number(d.Got)
	_, wasNumber := format.Number(d.Want)
	return comesAndGoes || moves && d.Kind == format.Changed && (isNumber && !math.IsNaN(got) || !wasNumber)
}

func (j *judge) compareRuns(healthy, run *sandbox.Result) (c contrast) {
	c.sign, c.printed = j.signOutsideData(healthy, run), "stdout: "+quote.Sample(run.Stdout.Data)
	moving := j.movingValues()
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
			for name, value := range document.Numbers {
				c.health = c.health || value == 1 && goodSeries().MatchString(name)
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
		case err != nil && (before.reportsStatus() || newLine(before.data, after.data, troubleWords()) == ""):
			c.spoiled = cmp.Or(c.spoiled, notValid(after, err))
		case err != nil || !hasValues:
			c.compareText(before, after, moving.outputs[before.Name])
		default:
			if _, err := after.compareValues(before, func(d format.Difference) {
				if !moving.explains(before.Name, d) {
					c.add(d, j.Fault.Kind.Name == "hanging")
				}
			}); isTooLarge(err) {
				c.tooLarge = err
			}
		}
	}
	return c
}

// signOutsideData looks at the exit code, stderr and the logs.
func (j *judge) signOutsideData(healthy, run *sandbox.Result) string {
	if run.Exit != 0 && !run.EndedOnRequest() &&
		(run.Exit != healthy.Exit || j.Fault.Kind.Group == fault.Broken && run == j.Result) {
		return "it " + ending(run)
	}
	if line := newLine(healthy.Stderr.Data, run.Stderr.Data, nil); line != "" {
		return "stderr has " + quote.Text(line)
	}
	for _, file := range run.Files {
		i := slices.IndexFunc(healthy.Files, func(f sandbox.File) bool { return f.Real == file.Real })
		if i >= 0 && !strings.HasSuffix(file.Real, LogSuffix) {
			continue
		}
		var old []byte
		if i >= 0 {
			old = healthy.Files[i].Data
		}
		if line := newLine(old, file.Data, troubleWords()); line != "" && wasWritten(run, file.Real) {
			return j.show(file.Real) + " has " + quote.Text(line)
		}
	}
	for _, program := range run.Effects.Programs {
		if slices.Contains([]string{"logger", "systemd-cat", "mail", "sendmail"}, filepath.Base(program)) &&
			!slices.Contains(healthy.Effects.Programs, program) {
			return "it ran " + filepath.Base(program)
		}
	}
	return ""
}

// newLine returns the first line that an earlier text lacks, whatever its numbers, and that matches if need be.
func newLine(before, after []byte, matching *regexp.Regexp) string {
	shape := func(line []byte) string { return string(digits().ReplaceAll(bytes.TrimSpace(line), []byte("0"))) }
	known := map[string]bool{"": true}
	for line := range bytes.Lines(before) {
		known[shape(line)] = true
	}
	for line := range bytes.Lines(after) {
		if !known[shape(line)] && (matching == nil || matching.Match(line)) {
			return string(bytes.TrimSpace(line))
		}
	}
	return ""
}

// add sorts a difference in value into signs of trouble, losses and changes.
func (c *contrast) add(d format.Difference, timeWasSkipped bool) {
	name, _, _ := strings.Cut(d.Key, "{")
	want, wasNumber := measure(d.Want)
	got, isNumber := measure(d.Got)
	text, isText := d.Got.(string)
	sign := func() { c.sign = cmp.Or(c.sign, quote.Clip(d.Key)+" is "+quote.Clip(format.Spell(d.Got))) }
	switch {
	case d.Kind == format.Retyped:
	case d.Kind == format.Lost:
		if c.lost.total++; len(c.lost.first) < quote.MaxNamed {
			c.lost.first = append(c.lost.first, d.Key)
		}
	case d.Kind == format.Changed && (d.Got == nil || isNumber && math.IsNaN(got)),
		isText && troubleWords().MatchString(text),
		isNumber && goodSeries().MatchString(name) && got == 0 && (want == 1 || !wasNumber),
		isNumber && resultCodes().MatchString(name) && (got != 0 || want >= 200),
		isText && states().MatchString(name) && d.Kind == format.Changed && text != "" && !strings.EqualFold(text, "ok"),
		isNumber && badSeries().MatchString(name) && got > want,
		d.Kind == format.Gained && troubleWords().MatchString(d.Key) && (!isNumber || got != 0):
		sign()
	case d.Kind == format.Gained:
		c.gained = true
	case wasNumber && isNumber && (sample.IsTime(want) && math.Abs(got/want-1) < 1e-6 ||
		timeWasSkipped && got > want && durations().MatchString(name)):
	default:
		c.changed.add(d)
	}
}

func measure(value any) (float64, bool) {
	if truth, isTruth := value.(bool); isTruth {
		return map[bool]float64{true: 1}[truth], true
	}
	return format.Number(value)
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

// compareText takes new words for a message, unless the text still says OK. New numbers alone are made up.
func (c *contrast) compareText(before, after *view, numbersMove bool) {
	old, now := before.timeless(), after.timeless()
	known := map[string]bool{"unexpected": true, "output": true, "html": true} // Those of a garbled input may be echoed.
	for _, word := range letterWords().FindAll(old, -1) {
		known[string(word)] = true
	}
	for line := range bytes.Lines(now) {
		if !slices.ContainsFunc(letterWords().FindAll(line, -1), func(word []byte) bool { return !known[string(word)] }) {
			continue
		}
		if c.reworded = true; !before.reportsStatus() && !sayingOK().Match(line) {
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
			c.add(format.Difference{Kind: format.Lost, Key: quote.Text(line)}, false)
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
		if number++; known && number == problem.Line {
			return line
		}
	}
	return nil
}

func runName(run *sandbox.Result) string { return fmt.Sprintf("run %d", run.Run) }
