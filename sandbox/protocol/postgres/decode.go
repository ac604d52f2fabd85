package postgres

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/gate/gate/sandbox/spec"
)

// This file reads the queries of a recorded connection. A server answers messages in their order.

type decoder struct {
	client     *pgproto3.Backend
	server     *pgproto3.Frontend
	types      Types
	database   string
	queries    []spec.Query
	skipping   bool // after an error, until the next Sync
	statements map[string]*statement
	portals    map[string]*running
}

// running is a portal, and what has come of it.
type running struct {
	*portal
	spec.Query
	saved bool
	at    int // its place among the queries, once it is saved
}

// Decode implements protocol.Decoder.
func (s *Server) Decode(connection spec.Connection, into *spec.Transcript) bool {
	if len(connection.RoundTrips) == 0 || !startsSession(connection.RoundTrips[0].Sent) {
		return false
	}
	sent, received := connection.Streams()
	if proof, found := loginOf(sent, received); found {
		proof.At = connection.Service()
		into.Logins = append(into.Logins, proof)
	}
	d := decoder{
		client: pgproto3.NewBackend(bytes.NewReader(sent), nil), server: pgproto3.NewFrontend(bytes.NewReader(received), nil),
		statements: map[string]*statement{}, portals: map[string]*running{},
	}
	d.client.SetMaxBodyLen(len(sent))
	d.server.SetMaxBodyLen(max(len(received), 1))
	isDefault, err := d.logIn()
	for err == nil {
		var message pgproto3.FrontendMessage
		message, err = d.client.Receive()
		if err == nil {
			err = d.follow(message)
		}
	}
	if _, cut := errors.AsType[*pgproto3.ExceededMaxBodyLenErr](err); err != io.EOF && err != io.ErrUnexpectedEOF && !cut {
		into.AddUnreplayable(connection, fmt.Errorf("its messages of PostgreSQL could not be followed: %w", err))
		return true
	}
	for i := range d.queries {
		d.queries[i].DefaultDatabase = isDefault
	}
	into.AddQueries(connection, spec.Postgres, d.queries)
	return true
}

func replyOf(e *pgproto3.ErrorResponse) spec.Reply {
	text := cmp.Or(e.Message, "error")
	if e.Detail != "" {
		text += detailMark + e.Detail
	}
	if e.Hint != "" {
		text += hintMark + e.Hint
	}
	return spec.Reply{Error: text, Code: e.Code}
}

// logIn reports whether the database is named as the account is.
func (d *decoder) logIn() (isDefault bool, err error) {
	message, err := d.client.ReceiveStartupMessage()
	start, starts := message.(*pgproto3.StartupMessage)
	if _, encrypts := message.(*pgproto3.GSSEncRequest); encrypts {
		return false, errors.New("they are encrypted with GSSAPI")
	} else if !starts {
		return false, cmp.Or(err, io.EOF)
	}
	user := start.Parameters["user"]
	d.database = cmp.Or(start.Parameters["database"], user)
	d.queries = []spec.Query{{Database: d.database}}
	for login, usual := &d.queries[0], usualSettings(); ; {
		switch message, err := d.server.Receive(); m := message.(type) {
		case *pgproto3.ParameterStatus:
			if value, known := usual[m.Name]; known && value != m.Value || m.Name == "server_version" {
				login.Settings = append(login.Settings, spec.Header{Name: m.Name, Value: m.Value})
			}
		case *pgproto3.ErrorResponse:
			login.Reply = replyOf(m)
			return d.database == user, io.EOF
		case *pgproto3.ReadyForQuery, nil:
			d.client.SetAuthType(pgproto3.AuthTypeGSS) // This takes any answer to a challenge.
			return d.database == user, err
		}
	}
}

// next skips what a server may send at any time.
func (d *decoder) next() (pgproto3.BackendMessage, error) {
	for {
		switch message, err := d.server.Receive(); message.(type) {
		case *pgproto3.NoticeResponse, *pgproto3.ParameterStatus, *pgproto3.NotificationResponse:
		case *pgproto3.CopyInResponse, *pgproto3.CopyOutResponse, *pgproto3.CopyBothResponse:
			return nil, errors.New("no stub answers COPY")
		default:
			return message, err
		}
	}
}

func (d *decoder) follow(message pgproto3.FrontendMessage) error {
	if _, syncs := message.(*pgproto3.Sync); syncs {
		for d.skipping = false; ; {
			reply, err := d.next()
			if _, ready := reply.(*pgproto3.ReadyForQuery); ready || err != nil {
				return err
			}
		}
	}
	if d.skipping {
		return nil
	}
	switch m := message.(type) {
	case *pgproto3.Query:
		return d.query(m.String)
	case *pgproto3.Parse:
		d.statements[m.Name] = &statement{text: m.Query, parameters: slices.Clone(m.ParameterOIDs)}
		return d.step(&running{portal: &portal{text: m.Query}}, false)
	case *pgproto3.Bind:
		prepared := cmp.Or(d.statements[m.PreparedStatement], &statement{})
		p := &running{portal: prepared.bind(&d.types, m)}
		p.Columns, d.portals[m.DestinationPortal] = prepared.columns, p
		return d.step(p, false)
	case *pgproto3.Describe:
		if m.ObjectType == 'S' {
			return d.describe(cmp.Or(d.statements[m.Name], &statement{}))
		}
		return d.step(d.portal(m.Name), false)
	case *pgproto3.Execute:
		return d.step(d.portal(m.Portal), true)
	case *pgproto3.Close:
		return d.step(&running{portal: &portal{}}, false)
	case *pgproto3.FunctionCall:
		return errors.New("no stub answers the direct call of a function, as for a large object")
	}
	return nil
}

func (d *decoder) portal(name string) *running {
	return cmp.Or(d.portals[name], &running{portal: &portal{}})
}

func (d *decoder) describe(s *statement) error {
	p := &running{portal: &portal{text: s.text}}
	last, err := d.read(p)
	if m, is := last.(*pgproto3.ParameterDescription); is {
		s.parameters = slices.Clone(m.ParameterOIDs)
		_, err = d.read(p)
	}
	s.columns = p.Columns
	if p.Error != "" {
		d.save(p)
	}
	return err
}

// step reads the answer to one message about a portal.
func (d *decoder) step(p *running, executes bool) error {
	_, err := d.read(p)
	if err == nil && (executes || p.Error != "") {
		d.save(p)
	}
	return err
}

// save may be called again for a portal that has given more of its rows.
func (d *decoder) save(p *running) {
	d.skipping = p.Error != ""
	queries := dialect.Recorded(p.text, []spec.Query{p.Query}, &d.database)
	if len(queries) > 0 && p.saved {
		d.queries[p.at] = queries[0]
	} else if len(queries) > 0 {
		p.saved, p.at, d.queries = true, len(d.queries), append(d.queries, queries[0])
	}
}

func (d *decoder) query(text string) error {
	var results []spec.Query
	defer func() { d.queries = append(d.queries, dialect.Recorded(text, results, &d.database)...) }()
	for p := (&running{portal: &portal{}}); ; {
		switch last, err := d.read(p); last.(type) {
		case *pgproto3.ReadyForQuery, nil:
			return err
		case *pgproto3.CommandComplete, *pgproto3.ErrorResponse:
			results, p.Query = append(results, p.Query), spec.Query{}
		}
	}
}

// read adds to a portal any rows, and what the message after them says. It returns that message.
func (d *decoder) read(p *running) (pgproto3.BackendMessage, error) {
	var oids []uint32
	for _, column := range p.Columns {
		oid, _ := d.types.OID(column.Type)
		oids = append(oids, oid)
	}
	for {
		message, err := d.next()
		switch m := message.(type) {
		case *pgproto3.DataRow:
			if len(m.Values) != len(oids) || len(oids) == 0 {
				return nil, errors.New("a row does not have the columns that were described")
			}
			row := make([]string, len(oids))
			for i, value := range m.Values {
				row[i] = d.types.cell(oids[i], formatOf(p.formats, i), value)
			}
			p.Rows = append(p.Rows, row)
			continue
		case *pgproto3.RowDescription:
			if len(p.Rows) > 0 && len(m.Fields) != len(p.Columns) {
				return nil, errors.New("the columns changed between two rows")
			}
			p.Columns = nil
			for _, field := range m.Fields {
				p.Columns = append(p.Columns, spec.Column{Name: string(field.Name), Type: d.types.name(field.DataTypeOID)})
			}
			if p.text == "" && len(m.Fields) > 0 { // The portal of a simple query has no text, and may be a binary cursor's.
				p.formats = []int16{m.Fields[0].Format}
			}
		case *pgproto3.CommandComplete:
			if words := strings.Fields(string(m.CommandTag)); len(p.Columns) == 0 && len(words) > 1 {
				p.Affected, _ = strconv.ParseInt(words[len(words)-1], 10, 64)
			}
		case *pgproto3.ErrorResponse:
			p.Query = spec.Query{Reply: replyOf(m)}
		}
		return message, err
	}
}
