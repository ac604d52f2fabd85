package record

import (
	"fmt"

	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/sandbox/spec"
)

// This file refuses a run of which only a part could be saved.

func overLimit(what, remedy string) error {
	return fmt.Errorf("the script %s, which is the limit of a recording, so nothing was saved; record it on %s",
		what, remedy)
}

var errTooManyPaths = overLimit(fmt.Sprintf("used more than %d paths", spec.MaxRecordedPaths),
	"fewer files or processes, or write a plan whose `given` names a folder of samples")

func requireWhole(recording *spec.Recording) error {
	switch {
	case recording.TooManyPaths:
		return errTooManyPaths
	case recording.TooManyBytes:
		return overLimit("read more than "+quote.Size(spec.MaxRecordedBytes)+" of files",
			"fewer files, or write a plan whose `given` names a folder of samples")
	case recording.Overflow:
		return overLimit(fmt.Sprintf("started more than %d programs, or made as many connections", spec.MaxRecordedCalls),
			"a host where it has less to ask about")
	}
	return nil
}
