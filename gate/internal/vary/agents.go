package vary

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/sandbox/protocol/rows"
	"github.com/gate/gate/sandbox/protocol/snmp"
	"github.com/gate/gate/sandbox/spec"
)

// This file adds a row to the tables of an SNMP agent. A recording holds only the rows that the baseline asked for, so
// without that a rewrite which walks a whole column would seem to read just those.

func (s *source) furtherRows() []Step {
	if s.socket.Protocol != spec.SNMP {
		return nil
	}
	const what = "one row more in each table"
	return []Step{{
		Input: s.name, After: what, What: s.name + " has " + what, setting: "the rows of " + s.name,
		edits: []experiment.Edit{furtherRow{s.socket.At}},
	}}
}

type furtherRow struct{ Agent spec.Address }

// Apply implements experiment.Edit.
func (e furtherRow) Apply(s *spec.Spec) {
	s.Sockets = slices.Clone(s.Sockets)
	for i := range s.Sockets {
		if stub := &s.Sockets[i]; stub.Protocol == spec.SNMP && stub.At == e.Agent {
			columns, cells := withFurtherRow(slices.Clone(stub.Columns), snmp.Cells(stub.Columns, stub.Out))
			stub.Columns, stub.Out = columns, snmp.Data(columns, cells)
		}
	}
}

// withFurtherRow copies the last row of each column. A single value that is the number of a column's rows counts that too.
func withFurtherRow(columns []spec.Column, cells []string) ([]spec.Column, []string) {
	split := func(oid string) (parent string, index int) {
		index, _ = strconv.Atoi(strings.TrimPrefix(path.Ext(oid), "."))
		return strings.TrimSuffix(oid, path.Ext(oid)), index
	}
	last, indexes, next := map[string]int{}, map[string]map[int]bool{}, map[string]int{}
	for i, column := range columns {
		parent, index := split(column.Name)
		if index == 0 || strings.HasPrefix(column.Type, "No Such") || cells[i] == rows.Null {
			continue
		} else if indexes[parent] == nil {
			indexes[parent] = map[int]bool{}
		}
		table, _ := split(parent)
		last[parent], indexes[parent][index], next[table] = i, true, max(next[table], index+1)
	}
	sizes := map[string]bool{}
	for _, parent := range slices.Sorted(maps.Keys(last)) {
		column, cell := columns[last[parent]], cells[last[parent]]
		table, _ := split(parent)
		if _, index := split(column.Name); column.Type == "INTEGER" && column.Fixed == strconv.Itoa(index) {
			cell = strconv.Itoa(next[table])
			column.Fixed = cell
		} else if column.Type == "STRING" && column.Fixed == "" {
			cell = otherName(cell)
		}
		column.Name = fmt.Sprint(parent, ".", next[table])
		columns, cells, sizes[strconv.Itoa(len(indexes[parent]))] = append(columns, column), append(cells, cell), true
	}
	for i, column := range columns {
		if count, err := strconv.Atoi(cells[i]); strings.HasSuffix(column.Name, ".0") && err == nil && sizes[cells[i]] {
			cells[i] = strconv.Itoa(count + 1)
		}
	}
	return columns, cells
}

// otherName returns one of the same form that neither starts nor ends as the first does. A number stays as it is.
func otherName(name string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r < 'z' || 'A' <= r && r < 'Z' {
			return r + 1
		}
		return r
	}, strings.ReplaceAll(name, `\`, ""))
}
