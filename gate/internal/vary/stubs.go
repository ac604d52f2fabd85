package vary

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/sandbox/protocol/sql"
	"github.com/gate/gate/sandbox/spec"
)

// This file finds the calls that stubs answered, and breaks each alone.

// call is one distinct thing that the script asked of a source.
type call struct {
	source, asked string
	stubs         []int // those that answered it, the first first
	// shared is true if one of those answered another call too.
	shared bool
}

// distinct groups a log of calls, and sorts them since a script may make them in any order.
func distinct[T any](log []T, describe func(T) (source, asked string, stub int)) (calls []*call) {
	byKey, byStub := map[[2]string]*call{}, map[int]*call{}
	for _, entry := range log {
		source, asked, stub := describe(entry)
		if stub < 0 {
			continue
		}
		key := [2]string{source, quote.WithoutTimes(asked)}
		c := byKey[key]
		if c == nil {
			c = &call{source: source, asked: key[1]}
			byKey[key], calls = c, append(calls, c)
		}
		if !slices.Contains(c.stubs, stub) {
			c.stubs = append(c.stubs, stub)
		}
		if other := byStub[stub]; other != nil && other != c {
			c.shared, other.shared = true, true
		}
		byStub[stub] = c
	}
	slices.SortFunc(calls, func(a, b *call) int {
		return cmp.Or(slices.Min(a.stubs)-slices.Min(b.stubs), strings.Compare(a.asked, b.asked))
	})
	return calls
}

func (c *call) as(class experiment.Class) experiment.Input {
	return experiment.Input{Class: class, Stubs: c.stubs, Shared: c.shared, Method: c.source, Asked: c.asked}
}

func (h *Healthy) programs() (inputs []*input) {
	log := h.Result.Effects.Calls
	calls := distinct(log, func(c spec.Call) (string, string, int) {
		return c.Program, h.asked(c), c.Stub
	})
	done := map[string]bool{}
	for _, first := range calls {
		name := first.source
		if done[name] {
			continue
		}
		done[name] = true
		all := &call{source: name}
		for i, stub := range h.Spec.Stubs {
			if stub.Program == name {
				all.stubs = append(all.stubs, i)
			}
		}
		own := slices.DeleteFunc(slices.Clone(calls), func(c *call) bool { return c.source != name })
		whole := h.programInput(all, first)
		whole.first, whole.summary = true, len(own) > 1
		inputs = append(inputs, whole)
		for _, c := range own {
			if len(own) == 1 {
				break
			}
			in := h.programInput(c, c)
			in.name += " " + h.MaskOwn(h.callName(c, own))
			if c.shared {
				in.name = in.source + " " + h.MaskTheirs(c.asked)
			}
			if strings.TrimSpace(in.name) == in.source {
				in.name += "(no arguments)"
			}
			inputs = append(inputs, in)
		}
	}
	return inputs
}

// programInput breaks one call, and takes its sample from another.
func (h *Healthy) programInput(c, sampled *call) *input {
	stub := h.Spec.Stubs[sampled.stubs[0]]
	in := &input{Input: c.as(experiment.Program), name: h.Show(c.source), source: h.Show(c.source), data: stub.Data(),
		failed: stub.Status != 0}
	// The gate gives a leg this locale. Any other is the doing of the script or of the plan.
	in.localised = !h.StatesLocale && !strings.Contains(string(h.Source), "C.UTF-8") &&
		slices.ContainsFunc(h.Result.Effects.Calls, func(made spec.Call) bool {
			return slices.Contains(sampled.stubs, made.Stub) && made.Locale == "LANG=C.UTF-8"
		})
	return in
}

func (h *Healthy) requests() (inputs []*input) {
	seen := map[spec.Address]bool{}
	for _, c := range distinct(h.Result.Effects.Requests, func(r spec.Request) (string, string, int) {
		return r.Method, r.URL, r.Stub
	}) {
		stub := h.Spec.HTTP[c.stubs[0]]
		in := &input{
			Input: c.as(experiment.HTTP), name: h.MaskOwn(stub.URL), source: h.address(stub.At), data: stub.Body,
			failed: stub.Status >= 300 || c.source == "", first: !seen[stub.At],
		}
		seen[stub.At] = true
		if c.shared {
			in.name = h.MaskTheirs(c.asked)
		}
		if c.source != "GET" && c.source != "" {
			in.name = c.source + " " + in.name
		}
		inputs = append(inputs, in)
	}
	return inputs
}

func (h *Healthy) address(a spec.Address) string {
	if a.Network == "unix" {
		return "unix:" + h.Show(a.Host)
	}
	return a.String()
}

func (h *Healthy) exchanges() (inputs []*input) {
	calls := distinct(h.Result.Effects.Exchanges, func(x spec.Exchange) (string, string, int) {
		if x.Stub < 0 {
			return "", "", -1
		}
		stub := h.Spec.Sockets[x.Stub]
		if stub.Further { // It is an input of its own.
			stub.When += fmt.Sprint(" ", x.Stub)
		} else if sql.Dialect(stub.Protocol).IsDriversOwn(stub.When) {
			return "", "", -1
		}
		return x.Address, stub.Database + stub.When, x.Stub
	})
	seen, count := map[string]bool{}, map[string]int{}
	for _, c := range calls {
		count[c.source]++
	}
	for _, c := range calls {
		stub := h.Spec.Sockets[c.stubs[0]]
		in := &input{
			Input: c.as(experiment.Socket), name: h.address(stub.At), source: h.address(stub.At), data: stub.Out,
			first: !seen[c.source], oneWay: stub.At.Network == "udp" && len(stub.Out) == 0, socket: stub,
			failed: stub.Error != "",
		}
		seen[c.source] = true
		if stub.Protocol != "" {
			in.name = strings.TrimSpace(in.name + " " + h.MaskOwn(strings.ReplaceAll(stub.When, `\*`, "*")))
		} else if count[c.source] > 1 {
			in.name = fmt.Sprint(in.name, " ", cmp.Or(h.MaskOwn(stub.When), "(greeting)"))
		}
		inputs = append(inputs, in)
	}
	return inputs
}
