package format

import (
	"encoding/json"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// fuzz checks what every format promises, whatever the input.
func fuzz(f *testing.F, name string, seeds ...string) {
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
	message := regexp.MustCompile(`^line [1-9]\d*: [^\n]{1,700}$`)
	f.Fuzz(func(t *testing.T, raw []byte) {
		if guess := Guess(raw); guess != "" && !slices.Contains(Names(), guess) {
			t.Errorf("guessed %q", guess)
		}
		d, err := Parse(name, raw, Options{Exit: new(0)})
		if err != nil {
			if !message.MatchString(err.Error()) || !utf8.ValidString(err.Error()) {
				t.Errorf("the error is not one short line with a line number: %q", err)
			}
			return
		}
		if name == "json" && !d.Empty && !json.Valid(raw) {
			t.Error("accepted invalid JSON")
		}
		for _, warning := range d.Warnings {
			if !message.MatchString(warning) || !utf8.ValidString(warning) {
				t.Errorf("the warning is not one short line with a line number: %q", warning)
			}
		}
		for _, name := range d.Required() {
			if !d.Has(name) {
				t.Errorf("%q is required but missing", name)
			}
		}
		keys := d.Keys()
		if !slices.IsSorted(keys) || len(slices.Compact(slices.Clone(keys))) != len(keys) {
			t.Errorf("the keys are not sorted and distinct: %q", keys)
		}
		d.Has(string(raw)) // must not panic on a malformed name
	})
}

func FuzzJSON(f *testing.F) {
	fuzz(f, "json", `{"a.b": [1, -2.5e3, {"c": null}], "\udcff\n": "\ud83d\ude00"}`, `[{"a": true}, NaN]`)
}
func FuzzJSONLines(f *testing.F) { fuzz(f, "jsonl", "{\"a\": 1}\r\n[{\"b\": false}]\n") }
func FuzzCSV(f *testing.F)       { fuzz(f, "csv", "a,b\r\n1,\"x\"\"\ny\"\n") }
func FuzzPrometheus(f *testing.F) {
	fuzz(f, "prometheus", histogram, "a{b=\"\\\n", "# HELP a b\\n\n{\"a\",\"b\"=\"\\\"\"} NaN 5\n",
		"# TYPE s summary\ns{quantile=\"0.5\"} 1\n")
}
func FuzzNagios(f *testing.F) {
	fuzz(f, "nagios", "DISK OK - x | 'a''b'=1.5MB;~:2;@3:4;0;9\ny | b=U\nc=1\n")
}
func FuzzMunin(f *testing.F) {
	fuzz(f, "munin", "graph_title T\na.label A\n", "multigraph a.b\na.value 1:2\nb.value U\n")
}
func FuzzInflux(f *testing.F) { fuzz(f, "influx", "m\\ x,t=a\\,b f=1i,s=\"a\\\"\",b=t,u=1u 5\n") }

// BenchmarkParse reads outputs of the largest size that a leg may print by default, in a usual shape and in the
// shape that takes the most memory. It reports what the document keeps as well as what is allocated.
func BenchmarkParse(b *testing.B) {
	const record = `{"device": "sd%d", "temp": 41.5, "ok": true}`
	for _, output := range []struct{ name, shape, head, line, tail string }{
		{"json", "usual", "[", record + ",\n", "0]"},
		{"json", "dense", "[", strings.Repeat("[", 900) + strings.Repeat("]", 900) + ",", "0]"},
		{"jsonl", "usual", "", record + "\n", ""},
		{"jsonl", "dense", "", "[[1]]\n", ""},
		{"csv", "usual", "device,temp,ok\n", "sd%d,41.5,true\n", ""},
		{"csv", "dense", "a,b,c,d\n", ",,,\n", ""},
		{"prometheus", "usual", "", "disk_bytes{device=\"sd%d\",mode=\"read\"} 41.5\n", ""},
		{"prometheus", "dense", "", "a%d 1\n", ""},
		{"nagios", "usual", "OK |", " sd%d=41.5MB;80;90", ""},
		{"nagios", "dense", "OK |", " a=.1", ""},
		{"munin", "usual", "", "sd%d.value 41.5\n", ""},
		{"munin", "dense", "", "a%d.min 1\n", ""},
		{"influx", "usual", "", "disk,device=sd%d temp=41.5,ok=t\n", ""},
		{"influx", "dense", "m ", "a=.1,", "a=1"},
	} {
		b.Run(output.name+"/"+output.shape, func(b *testing.B) {
			raw := []byte(output.head + numbered(output.line, 16<<20) + output.tail)
			before := liveBytes()
			var document *Document
			b.ReportAllocs()
			for b.Loop() {
				var err error
				if document, err = Parse(output.name, raw, Options{}); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric((liveBytes()-before)/1e6, "MB-kept")
			runtime.KeepAlive(document)
			runtime.KeepAlive(raw)
		})
	}
}

func liveBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
