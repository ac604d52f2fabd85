// Package snmp answers for the stubs of SNMP agents, and decodes their recordings.
package snmp

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/gate/gate/sandbox/protocol"
	"github.com/gate/gate/sandbox/protocol/rows"
	"github.com/gate/gate/sandbox/spec"
)

// maxReply is what a datagram can hold, less a margin for a message's own fields.
const maxReply = 64_000

// Server is the protocol.Protocol for SNMP.
type Server struct {
	*protocol.Answers
	mu     sync.Mutex
	agents map[[2]int]*agent // by their stub, and the run of a sequence
}

// New returns a server for those of some stubs that are SNMP's.
func New(stubs []spec.SocketStub, log *protocol.Log) *Server {
	return &Server{Answers: protocol.NewAnswers(spec.SNMP, stubs, log), agents: map[[2]int]*agent{}}
}

// Recognizes also takes whatever comes to a service that it has a stub for, so as to say what is wrong with that.
func (s *Server) Recognizes(to protocol.Service, start []byte) bool {
	return to.Names[0].Network == "udp" && (partsOf(start) != nil || s.Serves(to))
}

// Serve has no connection to serve.
func (s *Server) Serve(protocol.Client) bool { return false }

// object is an OID, with the values that it has one after another.
type object struct {
	oid    oid
	values []item
	reads  int
}

// view holds objects in the order of their OIDs.
type view []*object

func (v view) search(o oid) (at int, found bool) {
	return slices.BinarySearchFunc(v, o, func(e *object, o oid) int { return slices.Compare(e.oid, o) })
}

// hasBeside reports whether the view holds another row of an OID's column.
func (v view) hasBeside(o oid) bool {
	at, _ := v.search(o)
	isRow := func(e *object) bool { return e.oid.isBeside(o) && e.values[0].tag < noSuchObject }
	return slices.ContainsFunc(v[max(at-1, 0):min(at+1, len(v))], isRow)
}

// knows reports whether a recording that has this view shows what is at an OID, or beneath it.
func (v view) knows(o oid, beneath bool) bool {
	at, found := v.search(o)
	if found || beneath && at < len(v) && v[at].oid.isWithin(o) || v.hasBeside(o) {
		return true
	}
	for size := range o { // What lies beneath a value, or beneath an object that is absent, is absent.
		if _, found := v.search(o[:size]); found {
			return true
		}
	}
	return false
}

// walks tells what a client wants from what it gets only because a walk has to pass its end to find that. It holds the
// root of each walk, by the OID from which that would go on.
type walks map[string]oid

// wants takes one step of a request.
func (w walks) wants(from, got oid) bool {
	root, continues := w[from.String()]
	if !continues {
		root = from
	}
	if got.isWithin(root) {
		w[got.String()] = root
	} else {
		w[got.String()] = nil
	}
	return root != nil && got.isWithin(root)
}

// start forgets a walk that has ended at an OID, since a request for that starts another.
func (w walks) start(request message) {
	for _, v := range request.variables {
		if w[v.oid.String()] == nil {
			delete(w, v.oid.String())
		}
	}
}

type agent struct {
	view
	walks
	problem error
}

func newAgent(stub spec.SocketStub) *agent {
	a, byName := &agent{walks: walks{}}, map[string]*object{}
	for i, cell := range Cells(stub.Columns, stub.Out) {
		column := stub.Columns[i]
		if cell == rows.Null && column.Fixed == "" {
			column.Type = typeNoInstance
		}
		o, wrongOID := parseOID(column.Name)
		value, err := itemOf(column.Type, cell)
		if err != nil || wrongOID != nil {
			a.problem = fmt.Errorf("%s has the type %s, which cannot hold %.40q", column.Name, column.Type, cell)
			continue
		}
		if byName[column.Name] == nil {
			byName[column.Name] = &object{oid: o}
			a.view = append(a.view, byName[column.Name])
		}
		byName[column.Name].values = append(byName[column.Name].values, value)
	}
	slices.SortFunc(a.view, func(x, y *object) int { return slices.Compare(x.oid, y.oid) })
	return a
}

// value returns the one that an object has now, if a client of some version can see it.
func (e *object) value(version int) (v variable, isThere bool) {
	v = variable{e.oid, e.values[min(e.reads, len(e.values)-1)]}
	return v, !v.isAbsent() && (version > version1 || v.value.tag != tagCounter64)
}

func (a *agent) get(o oid, version int) (v variable, isThere bool) {
	if at, found := a.search(o); found {
		v, isThere = a.view[at].value(version)
		a.view[at].reads++
		return v, isThere
	} else if a.hasBeside(o) {
		return variable{o, item{tag: noSuchInstance}}, false
	}
	return variable{o, item{tag: noSuchObject}}, false
}

func (a *agent) next(o oid, version int) (v variable, isThere bool) {
	at, found := a.search(o)
	if found {
		at++
	}
	for _, e := range a.view[at:] {
		if v, isThere := e.value(version); isThere {
			if a.wants(o, e.oid) {
				e.reads++
			}
			return v, true
		}
	}
	return variable{o, item{tag: endOfView}}, false
}

// answer follows RFC 3416, and RFC 1157 for version 1.
func (a *agent) answer(request message) (reply message) {
	reply = message{version: request.version, community: request.community, id: request.id, kind: response}
	a.start(request)
	single, count, size := len(request.variables), len(request.variables), len(request.community.data)
	if request.kind == getBulk {
		single = min(max(request.status, 0), single)
		count = single + (count-single)*min(max(request.index, 0), maxReply)
	}
	repeated, step, ended := len(request.variables)-single, a.next, 0
	if request.kind == get {
		step = a.get
	}
	for i := 0; i < count && (ended < repeated || i < len(request.variables) || (i-single)%repeated != 0); i++ {
		from := request.variables[min(i, len(request.variables)-1)].oid
		if i >= len(request.variables) {
			from = reply.variables[i-repeated].oid
		}
		v, isThere := step(from, request.version)
		size += len(v.item().data) + 4
		switch {
		case size > maxReply && request.kind == getBulk:
			return reply
		case size > maxReply:
			return request.refused(tooBig, 0)
		case !isThere && request.version == version1:
			return request.refused(noSuchName, i+1)
		case !isThere && i >= single:
			ended++
		default:
			ended = 0
		}
		reply.variables = append(reply.variables, v)
	}
	return reply
}

func (m message) refused(status, index int) message {
	m.kind, m.status, m.index = response, status, index
	return m
}

// Answer accepts any community. It refuses what no stub answers, so that the client does not wait for its timeout.
func (s *Server) Answer(to protocol.Service, datagram []byte) (reply []byte, delay time.Duration) {
	session := protocol.Session{Answers: s.Answers, Client: protocol.Client{To: to}}
	request, err := readMessage(datagram)
	if err == nil && request.kind == response {
		err = errNotRead
	}
	if err != nil {
		session.Miss("", err)
		if err == errVersion3 {
			return unknownUser(datagram), 0
		} else if request.kind == set {
			return request.refused(genErr, 1).bytes(), 0
		}
		return nil, 0
	}
	i := session.Take(func(int) bool { return true })
	s.mu.Lock()
	defer s.mu.Unlock()
	key, stub := [2]int{i, s.Stubs().Rewinds()}, spec.SocketStub{Exact: true}
	if i >= 0 {
		stub = s.All[i]
	}
	if s.agents[key] == nil {
		s.agents[key] = newAgent(stub)
	}
	a := s.agents[key]
	for n, v := range request.variables {
		if a.problem != nil || stub.Exact && !a.knows(v.oid, request.kind != get) {
			session.Miss(v.oid.String(), a.problem)
			return request.refused(genErr, n+1).bytes(), 0
		}
	}
	switch {
	case i < 0, stub.Error != "":
		return request.refused(genErr, min(len(request.variables), 1)).bytes(), 0
	case stub.Refused:
		return nil, 0
	}
	return a.answer(request).bytes(), s.Delay(i)
}

// Explain finds the OID that is nearest to one that no stub has.
func Explain(stubs []spec.SocketStub, x spec.Exchange) spec.Miss {
	miss := spec.Miss{Stub: slices.IndexFunc(stubs,
		func(s spec.SocketStub) bool { return s.Protocol == spec.SNMP && s.At.String() == x.Address })}
	if miss.Stub < 0 || len(stubs[miss.Stub].Columns) == 0 {
		return spec.Miss{Stub: -1}
	}
	agreement := func(column spec.Column) (size int) {
		for size < min(len(column.Name), len(x.Sent)) && column.Name[size] == x.Sent[size] {
			size++
		}
		return size
	}
	nearest := slices.MaxFunc(stubs[miss.Stub].Columns,
		func(a, b spec.Column) int { return cmp.Compare(agreement(a), agreement(b)) })
	miss.Key, miss.Wanted, miss.Got = "its OIDs", nearest.Name, x.Sent
	return miss
}
