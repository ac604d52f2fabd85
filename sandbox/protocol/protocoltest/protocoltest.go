// Package protocoltest lets the tests of a protocol talk to it with no socket.
package protocoltest

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/gate/gate/sandbox/protocol"
	"github.com/gate/gate/sandbox/protocol/rows"
	"github.com/gate/gate/sandbox/spec"
)

// At is the address of the service in a test.
var At = spec.Address{Network: "tcp", Host: "db", Port: 1}

// scripted is a client that sends all that it has, and then hangs up.
type scripted struct {
	net.Conn
	sent    io.Reader
	replies bytes.Buffer
}

func (s *scripted) Read(buffer []byte) (int, error) { return s.sent.Read(buffer) }
func (s *scripted) Write(data []byte) (int, error)  { return s.replies.Write(data) }

// Talk returns what a server answers to some bytes. Its TLS leaves the connection as it is.
func Talk(server protocol.Protocol, sent []byte) []byte {
	conn := &scripted{sent: bytes.NewReader(sent)}
	server.Serve(protocol.Client{
		Conn: conn, To: protocol.Service{Names: []spec.Address{At}}, StartTLS: func(c net.Conn) net.Conn { return c },
	})
	return conn.replies.Bytes()
}

// Query returns a stub. Each column is a name and a type, with a blank between them.
func Query(protocol, query string, columns []string, cells ...[]string) spec.SocketStub {
	stub := spec.SocketStub{Protocol: protocol, At: At, When: query}
	for _, column := range columns {
		name, typeName, _ := strings.Cut(column, " ")
		stub.Columns = append(stub.Columns, spec.Column{Name: name, Type: typeName})
	}
	stub.Out = rows.JSON(stub.Columns, cells, false)
	return stub
}

// Missed returns what a log holds of the calls that no stub answered.
func Missed(log *protocol.Log) string {
	var missed []string
	_, exchanges, _ := log.Entries()
	for _, x := range exchanges {
		if x.Stub < 0 {
			missed = append(missed, x.Sent+x.Problem)
		}
	}
	return strings.Join(missed, "\n")
}

// Show gives a transcript with a line for each query, and for each connection that cannot be replayed. It leaves out
// the logins that succeeded.
func Show(transcript spec.Transcript) string {
	var lines []string
	for _, q := range transcript.Queries {
		line := q.Text + " => " + string(q.Data) + strings.TrimSpace(q.Code+" "+q.Error)
		for _, row := range q.Rows {
			line += "(" + strings.Join(row, "|") + ")"
		}
		if q.Affected > 0 {
			line += fmt.Sprint(q.Affected, " affected")
		}
		if q.Text != "" || q.Error != "" {
			lines = append(lines, line)
		}
	}
	for _, connection := range transcript.Raw {
		lines = append(lines, connection.Unreplayable)
	}
	return strings.Join(lines, "\n")
}

// RequireTables fails unless each row of a transcript has a cell for each column, and each cell survives its spelling.
func RequireTables(t *testing.T, transcript spec.Transcript) {
	for _, q := range transcript.Queries {
		for _, row := range q.Rows {
			if len(row) != len(q.Columns) {
				t.Fatalf("%q has the columns %v, and the row %q", q.Text, q.Columns, row)
			}
			for _, cell := range row {
				if value := rows.Value(cell); !bytes.Equal(value, rows.Value(rows.Spell(value))) {
					t.Fatalf("the cell %q is spelled %q", cell, rows.Spell(value))
				}
			}
		}
	}
}
