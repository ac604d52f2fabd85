package vary

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/sandbox/spec"
)

// This file tells apart the calls of a program whose stubs go by more than the arguments.

// asked returns what a call asked of a program. All the calls that an exact stub answers are one, since they differ
// only in what means nothing, such as a temporary name.
func (h *Healthy) asked(c spec.Call) string {
	if c.Stub < 0 || !h.Spec.Stubs[c.Stub].IsExact() {
		return strings.Join(c.Args, " ")
	}
	stub := h.Spec.Stubs[c.Stub]
	return fmt.Sprintf("%x %x %x %x %#v %x", stub.When, stub.Args, stub.Dir, stub.Stdin, stub.Env, stub.Reads)
}

// callName returns the arguments of a call and, if another call has the same, what tells them apart.
func (h *Healthy) callName(c *call, all []*call) string {
	stub := h.Spec.Stubs[c.stubs[0]]
	name := stub.When
	differs := func(part func(spec.Stub) string) bool {
		return part(stub) != "" && slices.ContainsFunc(all, func(other *call) bool {
			theirs := h.Spec.Stubs[other.stubs[0]]
			return theirs.When == stub.When && part(theirs) != part(stub)
		})
	}
	if differs(func(s spec.Stub) string { return s.Dir }) {
		name += " in " + h.Show(stub.Dir)
	}
	for _, v := range stub.Env {
		if differs(func(s spec.Stub) string { return fmt.Sprint(slices.Contains(s.Env, v)) }) {
			name += " with " + v.Name + "=" + v.Value
		}
	}
	if differs(fedTo) {
		name += " < " + quote.Clip(strings.Join(strings.Fields(fedTo(stub)), " "))
	}
	return strings.TrimSpace(name)
}

func fedTo(stub spec.Stub) string {
	fed := string(stub.Stdin)
	for _, file := range stub.Reads {
		fed += string(file.Data)
	}
	return fed
}
