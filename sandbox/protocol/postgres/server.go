// Package postgres answers for the stubs of PostgreSQL, and decodes its recordings.
package postgres

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/gate/gate/sandbox/protocol"
	"github.com/gate/gate/sandbox/protocol/sql"
	"github.com/gate/gate/sandbox/spec"
)

// Server is the protocol.Protocol for PostgreSQL.
type Server struct {
	*sql.Server
	lastID   atomic.Uint32
	sessions sync.Map // by the id with which a client cancels a query
}

// New returns a server for those of some stubs that are PostgreSQL's.
func New(stubs []spec.SocketStub, log *protocol.Log) *Server {
	return &Server{Server: sql.NewServer(dialect, stubs, log)}
}

// startsSession recognises a start-up message, and the requests that may come in its place.
func startsSession(start []byte) bool {
	const shortest, longest = 8, 10_000
	if len(start) < shortest {
		return false
	}
	size := binary.BigEndian.Uint32(start)
	return size >= shortest && size <= longest && (bytes.HasPrefix(start[4:], []byte{0, 3, 0}) ||
		bytes.HasPrefix(start[4:], []byte{4, 210, 22}))
}

// Recognizes also takes whatever comes to a service that it has a stub for, so as to say what is wrong with that.
func (s *Server) Recognizes(to protocol.Service, start []byte) bool {
	return startsSession(start) || len(start) > 0 && s.Serves(to)
}

// usualSettings are those that a server reports at a login, unless a stub has others.
func usualSettings() map[string]string {
	return map[string]string{
		"server_version": "15.0", "server_encoding": "UTF8", "client_encoding": "UTF8", "DateStyle": "ISO, MDY",
		"IntervalStyle": "postgres", "TimeZone": "Etc/UTC", "integer_datetimes": "on", "standard_conforming_strings": "on",
		"is_superuser": "off", "in_hot_standby": "off", "default_transaction_read_only": "off",
	}
}

// The states of a transaction.
const idle, inTransaction, failed = 'I', 'T', 'E'

type session struct {
	*sql.Session
	*pgproto3.Backend
	types      Types
	state      byte
	skipping   bool // after an error, until the next Sync
	statements map[string]*statement
	portals    map[string]*portal
}

// Serve answers until the client hangs up, or sends what is not PostgreSQL.
func (s *Server) Serve(client protocol.Client) (spoke bool) {
	c := &session{Session: s.NewSession(client), state: idle, statements: map[string]*statement{},
		portals: map[string]*portal{}}
	id := s.lastID.Add(1)
	s.sessions.Store(id, c)
	defer s.sessions.Delete(id)
	start, err := s.open(c, client.Conn)
	if start == nil && errors.Is(err, io.ErrUnexpectedEOF) {
		return false // It wanted only the certificate.
	}
	if start != nil {
		defer c.End()
		err = c.logIn(start.Parameters, id)
	}
	for start != nil && err == nil {
		var message pgproto3.FrontendMessage
		message, err = c.Receive()
		if err == nil {
			err = c.handle(message)
		}
	}
	if _, broke := errors.AsType[*net.OpError](err); err != nil && !broke && err != io.EOF && err != io.ErrUnexpectedEOF {
		c.Miss("", fmt.Errorf("the client's message is not PostgreSQL's: %w", err))
		c.Send(&pgproto3.ErrorResponse{Severity: "FATAL", Code: "08P01", Message: err.Error()})
	}
	c.Flush()
	return true
}

// open returns the start-up message, if the connection comes to one.
func (s *Server) open(c *session, conn net.Conn) (*pgproto3.StartupMessage, error) {
	for {
		c.Backend = pgproto3.NewBackend(conn, conn)
		c.SetMaxBodyLen(protocol.MaxMessageBytes)
		message, err := c.ReceiveStartupMessage()
		switch message := message.(type) {
		case *pgproto3.StartupMessage:
			return message, nil
		case *pgproto3.GSSEncRequest:
			conn.Write([]byte("N"))
		case *pgproto3.SSLRequest:
			conn.Write([]byte("S"))
			conn = c.Client.StartTLS(conn)
			if conn == nil {
				return nil, io.ErrUnexpectedEOF
			}
		case *pgproto3.CancelRequest:
			if other, found := s.sessions.Load(message.ProcessID); found {
				select {
				case other.(*session).Cancel <- struct{}{}:
				default:
				}
			}
			return nil, nil
		default:
			if err == io.EOF {
				err = io.ErrUnexpectedEOF
			}
			return nil, err
		}
	}
}

func (c *session) logIn(given map[string]string, id uint32) error {
	c.Database = cmp.Or(given["database"], given["user"])
	reply := c.LogIn(given["options"] + " statement_timeout=" + given["statement_timeout"])
	if reply.Error != "" {
		c.Send(errorOf("FATAL", reply, "28P01"))
		return io.EOF
	}
	settings := usualSettings()
	for _, setting := range reply.Settings {
		settings[setting.Name] = setting.Value
	}
	if own := strings.ToUpper(strings.Trim(given["client_encoding"], `'"`)); own != "" {
		settings["client_encoding"] = strings.ReplaceAll(own, "UTF-8", "UTF8")
	}
	settings["session_authorization"], settings["application_name"] = given["user"], given["application_name"]
	c.Send(&pgproto3.AuthenticationOk{})
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		c.Send(&pgproto3.ParameterStatus{Name: name, Value: settings[name]})
	}
	c.Send(&pgproto3.BackendKeyData{ProcessID: id, SecretKey: make([]byte, 4)})
	return c.ready()
}

// The parts that may follow the message of an error, as libpq prints them.
const detailMark, hintMark = "\nDETAIL:  ", "\nHINT:  "

func errorOf(severity string, reply spec.Reply, usualCode string) *pgproto3.ErrorResponse {
	e := &pgproto3.ErrorResponse{Severity: severity, SeverityUnlocalized: severity, Code: cmp.Or(reply.Code, usualCode)}
	e.Message, e.Hint, _ = strings.Cut(reply.Error, hintMark)
	e.Message, e.Detail, _ = strings.Cut(e.Message, detailMark)
	return e
}

func (c *session) ready() error {
	c.skipping = false
	c.Send(&pgproto3.ReadyForQuery{TxStatus: c.state})
	return c.Flush()
}

// fail sends the error of a result, and reports whether it has one.
func (c *session) fail(result sql.Result) bool {
	if result.Error == "" {
		return false
	}
	code := "XX000"
	if result.Cancelled {
		code = "57014"
	}
	c.Send(errorOf("ERROR", result.Reply, code))
	c.skipping = true
	if c.state == inTransaction {
		c.state = failed
	}
	return true
}

// ask keeps the state of the transaction, since a real server runs nothing in one that has failed.
func (c *session) ask(text string) []sql.Result {
	verb, _ := dialect.Verbs(text)
	ends := slices.Contains([]string{"commit", "end", "rollback", "abort"}, verb)
	if c.state == failed && !ends {
		const message = "current transaction is aborted, commands ignored until end of transaction block"
		return []sql.Result{{Reply: spec.Reply{Code: "25P02", Error: message}}}
	}
	results := c.Ask(text)
	switch {
	case results[0].Error != "":
	case verb == "begin", verb == "start", ends && strings.Contains(dialect.Normal(text, false), " to "):
		c.state = inTransaction
	case ends:
		c.state = idle
	}
	return results
}

// tagOf returns what a server says when a statement is complete. Clients take the number of rows from it.
func tagOf(result sql.Result) string {
	verb, object := dialect.Verbs(result.Statement)
	count := max(result.Affected, int64(len(result.Rows)))
	switch verb {
	case "insert":
		return fmt.Sprint("INSERT 0 ", count)
	case "update", "delete", "merge", "fetch", "move":
		verb = fmt.Sprint(verb, " ", count)
	case "select", "with", "values", "table":
		verb = fmt.Sprint("select ", count)
	case "create", "drop", "alter", "start":
		verb += " " + object
	}
	return strings.ToUpper(verb)
}
