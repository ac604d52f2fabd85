package expr

import (
	"errors"
	"fmt"
)

// The budget of one evaluation. It counts work and not time, so a verdict is the same on any host.
const (
	maxSteps = 50_000_000
	// maxBytes counts everything built, including what has since been dropped.
	maxBytes = 256 << 20
	// maxNesting stays clear of the depth at which CPython raises RecursionError.
	maxNesting = 400

	bytesPerStep = 32
	// slotBytes is an item of a list with its boxed value, and entryBytes one of a set or dict.
	slotBytes  = 32
	entryBytes = 128
	// Each item of a container beyond the first largeContainer costs growthBytes more. That covers the copies that
	// growth leaves behind, and the items of a long input, which take memory only once they are kept.
	largeContainer = 1 << 18
	growthBytes    = 160
)

// A machine is the state of one evaluation. Its methods end the evaluation by panicking with an
// exception or a refusal, which evaluate recovers.
type machine struct {
	steps, bytes int // what is left
	nesting      int
	inputs       []any
	parts        []part
}

// A frame holds the variables of one comprehension or lambda call.
type frame struct {
	variables []any
	outer     *frame
	explained bool // the item that decides all() or any() has been noted
}

// code is a compiled expression.
type code func(*machine, *frame) any

// An exception is one that CPython would raise too.
type exception struct{ kind, message string }

func (e exception) Error() string {
	if e.message == "" {
		return e.kind
	}
	return e.kind + ": " + e.message
}

// A refusal stands in for an answer that is too costly, or might differ from CPython's.
type refusal string

func (r refusal) Error() string { return string(r) }

var errInternal = errors.New("internal error in the evaluator")

func raise(kind, format string, args ...any) exception {
	return exception{kind, fmt.Sprintf(format, args...)}
}

func typeError(format string, args ...any) exception { return raise("TypeError", format, args...) }

func valueError(format string, args ...any) exception { return raise("ValueError", format, args...) }

func refuse(format string, args ...any) refusal { return refusal(fmt.Sprintf(format, args...)) }

func newMachine() *machine { return &machine{steps: maxSteps, bytes: maxBytes} }

// unbound marks a free name that the caller gave no value.
type unbound struct{}

func (m *machine) evaluate(e *Expression, names map[string]any) (value any, err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case exception:
			err = r
		case refusal:
			err = r
		default:
			err = fmt.Errorf("%w: %v", errInternal, r)
		}
	}()
	for _, name := range e.uses {
		var input any = unbound{}
		if given, ok := names[name]; ok {
			input, _ = m.admit(given)
		}
		m.inputs = append(m.inputs, input)
	}
	return e.run(m, nil), nil
}

func (m *machine) spend(steps int) {
	m.steps -= steps
	if m.steps < 0 {
		panic(refuse("the expression needs more than its budget of %d million steps", maxSteps/1_000_000))
	}
}

// scan pays for one pass over text.
func (m *machine) scan(text string) { m.spend(1 + len(text)/bytesPerStep) }

// reserve pays for count things of the given size, before they are built.
func (m *machine) reserve(count, size int) {
	if size > 0 && count > m.bytes/size {
		panic(refuse("the expression needs more than its budget of %d MiB of memory", maxBytes>>20))
	}
	m.bytes -= count * size
	m.spend(1 + count*size/bytesPerStep)
}

// reserveItems pays for count more items in a container that already has held.
func (m *machine) reserveItems(held, count, size int) {
	m.reserve(count, size)
	if held+count > largeContainer {
		m.reserve(min(count, held+count-largeContainer), growthBytes)
	}
}

// push pays for an item and appends it. A large slice doubles, because the many smaller steps of append leave holes
// in the address space that no later step fits into.
func (m *machine) push(items []any, item any) []any {
	m.reserveItems(len(items), 1, slotBytes)
	if len(items) == cap(items) && len(items) >= largeContainer/4 {
		items = append(make([]any, 0, 2*len(items)), items...)
	}
	return append(items, item)
}

func (m *machine) descend() {
	m.spend(1)
	m.nesting++
	if m.nesting > maxNesting {
		panic(refuse("values are nested more than %d deep", maxNesting))
	}
}

func (m *machine) ascend() { m.nesting-- }
