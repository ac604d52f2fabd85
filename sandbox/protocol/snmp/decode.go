package snmp

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gate/gate/sandbox/spec"
)

// This file makes a walk of the requests in a recording, and of their responses.

// How a row of one connection came to be read. The fourth cell of the row says so.
const wanted, passed, lookedIn = "wanted", "passed", "looked in"

// Decode implements protocol.Decoder. It adds one query, whose rows are for Walk.
func (s *Server) Decode(connection spec.Connection, into *spec.Transcript) bool {
	if connection.At.Network != "udp" || len(connection.RoundTrips) == 0 || partsOf(connection.RoundTrips[0].Sent) == nil {
		return false
	}
	var q spec.Query
	var problem error
	requests, communities, steps := map[string]message{}, map[string]bool{}, walks{}
	for _, trip := range connection.RoundTrips {
		request, err := readMessage(trip.Sent)
		requests[string(request.id.data)], communities[string(request.community.data)] = request, true
		problem, q.Writes = cmp.Or(problem, err), q.Writes || request.kind == set
		// A client may have several requests under way, and each is answered once.
		for _, one := range split(trip.Reply) {
			reply, err := readMessage(join(0, one).data)
			if request, waits := requests[string(reply.id.data)]; waits && err == nil {
				delete(requests, string(reply.id.data))
				err = addRows(&q, steps, request, reply)
			}
			problem = cmp.Or(problem, err)
		}
		if len(trip.Reply) > 0 && split(trip.Reply) == nil {
			problem = cmp.Or(problem, errMalformed)
		}
	}
	// Everybody knows the default, and a script is apt to hold the word for other reasons.
	delete(communities, "public")
	for _, community := range slices.Sorted(maps.Keys(communities)) {
		into.Logins = append(into.Logins, spec.Login{At: connection.At, Password: community})
	}
	if problem == nil && len(q.Rows) == 0 {
		problem = errors.New("the agent never answered, as it does not for a wrong community")
	}
	if problem != nil {
		into.AddUnreplayable(connection, problem)
		q.Rows = nil
	}
	if problem == nil || q.Writes {
		into.AddQueries(connection, spec.SNMP, []spec.Query{q})
	}
	return true
}

func addRows(q *spec.Query, steps walks, request, reply message) (err error) {
	add := func(v variable, how string) {
		typeName, cell, wrong := v.value.spell()
		q.Rows, err = append(q.Rows, []string{v.oid.String(), typeName, cell, how}), cmp.Or(err, wrong)
	}
	asked := request.variables
	switch {
	case reply.status == tooBig:
		return nil
	case reply.status == noSuchName && reply.index > 0 && reply.index <= len(asked):
		add(variable{asked[reply.index-1].oid, item{tag: noSuchObject}},
			map[bool]string{true: wanted, false: lookedIn}[request.kind == get])
		for _, v := range asked { // They got no value, and the same request must fail in the same way.
			add(variable{v.oid, item{tag: noSuchObject}}, lookedIn)
		}
		return nil
	case reply.status != 0:
		return fmt.Errorf("the agent answered a request with the error %d", reply.status)
	}
	steps.start(request)
	repeated := 0
	if request.kind == getBulk {
		repeated = len(asked) - min(max(request.status, 0), len(asked))
	}
	for i, v := range reply.variables {
		var from oid
		switch {
		case request.kind == get:
			add(v, wanted)
			continue
		case i < len(asked):
			from = asked[i].oid
			add(variable{from, item{tag: noSuchObject}}, lookedIn)
		case repeated == 0:
			return errMalformed
		default:
			from = reply.variables[i-repeated].oid
		}
		if !v.isAbsent() {
			add(v, map[bool]string{true: wanted, false: passed}[steps.wants(from, v.oid)])
		}
	}
	return err
}

// Walk returns the rows to save, in order, given those of all the connections to one agent. An OID whose value changed
// has a row for each time that it was wanted. One beneath which nothing was found is marked as absent.
func Walk(readings [][]string) (walk [][]string) {
	byName := map[string]map[string][][]string{wanted: {}, passed: {}, lookedIn: {}}
	for _, row := range readings {
		byName[row[3]][row[0]] = append(byName[row[3]][row[0]], row[:3])
	}
	kept := byName[wanted]
	for name, all := range byName[passed] {
		if kept[name] == nil {
			kept[name] = all[:1]
		}
	}
	sorted := func() (v view) {
		for name, all := range kept {
			o, _ := parseOID(name)
			value, _ := itemOf(all[0][1], all[0][2])
			v = append(v, &object{oid: o, values: []item{value}})
		}
		slices.SortFunc(v, func(x, y *object) int { return slices.Compare(x.oid, y.oid) })
		return v
	}
	found := sorted()
	for name, all := range byName[lookedIn] {
		if o, _ := parseOID(name); !found.knows(o, true) {
			kept[name] = all[:1]
		}
	}
	for _, e := range sorted() {
		all := kept[e.oid.String()]
		for len(all) > 1 && slices.Equal(all[len(all)-1], all[len(all)-2]) {
			all = all[:len(all)-1]
		}
		walk = append(walk, all...)
	}
	return walk
}
