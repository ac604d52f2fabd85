package vary

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/sample"
	"github.com/gate/gate/sandbox/protocol/redis"
	"github.com/gate/gate/sandbox/protocol/rows"
	"github.com/gate/gate/sandbox/protocol/snmp"
	"github.com/gate/gate/sandbox/protocol/sql"
	"github.com/gate/gate/sandbox/spec"
)

// This file holds the faults of databases and of SNMP. Their data has types, and comes in no form of its own that could
// be garbled, so they have only those kinds that a real server could bring about.

// queryTrials returns those of a kind, for an input whose stub has a protocol.
func (in *input) queryTrials(kind *Kind) []Trial {
	stub := in.socket
	isAgent, asks := stub.Protocol == spec.SNMP, !in.failed && len(in.data) > 0
	switch name := kind.Name; {
	case name == "refused" && in.first && !isAgent:
		return in.only("refused the connection", experiment.Reply{Gone: true})
	case name == "unauthorized" && in.first && !isAgent && !in.failed:
		return in.only("refused the login", experiment.Reply{Denied: true})
	case name == "hanging" && in.Spec.RunFor == 0:
		return in.only("never answered", experiment.Reply{Hangs: true})
	case name == "failing" && !in.failed && (isAgent || stub.When != ""):
		return in.only("answered with an error", experiment.Reply{Status: 1})
	case !asks:
	case name == "truncated" && !isAgent:
		return in.only("lost its connection", experiment.Reply{Cut: true})
	case name == "missing" && isAgent:
		return in.only("lacked the OIDs that hold its data", experiment.Reply{Change: instead{"{}"}})
	case name == "huge":
		return in.largestValues()
	case name == "zero", name == "quotes", name == "leap-day", name == "left-out" && stub.Protocol == spec.Redis:
		return kind.trials(in)
	case name == "null" && isAgent:
		return in.missingOIDs()
	case name == "null" && stub.Protocol == spec.Redis:
		return in.missingKey()
	case name == "null":
		return in.nullColumns()
	case name == "empty-list" && stub.Protocol == spec.Redis:
		return kind.trials(in)
	case name == "empty-list" && !isAgent && len(in.fields()) > 0 && !in.outline().OneRow:
		return in.only("gave no rows", experiment.Reply{Valid: true, Change: instead{"[]"}})
	}
	return nil
}

func (in *input) outline() sql.Outline {
	return sql.Dialect(in.socket.Protocol).OutlineOf(in.socket.When, len(in.socket.Columns))
}

// typeOf returns the type of a field's column or OID, or "".
func (in *input) typeOf(f sample.Field) string {
	if in.types == nil {
		in.types = map[string]string{}
		for _, column := range in.socket.Columns {
			in.types[column.Name] = column.Type
		}
	}
	name, _, _ := strings.Cut(f.Key, " #")
	if own, has := in.types[name]; has || len(in.socket.Columns) != 2 {
		return own
	}
	return in.socket.Columns[1].Type // Its key is the name in its row.
}

// columnOf returns the key of a field or, for an OID, that of its column as the code would spell it.
func (s *Space) columnOf(in *source, f sample.Field) string {
	end := strings.LastIndexByte(f.Key, '.')
	switch {
	case in.socket.Protocol != spec.SNMP, end < 1, s.mentions(f.Key):
		return f.Key
	case s.mentions(f.Key[1:]):
		return f.Key[1:]
	case s.mentions(f.Key[:end]):
		return f.Key[:end]
	}
	return f.Key[1:end]
}

// keepWithinType narrows a dial to what its column can hold. A MIB numbers the states of an INTEGER from 1.
func (in *input) keepWithinType(d *Dial, f sample.Field) {
	least, most := rows.Range(in.typeOf(f))
	d.Low, d.High = max(d.Low, min(least, d.Value)), min(d.High, max(most, d.Value))
	const lastCode = 8
	for code := 1.0; code <= lastCode && in.typeOf(f) == "INTEGER" && d.Value >= 1 && d.Value <= lastCode; code++ {
		if code != d.Value {
			d.Codes = append(d.Codes, code)
		}
	}
}

// byKey gives the fields with some keys other values.
type byKey struct{ Texts map[string]string }

func (r byKey) text(f sample.Field) (string, bool) {
	text, changes := r.Texts[f.Key]
	return text, changes && f.Numeric && !f.IsKey
}

// beforeWrap is the last value of a Counter32.
const beforeWrap = math.MaxUint32

// largestValues also lets each counter wrap that the script reads twice.
func (in *input) largestValues() (trials []Trial) {
	const large = 1<<53 + 1 // It fits in 64 bits, and not in a float.
	largest, wrapped, first := byKey{map[string]string{}}, byKey{map[string]string{}}, map[string]float64{}
	for _, f := range in.fields() {
		if typeName := in.typeOf(f); isWhole(f) && typeName != "INTEGER" { // That one is mostly a state.
			largest.Texts[f.Key] = strconv.Itoa(large)
			if _, most := rows.Range(typeName); most < large {
				largest.Texts[f.Key] = spell(most, 0)
			}
		}
		name, _, isLater := strings.Cut(f.Key, " #")
		if rise := f.Value() - first[name]; !f.Numeric || in.typeOf(f) != snmp.Counter32 {
			continue
		} else if !isLater {
			first[name] = f.Value()
		} else if rise > 0 {
			wrapped.Texts[name], wrapped.Texts[f.Key] = spell(beforeWrap, 0), spell(rise-1, 0)
		}
	}
	if len(largest.Texts) > 0 {
		trials = append(trials, in.giving("gave for every count a huge number that its type can hold", largest))
	}
	if len(wrapped.Texts) > 0 {
		trials = append(trials, in.giving("had its counters wrap between two readings", wrapped))
	}
	return trials
}

// nullColumns tries each column of the first row, unless the query or the type rules NULL out.
func (in *input) nullColumns() (trials []Trial) {
	columns, never := in.socket.Columns, in.outline().NeverNull
	cells, _ := rows.FromJSON(columns, in.data)
	for i, column := range columns {
		if len(cells) == 0 || cells[0][i] == rows.Null || never != nil && never[i] || rows.Check(column, rows.Null) != nil {
			continue
		}
		changed := slices.Clone(cells)
		changed[0] = slices.Replace(slices.Clone(cells[0]), i, i+1, rows.Null)
		change := replaced{map[string]string{string(in.data): string(rows.JSON(columns, changed, in.data[0] == '{'))}}
		trial := in.try("gave NULL for "+quote.Clip(column.Name), experiment.Reply{Valid: true, Change: change})
		if !holdsWord(in.Source, column.Name) {
			trial.rank = 1
		}
		trials = append(trials, trial)
		if len(trials)*len(in.data) > spec.MaxRecordedBytes {
			break
		}
	}
	return trials
}

// withoutOID takes every reading of one out of a walk.
type withoutOID struct {
	Columns []spec.Column
	OID     string
}

func (c withoutOID) Of(data []byte) []byte {
	cells := snmp.Cells(c.Columns, data)
	for i, column := range c.Columns {
		if column.Name == c.OID {
			cells[i] = rows.Null
		}
	}
	return snmp.Data(c.Columns, cells)
}

// missingOIDs tries the first row of each column, and first those that the code names.
func (in *input) missingOIDs() (trials []Trial) {
	const most = 1000
	done := map[string]bool{}
	for _, column := range in.socket.Columns {
		parent := column.Name[:strings.LastIndexByte(column.Name, '.')]
		if column.Fixed != "" || done[parent] || len(trials) == most {
			continue
		}
		done[parent] = true
		trial := in.try("lacked "+column.Name, experiment.Reply{Valid: true,
			Change: withoutOID{in.socket.Columns, column.Name}})
		if !holdsWord(in.Source, strings.TrimPrefix(parent, ".")) {
			trial.rank = 1
		}
		trials = append(trials, trial)
	}
	return trials
}

// missingKey is for the commands that answer so for a key or a field that does not exist.
func (in *input) missingKey() []Trial {
	reply := experiment.Reply{Valid: true, Change: instead{"null"}, AsJSON: true}
	switch strings.ToUpper(redis.Words(in.socket.When)[0]) {
	case "GET", "HGET", "LINDEX", "ZSCORE", "ZRANK", "GETDEL", "LPOP", "RPOP":
	case "HGETALL":
		reply.Change = instead{"{}"}
	case "MGET", "HMGET":
		return in.inTurn("null", func(f sample.Field) bool { return f.Kind != sample.List })
	default:
		return nil
	}
	return in.only("found no such key", reply)
}

// counterWrap has each Counter32 at its end in the first run, and so beyond it in the second.
func counterWrap(in *input) []Trial {
	first, wraps := slices.Clone(in.Spec.Sockets), false
	for i, stub := range first {
		if stub.Protocol != spec.SNMP || len(in.stateFiles()) == 0 {
			continue
		}
		cells := snmp.Cells(stub.Columns, stub.Out)
		for at, column := range stub.Columns {
			if column.Type == snmp.Counter32 {
				cells[at], wraps = fmt.Sprint(uint32(beforeWrap)), true
			}
		}
		first[i].Out = snmp.Data(stub.Columns, cells)
	}
	if !wraps {
		return nil
	}
	trial := sequence("every Counter32 wrapped after the first run", spec.Sequence{Injected: spec.NothingInjected})
	trial.Edits = append(trial.Edits, experiment.UsualFirst{Sockets: first})
	return []Trial{trial}
}
