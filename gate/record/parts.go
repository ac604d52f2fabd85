package record

import "github.com/gate/gate/sandbox/spec"

// This file lists the parts of a recorded leg. A new kind of input is a type in a file of its own, and a line in
// listParts.

// listParts returns them in the order in which they are drafted. No secret is known yet.
func (d *drafter) listParts() []part {
	w := d.workspace
	return []part{
		doubts{w},
		runSettings{w},
		keptVariables{w},
		machine{w},
		d.script,
		d.outputs,
		jobSettings{w},
		&givenFiles{workspace: w},
		programStubs{w},
		newHTTPStubs(w),
		databaseStubs{w},
		socketStubs{w},
	}
}

// part writes some of a leg's keys. It may also be a source or a sender.
type part interface {
	draft()
}

// source is a part whose stubs stand for something that the script called.
type source interface {
	// searchCalls shows the search for secrets all that the script sent, and searchAnswers all that it got.
	searchCalls(*secretSearch)
	searchAnswers(*secretSearch)
	// amend corrects the stubs by what the replays did.
	amend(replayEffects)
}

// sender is a part whose real calls could have changed something.
type sender interface {
	// unsafeCalls names each such call, without its secrets.
	unsafeCalls() []string
}

// replayEffects holds what the replays of a draft did.
type replayEffects struct {
	first, slower spec.Effects
	rewritten     *spec.Effects // nil unless the leg holds the inputs of a rewrite too
}

func partsThatAre[T any](parts []part) (found []T) {
	for _, part := range parts {
		if able, is := part.(T); is {
			found = append(found, able)
		}
	}
	return found
}
