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
		same := Comparison{Report: func(d Difference) { t.Errorf("it differs from itself: %+v", d) }}
		if d.HasValues() {
			same.Documents(d, d)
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
func FuzzGraphite(f *testing.F) {
	fuzz(f, "graphite", "a.b 1_0.5 1700000000\na;b=c;b=d;name=e nan -1\r\na{b=\"\\\"\",c=\"d\"} 1e3 5")
}
func FuzzOpenTSDB(f *testing.F) {
	fuzz(f, "opentsdb", "put a.b 1700000000.123 1.5f c=é  c=é\r\n\n", "a 1700000000 -1\na\t1700000000 2 host=b\n")
}
func FuzzOpenMetrics(f *testing.F) {
	fuzz(f, "openmetrics", openHistogramText+"# EOF\n", "# TYPE s stateset\ns{s=\"\\x\",} 1 5\n{\"a.b\"} NaN\n# EOF",
		"# TYPE a_s counter\n# UNIT a_s s\n# HELP a_s b\na_s_total 1 2 # {c=\"d\"} 3 4\n# EOF\n")
}
func FuzzCheckmk(f *testing.F) {
	fuzz(f, "checkmk", "P 'a b' c=1MB;2:3;4|d=5 text\n<<<<h>>>>\n<<<local>>>\ncached(1,2) 0 a - b\n<<<<>>>>\n",
		"<<<a:sep(59):cached(1,2):persist(3):nostrip():encoding(cp1252)>>>\r\n b;\xe9\n<<<>>>\n")
}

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
		{"openmetrics", "usual", "# TYPE a counter\n", "a_total{device=\"sd%d\",mode=\"read\"} 41.5\n", "# EOF\n"},
		{"openmetrics", "dense", "", "a%d 1\n", "# EOF\n"},
		{"graphite", "usual", "", "servers.db1.disk.temp;device=sd%d 41.5 1700000000\n", ""},
		{"graphite", "dense", "", "%d 1 -1\n", ""},
		{"opentsdb", "usual", "", "put disk.temp 1700000000 41.5 host=db1 device=sd%d\n", ""},
		{"opentsdb", "dense", "", "%d 11 1\n", ""},
		{"checkmk", "usual", "", "P \"Disk sd%d\" temp=41.5;80;90 It is fine\n", ""},
		{"checkmk", "dense", "<<<a>>>\n", "a\n", ""},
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
