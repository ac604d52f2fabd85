package format

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// warnsOf checks how the only warning begins. For "" there must be none.
func warnsOf(t *testing.T, name string, o Options, warningByText map[string]string) {
	t.Helper()
	for text, want := range warningByText {
		got := mustParse(t, name, text, o).Warnings
		if len(got) != min(len(want), 1) || want != "" && !strings.HasPrefix(got[0], want) {
			t.Errorf("%.80q:\n got %q\nwant %s", text, got, want)
		}
	}
}

func beginWith[T error](got []T, want []string) bool {
	return slices.EqualFunc(got, want, func(err T, start string) bool { return strings.HasPrefix(err.Error(), start) })
}

func TestPrometheusRulesThatDependOnTheConsumer(t *testing.T) {
	warnsOf(t, "prometheus", Options{}, map[string]string{
		"a 1 5\nnode_load1 1\nnode_textfile_scrape_error 0\n": "",
		"a 1\nb{__c=\"d\"} 1\ne{__f=\"g\"} 1\n":               `line 2: the label "__c" begins with __`,
		"a 1 +1\n":                                            "line 1: the timestamp has a plus sign",
		"# TYPE h gaugehistogram\n":                           "line 1: the type gaugehistogram",
		"h_sum 1\n" + aHistogram + "h_count 1\n":              `line 3: the families "h_sum" and "h"`,
	})
	warnsOf(t, "prometheus", Options{Textfile: true}, map[string]string{
		"a 1\nnode_load1 1\n": `line 2: node_exporter serves "node_load1" itself`,
	})
	rejects(t, "prometheus", Options{}, map[string]string{
		aSummary + "s{d=\"a\"} 41\n": `line 2: "s" is part of a summary but has no number as its quantile`,

		aHistogram + "h_bucket{le=\"1\"} 1\nh_bucket{le=\"1.0\"} 1\n": `line 3: the series h_bucket{le="1"}`,
	})
}

func TestConflictsNameBothFiles(t *testing.T) {
	files := []Textfile{{Name: "unparsed"}, {"json", mustParse(t, "json", "1", Options{})}}
	for i, text := range []string{
		"# HELP a x\na 1\nb 1\nc{d=\"1\"} 1\n", "# HELP a y\na 1\na{e=\"1\"} 1\n",
		"# TYPE b gauge\nb 1\nc{d=\"1\"} 2\n",
	} {
		files = append(files, Textfile{fmt.Sprint(i), mustParse(t, "prometheus", text, Options{})})
	}
	want := []string{
		`0 and 1 give "a" the HELP texts "x" and "y"`, `0 and 2 give "b" the types untyped and gauge`,
		`0 and 2 both hold the series c{d="1"}`,
	}
	if got := Conflicts(files); !beginWith(got, want) {
		t.Errorf("got %q", got)
	}
	if got := Conflicts(slices.Repeat(files, 20)); len(got) != maxFindings {
		t.Errorf("got %d conflicts", len(got))
	}
}

func TestMuninSettingsAndSections(t *testing.T) {
	const reopened = "multigraph g\na.value 1\nmultigraph h\nmultigraph g\nb.value 2\n"
	rejects(t, "munin", Options{}, map[string]string{
		"a.label A\na.type gauge\n":             `line 2: the type of "a" is "gauge"`,
		"a.min None\na.max 100%\n":              `line 1: the min of "a" is "None"`,
		"a.max 100%\n":                          `line 1: the max of "a" is "100%"`,
		"a.min 0.000000000000000000001\n":       `line 1: the min of "a"`,
		"a.min 0\na.max -inf\n":                 `line 2: the field "a" has min 0 and max -Inf`,
		"a.max 5\na.min 5\n":                    `line 2: the field "a" has min 5 and max 5`,
		"a.value 1\n# timeout is 5\n":           `line 2: holds "# timeout"`,
		"a.info x # timeouts\n":                 `line 1: holds "# timeout"`,
		reopened:                                `line 4: opens the section "g" again`,
		"a.label A\na.value 1.0\na.type DERIVE": `line 2: the field "a" is a DERIVE`,
	})
	warnsOf(t, "munin", Options{}, map[string]string{
		"a.type gauge\na.type DDERIVE\na.min -1e3\na.max U\nb.min\nb.max inf\n": "",
		"multigraph g\na.label A\nb.label B\n" + reopened:                       "",
		"multigraph g\nmultigraph g\na.value 1\n# a timeout\n":                  "",
		"a.value 1.5\na.type DERIVE\nb.value 2\n":                               "",
		"graph_title T\na.label A\nb.value 1\n":                                 `line 3: the field "b" has a value`,
		"a.max 18446744073709551615\n":                                          "line 1: RRDtool reads only the first",
	})
}

// The expected results are those of Munin 2.0.73's parse_service_data and of `rrdtool update` 1.7.2.
func TestMuninValuesAreReadAsTheMasterAndRRDtoolDo(t *testing.T) {
	accepts(t, "munin", Options{}, map[string]string{
		"a.value 12 kB\nb.value 17:2\t# c\n": "a{}=12 b{}=2",
		"a.value UNKNOWN\nb.value -nan\n":    "a{}=<nil> b{}=<nil>",
		"disk sda.value 3\n":                 "disk sda{}=3",
	})
	warnsOf(t, "munin", Options{}, map[string]string{
		"a.value 12 kB\n":    `line 1: the master stores "12", and ignores "kB"`,
		"a.value NaN\n":      `line 1: RRDtool stores "NaN" as unknown`,
		"a.value -inf\n":     `line 1: RRDtool stores "-inf", which spoils`,
		"disk sda.value 3\n": `line 1: the master files the field "disk sda" as "disk_sda"`,
		"a.label A\na.type DERIVE\na.value Unknown\n": "line 3: RRDtool stores",
	})
	rejects(t, "munin", Options{}, map[string]string{
		"a.label A\na.value 12 kB\n":              `line 2: field "a": in a config the master keeps "kB"`,
		"graph_title T\ndisk sda.value 3\n":       `line 2: the field name "disk sda" holds a space`,
		"a.label A\na.type DERIVE\na.value nan\n": `line 3: the field "a" is a DERIVE`,
		"a.value cannot connect\n":                `line 1: field "a": "cannot" is not a number`,
	})
}

func TestMuninFetchIsCheckedAgainstConfig(t *testing.T) {
	outline := func(text string) *Outline { return mustParse(t, "munin", text, Options{}).Outline }
	config := outline("a-b.label A\nc.type COUNTER\nd.type DERIVE\n" +
		"multigraph g\ne.label E\nmultigraph g.x\nf.label F\n")
	for text, want := range map[string][]string{
		"a_b.value -1.5\nc.value 5:12\nc.value 6:U\nd.value -1\nmultigraph g.x\nf.value 1\n": nil,

		"c.value 12.0\nd.value 1e3\n":    {`line 1: the field "c" is a COUNTER`, `line 2: the field "d" is a DERIVE`},
		"c.value 1:1\nc.value 2:-1\n":    {`line 2: the field "c" is a COUNTER, so RRDtool stores nothing for a neg`},
		"d.value +1\n":                   {`line 1: the field "d" is a DERIVE`},
		"multigraph g\nf.value 1\n":      {`line 2: the field "f" of the graph "g" is not in the config`},
		"multigraph other\ne.value 1\n":  {`line 2: the field "e" of the graph "other" is not in the config`},
		"multigraph plugin\nc.value 1\n": {`line 2: the field "c" of the graph "plugin" is in another section`},
		"e.value 1\nf.value 1\n":         {`line 2: the field "f" is not in`, `line 1: the field "e" is in another`},
	} {
		got := config.Check(outline(text))
		if !beginWith(got, want) {
			t.Errorf("%q:\n got %v\nwant %q", text, got, want)
		}
		for _, problem := range got {
			if problem.Warning != strings.Contains(problem.Text, "another section") {
				t.Errorf("%q: Warning is %v for %v", text, problem.Warning, problem)
			}
		}
	}
	fetch, none := outline("z.value 1\n"), mustParse(t, "json", "1", Options{}).Outline
	if !config.IsConfig() || fetch.IsConfig() || none.IsConfig() || outline("").IsConfig() {
		t.Error("IsConfig is true of the wrong outlines")
	}
	if got := slices.Concat(none.Check(fetch), config.Check(none), fetch.Check(fetch)); len(got) > 0 {
		t.Errorf("got %v without both a config and a fetch", got)
	}
}

func TestNagiosStatusInOtherWords(t *testing.T) {
	healthy := Options{Exit: new(0)}
	rejects(t, "nagios", healthy, map[string]string{
		"Unknown - no answer":         "line 1: says Unknown, but the exit code is 0",
		"Critical: full":              "line 1: says Critical",
		"Critical: 95% full":          "line 1: says Critical",
		"CRIT - full":                 "line 1: says CRIT",
		"DISK WARN 91% used":          "line 1: says WARN",
		"check_disk: warning - 91%":   "line 1: says warning",
		"critical|a=1":                "line 1: says critical",
		"Disk CRITICAL - full":        "line 1: says CRITICAL",
		"DISK CRITICAL only 1% free":  "line 1: says CRITICAL",
		"Unknown users CRITICAL - 31": "line 1: says CRITICAL",
		"\nCRITICAL: full":            "line 2: says CRITICAL",
	})
	warnsOf(t, "nagios", healthy, map[string]string{
		"No CRITICAL alerts found": "", "Queue is not CRITICAL": "", "Critical: 0, warning: 0": "", "ok - fine": "",
		"Unknown: 2, up: 7": "", "Critical services are up": "", "Warnings: 3": "", "Jobs critical: OK": "",
		"Ok: no CRITICAL alerts":      "",
		"Warning: cold, DISK OK":      "line 1: says Warning",
		"Last warning: yesterday":     "line 1: says warning",
		"Checked CRITICAL paths only": "line 1: says CRITICAL",
	})
	warnsOf(t, "nagios", Options{Exit: new(2)}, map[string]string{"Critical: sda OK": "", "Backup not OK": ""})
}

func TestNagiosLayoutsOfOtherConsumers(t *testing.T) {
	const eachLine = "OK | a=1\nsda | b=2\nsdb | c=3\n"
	accepts(t, "nagios", Options{}, map[string]string{
		eachLine: "a{}=1 b{}=2 c{}=3", "OK|a=1;U;U;U;U": "a{}=1", "\nOK|a=1": "a{}=1", "OK\n|\n'a|b'=1": "a|b{}=1",
	})
	rejects(t, "nagios", Options{}, map[string]string{
		"OK\nx|a=1\nb=None": `line 3: performance data "b"`, eachLine + "x | y": `line 4: performance data "y"`,
	})
	padded := func(end int) string { return "OK\n" + strings.Repeat("x", end-len("OK\n|a=1")) + "|a=1  \n" }
	warnsOf(t, "nagios", Options{}, map[string]string{
		eachLine:           "line 3: has performance data after a further |",
		"OK\nx|a=1\nwords": "line 3: is text after the performance data",
		"\n\nOK":           "line 1: is blank",
		padded(8192):       "",
		padded(8193):       "line 2: performance data goes past byte 8192",
	})
}

func TestInfluxLimits(t *testing.T) {
	withKey := func(size int) string { return "m,t=" + strings.Repeat("x", size-len("m,t=f")-4) + " f=1" }
	rejects(t, "influx", Options{}, map[string]string{
		"m\tx f=1": "line 1: a name or tag", "m,t=a\rb f=1": "line 1: a name or tag",
		"m f\t=1":                   "line 1: a name or tag",
		withKey(65536):              "line 1: the measurement, tags and field key take 65536 bytes",
		"m f=1 9223372036854775807": "line 1: the timestamp 9223372036854775807 is outside",
	})
	warnsOf(t, "influx", Options{}, map[string]string{
		withKey(65535): "", "\tm f=\"a\tb\" 1700000000000000000": "",
		"m f=1 1700000000":       "line 1: the timestamp 1700000000 falls in 1970",
		"m f=1 1700000000000000": "line 1: the timestamp 1700000000000000 falls in 1970",
		"m,t=\x01 f=1":           `line 1: a name or tag holds '\x01'`,
	})
}

func TestCSVOfOtherDialects(t *testing.T) {
	const semicolons = "line 1: the fields are separated by semicolons"
	rejects(t, "csv", Options{}, map[string]string{
		"a;b\n1;2\n": semicolons, "a;b\n1,5;2\n": semicolons, "\"a\";\"b\"\n": semicolons, "a;\"b\"\n": semicolons,
		"a;b\n2;\"x\"\n": semicolons, "sep=;\na;b\n": semicolons,
		"a\tb\n1\t2\n":       "line 1: the fields are separated by tabs",
		"a,b\r\r\n1,2\r\r\n": `line 1: ends in "\r\r\n"`,
		"a\n\"1\"\r\r\n":     `line 2: ends in "\r\r\n"`,
	})
	rejects(t, "csv", Options{Columns: []string{"a", "b"}}, map[string]string{"1;2\n": semicolons})
	warnsOf(t, "csv", Options{Columns: []string{"a"}}, map[string]string{"1;2\n": ""})
	warnsOf(t, "csv", Options{}, map[string]string{
		"note\nx;y\n": "", "\"a;b\"\n1;2\n": "", "a;b,c\n1;2,3\n": "", "size; bytes\n1\n": "", "a\n\"\r\r\n\"\n": "",
		"a;b\n1;2\n3\n": "line 1: is read as one column",
		"a;b\n":         "line 1: is read as one column",
		"a,b\r1,2\r":    "line 1: holds a carriage return",
	})
}
