package helper

import (
	"bytes"
	"path/filepath"
	"slices"
	"time"

	"github.com/gate/gate/sandbox/internal/stub"
	"github.com/gate/gate/sandbox/spec"
)

// This file runs the command as many times as Spec.Runs asks, and joins the results.

// runAll calls ended when no process is left, before it looks for what they changed.
func (r *runner) runAll(first *tree, ended func()) (result *spec.Result, err error) {
	var earlier earlierRuns
	if r.spec.Sequence.Injected != 0 {
		result, err = r.runSequence(first)
	} else {
		result, err = r.runEach(first, &earlier)
	}
	if err != nil {
		return nil, err
	}
	ended()
	r.addEffects(result, earlier)
	return result, nil
}

// runEach returns the result of the last run that was made.
func (r *runner) runEach(next *tree, earlier *earlierRuns) (result *spec.Result, err error) {
	for run := 1; ; run++ {
		result, err = r.runOnce(next)
		if err != nil {
			return nil, err
		}
		result.Run = run
		if run >= r.spec.Runs || !mayGoOn(r.spec, result) {
			return result, nil
		}
		r.seen.EndRun(r.space)
		earlier.keepExcerpts(result, r.spec.Excerpt)
		earlier.keepMessages(result, r.spec.Watch.Messages)
		if run+1 == r.spec.Runs {
			earlier.changed = r.collector.changeTimes()
		}
		next, err = r.startNext(result.Traced, nil)
		if err != nil {
			return nil, err
		}
	}
}

func (r *runner) addEffects(result *spec.Result, earlier earlierRuns) {
	at := r.space.Places()
	var served stub.Log
	if r.network != nil {
		served = r.network.Close()
		r.seen.AddServed(served)
	}
	result.Effects = r.seen.Effects(r.space)
	result.Effects.Requests, result.Effects.Exchanges = served.Requests, served.Exchanges
	result.Effects.Excerpts, result.Effects.Overflow = earlier.excerpts, result.Effects.Overflow || earlier.overflow
	result.Effects.Messages = earlier.messages
	result.Files = r.collector.collectAll(result.Effects.Writes, earlier.changed)
	if len(r.spec.Stubs) > 0 {
		var whole bool
		result.Effects.Calls, whole = stub.ReadCalls(filepath.Join(at.Scratch, stub.CallLog))
		result.Effects.Overflow = result.Effects.Overflow || !whole
	}
	if r.spec.Record {
		result.Recording = r.seen.Recording(served.Connections)
		result.Recording.Started = time.Unix(0, r.spec.Clock.Start)
	}
	result.Scratch, result.Mirror = at.Scratch, at.Mirror
	result.Open = slices.Concat(at.Caveats, r.seen.Caveats())
}

// mayGoOn reports whether a run ended as the spec expects, so that another may follow.
func mayGoOn(spec *spec.Spec, r *spec.Result) bool {
	accepted := slices.Contains(spec.Accept, r.Exit)
	if spec.RunFor > 0 {
		accepted = r.EndedOnRequest() && (accepted || r.Signal != 0 || spec.Accept == nil)
	}
	return accepted && r.Stopped == "" && !outputContains(r, spec.Alarm)
}

func outputContains(r *spec.Result, text string) bool {
	return text != "" && (bytes.Contains(r.Stdout.Data, []byte(text)) || bytes.Contains(r.Stderr.Data, []byte(text)))
}
