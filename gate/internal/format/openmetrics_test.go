package format

import (
	"strings"
	"testing"
)

const openHistogramText = `# TYPE h histogram
h_bucket{le="1.0"} 1 # {trace="a"} 0.5 1700000000.5
h_bucket{le="+Inf"} 2
h_count 2
h_sum 2.5
h_created 1
`

// withEOF ends each text as OpenMetrics demands.
func withEOF(cases map[string]string) map[string]string {
	ended := map[string]string{}
	for text, want := range cases {
		ended[text+"# EOF\n"] = want
	}
	return ended
}

func TestOpenMetrics(t *testing.T) {
	accepts(t, "openmetrics", Options{}, withEOF(map[string]string{
		openHistogramText: `h_bucket{le:"1.0"}=1f h_bucket{le:"+Inf"}=2f ` +
			`h_count{}=2f h_sum{}=2.5f h_created{}=1f`,
		`a:b{c="\"\n\\ # {\x",} NaN 1.5` + "\n":  `a:b{c:"\"\n\\ # {\\x"}=NaNf`,
		`{"a.b","c d"="e"} 1` + "\n":             `a.b{c d:"e"}=1f`,
		"# HELP a \n# UNIT a \na{} 1 1\na 2 2\n": "a{}=1f a{}=2f",
	}))
	rejects(t, "openmetrics", Options{}, map[string]string{
		"a 1\n":          `line 1: the output does not end with "# EOF"`,
		"a 1\n# EOF\n\n": `line 3: follows "# EOF"`,
		"# EOF\r\n":      "line 1: ends in a carriage return",
	})
	const badLabels, spaces = "line 1: the labels are malformed", "line 1: the value is missing, or has a further space"
	rejects(t, "openmetrics", Options{}, withEOF(map[string]string{
		"a 1\r\n":                 "line 1: ends in a carriage return",
		"a 1\n\n":                 "line 2: is blank",
		"# made by cron\n":        `line 1: "# made by cron" is a comment`,
		"# HELP a\n":              `line 1: "# HELP a" is not # HELP NAME TEXT`,
		"# TYPE a untyped\n":      `line 1: unknown metric type "untyped"`,
		"# TYPE a Gauge\n":        `line 1: unknown metric type "Gauge"`,
		"# UNIT a seconds\n":      `line 1: the name "a" does not end in its unit`,
		"a-b 1\n":                 `line 1: "a-b 1" is not name{`,
		" a 1\n":                  `line 1: " a 1" is not name{`,
		"a{b=\"1\", c=\"2\"} 1\n": badLabels,
		"a{b=1} 1\n":              badLabels,
		"a{b:c=\"1\"} 1\n":        badLabels,
		"a{\"b\"} 1\n":            badLabels,
		"a{b=\"1\",b=\"2\"} 1\n":  `line 1: the label "b" is repeated`,
		"a{__name__=\"b\"} 1\n":   `line 1: the label name "__name__" is reserved`,
		"a  1\n":                  spaces,
		"a 1 \n":                  spaces,
		"a 1 2 3\n":               spaces,
		"a None\n":                `line 1: the value "None" is not a number`,
		"a 1 NaN\n":               `line 1: the timestamp "NaN" is not a number`,
		"a 1 # {b=\"c\"}\n":       "line 1: in the exemplar, the value is missing",
		"a 1 # {b} 1\n":           "line 1: in the exemplar, the labels are malformed",
		"a 1\na{b=\"\"} 2\n":      "line 2: the series a is repeated from line 1",
		"a 1 5\na 2 4\n":          "line 2: the series a is repeated from line 1",
		openHistogramText + "h_bucket{le=\"1\"} 1\n": `line 7: the series h_bucket{le="1"} is repeated from line 2`,
	}))
	catalogWant{
		has: []string{"a", `a_total{b="c"}`}, lacks: []string{"d"},
		required: []string{"a_total", "a_created"}, keys: []string{`a_created{b="c"}`, `a_total{b="c"}`},
	}.check(t, "openmetrics", "# TYPE a counter\na_total{b=\"c\"} 1\na_created{b=\"c\"} 5\n# TYPE d gauge\n# EOF\n")
}

func TestOpenMetricsRulesThatPrometheusDoesNotEnforce(t *testing.T) {
	const counter, h, last = "# TYPE a counter\n", "# TYPE h histogram\n", "h_bucket{le=\"+Inf\"} 2\n"
	warnsOf(t, "openmetrics", Options{}, withEOF(map[string]string{
		openHistogramText + "h_bucket{a=\"b\",le=\"+Inf\"} 0\n":                                    "",
		"# TYPE g gaugehistogram\ng_bucket{le=\"+Inf\"} 1\ng_gcount 1\ng_gsum 3\n":                 "",
		"# TYPE s summary\ns{quantile=\"0.5\"} NaN\ns_count 0\n# TYPE i info\ni_info{a=\"b\"} 1\n": "",
		h + "h_bucket{le=\"+Inf\"} 2 1\nh_bucket{le=\"+Inf\"} 1 2\n":                               "",

		"{\"a.b\"} 1\n":                            "line 1: has a name in quotes",
		"a 1 1700000000000\n":                      "line 1: the timestamp is thousands of years away",
		"a 1 1\na 2\n":                             "line 2: only one of this sample and that of line 1",
		"a 1\nb 1\na{c=\"d\"} 1\n":                 `line 3: the family "a" comes again`,
		counter + "b 1\na_total 1\n":               `line 3: "a_total" belongs to the earlier family "a"`,
		"a_total 1\n" + counter:                    `line 2: "a_total" came before its family "a"`,
		counter + counter:                          `line 2: the TYPE line of "a" is repeated`,
		"a 1\n# HELP a b\n":                        `line 2: the HELP line of "a" is repeated or follows`,
		"# TYPE a_total counter\na_total 1\n":      `line 2: the counter "a_total" has a sample of its own name`,
		"# UNIT a_s s\n# TYPE a_s info\n":          "line 2: a family of the type info has a unit",
		counter + "a_total -1\n":                   `line 2: the total "a_total" is -1`,
		counter + "a_total NaN\n":                  `line 2: the total "a_total" is NaN`,
		"# TYPE a info\na_info 2\n":                "line 2: the value of an info is 2",
		"# TYPE a stateset\na{a=\"b\"} 2\n":        "line 2: is not a state",
		"# TYPE a stateset\na 1\n":                 "line 2: is not a state",
		"# TYPE s summary\ns{quantile=\"95\"} 1\n": "line 2: is not a quantile",
		"# TYPE s summary\ns_count 1.5\n":          "line 2: the count 1.5 is not a natural number",
		"a 1 # {} 1\n":                             "line 1: has an exemplar",
		h + "h_bucket{le=\"inf\"} 1\n":             "line 2: the bucket has no valid le label",
		h + "h_bucket{le=\"1\"} 3\n" + last:        "line 3: the bucket has a lower bound or count",
		h + "h_bucket{le=\"1\"} 1\nb 1\n":          "line 2: the histogram does not end in a bucket",
		h + last + "h_count 3\nh_sum 1\n":          "line 4: the histogram's count differs",
		h + last + "h_sum 1\n":                     "line 3: the histogram has only one of",

		counter + "a_total 1 5\na_created 1\n":                               "line 3: has another timestamp",
		"# TYPE h gaugehistogram\n" + last + "h_gcount 2\nh_gsum -1\n":       "line 4: the histogram has a negative",
		h + "h_bucket{le=\"-1\"} 0\n" + last + "h_count 2\nh_sum 1\n":        "line 5: the histogram has a sum and a",
		counter + "a_total 1\na_total{b=\"c\"} 1\na_created 1\n":             "line 4: comes after a sample with other",
		counter + "a_total 1 # {b=\"" + strings.Repeat("é", 127) + "\"} 1\n": "",
		counter + "a_total 1 # {b=\"" + strings.Repeat("é", 128) + "\"} 1\n": "line 2: the labels of the exemplar",
	}))
}

func TestOpenMetricsInATextfileMustAlsoSuitNodeExporter(t *testing.T) {
	accepts(t, "openmetrics", Options{Textfile: true}, map[string]string{"a 1\n# EOF\n": "a{}=1f"})
	rejects(t, "openmetrics", Options{Textfile: true}, map[string]string{"a 1 5\n# EOF\n": "line 1: has a timestamp"})
	rejects(t, "prometheus", Options{}, map[string]string{"# TYPE a info\n": `line 1: unknown metric type "info"`})
}
