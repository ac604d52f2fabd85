package trace

import (
	"fmt"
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

// Recording joins what the tracer captured with the answers that were saved in the scratch folder, and with the talks.
func (r *Recorder) Recording(scratch string, talks []*model.Talk) *model.Recording {
	c := r.captured()
	for _, path := range slices.Sorted(maps.Keys(c.inputs)) {
		c.Inputs = append(c.Inputs, *c.inputs[path])
	}
	room := model.MaxRecordedBytes
	for i := range c.Runs {
		run := &c.Runs[i]
		stub.LoadAnswer(scratch, i, run)
		if room -= len(run.Out) + len(run.Err); room < 0 {
			run.Out, run.Err, run.Cut = nil, nil, true
		}
	}
	for _, talk := range talks[:min(len(talks), model.MaxRecordedCalls)] {
		c.Talks = append(c.Talks, *talk)
	}
	c.Overflow = c.Overflow || len(talks) > len(c.Talks)
	c.Written, c.Devices = c.written.sorted(strings.Compare), c.devices.sorted(strings.Compare)
	return &c.Recording
}

// LaterContent returns the file that holds Spec.Given[i].Then[j].
func LaterContent(scratch string, i, j int) string {
	return fmt.Sprintf("%s/then-%d-%d", scratch, i, j)
}

// FirstContent is the number by which LaterContent knows Given.First.
const FirstContent = -1
