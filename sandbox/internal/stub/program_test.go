package stub

import (
	"fmt"
	"io"
	"io/fs"
	"strings"
	"testing"

	"github.com/gate/gate/sandbox/spec"
)

func TestWhereACallDiffersFromAStub(t *testing.T) {
	stub := &spec.Stub{
		When: "*", HasArgs: true, Args: []string{"-f", "<q>"}, Dir: "/srv", HasStdin: true, Stdin: []byte("go\n"),
		HasEnv: true, Env: []spec.Variable{{Name: "DB", Value: "app"}, {Name: "GONE", Removed: true}},
		Inherits: []string{"HOST", "GONE"}, Reads: []spec.StubFile{{Path: "<q>", Data: []byte("select 1")}},
	}
	sets := func(name, value string) func(*call) {
		return func(c *call) { c.env[name], c.set = value, append(c.set, spec.Variable{Name: name, Value: value}) }
	}
	for _, c := range []struct {
		change func(*call)
		key    string // empty if it matches
		how    spec.Mismatch
	}{
		{func(*call) {}, "", 0},
		{func(c *call) { c.args[1] = "/tmp/same" }, "", 0},
		{sets("LC_ALL", "C"), "", 0},
		{func(c *call) { c.args = []string{"-f /tmp/q"} }, "argument 1", spec.OtherText},
		{func(c *call) { c.args = c.args[:1] }, "argument 2", spec.CallLacks},
		{func(c *call) { c.args = append(c.args, "") }, "argument 3", spec.StubLacks},
		{func(c *call) { c.dir = "/" }, "cwd", spec.OtherText},
		{sets("DB", "hunter2"), "env.DB", spec.OtherValue},
		{sets("PORT", "hunter2"), "env.PORT", spec.StubLacks},
		{sets("LC_ALL", "de_DE"), "env.LC_ALL", spec.StubLacks},
		{func(c *call) { c.env["GONE"] = "1" }, "env.GONE", spec.StubLacks},
		{func(c *call) { delete(c.env, "DB") }, "env.DB", spec.CallLacks},
		{func(c *call) { delete(c.env, "HOST") }, "env.HOST", spec.CallLacks},
		{func(c *call) { c.stdin = []byte("stop\n") }, "stdin", spec.OtherText},
		{func(c *call) { c.args[1] = "/tmp/other" }, "the content of <q>", spec.OtherText},
		{func(c *call) { c.args[1] = "/tmp/none" }, "the content of <q>", spec.CallLacks},
	} {
		made := &call{
			args: []string{"-f", "/tmp/q"}, dir: "/srv", env: map[string]string{"DB": "app", "HOST": "a"}, stdin: []byte("go\n"),
			started: func(string) bool { return true },
			readFile: func(path string) ([]byte, error) {
				text, found := map[string]string{"/tmp/q": "select 1", "/tmp/same": "select 1", "/tmp/other": "drop"}[path]
				if !found {
					return nil, fs.ErrNotExist
				}
				return []byte(text), nil
			},
		}
		c.change(made)
		miss := nearest(map[int]*spec.Stub{0: {When: "*", Dir: "/x", HasArgs: true, Args: []string{"-g"}}, 3: stub}, made)
		if miss.Key != c.key || miss.How != c.how || miss.UsedUp != (c.key == "") || strings.Contains(fmt.Sprint(miss), "hunter2") {
			t.Errorf("want %q and %d, got %+v", c.key, c.how, miss)
		}
	}
}

func TestAnEmptyListOfArgumentsAllowsNone(t *testing.T) {
	for _, c := range []struct {
		hasArgs bool
		args    []string
		matches bool
	}{
		{true, nil, true},
		{true, []string{"-a"}, false},
		{false, []string{"-a"}, true},
	} {
		m := compare(&spec.Stub{When: "*", HasArgs: c.hasArgs}, &call{args: c.args}, nowhere)
		if matches := m.part == nowhere; matches != c.matches {
			t.Errorf("%+v: got %v, %+v", c, matches, m.miss)
		}
	}
}

func TestAStubReadsOnlyWhatDecides(t *testing.T) {
	for _, c := range []struct {
		patterns   []string
		fed, wants string
	}{
		{nil, "a\nb\n", "a\nb\n"},
		{[]string{"a\n"}, "a\nb\n", ""},
		{[]string{"a\n*", "c\n"}, "a\nb\n", "b\n"},
		{[]string{"c\n", "a\n*"}, "a\nb\n", "b\n"},
		{[]string{"a\nb\n", "*"}, "a\nb\n", ""},
	} {
		from := strings.NewReader(c.fed)
		a := answerer{in: input{from: from}, stubScript: stubScript{Stubs: map[int]*spec.Stub{9: {When: "*"}}}}
		for i, pattern := range c.patterns {
			a.Stubs[i] = &spec.Stub{When: "*", HasStdin: true, Stdin: []byte(pattern)}
		}
		a.readInput()
		if left, _ := io.ReadAll(from); string(left) != c.wants {
			t.Errorf("%+v: it left %q", c, left)
		}
	}
}
