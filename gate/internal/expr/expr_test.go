package expr

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/gate/gate/gate/internal/format"
)

func parsed(t testing.TB, name, text string) any {
	t.Helper()
	document, err := format.Parse(name, []byte(text), format.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return document.Data
}

func compiled(t testing.TB, source string) *Expression {
	t.Helper()
	e, err := Compile(source)
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	return e
}

func TestCompileSaysWhatToWriteInstead(t *testing.T) {
	for source, want := range map[string]string{
		"":                                  "is empty",
		"len(dta)":                          "did you mean data?",
		"all(dsik for disk in data)":        "did you mean disk?",
		"xyzzy":                             "the names are text, lines and data",
		`re.search("a", text)`:              "`matches`",
		"math.isnan(data)":                  "x != x",
		`open("f")`:                         "no files",
		`__import__("os")`:                  "no files",
		"text.__class__":                    "unknown attribute",
		"data.disks":                        `["disks"]`,
		`text.startwith("a")`:               "did you mean .startswith()?",
		"lines.sort()":                      "use sorted",
		"text.isdigit":                      "is not called",
		"len":                               "is not called",
		"data()":                            "is a variable",
		"data[0]()":                         "only builtins and methods",
		"len()":                             "too few arguments",
		"text.lower(1)":                     "too many arguments",
		"sorted(data, cmp=len)":             "it takes key, reverse",
		"dict(a=1)":                         "takes no keyword",
		"sorted(data, key=len, key=len)":    "repeated",
		"sorted(key=len, data)":             "positional argument follows",
		"max(*data)":                        "*args",
		"[*data]":                           "unpacking",
		"[a for a, *b in data]":             "only names",
		"[x for y in data if x for x in y]": "used before",
		"sum(x for x in data, 0)":           "put parentheses",
		`f"{text}"`:                         "f-strings",
		`b"a" in text`:                      "drop the b",
		`"%d" % 1`:                          "formatting with %",
		`"\N{DASH}"`:                        `\N{...}`,
		`"\udcff"`:                          "chr(0xdcff)",
		`"\x+1"`:                            "invalid escape",
		"1j":                                "complex",
		"(n := 1)":                          ":= is not supported",
		"data is 1":                         "compare values with ==",
		"isinstance(data, int | float)":     "(int, float)",
		"lambda: 1":                         "only as key=",
		"max(data, key=lambda x=1: x)":      "plain parameters",
		"(x > 0 for x in data)":             "always true",
		"[x > 0 for x in data]":             "always true",
		`"len(data) > 5"`:                   "always true",
		`data, "is empty"`:                  "always true",
		"data = 1":                          "at the end of `data =`; compare with ==",
		"data && text":                      `"and"`,
		"assert data":                       "leave out",
		"data\nand text":                    "several lines",
		`"open`:                             "EOL while scanning",
		"text == “a”":                       "only inside a string",
		strings.Repeat("-", 5000) + "1":     "nested more than",
	} {
		if _, err := Compile(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Compile(%.40q) = %v, want an error with %q", source, err, want)
		}
	}
}

func TestFailureShowsItsParts(t *testing.T) {
	names := map[string]any{
		"text":  "a\x1b\xff\n",
		"lines": []string{"x", "", strings.Repeat("y", 500)},
		"data":  parsed(t, "json", `{"none": [], "used": 9, "size": 10, "disks": [{"t": 1}, {"t": 95}, {"t": 99}, {}]}`),
	}
	for source, want := range map[string]string{
		`len(data["none"]) > 0`:                         `len(data["none"]) = 0`,
		`len(data['none']) > -1 + 1`:                    `len(data['none']) = 0`,
		`data["none"]`:                                  `data["none"] = []`,
		`data["used"] > 0 and data["size"] < 5`:         `data["size"] = 10`,
		`data["used"] < 0 or data["size"] < 5`:          `data["used"] = 9, data["size"] = 10`,
		`not (data["none"] or data["size"])`:            `data["size"] = 10`,
		`data["used"] / data["size"] < 0.5`:             `data["used"] = 9, data["size"] = 10, data["used"] / data["size"] = 0.9`,
		`all(d["t"] < 90 for d in data["disks"])`:       `d = {'t': 95}, d["t"] = 95`,
		`all([d["t"] < 90 for d in data["disks"][:3]])`: `d = {'t': 95}, d["t"] = 95`,
		`all(d["t"] for d in data["disks"])`:            `d = {}`,
		`not any(l == "x" for l in lines)`:              `l = 'x'`,
		`any(d for d in data["none"])`:                  `data["none"] = []`,
		`all(lines)`:                                    `lines[1] = ''`,
		`text.startswith("OK")`:                         `text = 'a\x1b\udcff\n'`,
		`isinstance(data["used"], str)`:                 `data["used"] = 9`,
		`not lines[2]`:                                  `lines[2] = '` + strings.Repeat("y", 119) + `... (500 characters)`,
		`1 > 2`:                                         ``,
	} {
		if got := compiled(t, source).Eval(names); got.Holds || got.Parts != want {
			t.Errorf("%s: got %+v, want the parts %s", source, got, want)
		}
	}
}

func TestExceptionIsNotExhaustion(t *testing.T) {
	for source, want := range map[string]string{
		`data["disks"]`: "KeyError: 'disks'",
		`data < 1`:      "TypeError: '<' not supported between instances of 'dict' and 'int'",
		`data.lower()`:  "AttributeError: 'dict' object has no attribute 'lower'",
		`text`:          "NameError: name 'text' is not defined",
	} {
		got := compiled(t, source).Eval(map[string]any{"data": parsed(t, "json", "{}")})
		if got.Holds || got.Exhausted || fmt.Sprint(got.Err) != want {
			t.Errorf("%s: got %+v, want %s", source, got, want)
		}
	}
}

func TestDeclinesWhatIsCostlyOrUncertain(t *testing.T) {
	for source, want := range map[string]string{
		`9**9**9`:                                    "65536 bits",
		`1 << 10**10`:                                "65536 bits",
		`"a" * 10**10`:                               "memory",
		`[0] * 10**10`:                               "memory",
		`list(range(10**12))`:                        "memory",
		`("a" * 10**5).replace("", "b" * 10**5)`:     "memory",
		`("a" * 10**6).join(["b"] * 1000)`:           "memory",
		`all(x for x in range(1, 10**15))`:           "steps",
		`[[0] * 9000] * 9000 == [[0] * 9000] * 9000`: "steps",
		`str([x for x in [0] for _ in range(999) for x in [[x]]][-1])`: "nested",
		`list({"a", "b"})`:                         "order of a set",
		`next(x for x in {1, 2})`:                  "order of a set",
		`str({1, 2})`:                              "order of a set",
		`sum({0.1, 0.2, 0.3})`:                     "order of a set",
		`max({"a", "b"}, key=len)`:                 "order of a set",
		`sorted({"a", "b"}, key=len)`:              "order of a set",
		`any(1 / x for x in {1, 0})`:               "another order",
		`sorted([1, float("nan")])`:                "no order",
		`float("nan") in [float("nan")]`:           "NaN",
		`2 ** 0.3`:                                 "exponent",
		`str(10**5000)`:                            "4300",
		`"ﬁ".upper()`:                              "case of",
		`[list(g) + list(g) for g in [iter("a")]]`: "only once",
	} {
		got := compiled(t, source).Eval(nil)
		if got.Holds || !got.Exhausted || !strings.Contains(got.Err.Error(), want) {
			t.Errorf("%s: got %+v, want a refusal with %q", source, got, want)
		}
	}
}

func manySeries(t testing.TB) map[string]any {
	var text strings.Builder
	for i := range 200_000 {
		fmt.Fprintf(&text, "disk_bytes{device=\"sd%d\",mode=\"read\"} %d\n", i, i*7919%200_000)
	}
	return map[string]any{"lines": strings.Split(text.String(), "\n"), "data": parsed(t, "prometheus", text.String())}
}

const overEverySeries = `all(s["value"] >= 0 and s["labels"]["device"].startswith("sd") for s in data if s["name"] == "disk_bytes")`

func TestBudgetCoversLargeOutput(t *testing.T) {
	names := manySeries(t)
	for _, source := range []string{
		overEverySeries,
		`len({(s["name"], tuple(sorted(s["labels"].items()))) for s in data}) == len(data)`,
		`sorted(data, key=lambda s: s["value"])[-1]["value"] == 199_999`,
		`sum(float(l.split()[-1]) for l in lines if l) > 0`,
	} {
		if got := compiled(t, source).Eval(names); !got.Holds {
			t.Errorf("%s: %+v", source, got)
		}
	}
}

func TestInputIsSharedAndUnchanged(t *testing.T) {
	lines := []any{"b", "\xff", "a"}
	e := compiled(t, `sorted(lines)[0] + (lines[:1] + ["c"])[1] == "ac" and ord(lines[1]) == 0xdcff`)
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			if got := e.Eval(map[string]any{"lines": lines}); !got.Holds {
				t.Errorf("got %+v", got)
			}
		})
	}
	group.Wait()
	if !slices.Equal(lines, []any{"b", "\xff", "a"}) {
		t.Errorf("the input became %q", lines)
	}
}

func TestUsesIgnoresShadowedNames(t *testing.T) {
	const source = " all(data for data in lines)\n"
	e := compiled(t, source)
	if !e.Uses("lines") || e.Uses("data") || e.Uses("text") || e.String() != source {
		t.Errorf("%q uses %v", e, e.uses)
	}
}

func TestPrintedSourceMeansTheSame(t *testing.T) {
	random, rules, names := rand.New(rand.NewPCG(*seed, 1)), pythonGrammar(), sampleNames(t)
	for range 1000 {
		source := "[" + rules.generate(random, 'a', 3) + "]"
		want, ok := ourAnswer(t, source, names)
		if !ok {
			continue
		}
		tree, quote := parse(source)
		printed := printer{quote}.source(tree, bindsIf)
		if got, _ := ourAnswer(t, printed, names); got != want {
			t.Errorf("%s is %s, but it prints as %s, which is %s", source, want, printed, got)
		}
	}
}

func TestManualIsCompleteAndCompiles(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/assertions.md")
	if err != nil {
		t.Fatal(err)
	}
	mentions := func(name string) {
		if !strings.Contains(string(manual), "`"+name+"`") {
			t.Errorf("the manual does not list %s", name)
		}
	}
	for name := range builtins() {
		mentions(name)
	}
	for name := range methods() {
		mentions(name)
	}
	examples := regexp.MustCompile(`(?m)^  '(.*)',$`).FindAllSubmatch(manual, -1)
	if len(examples) == 0 {
		t.Error("the manual has no examples")
	}
	for _, example := range examples {
		compiled(t, string(example[1]))
	}
}

func FuzzCompileAndEval(f *testing.F) {
	random, rules, names := rand.New(rand.NewPCG(1, 2)), pythonGrammar(), sampleNames(f)
	for range 60 {
		f.Add(rules.generate(random, 'a', 2), sampleText)
	}
	f.Fuzz(func(t *testing.T, source, text string) {
		e, err := Compile(source)
		if err == nil {
			m := newMachine()
			m.steps, m.bytes = 100_000, 1<<20 // so that no input holds the fuzzer up
			_, err = m.evaluate(e, map[string]any{"text": text, "lines": names["lines"], "data": names["data"]})
			if parts := describe(m.parts); len(parts) > 2000 || !utf8.ValidString(parts) ||
				strings.ContainsFunc(parts, unicode.IsControl) {
				t.Errorf("the parts are not one short line: %q", parts)
			}
		}
		if errors.Is(err, errInternal) {
			t.Error(err)
		}
	})
}

func BenchmarkEval(b *testing.B) {
	names := manySeries(b)
	for name, source := range map[string]string{"series": overEverySeries, "budget": `all(x for x in range(1, 10**15))`} {
		b.Run(name, func(b *testing.B) {
			e := compiled(b, source)
			b.ReportAllocs()
			for b.Loop() {
				e.Eval(names)
			}
		})
	}
}
