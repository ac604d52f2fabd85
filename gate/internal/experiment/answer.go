package experiment

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gate/gate/sandbox/protocol/snmp"
	"github.com/gate/gate/sandbox/spec"
)

// This file holds the edits in which an input answers in another way.

// Class is a kind of input.
type Class int

// The classes.
const (
	Program Class = iota
	HTTP
	Socket
	File
)

// Input says which of a leg's inputs an edit is about.
type Input struct {
	Class Class
	// Stubs holds the places of those that answer it, the first first.
	Stubs []int
	// Shared is true if they answer other calls too. The edit then adds a stub for this call alone, which Method and
	// Asked describe.
	Shared        bool
	Method, Asked string
	// File is a given file, with its content in Data.
	File spec.Given
}

// Change alters the data of an input. It is plain data, as an Edit is. It reads what it is given, since an input may
// answer each call with other data.
type Change interface {
	Of(data []byte) []byte
}

// Reply says how an input differs from its sample.
type Reply struct {
	Change Change // nil leaves the data alone
	Valid  bool   // only its data differs
	Status int    // an exit code, or that of HTTP
	// Gone is a program or a file that is missing, or a service that refuses connections. A database that is
	// Denied refuses logins.
	Gone, Denied, Hangs bool
	Cut                 bool // the data is a part of what was promised
	AsJSON              bool // the data is JSON, whatever the form of the reply of Redis that it replaces
}

const forever = 24 * time.Hour

func (r Reply) data(sample []byte) []byte {
	if r.Change == nil {
		return sample
	}
	return r.Change.Of(sample)
}

func (r Reply) changeProgram(s *spec.Stub) {
	s.ChangeData(r.data)
	s.Missing = r.Gone
	if !r.Valid {
		// Whatever the leg then prints on stderr comes from the script itself.
		s.Status, s.Err = r.Status, nil
	}
	if r.Hangs {
		s.Delay = forever
	}
}

func (r Reply) changeHTTP(s *spec.HTTPStub) {
	whole := len(s.Body)
	s.Body, s.Refused = r.data(s.Body), r.Gone
	if r.Hangs {
		s.Delay = forever
	}
	s.Headers = slices.DeleteFunc(slices.Clone(s.Headers), func(h spec.Header) bool {
		name := strings.ToLower(h.Name)
		return r.Change != nil && name == "content-length" && (r.Cut || h.Value != spec.BodyLength) || r.Status != 0 ||
			r.Cut && (name == "transfer-encoding" || name == "content-encoding")
	})
	if r.Cut || r.Status != 0 {
		s.Compress, s.StatusLine = "", ""
	}
	if r.Cut {
		s.Headers = append(s.Headers, spec.Header{Name: "Content-Length", Value: strconv.Itoa(whole)})
	} else if r.Status != 0 {
		s.Status, s.Headers = r.Status, []spec.Header{{Name: "Content-Type", Value: "text/html"}}
	}
}

func (r Reply) changeSocket(s *spec.SocketStub) {
	s.Out, s.Refused = r.data(s.Out), r.Gone
	if s.Protocol != "" {
		s.Close, s.RefusesLogin = r.Cut, r.Denied
	} else if !r.Valid {
		s.Close = s.At.Network != "udp"
	}
	if s.Protocol != "" && r.Status != 0 {
		s.Error = "ERR internal error"
	}
	if r.AsJSON {
		s.Form = spec.JSONForm
	}
	if r.Hangs {
		s.Delay = forever
	}
}

func (r Reply) changeFile(g spec.Given) spec.Given {
	switch {
	case r.Gone:
		return spec.Given{Path: g.Path, Absent: true}
	case r.Denied:
		g.Denied = true
		return asPlanned(g)
	}
	g.From, g.Size, g.Data = "", 0, r.data(g.Data)
	g.Then = edited(g.Then, func(later *[]byte) { *later = r.data(*later) })
	return g
}

// asPlanned drops the content that was read from a file's sample.
func asPlanned(g spec.Given) spec.Given {
	if g.From != "" {
		g.Data = nil
	}
	return g
}

// Answer has one input give another reply.
type Answer struct {
	Input Input
	Reply Reply
}

// Apply implements Edit.
func (e Answer) Apply(s *spec.Spec) {
	switch in := e.Input; in.Class {
	case Program:
		s.Stubs = changeStubs(s.Stubs, in, e.Reply.changeProgram, func(stub *spec.Stub) { stub.When = in.Asked },
			func(stub *spec.Stub) *int { return &stub.Times })
	case HTTP:
		narrow := func(stub *spec.HTTPStub) { stub.URL, stub.Method = in.Asked, cmp.Or(in.Method, "*") }
		s.HTTP = changeStubs(s.HTTP, in, e.Reply.changeHTTP, narrow, func(stub *spec.HTTPStub) *int { return &stub.Times })
	case Socket:
		s.Sockets = changeStubs(s.Sockets, in, e.Reply.changeSocket, func(*spec.SocketStub) {},
			func(stub *spec.SocketStub) *int { return &stub.Times })
	case File:
		replaceGiven(s, e.Reply.changeFile(in.File))
	}
}

// changeStubs returns a new list. Every stub that it adds answers without limit, since the script may try again.
func changeStubs[S any](stubs []S, in Input, change func(*S), narrow func(*S), times func(*S) *int) []S {
	if in.Shared {
		own := stubs[in.Stubs[0]]
		change(&own)
		narrow(&own)
		*times(&own) = 0
		return append([]S{own}, stubs...)
	}
	stubs = slices.Clone(stubs)
	for _, i := range in.Stubs {
		change(&stubs[i])
	}
	if again := stubs[in.Stubs[len(in.Stubs)-1]]; *times(&again) > 0 {
		*times(&again) = 0
		stubs = append(stubs, again)
	}
	return stubs
}

func replaceGiven(s *spec.Spec, g spec.Given) {
	s.Given = slices.Clone(s.Given)
	if i := slices.IndexFunc(s.Given, func(old spec.Given) bool { return old.Path == g.Path }); i >= 0 {
		s.Given[i] = g
	} else {
		s.Given = append(s.Given, g)
	}
}

// stubCounts holds a number for each class of stub.
type stubCounts [Socket + 1]int

// reached is told how many stubs a later edit has put before those that this one changed.
func (e Answer) reached(effects spec.Effects, added stubCounts) bool {
	in := e.Input
	isChanged := func(stub int) bool {
		stub -= added[in.Class]
		return in.Shared && stub == 0 || !in.Shared && slices.Contains(in.Stubs, stub)
	}
	switch in.Class {
	case Program:
		return e.Reply.Gone || slices.ContainsFunc(effects.Calls, func(c spec.Call) bool { return isChanged(c.Stub) })
	case HTTP:
		return slices.ContainsFunc(effects.Requests, func(r spec.Request) bool { return isChanged(r.Stub) })
	case Socket:
		return slices.ContainsFunc(effects.Exchanges, func(x spec.Exchange) bool { return isChanged(x.Stub) })
	}
	return e.Reply.Gone || slices.ContainsFunc(effects.Uses, func(u spec.Use) bool { return u.Path == in.File.Path })
}

// UsualFirst has the first run of a Sequence answered by these stubs, which are the leg's own.
type UsualFirst struct {
	Programs []spec.Stub
	HTTP     []spec.HTTPStub
	Sockets  []spec.SocketStub
}

// Apply implements Edit.
func (e UsualFirst) Apply(s *spec.Spec) {
	s.Stubs = append(edited(e.Programs, func(stub *spec.Stub) { stub.First = true }), s.Stubs...)
	s.HTTP = append(edited(e.HTTP, func(stub *spec.HTTPStub) { stub.First = true }), s.HTTP...)
	s.Sockets = append(edited(e.Sockets, func(stub *spec.SocketStub) { stub.First = true }), s.Sockets...)
}

// ChangeFirst has every stub, and some given files, give other data in the first run of a Sequence.
type ChangeFirst struct {
	Change Change
	Files  []spec.Given // with their content in Data
}

// Apply implements Edit.
func (e ChangeFirst) Apply(s *spec.Spec) {
	UsualFirst{
		Programs: edited(s.Stubs, func(stub *spec.Stub) { stub.ChangeData(e.Change.Of) }),
		HTTP:     edited(s.HTTP, Reply{Change: e.Change, Valid: true}.changeHTTP),
		Sockets:  edited(s.Sockets, e.changeSocket),
	}.Apply(s)
	for _, g := range e.Files {
		g.First = e.Change.Of(g.Data)
		replaceGiven(s, asPlanned(g))
	}
}

// changeSocket leaves alone all of an agent's values but its counters, since the others include states and sizes.
func (e ChangeFirst) changeSocket(stub *spec.SocketStub) {
	usual := stub.Out
	stub.Out = e.Change.Of(usual)
	if stub.Protocol != spec.SNMP {
		return
	}
	cells, changed := snmp.Cells(stub.Columns, usual), snmp.Cells(stub.Columns, stub.Out)
	for i, column := range stub.Columns {
		if column.Type == snmp.Counter32 || column.Type == snmp.Counter64 {
			cells[i] = changed[i]
		}
	}
	stub.Out = snmp.Data(stub.Columns, cells)
}

// LongerName lets the stubs answer a script that asks about a name to which an Answer has added something.
type LongerName struct{ Name string }

// Apply implements Edit.
func (e LongerName) Apply(s *spec.Spec) {
	widen := func(pattern *string) { *pattern = strings.ReplaceAll(*pattern, e.Name, e.Name+"*") }
	widenData := func(data *[]byte) { *data = bytes.ReplaceAll(*data, []byte(e.Name), []byte(e.Name+"*")) }
	s.Stubs = edited(s.Stubs, func(stub *spec.Stub) {
		widen(&stub.When)
		widen(&stub.Dir)
		widenData(&stub.Stdin)
		stub.Args = edited(stub.Args, widen)
		stub.Env = edited(stub.Env, func(v *spec.Variable) { widen(&v.Value) })
		stub.Reads = edited(stub.Reads, func(file *spec.StubFile) { widenData(&file.Data) })
	})
	s.HTTP = edited(s.HTTP, func(stub *spec.HTTPStub) {
		widen(&stub.URL)
		widen(&stub.When)
	})
	s.Sockets = edited(s.Sockets, func(stub *spec.SocketStub) { widen(&stub.When) })
}

// AnswerOthers has a program give one answer to each call that no stub matches.
type AnswerOthers struct {
	Program, Out string
	Status       int
}

// Apply implements Edit.
func (e AnswerOthers) Apply(s *spec.Spec) {
	s.Stubs = append(slices.Clip(s.Stubs), spec.Stub{Program: e.Program, When: "*", Out: []byte(e.Out), Status: e.Status})
}
