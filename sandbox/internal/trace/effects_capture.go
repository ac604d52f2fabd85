package trace

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/stub"
)

// capture is what has been recorded so far.
type capture struct {
	model.Recording
	inputs   map[string]*model.Input
	bytes    int
	searched map[string]bool      // the names that were looked for on PATH
	lastRead map[string]time.Time // of each of the kernel's files
	written  boundedSet[string]
	devices  boundedSet[string]
}

func (r *Recorder) captured() *capture {
	if r.capture == nil {
		r.capture = &capture{
			inputs:   map[string]*model.Input{},
			searched: map[string]bool{},
			lastRead: map[string]time.Time{},
		}
	}
	return r.capture
}

// Recording joins what the tracer captured with the answers that were saved in the scratch folder, and with the
// connections.
func (r *Recorder) Recording(scratch string, connections []*model.Talk) *model.Recording {
	c := r.captured()
	for _, path := range slices.Sorted(maps.Keys(c.inputs)) {
		c.Inputs = append(c.Inputs, *c.inputs[path])
	}
	room := model.MaxRecordedBytes
	for i := range c.Runs {
		run := &c.Runs[i]
		stub.LoadAnswer(scratch, i, run)
		room -= len(run.Out) + len(run.Err)
		if room < 0 {
			run.Out, run.Err, run.Cut = nil, nil, true
		}
	}
	for _, connection := range connections[:min(len(connections), model.MaxRecordedCalls)] {
		c.Talks = append(c.Talks, *connection)
	}
	c.Overflow = c.Overflow || len(connections) > len(c.Talks)
	c.Written, c.Devices = c.written.sorted(strings.Compare), c.devices.sorted(strings.Compare)
	return &c.Recording
}
