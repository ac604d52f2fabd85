package stub

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gate/gate/sandbox/internal/match"
	"github.com/gate/gate/sandbox/spec"
)

// This file compares a call of a program with a stub.

// call is one start of a stubbed program.
type call struct {
	args []string
	dir  string
	env  map[string]string // its whole environment
	set  []spec.Variable   // the part of that which the command set
	// started reports whether the command itself started with a variable.
	started  func(name string) bool
	stdin    []byte
	readFile func(path string) ([]byte, error)
}

// The parts of a call, in the order in which they are compared. A stub that differs in a later one is nearer.
const (
	inArgs = iota
	inDir
	inEnv
	inStdin
	inReads
	nowhere
)

// comparison is how far one stub agrees with a call.
type comparison struct {
	match.Template
	part, agreed int // where they first differ, and how many bytes of that part agree
	miss         spec.Miss
}

// answers reports whether a stub matches the whole of a call.
func answers(stub *spec.Stub, c *call) bool {
	// A recording has a stub for each call, and most are ruled out here, before any work is spent on saying why.
	for i, pattern := range stub.Args {
		if i == len(c.args) || pattern != c.args[i] && match.IsLiteral(pattern) {
			return false
		}
	}
	return compare(stub, c, nowhere).part == nowhere
}

// compare looks at the parts that come before one.
func compare(stub *spec.Stub, c *call, before int) *comparison {
	m := &comparison{Template: match.Template{Names: stub.Placeholders()}}
	for _, agrees := range []func(*spec.Stub, *call) bool{m.args, m.dir, m.env, m.stdin, m.reads}[:before] {
		if !agrees(stub, c) {
			return m
		}
		m.part, m.agreed = m.part+1, 0
	}
	return m
}

// text compares one text of the call, which a plan calls key.
func (m *comparison) text(key, pattern, text string) bool {
	if m.Match(pattern, text) {
		m.agreed += len(text) + 1
		return true
	}
	same, wanted, got := m.Differ(pattern, text)
	m.agreed += len(same)
	m.miss = spec.Miss{Key: key, Same: lastWords(same), Wanted: firstWords(wanted), Got: firstWords(got)}
	return false
}

// maxQuoted bounds each text of a miss.
const maxQuoted = 2048

func firstWords(text string) string {
	if len(text) <= maxQuoted {
		return text
	}
	return text[:strings.LastIndexAny(text[:maxQuoted], " \n")+1] + "..."
}

func lastWords(text string) string {
	if len(text) <= maxQuoted {
		return text
	}
	text = text[len(text)-maxQuoted:]
	return text[strings.IndexAny(text, " \n")+1:]
}

func (m *comparison) differs(key string, how spec.Mismatch) bool {
	m.miss = spec.Miss{Key: key, How: how}
	return false
}

func (m *comparison) args(stub *spec.Stub, c *call) bool {
	for i, pattern := range stub.Args {
		key := fmt.Sprint("argument ", i+1)
		if i == len(c.args) {
			m.miss = spec.Miss{Key: key, How: spec.CallLacks, Wanted: firstWords(pattern)}
			return false
		}
		if !m.Match(pattern, c.args[i]) && len(pattern)+len(c.args[i]) < maxQuoted/16 {
			// A short argument is shown whole, so that one which holds several words can be told from them.
			m.miss = spec.Miss{Key: key, Wanted: pattern, Got: c.args[i]}
			return false
		}
		if !m.text(key, pattern, c.args[i]) {
			return false
		}
	}
	if extra := len(stub.Args); stub.HasArgs && extra < len(c.args) {
		m.miss = spec.Miss{Key: fmt.Sprint("argument ", extra+1), How: spec.StubLacks, Got: firstWords(c.args[extra])}
		return false
	}
	joined := strings.Join(c.args, " ")
	if match.Stars(stub.When, joined) {
		return true
	}
	return m.text("when", strings.ReplaceAll(stub.When, `\*`, "*"), joined) && m.differs("when", spec.OtherValue)
}

func (m *comparison) dir(stub *spec.Stub, c *call) bool {
	if stub.Dir == "" || m.Match(stub.Dir, c.dir) {
		return true
	}
	m.miss = spec.Miss{Key: "cwd", Wanted: stub.Dir, Got: c.dir}
	return false
}

// env never quotes a value of the call, since that is where a script puts a password.
func (m *comparison) env(stub *spec.Stub, c *call) bool {
	stated := map[string]bool{}
	for _, v := range stub.Env {
		stated[v.Name] = true
		switch value, has := c.env[v.Name]; {
		case has && v.Removed:
			return m.differs("env."+v.Name, spec.StubLacks)
		case !has && !v.Removed:
			return m.differs("env."+v.Name, spec.CallLacks)
		case has && !m.Match(v.Value, value):
			return m.differs("env."+v.Name, spec.OtherValue)
		}
		m.agreed++
	}
	if !stub.HasEnv {
		return true
	}
	for _, v := range c.set {
		if !stated[v.Name] && !isPlainLocale(v) {
			return m.differs("env."+v.Name, spec.StubLacks)
		}
	}
	for _, name := range stub.Inherits {
		if _, has := c.env[name]; !has && !stated[name] && c.started(name) {
			return m.differs("env."+name, spec.CallLacks)
		}
	}
	return true
}

// isPlainLocale reports whether a variable asks for the locale that a leg has anyway.
func isPlainLocale(v spec.Variable) bool {
	return (v.Name == "LANG" || v.Name == "LANGUAGE" || strings.HasPrefix(v.Name, "LC_")) &&
		slices.Contains([]string{"", "C", "POSIX", "C.UTF-8", "C.utf8"}, v.Value)
}

func (m *comparison) stdin(stub *spec.Stub, c *call) bool {
	return !stub.HasStdin || m.text("stdin", string(stub.Stdin), string(c.stdin))
}

func (m *comparison) reads(stub *spec.Stub, c *call) bool {
	for _, file := range stub.Reads {
		key := "the content of " + file.Path
		data, err := c.readFile(m.Expand(file.Path))
		if err != nil {
			return m.differs(key, spec.CallLacks)
		}
		if !m.text(key, string(file.Data), string(data)) {
			return false
		}
	}
	return true
}

// nearest says which of some stubs came nearest to a call that none answered.
func nearest(stubs map[int]*spec.Stub, c *call) *spec.Miss {
	miss, best := spec.Miss{Stub: -1}, []int{-1}
	for _, i := range slices.Sorted(maps.Keys(stubs)) {
		m := compare(stubs[i], c, nowhere)
		if score := []int{m.part, m.agreed}; slices.Compare(score, best) > 0 {
			miss, best = m.miss, score
			miss.Stub, miss.UsedUp = i, m.part == nowhere
		}
	}
	return &miss
}
