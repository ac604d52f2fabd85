package format

import (
	"strings"
	"testing"
)

const histogram = `# TYPE h histogram
h_bucket{le="1",job="a"} 1
h_bucket{le="+Inf",job="a"} 2
h_sum{job="a"} 2.5
h_count{job="a"} 2
up_time 1
`

func TestPrometheus(t *testing.T) {
	accepts(t, "prometheus", Options{}, map[string]string{
		histogram: `h_bucket{le:"1" job:"a"}=1f h_bucket{le:"+Inf" job:"a"}=2f ` +
			`h_sum{job:"a"}=2.5f h_count{job:"a"}=2f up_time{}=1f`,
		"b 1 -5\n\n  Odd:Name { x = \"\\\"\\n\\\\}\" , }\t+Inf\n": `b{}=1f Odd:Name{x:"\"\n\\}"}=+Inff`,
		`{"a.b","c d"="é"} NaN` + "\n# EOF\n":                     `a.b{c d:"é"}=NaNf`,
	})
	rejects(t, "prometheus", Options{}, map[string]string{
		"a{x=\"1\",y=\"2\"} 1\nb 1\na{y=\"2\",x=\"1\"} 2\n": `line 3: the series a{x="1",y="2"} ` +
			"is repeated from line 1",
		"a 1\na{x=\"\"} 2\n":               "line 2: the series a is repeated",
		histogram + "h_sum{job=\"a\"} 1\n": "line 7: the series h_sum",
		"a{x=\"1\",x=\"2\"} 1\n":           `line 1: the label "x" is repeated`,
		"a 1\nb None\n":                    `line 2: expected float as value, got "None"`,
		"a 0x1p3\n":                        "line 1: expected float",
		"a{x=1} 1\n":                       `line 1: expected '"'`,
		"a-1\n":                            `line 1: invalid metric name "a-1"`,
		"a 1\nb 2":                         "line 2: the last line must end with a newline",
		"a 1 \n":                           "line 1: ends in a space",
		"a 1\r\n":                          "line 1: ends in a carriage return",
		"# TYPE a gauge\r\n":               "line 1: ends in a carriage return",
		"a 1\n# TYPE a gauge\na 1\n":       "line 2: second TYPE line",
		"\n# HELP a x\n# HELP a y\n":       "line 3: second HELP line",
		"a{" + strings.Repeat(`x="",`, 300) + "} 1\n":      "line 1: a series has more than 256 labels",
		"# TYPE h histogram\na 1\n{\"h_sum\",x=\"1\"} 1\n": "line 3: the reference parser crashes",
	})
	rejects(t, "prometheus", Options{Textfile: true}, map[string]string{
		"a 1\nb 1 1700000000\n": "line 2: has a timestamp",
	})
	catalogWant{
		has:      []string{"h", `h{job="a"}`, `h_bucket{job="a", le="+Inf"}`, "up_time{}", `up_time{job=""}`},
		lacks:    []string{"up", "helped", `h_sum{le="1"}`, `h{job="b"}`, `h{job=a}`, `h{job="a"}x`},
		required: []string{"h_bucket", "h_sum", "h_count", "up_time"},
		keys: []string{
			`h_bucket{job="a",le="+Inf"}`, `h_bucket{job="a",le="1"}`, `h_count{job="a"}`, `h_sum{job="a"}`, "up_time",
		},
	}.check(t, "prometheus", histogram+"# HELP helped Has no sample.\n")
}

func TestNagios(t *testing.T) {
	accepts(t, "nagios", Options{}, map[string]string{
		"DISK OK - fine | /=2643MB;5948;5958;0;5968\nlong a=1\ntext | /boot=68MB;88\n/home=6.5%\n": "/{}=2643 " +
			"/boot{}=68 /home{}=6.5f",
		bom + "OK|'it''s up'=-1e-3s;~:5;@1:2;; t=U c=5c;10:\r\n": "it's up{}=-0.001f t{}=<nil> c{}=5",
	})
	rejects(t, "nagios", Options{}, map[string]string{
		"OK|free space=1":  `line 1: performance data "free space=1" is not label=value`,
		"OK|a=None":        `line 1: performance data "a": the value "None" is not a number`,
		"OK|a=1,5":         `line 1: performance data "a": "1,5" holds a comma`,
		"OK|a=1.2.3":       `line 1: performance data "a": "1.2.3" is not a number`,
		"OK|a=1;None":      `line 1: performance data "a": warn is "None"`,
		"OK|a=1;;;;1:2":    `line 1: performance data "a": max is "1:2"`,
		"OK|a=1;2;3;4;5;6": `line 1: performance data "a": has more fields`,
	})
	catalogWant{lacks: []string{"b"}, required: []string{"/var", "a"}, keys: []string{"/var", "a", "b"}}.
		check(t, "nagios", "OK|/var=1 a=2 b=U")
}

func TestNagiosStatusAgreesWithExit(t *testing.T) {
	critical := Options{Exit: new(2)}
	accepts(t, "nagios", critical, map[string]string{
		"CRITICAL: was OK": "", "no status word": "", "sda OK, sdb CRITICAL": "", "3 OK of 5": "", "BOOK: lost": "",
	})
	const disagrees = "line 1: says OK, but the exit code is 2, which Nagios reads as CRITICAL"
	rejects(t, "nagios", critical, map[string]string{
		"OK": disagrees, "DISK OK - not CRITICAL": disagrees, "check_x: OK|a=1": disagrees, "[OK] fine\r\n": disagrees,
	})
	rejects(t, "nagios", Options{Exit: new(127)}, map[string]string{
		"UNKNOWN: x": "line 1: says UNKNOWN, but the exit code is 127",
	})
}

func TestMunin(t *testing.T) {
	accepts(t, "munin", Options{}, map[string]string{
		"# c\na.value 1\r\nb.value\tU\nmultigraph if.eth-0\na.value 17:2.5\na.value 18:-3 \n": `a{}=1 b{}=<nil> ` +
			`a{graph:"if.eth-0"}=2.5f a{graph:"if.eth-0"}=-3`,
	})
	rejects(t, "munin", Options{}, map[string]string{
		"a.value 1\ncannot connect\n": `line 2: "cannot connect" is neither`,
		"a.value None\n":              `line 1: field "a": "None" is not a number; print U`,
		"a.value 12kB\n":              `line 1: field "a": "12kB" is not`,
		"a.value\n":                   `line 1: field "a": "" is not`,
		"a-b.value 1\na_b.value 2\n":  `line 2: the field "a_b" has a second value`,
		"eth0.1.value 1\n":            `line 1: the field name in "eth0.1.value" holds a dot`,
		"config.ini not found\n":      `line 1: "ini" is not an attribute`,
		" a.value 1\n":                "line 1: starts with a space",
		"multigraph a..b\n":           `line 1: "a..b" cannot name a graph`,
		"multigraph a\r\n":            "line 1: ends in a carriage return",
	})
	catalogWant{
		has: []string{`a{graph="g"}`}, lacks: []string{"b"}, required: []string{"a"},
		keys: []string{`a{graph="g"}`, "b", "b.label"},
	}.check(t, "munin", "b.label B\nb.value U\nmultigraph g\na.value 1\n")
	catalogWant{
		has: []string{"graph_title", "a.label"}, lacks: []string{"a.max"}, required: []string{"a"},
		keys: []string{"a.label", "a.min", "graph_title"},
	}.check(t, "munin", "graph_title T\na.label A\na.min 0\n")
}

func TestInflux(t *testing.T) {
	accepts(t, "influx", Options{}, map[string]string{
		"# c\ncpu,h=a i=-1i,f=1,b=T,u=18446744073709551615u -5\n": `cpu_i{h:"a"}=-1 cpu_f{h:"a"}=1f ` +
			`cpu_b{h:"a"}=true cpu_u{h:"a"}=18446744073709551615`,
		`a\ b\,c,k\==v\ \d s\ ="x, \"y\" \\"`: `a b,c_s {k=:"v \\d"}="x, \"y\" \\"`,
	})
	rejects(t, "influx", Options{}, map[string]string{
		"m f=1\nm\n":               "line 2: expected a field",
		"m,t=a b f=1":              "line 1: expected a field",
		"m f=1,":                   "line 1: expected a field",
		",t=a f=1":                 "line 1: the measurement is missing",
		"m,t= f=1":                 `line 1: the tag "t" has no value`,
		"m,t=a=b f=1":              `line 1: the value of the tag "t"`,
		"m,t=a,t=b f=1":            `line 1: the tag "t" is repeated`,
		"m time=1":                 `line 1: a field cannot be named "time"`,
		"m f=nan":                  `line 1: field "f": "nan" is not a number`,
		"m f=1.5i":                 `line 1: field "f": "1.5i" is not an integer`,
		"m f=9223372036854775808i": `line 1: field "f": "9223372036854775808i" is not an integer`,
		"m f=-1u":                  `line 1: field "f": "-1u" is not an unsigned`,
		"m f=\"a\nb\"":             `line 1: field "f": the string is not closed`,
		`m f="a"b"`:                `line 1: field "f": a quote`,
		"m f=1 1.5":                `line 1: the timestamp "1.5"`,
		"m f=1\nm f=1i":            `line 2: field "f" is an integer here but a float earlier`,
		"m f=1\r\n":                "line 1: ends in a carriage return",
	})
	catalogWant{
		has:      []string{"cpu", "cpu.idle", `cpu{h="a"}`, `cpu_user{c="0"}`},
		lacks:    []string{"idle", `cpu{h="b"}`},
		required: []string{"cpu_user", "cpu_idle"},
		keys:     []string{`cpu_idle{c="0",h="a"}`, `cpu_user{c="0",h="a"}`},
	}.check(t, "influx", "cpu,h=a,c=0 user=1,idle=2 1\ncpu,c=0,h=a user=3 2\n")
}
