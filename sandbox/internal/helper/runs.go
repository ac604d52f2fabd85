package helper

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/stub"
	"github.com/gate/gate/sandbox/internal/trace"
)

// This file runs the command as many times as Spec.Runs asks, and joins the results.

const (
	maxExcerptBytes = 64 << 10
	maxExcerpts     = 64
	maxMessageBytes = 4 << 10
	// fileClockTick is the longest that a file's times can stand still, on a kernel with the slowest timer.
	fileClockTick = 10 * time.Millisecond
)

// earlierRuns is what is remembered of the runs before the last, besides their effects.
type earlierRuns struct {
	excerpts []model.Excerpt
	messages []model.Excerpt
	overflow bool
	// changed holds the ctime of each file of Spec.Collect, by inside path, as the last run found it.
	changed map[string]int64
}

// runAll calls ended when no process is left, before it looks for what they changed.
func (h *helper) runAll(first *tree, ended func()) (result *model.Result, err error) {
	var earlier earlierRuns
	if h.Spec.Sequence.Mishap != 0 {
		result, err = h.runSequence(first)
	} else {
		result, err = h.runEach(first, &earlier)
	}
	if err != nil {
		return nil, err
	}
	ended()
	h.addEffects(result, earlier)
	return result, nil
}

// runEach returns the result of the last run that was made.
func (h *helper) runEach(next *tree, earlier *earlierRuns) (result *model.Result, err error) {
	for run := 1; ; run++ {
		if result, err = h.runOnce(next); err != nil {
			return nil, err
		}
		if result.Run = run; run >= h.Spec.Runs || !h.mayGoOn(result) {
			return result, nil
		}
		h.seen.EndRun(h.space)
		earlier.keepExcerpts(result, h.Spec.Excerpt)
		earlier.keepMessages(result, h.Spec.Watch.Messages)
		if run+1 == h.Spec.Runs {
			earlier.changed = h.changeTimes()
		}
		if next, err = h.startNext(result.Traced, nil); err != nil {
			return nil, err
		}
	}
}

func (h *helper) startNext(traced bool, prepare func(*tree)) (*tree, error) {
	next, err := h.startHeld(prepare)
	if err == nil && traced && !next.traced {
		return nil, errors.New("cannot start the next run under the tracer, as the earlier ones were")
	}
	return next, err
}

func (h *helper) addEffects(result *model.Result, earlier earlierRuns) {
	at := h.space.Places()
	var served stub.Log
	if h.network != nil {
		served = h.network.Close()
		h.seen.AddServed(served)
	}
	result.Effects = h.seen.Effects(h.space)
	result.Effects.Requests, result.Effects.Exchanges = served.Requests, served.Exchanges
	result.Effects.Excerpts, result.Effects.Overflow = earlier.excerpts, result.Effects.Overflow || earlier.overflow
	result.Effects.Messages = earlier.messages
	result.Files = h.collectAll(result.Effects.Writes, earlier.changed)
	if len(h.Spec.Stubs) > 0 {
		var whole bool
		result.Effects.Calls, whole = stub.ReadCalls(filepath.Join(at.Scratch, stub.CallLog))
		result.Effects.Overflow = result.Effects.Overflow || !whole
	}
	if h.Spec.Record {
		result.Recording = h.seen.Recording(at.Scratch, served.Talks)
		result.Recording.Started = time.Unix(0, h.Spec.Clock.Start)
	}
	result.Scratch, result.Mirror = at.Scratch, at.Mirror
	result.Open = slices.Concat(at.Caveats, h.seen.Caveats())
}

// mayGoOn reports whether a run ended as the spec expects, so that another may follow.
func (h *helper) mayGoOn(r *model.Result) bool {
	accepted := slices.Contains(h.Spec.Accept, r.Exit)
	if h.Spec.RunFor > 0 {
		accepted = r.EndedOnRequest() && (accepted || r.Signal != 0 || h.Spec.Accept == nil)
	}
	return accepted && r.Stopped == "" && !outputContains(r, h.Spec.Alarm)
}

func outputContains(r *model.Result, text string) bool {
	return text != "" && (bytes.Contains(r.Stdout.Data, []byte(text)) || bytes.Contains(r.Stderr.Data, []byte(text)))
}

func (e *earlierRuns) keepExcerpts(r *model.Result, marker string) {
	for _, data := range [][]byte{r.Stdout.Data, r.Stderr.Data} {
		start := bytes.Index(data, []byte(marker))
		if marker == "" || start < 0 {
			continue
		}
		text := string(data[start:min(len(data), start+maxExcerptBytes)])
		switch {
		case slices.ContainsFunc(e.excerpts, func(x model.Excerpt) bool { return x.Text == text }):
		case len(e.excerpts) < maxExcerpts:
			e.excerpts = append(e.excerpts, model.Excerpt{Run: r.Run, Text: text})
		default:
			e.overflow = true
		}
	}
}

func (e *earlierRuns) keepMessages(r *model.Result, pattern string) {
	if pattern == "" || len(r.Stderr.Data) == 0 {
		return
	}
	selects := regexp.MustCompile(pattern)
	for line := range bytes.Lines(r.Stderr.Data) {
		text := strings.TrimRight(string(line[:min(len(line), maxMessageBytes)]), "\r\n")
		if len(e.messages) < trace.MaxListed/10 && selects.MatchString(text) &&
			!slices.ContainsFunc(e.messages, func(x model.Excerpt) bool { return x.Text == text }) {
			e.messages = append(e.messages, model.Excerpt{Run: r.Run, Text: text})
		}
	}
}

// changeTimes returns only when any later write would give a file another ctime.
func (h *helper) changeTimes() map[string]int64 {
	times := map[string]int64{}
	for _, path := range h.Spec.Collect {
		if info, err := os.Lstat(h.inside(path)); err == nil {
			times[h.inside(path)] = hostfs.ChangeTime(info)
		}
	}
	if len(times) > 0 {
		time.Sleep(fileClockTick)
	}
	return times
}
