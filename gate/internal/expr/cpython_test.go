package expr

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gate/gate/gate/internal/format"
)

var (
	seed  = flag.Uint64("expr.seed", 1, "seed of the generated expressions")
	cases = flag.Int("expr.cases", 10000, "how many expressions to compare with python3")
)

const (
	sampleText = "caf\xc3 é\xa9\nOK 1,2 \xed\xb2\x80\n"
	sampleJSON = `{"n": 42, "big": 123456789012345678901234567890, "list": [4, 2.0, -1], "names": ["sda", "sdb"],
		"sub": {"a": 1, "b": 2.5}, "stray": {"a": 1, "k\udcff": ["\udcc3"]}}`
)

func sampleNames(t testing.TB) map[string]any {
	return map[string]any{
		"text":  sampleText,
		"lines": strings.Split(sampleText, "\n"),
		"data":  parsed(t, "json", sampleJSON),
	}
}

// lazyNames is sampleNames with the lists of a long output, which make their items as they are read.
func lazyNames(t testing.TB) map[string]any {
	padded := sampleJSON + strings.Repeat(" ", 1<<20)
	lines := format.Lines(sampleText + "\n")
	return map[string]any{"text": sampleText, "lines": lines, "data": parsed(t, "json", padded)}
}

// canonical matches the function of that name in testdata/oracle.py.
func canonical(m *machine, value any) string {
	each := func(value any) (texts []string) {
		items, _ := m.collect(value)
		for _, item := range items {
			texts = append(texts, canonical(m, item))
		}
		return texts
	}
	switch kind := classOf(value); kind {
	case "set":
		return "{" + strings.Join(slices.Sorted(slices.Values(each(value))), " ") + "}"
	case "dict":
		d, _ := asMapping(value)
		return "dict" + canonical(m, m.items(view{itemsView, d}))
	case "list", "tuple":
		return string(kind) + "(" + strings.Join(each(value), " ") + ")"
	}
	return m.repr(value)
}

// ourAnswer is not ok if the evaluator declines to give one.
func ourAnswer(t *testing.T, source string, names map[string]any) (answer string, ok bool) {
	e, err := Compile(source)
	if err != nil && strings.Contains(err.Error(), "always true") && !strings.Contains(err.Error(), "generator") {
		// No assertion as a whole, but its value can still be compared.
		e, err = Compile("[(" + source + ")][0]")
	}
	if err == nil {
		run := e.run
		e.run = func(m *machine, f *frame) any { return canonical(m, run(m, f)) }
		var value any
		if value, err = newMachine().evaluate(e, names); err == nil {
			return value.(string), true
		}
	}
	if errors.Is(err, errInternal) {
		t.Errorf("%s: %v", source, err)
	}
	raised, ok := errors.AsType[exception](err)
	return "raises " + raised.kind, ok
}

// compareWithCPython returns how many sources had an answer to compare. Only those go to CPython,
// which has no budget.
func compareWithCPython(t *testing.T, sources []string) int {
	names, lazy := sampleNames(t), lazyNames(t)
	var asked, ours []string
	for _, source := range sources {
		if answer, ok := ourAnswer(t, source, names); ok {
			asked, ours = append(asked, source), append(ours, answer)
			if other, _ := ourAnswer(t, source, lazy); other != answer {
				t.Errorf("%s\n  over slices:     %.300s\n  over lazy lists: %.300s", source, answer, other)
			}
		}
	}
	request, err := json.Marshal(
		map[string]any{"text": hex.EncodeToString([]byte(sampleText)), "data": sampleJSON, "sources": asked})
	if err != nil {
		t.Fatal(err)
	}
	python := exec.CommandContext(t.Context(), "python3", "-I", "testdata/oracle.py")
	python.Stdin, python.Stderr = bytes.NewReader(request), os.Stderr
	output, err := python.Output()
	if err != nil {
		t.Fatal(err)
	}
	var reply struct {
		Minor   int
		Answers []string
	}
	if err := json.Unmarshal(output, &reply); err != nil {
		t.Fatal(err)
	}
	if reply.Minor < 10 {
		t.Skipf("python3 is 3.%d, which lacks parts of the language under test", reply.Minor)
	}
	differences, mayHoldSet := 0, regexp.MustCompile(`[{|&^]|set\(|keys\(`)
	for i, theirs := range reply.Answers {
		// The kind of exception varies between versions, and with which bad member of a set comes first.
		bothRaise := strings.HasPrefix(theirs, "raises ") && strings.HasPrefix(ours[i], "raises ")
		if ours[i] == theirs || bothRaise && (reply.Minor != 11 || mayHoldSet.MatchString(asked[i])) {
			continue
		}
		t.Errorf("%s\n  we:      %.300s\n  CPython: %.300s", asked[i], ours[i], theirs)
		differences++
		if differences == 20 {
			t.FailNow()
		}
	}
	return len(asked)
}

func TestGeneratedExpressionsAgreeWithCPython(t *testing.T) {
	random, rules := rand.New(rand.NewPCG(*seed, 0)), pythonGrammar()
	sources := make([]string, *cases)
	for i := range sources {
		sources[i] = rules.generate(random, 'a', 1+i%3)
		// Bare, it runs as a condition, which is compiled apart from a value.
		if i%4 != 0 {
			sources[i] = "[" + sources[i] + "][0]"
		}
	}
	compared := compareWithCPython(t, sources)
	t.Logf("compared %d of %d", compared, len(sources))
	if compared < len(sources)*9/10 {
		t.Errorf("only %d of %d expressions had an answer", compared, len(sources))
	}
}

func TestCharactersAgreeWithCPython(t *testing.T) {
	var sources []string
	for _, block := range [][2]rune{{0, 0x530}, {0x2000, 0x2070}, {0x2150, 0x2189}, {0x4e00, 0x4e10}, {0xd7fe, 0xd802}} {
		for r := block[0]; r < block[1]; r++ {
			for _, form := range []string{
				"[c.lower(), c.islower(), c.isupper()]", "c.upper()", "c.isdigit()", "c.isnumeric()", `int(c + "1")`,
				`[c.isalpha(), c.isalnum(), c.isdecimal(), c.isspace(), (c + "x").splitlines(), c.split(), ord(c)]`,
			} {
				sources = append(sources, fmt.Sprintf("[%s for c in chr(%d)]", form, r))
			}
		}
	}
	if compared := compareWithCPython(t, sources); compared < len(sources)*3/4 {
		t.Errorf("only %d of %d expressions had an answer", compared, len(sources))
	}
}

func TestCornersAgreeWithCPython(t *testing.T) {
	sources := choices(`
		round(2.567, 2); round(2.675, 2); round(0.5); round(-25, -1); round(1.7e308, -308); round(-0.4, 0); round(5, -400)
		-2 ** 2; 2 ** -1; 2 ** 3 ** 2; 1 - 2 - 3; not 1 == 2; 1 < 2 < 2; (1 < 2) < 2; 1 if 0 else 2 if 0 else 3; 1 | 2 ^ 3 & 4 << 1
		(-1) ** (10**30 + 1); 0 ** 10**30; 0 << 10**9; -1 >> 10**9; 10**400 / 10**399; 0 / -5; 1 / 10**400; 2**53 + 1 > 2.0**53
		1_000.0_1e1_0; 0b1_1; 0o17; 0x0b1; 1e1_0; 1.e2; "\101\x41\u0041\q"; """a'"b"""; "1_0 := f'' # for ,"; u"é"; 1 # why
		{1} & {1.0}; {1, 2} & {1.0}; {1: 0}.keys() & {1.0}; {1.0, 2}.intersection([1]); {1} in {1}; {(1, 2.0)} == {(True, 2)}
		chr(0xdcc3) + chr(0xdca9) == "é"; chr(0xdca9) in "é"; len(text); text.replace("", "|"); chr(0xdc80) < "\ue000"
		data["stray"]["k" + chr(0xdcff)]; data["k" + chr(0xdcff)]; {"a": 1}.items() <= data["sub"].items(); data[1,]
		[lines for lines in lines]; [x for x in [1] for x in [x, x]]; sorted({3, 1, 2}); sum({1.0, 2.0, 3}); max({"a", "b"})
		any(1 / x for x in [1, 0]); any([1 / x for x in [1, 0]]); 10**15 in range(10**16); sorted([1, True, 1.0], reverse=True)`)
	if compared := compareWithCPython(t, sources); compared != len(sources) {
		t.Errorf("only %d of %d expressions had an answer", compared, len(sources))
	}
}
