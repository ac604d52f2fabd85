package vary

import (
	"slices"

	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/sample"
)

// This file gives the data of an input before a change and after it, for people to see. It leaves out a
// private file.

// Altered is one answer of an input, in both forms.
type Altered struct {
	Input         string
	Before, After []byte
}

// AlteredBy returns the answers whose data some steps change.
func AlteredBy(steps []Step) (all []Altered) {
	var sources []*source
	splices := map[*source][]sample.Splice{}
	for _, step := range steps {
		for _, s := range step.splices {
			if !slices.Contains(sources, s.in) {
				sources = append(sources, s.in)
			}
			splices[s.in] = append(splices[s.in], s.Splice)
		}
	}
	for _, s := range sources {
		if s.isPrivate() {
			continue
		}
		name := s.name
		if s.prev != nil {
			name += ", when it is asked again"
		}
		all = append(all, Altered{name, s.read.Apply(), s.read.Apply(splices[s]...)})
	}
	return all
}

// Altered returns the answer whose data a trial changes, if there is one.
func (f *Fault) Altered(trial int) []Altered {
	for _, edit := range f.Trials[trial].Edits {
		if answer, is := edit.(experiment.Answer); is && answer.Reply.Change != nil && !f.in.isPrivate() {
			return []Altered{{f.Input, f.in.data, answer.Reply.Change.Of(f.in.data)}}
		}
	}
	return nil
}

// isPrivate goes by the healthy run, since the changed copy of a file does not have the sample's mode.
func (in *input) isPrivate() bool {
	return in.Class == experiment.File && slices.Contains(in.Result.Effects.Private, in.File.Path)
}
