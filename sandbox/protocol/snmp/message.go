package snmp

import (
	"encoding/binary"
	"errors"
	"slices"
	"strconv"
	"strings"
)

// This file reads and writes the messages of versions 1 and 2c, in the part of BER that RFC 3417 allows. A value stays
// as its bytes, and so does the id of a request.

// The tags.
const (
	tagInteger, tagString, tagNull, tagOID, tagSequence       = 0x02, 0x04, 0x05, 0x06, 0x30
	tagAddress, tagCounter32, tagGauge32, tagTicks, tagOpaque = 0x40, 0x41, 0x42, 0x43, 0x44
	tagCounter64, tagUnsigned                                 = 0x46, 0x47
	noSuchObject, noSuchInstance, endOfView                   = 0x80, 0x81, 0x82
	get, getNext, response, set, getBulk, report              = 0xa0, 0xa1, 0xa2, 0xa3, 0xa5, 0xa8
)

// The versions, as a message numbers them, and the statuses of a response.
const (
	version1, version2c, version3 = 0, 1, 3
	tooBig, noSuchName, genErr    = 1, 2, 5
)

var errMalformed = errors.New("a message of SNMP is malformed")

// item is a tag and its content.
type item struct {
	tag  byte
	data []byte
}

// split returns the items in a content, or nil if they do not fill it.
func split(data []byte) (items []item) {
	for len(data) >= 2 {
		tag, size, rest := data[0], int(data[1]), data[2:]
		if count := size - 0x80; count >= 0 {
			if count == 0 || count > 4 || count > len(rest) {
				return nil
			}
			size, rest = int(unsigned(rest[:count])), rest[count:]
		}
		if size > len(rest) {
			return nil
		}
		items, data = append(items, item{tag, rest[:size]}), rest[size:]
	}
	if len(data) > 0 {
		return nil
	}
	return items
}

func join(tag byte, items ...item) item {
	all := item{tag: tag}
	for _, one := range items {
		all.data = append(all.data, one.tag)
		if size := len(one.data); size < 0x80 {
			all.data = append(all.data, byte(size))
		} else {
			all.data = append(all.data, 0x82, byte(size>>8), byte(size))
		}
		all.data = append(all.data, one.data...)
	}
	return all
}

func unsigned(data []byte) (number uint64) {
	for _, b := range data {
		number = number<<8 | uint64(b)
	}
	return number
}

func signed(data []byte) int64 {
	spare := 64 - 8*min(len(data), 8)
	return int64(unsigned(data)) << spare >> spare
}

// number returns the shortest form of some bits, which are those of a negative number or not.
func number(tag byte, bits uint64, negative bool) item {
	sign := byte(0)
	if negative {
		sign = 0xff
	}
	data := binary.BigEndian.AppendUint64([]byte{sign}, bits)
	for len(data) > 1 && data[0] == sign && data[1]&0x80 == sign&0x80 {
		data = data[1:]
	}
	return item{tag, data}
}

func integer(n int) item { return number(tagInteger, uint64(n), n < 0) }

type oid []uint32

// maxArcs is the longest that an OID may be.
const maxArcs = 128

func parseOID(text string) (o oid, err error) {
	for part := range strings.SplitSeq(strings.TrimPrefix(strings.Replace(text, "iso.", "1.", 1), "."), ".") {
		arc, err := strconv.ParseUint(part, 10, 32)
		if err != nil || len(o) == maxArcs {
			return nil, errors.New("an OID must be in numbers, as `snmpwalk -On` prints it")
		}
		o = append(o, uint32(arc))
	}
	if o[0] > 2 || len(o) > 1 && (o[0] < 2 && o[1] >= 40 || o[1] > 1<<31) {
		return nil, errors.New("no OID starts with these numbers")
	}
	return o, nil
}

func (o oid) String() string {
	var text []byte
	for _, arc := range o {
		text = strconv.AppendUint(append(text, '.'), uint64(arc), 10)
	}
	return string(text)
}

func (o oid) isWithin(root oid) bool { return len(o) >= len(root) && slices.Equal(o[:len(root)], root) }

func (o oid) isBeside(other oid) bool {
	return len(o) == len(other) && o.isWithin(other[:len(other)-1])
}

// readOID returns nil for what is none.
func readOID(i item) (o oid) {
	var arc uint64
	for _, b := range i.data {
		arc = arc<<7 | uint64(b&0x7f)
		switch {
		case arc >= 1<<32 || len(o) >= maxArcs || o == nil && arc > 1<<31:
			return nil
		case b >= 0x80:
		case o == nil:
			first := min(arc/40, 2)
			o, arc = oid{uint32(first), uint32(arc - 40*first)}, 0
		default:
			o, arc = append(o, uint32(arc)), 0
		}
	}
	if i.tag != tagOID || arc != 0 {
		return nil
	}
	return o
}

func (o oid) item() item {
	arcs := append(slices.Clone(o), 0)[1:max(len(o), 2)]
	arcs[0] += 40 * o[0]
	var data []byte
	for _, arc := range arcs {
		for shift := 28; shift > 0; shift -= 7 {
			if arc>>shift > 0 {
				data = append(data, byte(arc>>shift)|0x80)
			}
		}
		data = append(data, byte(arc&0x7f))
	}
	return item{tagOID, data}
}

// variable is an OID and its value.
type variable struct {
	oid   oid
	value item
}

func (v variable) isAbsent() bool { return v.value.tag >= noSuchObject }

type message struct {
	version       int
	community, id item
	kind          byte
	// In a bulk request, these say how many of the variables are not repeated, and how often the others are.
	status, index int
	variables     []variable
}

// partsOf returns those of a message of any version, or nil.
func partsOf(datagram []byte) []item {
	whole := split(datagram)
	if len(whole) != 1 || whole[0].tag != tagSequence {
		return nil
	}
	parts := split(whole[0].data)
	if len(parts) < 3 || parts[0].tag != tagInteger || len(parts[0].data) != 1 {
		return nil
	}
	// LDAP and Kerberos start in much the same way.
	if version := parts[0].data[0]; version <= version2c && parts[1].tag == tagString && parts[2].tag >= get ||
		version == version3 && parts[1].tag == tagSequence && len(parts) == 4 {
		return parts
	}
	return nil
}

// IsRequest reports whether a datagram is a message of SNMP whose sender waits for an answer.
func IsRequest(datagram []byte) bool {
	parts := partsOf(datagram)
	return parts != nil && (len(parts) == 4 || slices.Contains([]byte{get, getNext, getBulk, set}, parts[2].tag))
}

var (
	errVersion3 = errors.New("SNMPv3 signs or encrypts each message with a key that the gate does not have")
	errNotRead  = errors.New("of SNMP, only get, next and bulk can be answered, and no set or trap")
)

// readMessage returns as much as it has read, with any error.
func readMessage(datagram []byte) (m message, err error) {
	parts := partsOf(datagram)
	if parts == nil {
		return m, errMalformed
	}
	m.version = int(parts[0].data[0])
	if m.version == version3 {
		return m, errVersion3
	}
	m.community, m.kind = parts[1], parts[2].tag
	fields := split(parts[2].data)
	if len(fields) == 4 {
		m.id, m.status, m.index = fields[0], int(int32(signed(fields[1].data))), int(int32(signed(fields[2].data)))
		for _, binding := range split(fields[3].data) {
			pair := split(binding.data)
			if len(pair) != 2 || readOID(pair[0]) == nil {
				return m, errMalformed
			}
			m.variables = append(m.variables, variable{readOID(pair[0]), pair[1]})
		}
	}
	if !slices.Contains([]byte{get, getNext, getBulk, response}, m.kind) {
		return m, errNotRead
	} else if len(fields) != 4 || len(m.variables) == 0 && len(fields[3].data) > 0 {
		return m, errMalformed
	}
	return m, nil
}

func (v variable) item() item { return join(tagSequence, v.oid.item(), v.value) }

func (m message) pdu() item {
	var bindings []item
	for _, v := range m.variables {
		bindings = append(bindings, v.item())
	}
	return join(m.kind, m.id, integer(m.status), integer(m.index), join(tagSequence, bindings...))
}

func (m message) bytes() []byte {
	return join(0, join(tagSequence, integer(m.version), m.community, m.pdu())).data
}

// unknownUser returns the report with which an agent refuses a message of version 3, by RFC 3414. A client first asks
// for the agent's id, and takes the report of that for the answer.
func unknownUser(datagram []byte) []byte {
	const unknownUserNames, unknownEngineIDs, userBased = 3, 4, 3
	parts := partsOf(datagram)
	header, security, scoped := split(parts[1].data), split(parts[2].data), split(parts[3].data)
	if len(header) == 0 || len(security) == 0 {
		return nil
	}
	refusal, none := message{kind: report, id: integer(0)}, item{tag: tagString}
	counter, user, engine := uint32(unknownUserNames), none, item{tagString, []byte("\x80\x00\x00\x00\x04gate")}
	if fields := split(security[0].data); len(fields) < 4 || len(fields[0].data) == 0 {
		counter = unknownEngineIDs
	} else {
		user = fields[3]
	}
	if len(scoped) == 3 && len(split(scoped[2].data)) > 0 {
		refusal.id = split(scoped[2].data)[0]
	}
	refusal.variables = []variable{{oid{1, 3, 6, 1, 6, 3, 15, 1, 1, counter, 0}, number(tagCounter32, 1, false)}}
	return join(0, join(tagSequence, integer(version3),
		join(tagSequence, header[0], integer(maxReply), item{tagString, []byte{0}}, integer(userBased)),
		join(tagString, join(tagSequence, engine, integer(1), integer(1), user, none, none)),
		join(tagSequence, engine, none, refusal.pdu()))).data
}
