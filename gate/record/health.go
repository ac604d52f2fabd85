package record

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/vocabulary"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

// This file decides whether a real run can be taken for the truth. It goes by what the script did, and by what became
// of the things that it asked for.

// useForce ends the hints of the failures that only the operator can tell from a healthy run.
const useForce = "if this is how a healthy run looks, --force saves it"

// review leaves on the leg of a real run only what keeps it from being saved, with hints that name the flags of
// `gate record`. It reports whether the run may be saved.
func (run *realRun) review() bool {
	leg := run.Plan.Legs[0]
	var found, obstacles []verdict.Check
	for _, c := range run.Leg.Checks {
		if c.ID == "sandbox" {
			obstacles = append(obstacles, c)
		} else if c, counts := run.reviewCheck(c); counts {
			found = append(found, c)
		}
	}
	fail := func(id, on, hint, detail string, args ...any) {
		c := verdict.Check{ID: id, On: on, Status: verdict.StatusFail, Detail: fmt.Sprintf(detail, args...), Hint: hint}
		if len(obstacles) > 0 {
			c.Status, c.Detail, c.Hint = verdict.StatusUnknown, c.Detail+"; the sandbox may be the cause", ""
		}
		found = append(found, c)
	}
	isWhole := run.Result.Stopped == "" && (run.Result.Signal == 0 || run.Result.Lasted)
	if len(found) == 0 {
		for _, file := range append(run.published(), run.stdout()) {
			if name, _, err := run.formatOf(file); err != nil {
				remedy := "if it is not meant to be " + name + ", --format text compares its lines"
				if file.Real != "" {
					remedy = "--force compares its lines"
				}
				fail("format", cmp.Or(quote.Path(run.Plan.Dir, file.Real), "stdout"),
					"fix what the script gives there; "+remedy,
					"not valid %s: %s", name, run.shown(err.Error()))
			}
		}
		if why := run.whyNoTruth(); why != "" {
			fail("data", "", "give it what it needs, as you would by hand; its arguments go after --\n"+useForce, "%s",
				why)
		}
	}
	if isWhole && (len(found) == 0 || run.Force && (leg.RunFor == 0 || run.Result.Lasted)) {
		run.Forced = found
		return true
	}
	run.Leg.Checks, run.Leg.Status = append(obstacles, found...), verdict.StatusUnknown
	if slices.ContainsFunc(found, func(c verdict.Check) bool { return c.Status == verdict.StatusFail }) {
		run.Leg.Status = verdict.StatusFail
	}
	return false
}

// reviewCheck reports whether a check shows a failure. Those on the format and the data are made afresh, since the run
// had no plan to say what its output is.
func (run *realRun) reviewCheck(c verdict.Check) (_ verdict.Check, counts bool) {
	leg, result := run.Plan.Legs[0], run.Result
	failed := c.Status == verdict.StatusFail || c.Status == verdict.StatusUnknown
	hint := ""
	switch c.ID {
	case "format", "data", "writes":
		return c, false
	case "inputs":
		if c.Status == verdict.StatusWarn && c.On != "" && !run.IsQuestion {
			// A 0 after a missing file is true if something else answered, as when the file is only one of settings.
			_, document, _ := run.formatOf(run.stdout())
			sources := run.sources()
			failed = document != nil && document.OnlyNaN() ||
				sources.answered == 0 && (sources.read == 0 || !run.givesANumber(document))
			hint = "give it what it needs, as you would by hand; " + useForce
		}
	case "traceback":
		failed = failed || c.Status == verdict.StatusWarn
	case "deadline":
		hint = "find what it waits for, or raise --timeout; if it is meant never to exit, say how long to record, as in --run-for 10s"
	case "exit":
		name, _, _ := run.formatOf(run.stdout())
		isStatus := slices.Contains(format.Lookup(name).StatusExits, result.Exit) &&
			bytes.Contains(result.Stdout.Data, []byte("|"))
		failed = failed && !(isStatus && leg.Exit == nil && leg.RunFor == 0 && result.Signal == 0)
		switch {
		case leg.RunFor > 0 && !result.Lasted:
			hint = "--run-for is for a script that never exits"
		case result.Signal == 0 && result.Stopped == "":
			hint = fmt.Sprintf("give it what it needs, as you would by hand; if a healthy run exits so, say --exit %d",
				result.Exit)
		}
	}
	// The other hints offer stubs and given files, which a real run does not use.
	c.Hint = hint
	return c, failed
}

// shown gives a piece of what the run printed or sent, without its secrets.
func (run *realRun) shown(text string) string { return quote.Clip(run.starred().secrets.Request(text)) }

// whyNoTruth says why the output of a run that ended well is still not to be expected of others, or returns "".
func (run *realRun) whyNoTruth() string {
	result, leg := run.Result, run.Plan.Legs[0]
	sources := run.sources()
	_, document, _ := run.formatOf(run.stdout())
	isEmpty := (compare.IsBlank(result.Stdout.Data) || document != nil && document.Empty) &&
		len(result.Effects.Writes) == 0
	quiet := compare.IsBlank(result.Stderr.Data) && result.Exit == 0
	switch {
	case isEmpty && run.stated("").Empty, !isEmpty && run.IsQuestion:
	case isEmpty && (!quiet || sources.answered+sources.read == 0 ||
		len(sources.failures)+len(result.Effects.Missing) > 0):
		if last := quote.LastLine(result.Stderr.Data); last != "" {
			return "it gave no data, and stderr ends " + run.shown(last)
		}
		return "it gave no data, and nothing shows that there was none to give"
	case result.Exit != 0 && slices.Contains(leg.Exit, result.Exit):
		// The operator has said that this state is meant.
	case sources.unanswered != "" && (sources.read == 0 || result.Exit != 0 || !run.givesANumber(document)):
		return run.shown(sources.unanswered) + ", so the output is that of a failure"
	case document == nil && sources.answered+sources.read == 0 && complaint().Match(result.Stdout.Data):
		// Here there is no behaviour to go by.
		return "it used no input, and printed " + run.shown(quote.Sample(result.Stdout.Data))
	}
	return ""
}

// complaint matches the start of output that reads like an error message.
var complaint = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)^(usage|error|fatal):`) })

// givesANumber reports whether stdout, or a published file, holds a number other than 0.
func (run *realRun) givesANumber(stdout *format.Document) bool {
	documents := []*format.Document{stdout}
	for _, file := range run.published() {
		_, document, _ := run.formatOf(file)
		documents = append(documents, document)
	}
	for _, document := range documents {
		if document == nil || !document.HasValues() {
			continue
		}
		for _, number := range document.Numbers {
			if number != 0 && !math.IsNaN(number) {
				return true
			}
		}
	}
	return (stdout == nil || !stdout.HasValues()) && bytes.ContainsAny(run.Result.Stdout.Data, "123456789")
}

// sourceReport says what became of the things that a run asked for.
type sourceReport struct {
	answered, read int // programs and services; files
	failures       []string
	// unanswered is a failure that the script did not expect, and after which nothing else gave it data.
	unanswered string
}

func (run *realRun) sources() (s sourceReport) {
	result := run.Result
	for _, program := range result.Recording.Runs {
		// A program such as pgrep gives its answer by its exit status, and then says nothing on stderr.
		message := bytes.TrimSpace(program.Err)
		if !program.Ended || program.Status == 0 || len(message) == 0 || !compare.IsBlank(program.Out) {
			s.answered, s.unanswered = s.answered+1, ""
			continue
		}
		failure := fmt.Sprintf("%s exited %d with %s", filepath.Base(withoutSudo(program).Path), program.Status,
			quote.Text(quote.LastLine(message)))
		s.failures = append(s.failures, failure)
		// A script that silences a program expects it to fail at times, as ls does for an empty queue.
		if last := message[bytes.LastIndexByte(message, '\n')+1:]; bytes.Contains(result.Stderr.Data, last) ||
			bytes.Contains(result.Stdout.Data, last) {
			s.unanswered = failure
		}
	}
	refusal, served := "", false
	for _, connection := range result.Recording.Connections {
		if denial := refusalOn(connection); denial != "" {
			refusal = connection.At.String() + " answered " + quote.Text(denial)
		} else if status := lastStatus(connection); status == "" || status[0] < '4' {
			s.answered, served = s.answered+1, true
		} else {
			refusal = connection.At.String() + " answered " + status
		}
	}
	if refusal != "" && !served {
		s.failures, s.unanswered = append(s.failures, refusal), cmp.Or(s.unanswered, refusal)
	}
	if served {
		s.unanswered = ""
	}
	isOwn := subject.ImporterOf(run.Plan.Language).IsOwnLookup
	for _, input := range result.Recording.Inputs {
		if (input.Kind == spec.InputRead || input.Kind == spec.InputListed) && !isOwn(input.Path) &&
			input.Path != sandbox.Resolve(run.Reading.Path) && input.Path != run.Plan.Subject {
			s.read++
		}
	}
	s.read += len(result.Recording.Disks)
	return s
}

// lastStatus returns the status code of the last reply on a connection, or "" if that is not HTTP.
func lastStatus(connection spec.Connection) string {
	for _, trip := range slices.Backward(connection.RoundTrips) {
		if version, rest, _ := bytes.Cut(trip.Reply, []byte(" ")); bytes.HasPrefix(version, []byte("HTTP/1.")) &&
			len(rest) >= 3 {
			return string(rest[:3])
		}
	}
	return ""
}

// doubts notes what looks wrong in a run that is saved all the same.
type doubts struct{ *workspace }

func (d doubts) draft() {
	for _, c := range d.Forced {
		d.note("it was saved by --force, in spite of this: %s", c.Detail)
		if slices.Contains(vocabulary.All().AdjustableChecks, c.ID) && c.ID != "format" && c.ID != "data" {
			if d.leg.Severity == nil {
				d.leg.Severity = map[string]string{}
			}
			d.leg.Severity[c.ID] = "warn"
		}
	}
	failures := d.sources().failures
	missing := slices.IndexFunc(d.Leg.Checks, func(c verdict.Check) bool {
		return c.ID == "inputs" && c.On != "" && c.Status == verdict.StatusWarn
	})
	switch {
	case len(d.Forced) > 0:
	case len(failures) > 0:
		d.note("%s; see that the output is still that of a healthy run", d.secrets.Request(failures[len(failures)-1]))
	case missing >= 0:
		d.note("%s; see that this is true", d.Leg.Checks[missing].Detail)
	case complaint().Match(d.Result.Stdout.Data):
		d.note("stdout starts like an error message; see that it is that of a healthy run")
	}
}
