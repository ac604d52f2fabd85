// Package mysql answers for the stubs of MySQL and MariaDB, and decodes their recordings.
package mysql

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/gate/gate/sandbox/protocol"
	"github.com/gate/gate/sandbox/protocol/rows"
	"github.com/gate/gate/sandbox/protocol/sql"
	"github.com/gate/gate/sandbox/spec"
)

// Server is the protocol.Protocol for MySQL.
type Server struct{ *sql.Server }

// New returns a server for those of some stubs that are MySQL's.
func New(stubs []spec.SocketStub, log *protocol.Log) *Server {
	return &Server{sql.NewServer(dialect, stubs, log)}
}

// Recognizes goes by the stubs, since the server speaks first.
func (s *Server) Recognizes(to protocol.Service, _ []byte) bool { return s.Serves(to) }

// VersionSetting is the one setting that a stub can give.
const VersionSetting = "server_version"

const nativePlugin, cachingPlugin = "mysql_native_password", "caching_sha2_password"

type session struct {
	*sql.Session
	conn         net.Conn
	out          []byte
	sequence     byte
	capabilities uint64
	status       uint64
	statements   []*statement
}

// Serve answers until the client hangs up, or sends what is not MySQL.
func (s *Server) Serve(client protocol.Client) (spoke bool) {
	c := &session{Session: s.NewSession(client), conn: client.Conn, status: autocommit}
	spoke, err := c.logIn()
	for commands := bufio.NewReader(c.conn); err == nil; {
		var payload []byte
		payload, err = c.read(commands)
		if err == nil {
			err = c.handle(&fields{rest: payload})
		}
	}
	if err != io.EOF {
		c.Miss("", fmt.Errorf("the client's message is not MySQL's: %w", err))
		c.send(errorPacket(spec.Reply{Error: err.Error()}, "1047 (08S01)"))
	}
	c.flush()
	if spoke {
		c.End()
	}
	return spoke || err != io.EOF
}

func (c *session) send(payload []byte) {
	for size := maxPart; size == maxPart; payload = payload[size:] {
		size = min(len(payload), maxPart)
		c.out = append(append(appendNumber(c.out, uint64(size), 3), c.sequence), payload[:size]...)
		c.sequence++
	}
}

func (c *session) flush() {
	c.conn.Write(c.out)
	c.out = nil
}

// read first sends what is waiting.
func (c *session) read(from io.Reader) (payload []byte, err error) {
	c.flush()
	payload, c.sequence, err = readPacket(from, protocol.MaxMessageBytes)
	c.sequence++
	return payload, err
}

func (c *session) greeting() []byte {
	// It leaves out all that changes the form of a reply.
	const offered = longPassword | withDatabase | protocol41 | ssl | multiStatements | pluginAuth | longAuthData |
		0x0016a006 // found rows, long flags, transactions, secure logins, several results, and attributes of a login
	version, plugin := "5.7.44", nativePlugin
	for _, stub := range c.All {
		if own, has := spec.HeaderValue(stub.Settings, VersionSetting); has && c.Client.To.IsAt(stub.At) {
			version = own
			break
		}
	}
	var major int
	fmt.Sscan(strings.Replace(version, ".", " ", 1), &major)
	if major >= 8 && !strings.Contains(version, "MariaDB") {
		plugin = cachingPlugin // A client of version 9 may lack the other.
	}
	out := appendNumber([]byte("\x0a"+version+"\x00\x01\x00\x00\x00abcdefgh\x00"), offered, 2)
	out = appendNumber(appendNumber(append(out, utf8mb4), c.status, 2), offered>>16, 2)
	return append(append(append(out, 21), make([]byte, 10)...), "ijklmnopqrst\x00"+plugin+"\x00"...)
}

// logIn reports whether the client came as far as naming an account.
func (c *session) logIn() (named bool, err error) {
	c.send(c.greeting())
	payload, err := c.read(c.conn)
	if err == nil && asksForTLS(payload) {
		secured := c.Client.StartTLS(c.conn)
		if secured == nil {
			return false, io.EOF
		}
		c.conn = secured
		payload, err = c.read(c.conn)
	}
	r, wrong := readResponse(payload)
	if err != nil || wrong != nil {
		return false, cmp.Or(err, wrong)
	}
	c.capabilities, c.Database = r.capabilities, r.database
	if reply := c.LogIn(""); reply.Error != "" {
		c.send(errorPacket(reply, "1045 (28000)"))
		return true, io.EOF
	}
	if r.plugin == cachingPlugin && r.hasPassword {
		c.send([]byte{moreDataMark, 3}) // The password is one that the server has seen.
	}
	c.sendOK(spec.Reply{}, 0)
	return true, nil
}

func (c *session) sendOK(reply spec.Reply, more uint64) {
	out := appendCount(appendCount([]byte{okMark}, uint64(reply.Affected)), uint64(reply.InsertID))
	c.send(appendNumber(out, c.status|more, 4))
}

func (c *session) sendEOF(more uint64) { c.send(appendNumber([]byte{eofMark, 0, 0}, c.status|more, 2)) }

// handle returns io.EOF if the connection is to end.
func (c *session) handle(f *fields) error {
	switch command := f.number(1); command {
	case comQuit:
		return io.EOF
	case comPing, comReset, comResetSession:
		c.sendOK(spec.Reply{}, 0)
	case comSetOption:
		c.capabilities = c.capabilities&^multiStatements | (1-min(f.number(2), 1))*multiStatements
		c.sendEOF(0)
	case comInitDB:
		return c.answer([]string{useStatement(f.rest)}, false)
	case comStatistics:
		result := c.Ask(statistics)[0]
		if len(result.Rows) == 0 {
			c.send(errorPacket(result.Reply, "1105"))
		} else {
			c.send(rows.Value(result.Rows[0][0]))
		}
	case comQuery:
		if c.capabilities&multiStatements == 0 {
			return c.answer([]string{string(f.rest)}, false)
		}
		return c.answer(c.Split(string(f.rest)), false)
	case comPrepare:
		c.prepare(newStatement(f.rest))
	case comClose:
	case comLongData, comExecute:
		id := f.number(4)
		if id == 0 || id > uint64(len(c.statements)) {
			return fmt.Errorf("no statement has the id %d", id)
		} else if command == comLongData {
			c.statements[id-1].addLongData(f)
			return nil
		}
		text, err := c.statements[id-1].bind(f, 0)
		if err != nil {
			return err
		}
		return c.answer([]string{text}, true)
	default:
		return fmt.Errorf("no stub answers the command %d", command)
	}
	return nil
}

func (c *session) prepare(s *statement) {
	result, _ := c.Describe(s.text)
	if result.Error != "" {
		c.send(errorPacket(result.Reply, "1105"))
		return
	}
	c.statements = append(c.statements, s)
	out := appendNumber(appendNumber([]byte{okMark}, uint64(len(c.statements)), 4), uint64(len(result.Columns)), 2)
	c.send(appendNumber(out, uint64(s.count), 5))
	parameters := make([]spec.Column, s.count)
	for i := range parameters {
		parameters[i] = spec.Column{Name: "?", Type: "varchar"}
	}
	c.sendColumns(parameters, nil)
	c.sendColumns(result.Columns, nil)
}

func (c *session) sendColumns(columns []spec.Column, cells [][]string) {
	for i, column := range columns {
		c.send(definition(column, cells, i))
	}
	if len(columns) > 0 {
		c.sendEOF(0)
	}
}

func (c *session) answer(statements []string, isBinary bool) error {
	for n, text := range statements {
		results := c.Ask(text)
		for i, result := range results {
			more := uint64(moreResults)
			if n == len(statements)-1 && i == len(results)-1 {
				more = 0
			}
			switch {
			case result.HangsUp:
				return io.EOF
			case result.Cancelled:
				result.Code = "3024"
				fallthrough
			case result.Error != "":
				c.send(errorPacket(result.Reply, "1105"))
				return nil
			case len(result.Columns) == 0:
				c.noteStatus(dialect.Normal(text, false))
				c.sendOK(result.Reply, more)
			default:
				c.sendRows(result, isBinary)
				c.sendEOF(more)
			}
		}
	}
	return nil
}

// noteStatus keeps the flags by which a driver decides whether to set autocommit, or to roll back.
func (c *session) noteStatus(normal string) {
	switch _, value, sets := strings.Cut(normal, "autocommit="); {
	case sets && (value == "0" || value == "off" || value == "false"):
		c.status &^= autocommit
	case sets:
		c.status |= autocommit
	case normal == "begin", strings.HasPrefix(normal, "start transaction"):
		c.status |= inTransaction
	case normal == "commit", normal == "rollback":
		c.status &^= inTransaction
	}
}

// nullsOffset is the bit of the first column, among those that mark the NULLs of a binary row.
const nullsOffset = 2

func (c *session) sendRows(result sql.Result, isBinary bool) {
	c.send(appendCount(nil, uint64(len(result.Columns))))
	c.sendColumns(result.Columns, result.Rows)
	var types []fieldType
	for _, column := range result.Columns {
		types = append(types, typeNamed(column.Type))
	}
	var out []byte
	for _, row := range result.Rows {
		out = out[:0]
		if isBinary {
			out = append(out, make([]byte, 1+(len(row)+nullsOffset+7)/8)...)
		}
		for i, cell := range row {
			switch value := rows.Value(cell); {
			case isBinary && value == nil:
				out[1+(i+nullsOffset)/8] |= 1 << ((i + nullsOffset) % 8)
			case isBinary:
				out = types[i].appendBinary(out, value)
			case value == nil:
				out = append(out, fileMark)
			default:
				out = appendCounted(out, value)
			}
		}
		c.send(out)
	}
}
