package sql

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/gate/gate/sandbox/internal/match"
	"github.com/gate/gate/sandbox/protocol"
	"github.com/gate/gate/sandbox/protocol/rows"
	"github.com/gate/gate/sandbox/spec"
)

// This file answers statements from stubs, and turns recorded ones into queries.

// Server holds the stubs of one dialect.
type Server struct {
	*protocol.Answers
	dialect Dialect
	queries []query
}

// query is that of a stub.
type query struct {
	normal, shape match.Pattern
	values        []value
	several       bool // it has more than one statement
	onlyValues    bool // it has stars, and all of them are in quotes
}

// NewServer takes all the stubs of a spec's sockets.
func NewServer(d Dialect, stubs []spec.SocketStub, log *protocol.Log) *Server {
	s := &Server{protocol.NewAnswers(string(d), stubs, log), d, make([]query, len(stubs))}
	for i, stub := range s.All {
		if text := protocol.WithGaps(stub.When); text != "" {
			shape, values := d.shapeOf(d.patternTokens(text))
			onlyValues := strings.Contains(text, protocol.Gap) && !strings.Contains(shape, protocol.Gap) &&
				!slices.ContainsFunc(values, func(v value) bool { return v.kind == parameter })
			s.queries[i] = query{
				protocol.PatternOf(d.Normal(text, true)), protocol.PatternOf(shape), values, len(d.Split(text)) > 1, onlyValues,
			}
		}
	}
	return s
}

// Result is one answer to a statement.
type Result struct {
	spec.Reply
	Rows      [][]string
	Statement string
	HangsUp   bool // the connection ends in its place
	Cancelled bool // the client, or its time limit, ended the wait for it
}

// Session is one connection.
type Session struct {
	protocol.Session
	// Cancel ends the wait for a stub's delay.
	Cancel chan struct{}
	server *Server
	limit  time.Duration
}

// NewSession starts one that has yet to log in.
func (s *Server) NewSession(client protocol.Client) *Session {
	return &Session{Session: protocol.Session{Answers: s.Answers, Client: client}, Cancel: make(chan struct{}), server: s}
}

// LogIn takes the settings that the client gave.
func (s *Session) LogIn(settings string) spec.Reply {
	s.limit, _ = limitIn(settings)
	return s.Session.LogIn()
}

// Split returns the statements of a query, or all of it if a stub is for that. It returns at least one.
func (s *Session) Split(text string) []string {
	statements, normal := s.server.dialect.Split(text), s.server.dialect.Normal(text, false)
	isWhole := func(i int) bool { return s.server.queries[i].several && s.server.queries[i].normal.Matches(normal) }
	if len(statements) < 2 || s.Find(isWhole) >= 0 {
		return []string{text}
	}
	return statements
}

// Ask returns at least one result.
func (s *Session) Ask(statement string) (results []Result) {
	normal := s.server.dialect.Normal(statement, false)
	keepsHouse := s.server.dialect.isHousekeeping(normal)
	shape, _ := s.server.dialect.shapeOf(s.server.dialect.tokens(statement))
	i := s.Take(func(i int) bool {
		// A stub for any query is not meant for a driver's BEGIN.
		q := &s.server.queries[i]
		return q.normal.Parts != nil && (!keepsHouse || q.normal.Parts[0] != "") && q.normal.Matches(normal) &&
			(!q.onlyValues || q.shape.Matches(shape))
	})
	s.NoteTimes(i, statement)
	answer, driversOwn := driverAnswer(normal)
	switch {
	case i >= 0:
		for first := i; i < len(s.All) && (i == first || s.All[i].Further); i++ {
			s.NoteCall(i)
			results = append(results, s.resultOf(i, statement))
		}
	case keepsHouse:
		results = []Result{{Statement: statement}}
	case driversOwn:
		return []Result{{Reply: spec.Reply{Columns: []spec.Column{{Name: "value", Type: "text"}}}, Rows: [][]string{{answer}},
			Statement: statement}}
	default:
		return []Result{s.Refuse(statement, nil)}
	}
	if keepsHouse && results[0].Error == "" {
		if limit, sets := limitIn(normal); sets {
			s.limit = limit
		}
		if name, uses := s.server.dialect.UsedDatabase(statement); uses {
			s.Database = name
		}
	}
	return results
}

// Refuse logs a statement as unanswered, and returns an error for the client, which then need not wait.
func (s *Session) Refuse(statement string, problem error) Result {
	s.Miss(strings.TrimSpace(statement), problem)
	return Result{Reply: spec.Reply{Error: "no stub of the gate's answers this query"}, Statement: statement}
}

func (s *Session) resultOf(i int, statement string) Result {
	stub := s.All[i]
	if stub.Delay > 0 && !s.waitFor(i) {
		return Result{Reply: spec.Reply{Error: "canceling statement due to statement timeout"}, Cancelled: true}
	}
	cells, err := rows.FromJSON(stub.Columns, stub.Out)
	if err != nil && stub.Error == "" {
		return s.Refuse(statement, err)
	}
	stub.Columns = s.columnsFor(i, statement)
	return Result{Reply: stub.Reply, Rows: cells, Statement: statement, HangsUp: stub.Close}
}

// columnsFor returns those of a stub. One that MySQL names after the query is spelled as in the statement.
func (s *Session) columnsFor(i int, statement string) []spec.Column {
	d, columns := s.server.dialect, slices.Clone(s.All[i].Columns)
	if d != spec.MySQL {
		return columns
	}
	own, asked := d.headings(protocol.WithGaps(s.All[i].When)), d.headings(statement)
	for n := range columns {
		if len(own) == len(columns) && len(asked) == len(columns) && own[n] == columns[n].Name &&
			d.Normal(own[n], false) == d.Normal(asked[n], false) {
			columns[n].Name = asked[n]
		}
	}
	return columns
}

// waitFor reports whether a stub's delay has passed. A real server would enforce the session's time limit.
func (s *Session) waitFor(i int) bool {
	if s.limit > 0 && s.limit < s.All[i].Delay {
		return false
	}
	select {
	case <-time.After(s.Delay(i)):
		return true
	case <-s.Cancel:
	case <-s.Client.Ended:
	}
	return false
}

// Describe returns the columns of a statement that is being prepared, or its error. It also returns what the stub has
// in the place of each parameter: a type, or else "" for a text, "int8", "float8" or "bool".
func (s *Session) Describe(statement string) (result Result, types []string) {
	d := s.server.dialect
	tokens := d.tokens(statement)
	shape, values := d.shapeOf(tokens)
	types = make([]string, d.Parameters(statement))
	// Stubs that differ only in a value may have other columns, so one that agrees in all that is known comes first.
	known := protocol.PatternOf(d.Normal(statement, true))
	i := s.Find(func(i int) bool {
		q := s.server.queries[i].normal
		return q.Parts != nil && known.Matches(strings.Join(q.Parts, "*"))
	})
	if _, driversOwn := driverAnswer(d.join(tokens)); i < 0 && driversOwn {
		return s.Ask(statement)[0], types
	} else if d.isHousekeeping(d.join(tokens)) {
		return result, types
	} else if i < 0 {
		i = s.Find(func(i int) bool {
			return s.server.queries[i].shape.Parts != nil && s.server.queries[i].shape.Matches(shape)
		})
	}
	if i < 0 {
		return s.Refuse(statement, nil), types
	}
	theirs, places := s.server.queries[i].values, map[int]int{}
	parametersOf(tokens, func(t token, index int) { places[t.start] = index })
	for at, v := range values {
		if index, is := places[v.start]; is && len(theirs) == len(values) {
			types[index] = cmp.Or(v.cast, theirs[at].typeName())
		} else if is {
			types[index] = v.cast
		}
	}
	return Result{Reply: spec.Reply{Columns: s.columnsFor(i, statement)}}, types
}

func (v value) typeName() string {
	switch {
	case v.cast != "":
		return v.cast
	case v.is("true"), v.is("false"):
		return "bool"
	case v.kind == number && strings.Trim(v.value, digits) == "":
		return "int8"
	case v.kind == number:
		return "float8"
	}
	return ""
}

// Recorded returns the queries to save for one that a client sent, given its results. Each statement gets its own, if
// the results can be told apart. It leaves out those that need no stub.
func (d Dialect) Recorded(text string, results []spec.Query, database *string) (queries []spec.Query) {
	statements := d.Split(text)
	if len(results) == 0 || len(statements) == 0 {
		return nil
	}
	// PostgreSQL parses all the statements before it runs any.
	const syntaxError, inFailedTransaction = "42601", "25P02"
	last := results[len(results)-1]
	stopped := last.Error != "" && len(results) < len(statements) && last.Code != syntaxError
	whole := len(results) != len(statements) && !stopped
	for i, q := range results {
		if whole {
			q.Text, q.Further = strings.TrimSpace(text), i > 0
		} else {
			q.Text = statements[i]
		}
		q.Database, q.Writes = *database, !q.Further && d.Writes(q.Text)
		if name, uses := d.UsedDatabase(q.Text); uses && q.Error == "" {
			*database = name
		}
		if q.Code != inFailedTransaction && (whole || q.Error != "" || !d.isHousekeeping(d.Normal(q.Text, false))) {
			queries = append(queries, q)
		}
	}
	return queries
}
