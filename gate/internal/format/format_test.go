package format

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// render writes a value so that its types and its order show.
func render(value any) string {
	var pieces []string
	switch v := value.(type) {
	case *Object:
		for key, item := range v.All() {
			pieces = append(pieces, key+":"+render(item))
		}
		return "{" + strings.Join(pieces, " ") + "}"
	case []any, *List:
		items, _ := AsList(v)
		for item := range items.all() {
			pieces = append(pieces, render(item))
		}
		return "[" + strings.Join(pieces, " ") + "]"
	case string:
		return fmt.Sprintf("%q", v)
	case float64:
		return fmt.Sprintf("%vf", v)
	}
	return fmt.Sprint(value)
}

// renderData is render, but gives a series as name{labels}=value.
func renderData(d *Document) string {
	if !d.Metrics {
		return render(d.Data)
	}
	var pieces []string
	for _, item := range d.Data.([]any) {
		name, _ := item.(*Object).Get("name")
		labels, _ := item.(*Object).Get("labels")
		value, _ := item.(*Object).Get("value")
		pieces = append(pieces, name.(string)+render(labels)+"="+render(value))
	}
	return strings.Join(pieces, " ")
}

func mustParse(t testing.TB, name, text string, o Options) *Document {
	t.Helper()
	d, err := Parse(name, []byte(text), o)
	if err != nil {
		t.Fatalf("%s %q: %v", name, text, err)
	}
	return d
}

func accepts(t *testing.T, name string, o Options, dataByText map[string]string) {
	t.Helper()
	for text, want := range dataByText {
		if got := renderData(mustParse(t, name, text, o)); got != want {
			t.Errorf("%q:\n got %s\nwant %s", text, got, want)
		}
	}
}

// rejects checks how each error begins.
func rejects(t *testing.T, name string, o Options, errorByText map[string]string) {
	t.Helper()
	for text, want := range errorByText {
		if _, err := Parse(name, []byte(text), o); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.80q:\n got %v\nwant %s", text, err, want)
		}
	}
}

type catalogWant struct{ has, lacks, required, keys []string }

func (want catalogWant) check(t *testing.T, name, text string) {
	t.Helper()
	d := mustParse(t, name, text, Options{})
	for _, name := range slices.Concat(want.has, want.required, want.lacks) {
		if got := d.Has(name); got == slices.Contains(want.lacks, name) {
			t.Errorf("Has(%q) = %v", name, got)
		}
	}
	if got := d.Required(); !slices.Equal(got, want.required) {
		t.Errorf("Required() = %q, want %q", got, want.required)
	}
	if got := keysOf(d); !slices.Equal(got, want.keys) {
		t.Errorf("its series are %q, want %q", got, want.keys)
	}
}

// keysOf returns the keys by which a document's series are compared.
func keysOf(d *Document) (keys []string) {
	if series, isSeries := d.catalog.(*seriesList); isSeries {
		sorted, _ := new(Comparison).sortByKey(series, d.size)
		for _, entry := range sorted.entries {
			keys = append(keys, sorted.keyOf(entry))
		}
	}
	return slices.Compact(keys)
}

func TestWhatHoldsData(t *testing.T) {
	for name, texts := range map[string]struct{ empty, full []string }{
		"text":       {nil, []string{"x", "\xff"}},
		"json":       {[]string{"{}", "[]\n", "null", `""`}, []string{"0", "false", `{"a": []}`}},
		"jsonl":      {[]string{"{}\nnull\n"}, []string{"{}\n1\n"}},
		"csv":        {[]string{"a,b\n", "a,b\n,\n"}, []string{"a\n0\n"}},
		"prometheus": {[]string{"# HELP a b\n# TYPE a gauge\n"}, []string{"a NaN\n"}},
		"nagios":     {[]string{"| a=U\n"}, []string{"OK\n", "|a=1"}},
		"munin": {
			[]string{"a.value U\na.extinfo down\n", "multigraph a\n", "# x\n"},
			[]string{"graph_title T\n", "a.label A", "a.value 0"},
		},
		"openmetrics": {[]string{"# EOF\n", "# TYPE a gauge\n# EOF"}, []string{"a 0\n# EOF\n"}},
		"graphite":    {[]string{"a nan -1\n"}, []string{"a 0 -1\n"}},
		"opentsdb":    {nil, []string{"a 1700000000 0\n"}},
		"checkmk":     {[]string{"<<<a>>>\n\n<<<local>>>\n", "<<<>>>\nlost\n"}, []string{"<<<a>>>\n0\n", "0 a - b\n"}},
		"influx":      {[]string{"# x\n"}, []string{"m f=f"}},
	} {
		for _, text := range slices.Concat(texts.empty, texts.full, []string{"", " \r\n\n", bom}) {
			if got := mustParse(t, name, text, Options{}).Empty; got == slices.Contains(texts.full, text) {
				t.Errorf("%s %q: Empty = %v", name, text, got)
			}
		}
	}
}

func TestEncodingFaultsAreNamed(t *testing.T) {
	for _, name := range Names() {
		if name == "text" || name == "sqlite" {
			continue
		}
		rejects(t, name, Options{}, map[string]string{"\xff\xfea\x00": "line 1: is UTF-16"})
		if name != "checkmk" {
			rejects(t, name, Options{}, map[string]string{"é\ncaf\xe9\n": "line 2: byte 0xe9 is not UTF-8"})
		}
		if name != "csv" && name != "nagios" && name != "graphite" {
			rejects(t, name, Options{}, map[string]string{bom + "1\n": "line 1: starts with a byte order mark"})
		}
	}
}

func TestTextHasNoNames(t *testing.T) {
	accepts(t, "text", Options{}, map[string]string{"a\xff\r\n": `"a\xff\r\n"`})
	catalogWant{lacks: []string{"a"}}.check(t, "text", "a")
}

func TestUnknownFormat(t *testing.T) {
	rejects(t, "yaml", Options{}, map[string]string{"": `unknown format "yaml"; the formats are text, json`})
}

func TestGuess(t *testing.T) {
	for want, texts := range map[string][]string{
		"json":        {"{}", " [1]\n", `{"a": NaN, "b": -Infinity}`, bom + `{"a": 1}`},
		"prometheus":  {"# HELP a b\n", "a 1\n# TYPE b gauge\r\n", "# TYPE a counter\na_total 1\n# EOF\n"},
		"openmetrics": {"# TYPE a info\na_info 1\n# EOF\n", "# TYPE a gauge\na 1\n# EOF", "# HELP a b\na x\n# EOF\n"},
		"checkmk": {"<<<a>>>", "\n<<<a:sep(0)>>>\r\n# TYPE a gauge\n", "<<<<db1>>>>\n", bom + "<<<a b>>>\n",
			"P backup age=3;5;9 OK - done\n", "P backup - OK: done\n", "cached(1,2) 0 a - OK - b\n", "2 \"a b\" - c\n",
			"0 a b=1 c\n"},
		"nagios": {"OK: fine", "DISK WARNING - 9% free\nmore", "Load OK|a=1", "check_x: CRITICAL: down"},
		"": {"", "1", `"a"`, "[INFO] up", "{}\n{}\n", "a 1\n", "# HELPFUL\n", "# TYPE in your name\n",
			"OK", "All OK now", "WARNING:root:careful", "OKAY: fine", "hello\nOK: fine", "a.value 1",
			"<<<<<<< HEAD\n", "0 a - b\n", "a 1\n# EOF\n", "a.b 1 1700000000\n", "SQLite format 3\x00"},
	} {
		for _, text := range texts {
			if got := Guess([]byte(text)); got != want {
				t.Errorf("Guess(%q) = %q, want %q", text, got, want)
			}
		}
	}
}

func TestRecognise(t *testing.T) {
	for want, texts := range map[string][]string{
		"prometheus":  {"a 1 1700000000\n", "# TYPE a gauge\n\na 1\n# EOF\n"},
		"openmetrics": {"a 1\n# EOF\n", "# TYPE a counter\na_total 1\n# EOF\n"},
		"graphite":    {"a.b 1 1700000000\n", "a;b=c 1 -1\n", "a.b 1700000000 1700000000\n", "a.b None 1700000000\n"},
		"opentsdb":    {"a.b 1700000000 1\n", "put a 1700000000000 1 b=c\n", "put a 1700000000 None b=c\n"},
		"checkmk":     {"<<<a>>>\nb\n", "0 \"a b\" - fine\n", "P a b=1;2;3\n", "0 a - no newline"},
		"":            {"3 disks are fine\n", "up 1 2 3\n", "SQLite format 3\x00"},
	} {
		for _, text := range texts {
			if got, _ := Recognise("", []byte(text)); got != want {
				t.Errorf("Recognise(%q) = %q, want %q", text, got, want)
			}
		}
	}
}

func TestLongParentsStayShortAndDistinct(t *testing.T) {
	long := strings.Repeat("k", 5000)
	keys := keysOf(mustParse(t, "influx", "m,t="+long+"a x=1\nm,t="+long+"b x=1\n", Options{}))
	if len(keys) != 2 || len(keys[0]) > 200 {
		t.Errorf("got %.300q", keys)
	}
}
