package postgres

import (
	"errors"
	"io"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/gate/gate/sandbox/protocol/sql"
	"github.com/gate/gate/sandbox/spec"
)

// This file answers simple queries, and the messages of prepared ones.

// statement is a prepared one.
type statement struct {
	text       string
	parameters []uint32 // their types, of which 0 is one that nobody has stated
	columns    []spec.Column
}

// portal is a statement with its parameters.
type portal struct {
	text    string
	formats []int16
	result  *sql.Result // nil until it is needed
	sent    int         // how many rows have been
}

func (s *statement) bind(types *Types, m *pgproto3.Bind) *portal {
	var literals []string
	for i, value := range m.Parameters {
		var oid uint32
		if i < len(s.parameters) {
			oid = s.parameters[i]
		}
		literals = append(literals, types.literal(oid, formatOf(m.ParameterFormatCodes, i), value))
	}
	return &portal{text: dialect.Bind(s.text, literals), formats: slices.Clone(m.ResultFormatCodes)}
}

// handle returns io.EOF if the connection is to end.
func (c *session) handle(message pgproto3.FrontendMessage) error {
	switch message.(type) {
	case *pgproto3.Sync:
		return c.ready()
	case *pgproto3.Flush:
		return c.Flush()
	case *pgproto3.Terminate:
		return io.EOF
	}
	if c.skipping {
		return nil
	}
	switch m := message.(type) {
	case *pgproto3.Query:
		return c.query(m.String)
	case *pgproto3.Parse:
		c.statements[m.Name] = &statement{text: m.Query, parameters: slices.Clone(m.ParameterOIDs)}
		c.Send(&pgproto3.ParseComplete{})
	case *pgproto3.Bind:
		if prepared := c.statements[m.PreparedStatement]; c.has(prepared != nil) {
			c.portals[m.DestinationPortal] = prepared.bind(&c.types, m)
			c.Send(&pgproto3.BindComplete{})
		}
	case *pgproto3.Describe:
		if m.ObjectType == 'S' {
			c.describe(c.statements[m.Name])
		} else if p := c.run(m.Name); p != nil {
			c.sendColumns(p.result.Columns, p.formats)
		}
	case *pgproto3.Execute:
		if p := c.run(m.Portal); p != nil {
			return c.sendRows(p, int(m.MaxRows))
		}
	case *pgproto3.Close:
		c.Send(&pgproto3.CloseComplete{})
	default:
		return errors.New("it belongs to COPY, a login or the call of a function, and no stub starts one")
	}
	return nil
}

// has sends an error unless a statement or a portal was found.
func (c *session) has(found bool) bool {
	return found || !c.fail(sql.Result{Reply: spec.Reply{Code: "26000",
		Error: "the statement or the portal does not exist"}})
}

func (c *session) query(text string) error {
	for _, one := range c.Split(text) {
		if c.skipping {
			break
		}
		for _, result := range c.ask(one) {
			if c.fail(result) {
				break
			}
			if len(result.Columns) > 0 {
				c.sendColumns(result.Columns, nil)
			}
			if err := c.sendRows(&portal{text: one, result: &result}, 0); err != nil {
				return err
			}
		}
	}
	return c.ready()
}

func (c *session) describe(s *statement) {
	if !c.has(s != nil) {
		return
	}
	result, types := c.Describe(s.text)
	if c.fail(result) {
		return
	}
	for i, name := range types {
		if i == len(s.parameters) {
			s.parameters = append(s.parameters, 0)
		}
		if s.parameters[i] == 0 {
			s.parameters[i], _ = c.types.OID(name)
		}
	}
	c.Send(&pgproto3.ParameterDescription{ParameterOIDs: s.parameters})
	c.sendColumns(result.Columns, nil)
}

// run returns a portal with its result, or nil if it has sent an error.
func (c *session) run(name string) *portal {
	p := c.portals[name]
	if !c.has(p != nil) {
		return nil
	}
	if p.result == nil {
		p.result = &c.ask(p.text)[0]
	}
	if c.fail(*p.result) {
		return nil
	}
	return p
}

func (c *session) sendColumns(columns []spec.Column, formats []int16) {
	if len(columns) == 0 {
		c.Send(&pgproto3.NoData{})
		return
	}
	var description pgproto3.RowDescription
	for i, column := range columns {
		oid, _ := c.types.OID(column.Type)
		description.Fields = append(description.Fields, pgproto3.FieldDescription{
			Name: []byte(column.Name), DataTypeOID: oid, DataTypeSize: -1, TypeModifier: -1, Format: formatOf(formats, i),
		})
	}
	c.Send(&description)
}

// sendRows sends those that are left, but no more than a number that is not 0.
func (c *session) sendRows(p *portal, most int) (err error) {
	if p.result.HangsUp {
		return io.EOF
	}
	var oids []uint32
	for _, column := range p.result.Columns {
		oid, _ := c.types.OID(column.Type)
		oids = append(oids, oid)
	}
	row := pgproto3.DataRow{Values: make([][]byte, len(oids))}
	for count, cells := range p.result.Rows[p.sent:] {
		if count == most && most > 0 {
			c.Send(&pgproto3.PortalSuspended{})
			return nil
		}
		for i, cell := range cells {
			row.Values[i], err = c.types.value(oids[i], formatOf(p.formats, i), cell)
			if err != nil {
				c.fail(c.Refuse(p.text, err))
				return nil
			}
		}
		c.Send(&row)
		p.sent++
	}
	if tag := tagOf(*p.result); tag == "" {
		c.Send(&pgproto3.EmptyQueryResponse{})
	} else {
		c.Send(&pgproto3.CommandComplete{CommandTag: []byte(tag)})
	}
	return nil
}
