// Package redis answers for the stubs of Redis, and decodes its recordings.
package redis

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/gate/gate/sandbox/internal/match"
	"github.com/gate/gate/sandbox/protocol"
	"github.com/gate/gate/sandbox/spec"
)

// Server is the protocol.Protocol for Redis.
type Server struct {
	*protocol.Answers
	commands []match.Pattern
}

// New returns a server for those of some stubs that are Redis's.
func New(stubs []spec.SocketStub, log *protocol.Log) *Server {
	s := &Server{protocol.NewAnswers(spec.Redis, stubs, log), make([]match.Pattern, len(stubs))}
	for i, stub := range s.All {
		if stub.When != "" {
			s.commands[i] = protocol.PatternOf(Normal(protocol.WithGaps(stub.When), true))
		}
	}
	return s
}

// startsCommand recognises a list of strings. A command on one line could be in any protocol.
func startsCommand(start []byte) bool {
	rest := bytes.TrimLeft(bytes.TrimPrefix(start, []byte("*")), "0123456789")
	return len(rest) < len(start)-1 && start[0] == '*' && bytes.HasPrefix(rest, []byte("\r\n$"))
}

// Recognizes also takes whatever comes to a service that it has a stub for.
func (s *Server) Recognizes(to protocol.Service, start []byte) bool {
	return startsCommand(start) || len(start) > 0 && s.Serves(to)
}

type session struct {
	protocol.Session
	server  *Server
	version int
	refusal spec.Reply
	queue   []command // nil unless a transaction is open
}

func status(text string) value  { return value{kind: '+', text: []byte(text)} }
func failure(text string) value { return value{kind: '-', text: []byte(text)} }

// Serve answers each command as it comes, so those of a pipeline may be in any order.
func (s *Server) Serve(client protocol.Client) (spoke bool) {
	c := &session{Session: protocol.Session{Answers: s.Answers, Client: client, Database: "0"}, server: s, version: 2}
	defer c.End()
	c.refusal = c.LogIn()
	// A client may send all of a long pipeline before it reads, so the replies must not hold up the reading.
	replies, sent := make(chan []byte, 1<<10), make(chan struct{})
	go func() {
		defer close(sent)
		for reply := range replies {
			client.Conn.Write(reply)
		}
	}()
	var out []byte
	for commands, hangsUp := bufio.NewReader(client.Conn), false; !hangsUp; {
		var reply value
		switch asked, err := readCommand(commands); {
		case err == nil:
			reply = c.handle(asked)
			hangsUp = reply.kind == 0 || asked.name() == "QUIT"
		case err != io.EOF:
			c.Miss("", fmt.Errorf("the client's message is not Redis's: %w", err))
			reply = failure("ERR Protocol error: " + err.Error())
			fallthrough
		default:
			hangsUp = true
		}
		if reply.kind != 0 {
			out = reply.appendTo(out, c.version)
		}
		if hangsUp || commands.Buffered() == 0 {
			replies <- out
			out = nil
		}
	}
	close(replies)
	<-sent
	return true
}

// handle returns the zero value if the connection is to end with no reply.
func (c *session) handle(asked command) value {
	switch name := asked.name(); {
	case c.refusal.RefusesLogin && asked.password() != "":
		return failure("WRONGPASS invalid username-password pair or user is disabled.")
	case c.refusal.Error != "" && asked.password() != "":
		return failure(c.refusal.Error)
	case c.refusal.Error != "" && name != "QUIT":
		return failure("NOAUTH Authentication required.")
	case name == "MULTI":
		c.queue = []command{}
	case name == "DISCARD":
		c.queue = nil
	case name == "EXEC":
		all, queue := value{kind: '*'}, c.queue
		c.queue = nil
		for _, queued := range queue {
			reply := c.handle(queued)
			if reply.kind == 0 {
				return reply
			}
			all.items = append(all.items, reply)
		}
		return all
	case c.queue != nil:
		c.queue = append(c.queue, asked)
		return status("QUEUED")
	case name == "HELLO":
		if len(asked) > 1 {
			c.version = 2 + strings.Count(asked[1], "3")
		}
		return c.parse(asked, fmt.Appendf(nil, `{"server": "redis", "version": "7.0.0", "proto": %d, "id": 1,
			"mode": "standalone", "role": "master", "modules": []}`, c.version))
	case name != "AUTH":
		return c.ask(asked)
	}
	return status("OK")
}

func (c *session) ask(asked command) value {
	normal, isOwn := asked.normal(), asked.isHousekeeping()
	i := c.Take(func(i int) bool {
		// A stub for any command is not meant for a driver's own.
		p := c.server.commands[i]
		return p.Parts != nil && (!isOwn || p.Parts[0] != "") && p.Matches(normal)
	})
	c.NoteTimes(i, normal)
	switch {
	case i >= 0:
	case isOwn:
		if asked.name() == "SELECT" && len(asked) > 1 {
			c.Database = asked[1]
		}
		return status("OK")
	case normal == "PING":
		return status("PONG")
	default:
		c.Miss(Line(asked), nil)
		return failure("ERR no stub of the gate's answers this command")
	}
	protocol.Sleep(c.Delay(i), c.Client.Ended)
	switch stub := c.All[i]; {
	case stub.Close:
		return value{}
	case stub.Error != "":
		return failure(stub.Error)
	case stub.Form == spec.StatusForm:
		return status(string(stub.Out))
	case stub.Form == spec.TextForm:
		return value{kind: '$', text: stub.Out}
	default:
		return c.parse(asked, stub.Out)
	}
}

func (c *session) parse(asked command, data []byte) value {
	decoder := json.NewDecoder(strings.NewReader(cmp.Or(string(data), "null")))
	decoder.UseNumber()
	reply, err := fromJSON(decoder, 0)
	if err != nil {
		c.Miss(Line(asked), err)
		return failure("ERR " + err.Error())
	}
	return asked.shape(reply)
}
