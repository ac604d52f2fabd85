package protocol

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gate/gate/sandbox/internal/match"
	"github.com/gate/gate/sandbox/spec"
)

// This file holds what the protocols of databases and of SNMP share. Their stubs are all in Spec.Sockets.

// Gap stands for a pattern's * while the pattern is put in its normal form, in which a star is only a star.
const Gap = "\ue000"

// WithGaps reads a pattern in which \* is a star, and * is a gap.
func WithGaps(pattern string) string { return strings.Join(match.Strict(pattern, "").Parts, Gap) }

// PatternOf takes a text with gaps.
func PatternOf(text string) match.Pattern { return match.Pattern{Parts: strings.Split(text, Gap)} }

// Only returns a list in which the stubs of other protocols are zero, so that each of the rest keeps its index.
func Only(protocol string, all []spec.SocketStub) []spec.SocketStub {
	own := make([]spec.SocketStub, len(all))
	for i, stub := range all {
		if stub.Protocol == protocol {
			own[i] = stub
		}
	}
	return own
}

// Answers holds the stubs of one such protocol, and implements a part of Protocol.
type Answers struct {
	All      []spec.SocketStub
	protocol string
	stubs    *Stubs
	log      *Log
	timed    atomic.Int32 // how many calls have been logged with their times
}

// NewAnswers takes all the stubs of a spec's sockets.
func NewAnswers(protocol string, all []spec.SocketStub, log *Log) *Answers {
	all = Only(protocol, all)
	return &Answers{All: all, protocol: protocol, log: log, stubs: NewStubs(all, func(s spec.SocketStub) Stub {
		return Stub{At: s.At, Proxy: s.Proxy, Rule: match.Rule{Times: s.Times, First: s.First}, Refused: s.Refused}
	})}
}

// Stubs implements Protocol.
func (a *Answers) Stubs() *Stubs { return a.stubs }

// NoteAttempt implements Protocol.
func (a *Answers) NoteAttempt(attempt Attempt) { a.NoteCall(attempt.Stub) }

// NoteCall logs that a stub has answered. It ignores the index -1.
func (a *Answers) NoteCall(i int) {
	if i >= 0 {
		a.log.AddExchange(spec.Exchange{Address: a.All[i].At.String(), Stub: i})
	}
}

var timeInCall = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(?:[12]\d{9,18}|\d{4}-\d\d-\d\d[ T]\d\d:\d\d(?::\d\d)?)`)
})

// NoteTimes logs the times in a call that a stub has answered. A star takes any, so only a comparison with another
// script's can show that one is wrong.
func (a *Answers) NoteTimes(i int, call string) {
	const most = 32
	if times := timeInCall().FindAllString(call, most); i >= 0 && len(times) > 0 && a.timed.Add(1) <= most {
		a.log.AddExchange(spec.Exchange{Address: a.All[i].At.String(), Stub: i, Sent: strings.Join(times, ", ")})
	}
}

// Serves reports whether there is a stub for a service.
func (a *Answers) Serves(to Service) bool { return a.stubs.Find(to, nil) >= 0 }

// Delay returns that of a stub for which a client is about to be kept waiting.
func (a *Answers) Delay(i int) time.Duration {
	a.stubs.noteDelay(a.All[i].Delay)
	return a.All[i].Delay
}

// Session is what one client asks of them.
type Session struct {
	*Answers
	Client   Client
	Database string
	missed   bool
}

// Covers reports whether a stub is for the session's service and database.
func (s *Session) Covers(i int) bool {
	return s.Client.To.IsAt(s.All[i].At) && match.Stars(cmp.Or(s.All[i].Database, "*"), s.Database)
}

// Take counts and logs a call of the first of the session's stubs that passes a test. It returns its index, or -1.
func (s *Session) Take(test func(i int) bool) int {
	i := s.stubs.Take(func(i int, _ match.Rule) bool { return !s.All[i].Further && test(i) && s.Covers(i) })
	s.NoteCall(i)
	return i
}

// Find returns the index that Take would.
func (s *Session) Find(test func(i int) bool) int {
	for _, i := range s.stubs.Left() {
		if !s.All[i].Further && test(i) && s.Covers(i) {
			return i
		}
	}
	return -1
}

// LogIn accepts any account, unless a stub says otherwise. The reply has an error if it does not.
func (s *Session) LogIn() spec.Reply {
	for _, i := range s.stubs.Left() {
		if s.All[i].RefusesLogin && s.Client.To.IsAt(s.All[i].At) {
			s.NoteCall(i)
			return spec.Reply{RefusesLogin: true, Error: "password authentication failed"}
		}
	}
	i := s.Take(func(i int) bool { return s.All[i].When == "" })
	if i < 0 {
		return spec.Reply{}
	}
	Sleep(s.Delay(i), s.Client.Ended)
	return s.All[i].Reply
}

// Miss logs a call that no stub answered. The problem is nil if one could have.
func (s *Session) Miss(sent string, problem error) {
	to := s.Client.To
	x := spec.Exchange{
		Address: to.Names[0].String(), Sent: sent[:min(len(sent), maxSentBytes)], Stub: -1, Proxy: to.Through(),
		Protocol: s.protocol, Database: s.Database,
	}
	if i := s.stubs.Find(to, nil); i >= 0 {
		x.Address = s.All[i].At.String()
	}
	if problem != nil {
		x.Problem = problem.Error()
	}
	s.missed = true
	s.log.AddExchange(x)
}

// End logs a login to a database of which the spec says nothing, if no call has shown that.
func (s *Session) End() {
	known := slices.ContainsFunc(s.All, func(stub spec.SocketStub) bool {
		return s.Client.To.IsAt(stub.At) && (s.Database == "" || match.Stars(cmp.Or(stub.Database, "*"), s.Database))
	})
	if !known && !s.missed {
		s.Miss("", nil)
	}
}

// ExplainQuery finds the stub that came nearest to answering a call. normal gives the form in which a call is
// matched, and is told whether its text is a pattern.
func ExplainQuery(stubs []spec.SocketStub, x spec.Exchange, key string, normal func(string, bool) string) spec.Miss {
	const star = "\ue001" // Explain takes every star for a gap.
	hide, show := strings.NewReplacer("*", star, Gap, "*"), strings.NewReplacer(star, "*")
	sent := normal(x.Sent, false)
	if strings.Contains(sent, "(*)") { // The gap in count(*) would hide a later difference.
		hide = strings.NewReplacer("("+Gap+")", "("+star+")", "*", star, Gap, "*")
	}
	miss := Explain(Only(x.Protocol, stubs), func(s spec.SocketStub) []Field {
		wanted, isLogin := normal(WithGaps(s.When), true), s.When == "" && x.Sent != ""
		return []Field{
			{Key: "address", Wanted: s.At.String(), Got: x.Address, Matches: s.At.String() == x.Address && !isLogin},
			{Key: key, Wanted: hide.Replace(wanted), Got: hide.Replace(sent), Matches: PatternOf(wanted).Matches(sent)},
			{Key: "its database", Wanted: s.Database, Got: x.Database,
				Matches: match.Stars(cmp.Or(s.Database, "*"), x.Database)},
		}
	})
	if miss.Stub >= 0 && (stubs[miss.Stub].Protocol != x.Protocol || stubs[miss.Stub].When == "" && x.Sent != "") {
		return spec.Miss{Stub: -1}
	}
	// They part between words, since half of a secret could not be recognised and masked.
	same := strings.TrimRightFunc(miss.Same, func(r rune) bool { return !strings.ContainsRune(" ,()=<>'\"", r) })
	part := miss.Same[len(same):]
	miss.Same, miss.Wanted, miss.Got = show.Replace(same), show.Replace(part+miss.Wanted), show.Replace(part+miss.Got)
	return miss
}
