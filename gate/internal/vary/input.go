package vary

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/sample"
	"github.com/gate/gate/sandbox/spec"
)

// This file defines an input, and finds those of a leg.

// ownState is the class of the script's writes, its state and the clock, which go by their names.
const ownState experiment.Class = -1

// input is one thing that can be broken alone.
type input struct {
	*Healthy
	experiment.Input
	name, source string
	data         []byte         // its healthy answer
	read         *sample.Sample // the same as fields, once that has been needed

	// first is true of the first input of a source, which stands for the faults that break all of it.
	first bool
	// summary is true of the input that stands for all the calls of a program, if those have inputs of their own.
	summary   bool
	localised bool // a program, whose environment leaves the locale to the host
	failed    bool // its healthy answer is itself a failure
	oneWay    bool // datagrams that get no answer
	use       spec.Use
	optional  bool              // a file that the script found in a listing
	socket    spec.SocketStub   // the first that answers it, if it is a socket
	types     map[string]string // of its columns, once they have been needed

	// These are for the state. They come from the other inputs, whose numbers may be counters.
	largest  float64
	counting []*input
}

// MaxWait is how long a script may wait for an input that hangs.
const MaxWait = 10 * time.Minute

// pattern compiles late, since every sandbox starts this program.
func pattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

func (in *input) sample() *sample.Sample {
	if in.read == nil {
		in.read = sample.Read(in.data)
	}
	return in.read
}

// fields returns none for an input whose data is not to be changed.
func (in *input) fields() []sample.Field {
	if in.summary || in.failed && in.Class == experiment.HTTP || in.Class == experiment.File && !in.use.Read {
		return nil
	}
	return in.sample().Fields
}

// try returns a trial, with any edits that go with the reply. What is said of it follows the name of the input.
func (in *input) try(what string, reply experiment.Reply, more ...experiment.Edit) Trial {
	trial := Trial{What: in.name + " " + what}
	if reply.Hangs {
		trial.Edits = append(trial.Edits, experiment.SkipWaits{Most: MaxWait})
	}
	trial.Edits = append(append(trial.Edits, experiment.Answer{Input: in.Input, Reply: reply}), more...)
	return trial
}

func (in *input) only(what string, a experiment.Reply) []Trial { return []Trial{in.try(what, a)} }

func (h *Healthy) inputs() []*input {
	inputs := slices.Concat(h.programs(), h.requests(), h.exchanges(), h.files())
	inputs = append(inputs, h.own(inputs)...)
	taken := map[string]int{}
	for _, in := range inputs {
		in.Healthy, in.name = h, shortened(in.name)
		taken[in.name]++
		if taken[in.name] > 1 {
			in.name = fmt.Sprintf("%s #%d", in.name, taken[in.name])
		}
	}
	return inputs
}

// shortened makes a name fit on a line.
func shortened(name string) string {
	const longest = 100
	name = quote.Visible(strings.Join(strings.Fields(name), " "))
	if utf8.RuneCountInString(name) > longest {
		return string([]rune(name)[:longest]) + "..."
	}
	return name
}
