package plan

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/gate/gate/sandbox/protocol/rows"
	"github.com/gate/gate/sandbox/protocol/snmp"
	"github.com/gate/gate/sandbox/spec"
)

// This file holds the stubs of databases and of SNMP in a plan that is being written.

// QueryDraft is an [[sql]], a [[redis]] or an [[snmp]].
type QueryDraft struct {
	Address  string            `toml:"address"`
	Proxy    string            `toml:"proxy"`
	Settings map[string]string `toml:"settings,dotted"`
	Exact    bool              `toml:"exact"`
	Query    *Content          `toml:"query"`
	Command  *Content          `toml:"command"`
	Further  bool              `toml:"further"`

	Columns  []string `toml:"columns"`
	Types    []string `toml:"types"`
	Rows     [][]Cell `toml:"rows"`
	RowsFile Sample   `toml:"rows_file"`
	Affected int64    `toml:"affected"`
	InsertID int64    `toml:"insert_id"`
	Status   *string  `toml:"status"`
	Reply    *Reply   `toml:"reply"`
	Walk     *Content `toml:"walk"`
	Error    *Content `toml:"error"`
	Code     string   `toml:"code"`
	Answer
}

// Cell is an item of a row.
type Cell struct{ Text, Type string }

// Entry writes a whole number bare.
func (c Cell) Entry(key string) (string, any) {
	if number, err := strconv.ParseInt(string(rows.AppendCell(nil, c.Text, c.Type)), 10, 64); err == nil {
		return key, number
	}
	return key, c.Text
}

// Reply is the key `reply`, or `reply_file`.
type Reply struct {
	Content
	Number *int64
}

// Entry implements tomlfile.Entry.
func (r Reply) Entry(key string) (string, any) {
	if r.Number != nil {
		return key, *r.Number
	}
	return r.Content.Entry(key)
}

// NewQueryDraft returns the stub for a query, with all its data in the plan. It reports whether a plan can hold that.
// The text of the query is a pattern.
func NewQueryDraft(address string, q spec.Query) (d *QueryDraft, inPlan bool) {
	d = &QueryDraft{Address: address, Further: q.Further, Affected: q.Affected, InsertID: q.InsertID, Code: q.Code}
	for _, setting := range q.Settings {
		if d.Settings == nil {
			d.Settings = map[string]string{}
		}
		d.Settings[setting.Name] = setting.Value
	}
	if q.Text != "" && strings.Count(q.Text, `\*`) == strings.Count(q.Text, "*") {
		d.Exact, q.Text = true, strings.ReplaceAll(q.Text, `\*`, "*")
	}
	if q.Error != "" {
		d.Error = Text(q.Error)
	}
	switch {
	case q.Text == "":
	case q.Protocol == spec.Redis:
		d.Command = Text(q.Text)
		return d, q.Error != "" || d.setReply(q)
	default:
		d.Query = Text(q.Text)
	}
	for _, column := range q.Columns {
		d.Columns, d.Types, d.Rows = append(d.Columns, column.Name), append(d.Types, column.Type), [][]Cell{}
	}
	for _, row := range q.Rows {
		var cells []Cell
		for i, text := range row {
			cells = append(cells, Cell{text, d.Types[i]})
		}
		d.Rows = append(d.Rows, cells)
	}
	return d, true
}

func (d *QueryDraft) setReply(q spec.Query) (inPlan bool) {
	var number *int64
	switch {
	case q.Form == spec.StatusForm:
		d.Status = new(string(q.Data))
	case q.Form == spec.TextForm:
		d.Reply = &Reply{Content: *Text(string(q.Data))}
	case json.Unmarshal(q.Data, &number) != nil:
		return false
	case number != nil:
		d.Reply = &Reply{Number: number}
	}
	return true
}

// Add puts a stub among those of its protocol.
func (l *LegDraft) Add(protocol string, stub *QueryDraft) {
	list := map[string]*[]*QueryDraft{"sql": &l.SQL, spec.Redis: &l.Redis, spec.SNMP: &l.SNMP}[TableOf(protocol)]
	*list = append(*list, stub)
}

// AddCopy adds a stub of a database as it is in a spec. It reports whether the plan itself can hold that.
func (l *LegDraft) AddCopy(stub spec.SocketStub) bool {
	q := spec.Query{Protocol: stub.Protocol, Text: stub.When, Reply: stub.Reply, Data: stub.Out}
	address := spec.DatabaseURL(stub.Protocol, stub.At, stub.Database)
	var err error
	switch stub.Protocol {
	case spec.SNMP:
		var walk strings.Builder
		for i, cell := range snmp.Cells(stub.Columns, stub.Out) {
			if column := stub.Columns[i]; cell != rows.Null || column.Fixed != "" {
				walk.WriteString(snmp.Line([]string{column.Name, column.Type, cell}))
			}
		}
		l.Add(spec.SNMP, &QueryDraft{Address: address, Walk: Text(walk.String())})
		return true
	case spec.Postgres, spec.MySQL:
		q.Rows, err = rows.FromJSON(stub.Columns, stub.Out)
	}
	draft, inPlan := NewQueryDraft(address, q)
	l.Add(stub.Protocol, draft)
	return inPlan && err == nil && !stub.Further
}

// SocketTimes returns how long the real thing took for each stub, in the order in which Leg.Sockets will have them.
func (l *LegDraft) SocketTimes() (took []time.Duration) {
	for _, stub := range l.Sockets {
		took = append(took, stub.Took)
	}
	for _, list := range [][]*QueryDraft{l.SQL, l.Redis, l.SNMP} {
		for _, stub := range list {
			took = append(took, stub.Took)
		}
	}
	return took
}
