package fault

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/sample"
	"github.com/gate/gate/sandbox/spec"
)

// This file defines an input, and finds those of a leg.

type class int

const (
	program class = iota
	web
	socket
	file
	ownState // its writes, its state or the clock, by its name
)

// input is one thing that can be broken alone.
type input struct {
	*Healthy
	class        class
	name, source string
	data         []byte         // its healthy answer
	read         *sample.Sample // the same as fields, once that has been needed
	// give returns the trial in which the input answers in another way.
	give func(answer) Trial

	// first is true of the first input of a source, which stands for the faults that break all of it.
	first bool
	// summary is true of the input that stands for all the calls of a program, if those have inputs of their own.
	summary   bool
	localised bool // a program, whose environment leaves the locale to the host
	failed    bool // its healthy answer is itself a failure
	oneWay    bool // datagrams that get no answer
	use       spec.Use
	given     spec.Given
	optional  bool // a file that the script found in a listing
	largest   float64
}

// answer says how an input differs from its sample.
type answer struct {
	edit   func(data []byte) []byte
	valid  bool // only its data differs
	status int
	// gone is a program or a file that is missing, or a service that refuses connections.
	gone, denied, hangs bool
	cut                 bool // the edit is a part of what was promised
}

const (
	// MaxWait is how long a script may wait for an input that hangs.
	MaxWait = 10 * time.Minute
	forever = 24 * time.Hour
)

func (a answer) applyTo(data []byte) []byte {
	if a.edit == nil {
		return data
	}
	return a.edit(data)
}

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
	if in.summary || in.failed && in.class == web || in.class == file && !in.use.Read {
		return nil
	}
	return in.sample().Fields
}

// replacing returns an edit that puts a new text in the place of each field for which there is one. The edit reads
// the data that it is given, since an input may answer each call with other data.
func replacing(with func(i int, f sample.Field) (text string, changes bool)) func([]byte) []byte {
	return func(data []byte) []byte { return sample.Read(data).ReplaceEach(with) }
}

// try returns a trial. What is said of it follows the name of the input.
func (in *input) try(what string, a answer) Trial {
	trial := in.give(a)
	trial.What = in.name + " " + what
	if apply := trial.Apply; a.hangs {
		trial.Apply = func(spec *spec.Spec) {
			withoutDelays(spec)
			apply(spec)
			spec.Clock.MaxWait = MaxWait
		}
	}
	return trial
}

func (in *input) only(what string, a answer) []Trial { return []Trial{in.try(what, a)} }

// withoutDelays keeps a healthy stub from being taken for the one that hangs.
func withoutDelays(config *spec.Spec) {
	config.Stubs = edited(config.Stubs, func(s *spec.Stub) { s.Delay = 0 })
	config.HTTP = edited(config.HTTP, func(s *spec.HTTPStub) { s.Delay = 0 })
	config.Sockets = edited(config.Sockets, func(s *spec.SocketStub) { s.Delay = 0 })
}

func edited[T any](list []T, edit func(*T)) []T {
	list = slices.Clone(list)
	for i := range list {
		edit(&list[i])
	}
	return list
}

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
