// Package raw answers for the stubs of sockets, by matching bytes with no knowledge of what they mean.
package raw

import (
	"slices"
	"time"

	"github.com/gate/gate/sandbox/internal/match"
	"github.com/gate/gate/sandbox/protocol"
	"github.com/gate/gate/sandbox/protocol/web"
	"github.com/gate/gate/sandbox/spec"
)

const (
	// settleTime is how long a client must be silent before a pattern that ends in * takes what it has sent.
	settleTime = 10 * time.Millisecond
	// giveUpTime is how long a client may be silent after a part of a message, before that is taken for the whole.
	giveUpTime = 3 * time.Second
)

// Server is the protocol.Protocol for raw streams and datagrams.
type Server struct {
	replies  []spec.SocketStub
	patterns []pattern
	stubs    *protocol.Stubs
	log      *protocol.Log
}

// New returns a server for some stubs.
func New(stubs []spec.SocketStub, log *protocol.Log) *Server {
	server := &Server{replies: stubs, log: log, stubs: protocol.NewStubs(stubs, func(s spec.SocketStub) protocol.Stub {
		return protocol.Stub{
			At: s.At, Proxy: s.Proxy, Rule: match.Rule{Times: s.Times, First: s.First}, Delay: s.Delay, Refused: s.Refused,
		}
	})}
	for _, stub := range stubs {
		server.patterns = append(server.patterns, patternOf(stub))
	}
	return server
}

// pattern is the message that a stub waits for.
type pattern struct {
	match.Pattern
	greets     bool // it waits for none
	takesAhead bool // the client may send more before it has the reply
}

func patternOf(s spec.SocketStub) pattern {
	if s.Exact {
		return pattern{match.Strict(s.When, "\r\n"), s.When == "", s.When != "" && !s.Close}
	}
	return pattern{match.Loose(s.When), s.When == "", s.When != ""}
}

// Explain finds the stub that came nearest to answering a message.
func Explain(stubs []spec.SocketStub, x spec.Exchange) spec.Miss {
	return protocol.Explain(stubs, func(s spec.SocketStub) []protocol.Field {
		return []protocol.Field{
			{Key: "address", Wanted: s.At.String(), Got: x.Address, Matches: match.Stars(s.At.String(), x.Address)},
			{Key: "when", Wanted: s.When, Got: x.Sent, Matches: patternOf(s).Matches(x.Sent)},
		}
	})
}

// Stubs returns the server's stubs.
func (s *Server) Stubs() *protocol.Stubs { return s.stubs }

// Recognizes takes whatever comes to a service that it has a stub for.
func (s *Server) Recognizes(to protocol.Service, _ []byte) bool { return s.stubs.Find(to, nil) >= 0 }

// NoteAttempt logs an exchange with no message.
func (s *Server) NoteAttempt(a protocol.Attempt) { s.noteCall(a.Stub) }

// Answer matches a datagram as a whole. A stub with no pattern answers any.
func (s *Server) Answer(to protocol.Service, datagram []byte) (reply []byte, delay time.Duration) {
	stub := s.take(to, func(when pattern) bool { return when.greets || when.Matches(string(datagram)) })
	if stub == nil {
		s.noteUnanswered(to, datagram)
		return nil, 0
	}
	return stub.Out, stub.Delay
}

// Serve sends the greeting, if there is one, and then answers each message.
func (s *Server) Serve(client protocol.Client) (spoke bool) {
	to, r := client.To, &protocol.Reader{Conn: client.Conn}
	if slices.ContainsFunc(s.replies, func(stub spec.SocketStub) bool { return stub.TLS && to.IsAt(stub.At) }) {
		r.Conn = client.StartTLS(r.Conn)
		if r.Conn == nil {
			return false
		}
	}
	stub := s.take(to, func(when pattern) bool { return when.greets })
	if stub == nil && !s.anyLeft(to, func(pattern) bool { return true }) {
		r.ReadMore(protocol.BriefSilence)
		s.noteUnanswered(to, r.Pending)
		return true
	}
	if stub == nil {
		stub = s.nextMessage(to, r)
	}
	for ; stub != nil; stub = s.nextMessage(to, r) {
		spoke = true
		protocol.Sleep(stub.Delay, client.Ended)
		r.Conn.Write(stub.Out)
		if stub.Close {
			hangUp(r)
			// A client may send ahead of the last reply, but not before any stub has listened, nor if the stub is exact.
			if (stub.When == "" || stub.Exact) && len(r.Pending) > 0 {
				s.noteUnanswered(to, r.Pending)
			}
			return true
		}
	}
	if len(r.Pending) > 0 {
		s.noteUnanswered(to, r.Pending)
		return true
	}
	return spoke
}

// hangUp ends the replies, and reads the rest. To close a socket with data unread would reset it, and lose the reply.
func hangUp(r *protocol.Reader) {
	protocol.CloseWrite(r.Conn)
	for r.ReadMore(0) {
	}
}

// nextMessage waits until a stub matches the start of what is pending, and removes that. It returns nil if none will.
func (s *Server) nextMessage(to protocol.Service, r *protocol.Reader) *spec.SocketStub {
	if len(r.Pending) == 0 && (r.Ended || !r.ReadMore(0)) {
		return nil
	}
	for {
		text := string(r.Pending)
		// Nothing marks the end of a message that a final * matches, except in HTTP.
		isOpen := s.anyLeft(to, func(when pattern) bool { return when.IsOpen() && when.Prefix(text) >= 0 })
		timeout := settleTime
		if isHTTP, whole := web.Progress(r.Pending); isHTTP && whole {
			isOpen = false
		} else if isHTTP {
			timeout = giveUpTime
		}
		if isOpen && !r.Ended && r.ReadMore(timeout) {
			continue
		}
		// A stub for all that is pending comes before one for its start, which serves a client that sends ahead.
		if stub := s.take(to, func(when pattern) bool { return !when.greets && when.Matches(text) }); stub != nil {
			r.Pending = r.Pending[len(text):]
			return stub
		}
		if stub := s.take(to, func(when pattern) bool { return when.takesAhead && when.Prefix(text) > 0 }); stub != nil {
			r.Pending = r.Pending[patternOf(*stub).Prefix(text):]
			return stub
		}
		if r.Ended || !s.anyLeft(to, func(when pattern) bool { return when.Possible(text) }) ||
			!r.ReadMore(giveUpTime) {
			return nil
		}
	}
}

// take counts and logs a call of the first stub for a service whose pattern passes a test. It returns that, or nil.
func (s *Server) take(to protocol.Service, test func(pattern) bool) *spec.SocketStub {
	i := s.stubs.Take(func(i int, _ match.Rule) bool { return to.IsAt(s.replies[i].At) && test(s.patterns[i]) })
	if i < 0 {
		return nil
	}
	s.noteCall(i)
	return &s.replies[i]
}

// anyLeft reports whether a stub for a service, and that is not used up, has a pattern that passes a test.
func (s *Server) anyLeft(to protocol.Service, test func(pattern) bool) bool {
	return slices.ContainsFunc(s.stubs.Left(), func(i int) bool { return to.IsAt(s.replies[i].At) && test(s.patterns[i]) })
}

func (s *Server) noteCall(i int) {
	s.log.AddExchange(spec.Exchange{Address: s.replies[i].At.String(), Stub: i})
}

// noteUnanswered names the address as the spec does.
func (s *Server) noteUnanswered(to protocol.Service, sent []byte) {
	s.log.AddUnanswered(s.replies[s.stubs.Find(to, nil)].At, to.Through(), sent, false)
}
