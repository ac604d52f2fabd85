package format

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestComparisonByValue(t *testing.T) {
	for _, c := range []struct{ format, want, got, varies, differences string }{
		{"prometheus", "a{x=\"1\",y=\"2\"} 1000\nb NaN\n", "b NaN\na{y=\"2\",x=\"1\",z=\"\"} 1e3\n", "", ""},
		{"prometheus", "a 0.3\nb 9007199254740990\n", "a 0.30000000000000004\nb 9007199254740991\n", "", "changed b;"},
		{"prometheus", "a +Inf\nb 1\n", "a 0.5\nc 1\n", "", "changed a;lost b;gained c;"},
		{"prometheus", "# TYPE a counter\na 1\n", "a 1\n", "", "retyped the type of a;"},
		{"prometheus", "a{x=\"1\"} 1\na{x=\"2\"} 1\n", "a{x=\"1\"} 2\na{x=\"2\"} 2\n", `a{x="1"}`, `changed a{x="2"};`},
		{"prometheus", "a{x=\"1\"} 1\n", "a{x=\"2\"} 1\n", "a", `lost a{x="1"};gained a{x="2"};`},
		{"openmetrics", "# TYPE a_s gauge\n# UNIT a_s s\na_s 1\n# EOF\n", "# TYPE a_s gauge\na_s 1\n# EOF\n", "", "retyped the unit of a_s;"},
		{"nagios", "OK | a=1KB b=2", "OK - fine | b=2.0;5 a=1MB", "", "retyped the unit of a;"},
		{"nagios", "OK | a=1s b=2", "OK | a=1 b=2s", "", "retyped the unit of a;retyped the unit of b;"},
		{"munin", "a.label x\n", "a.label y\na.type DERIVE\n", "", "retyped the type of a;changed a.label;gained a.type;"},
		{"influx", "m a=1i,b=2 1\n", "m b=2,a=1 2\n", "", "retyped m_a;"},
		{"checkmk", "<<<s>>>\na 1\nb 2\nc 3\n", "<<<s>>>\nc 3\nb 9\na 1\n", "", "changed s;"},
		{"json", `{"a": 1, "b": [1, 2], "c": "1"}`, `{"c": 1, "b": [2, 1, 3], "a": 1.0}`, "", "changed b[0];changed b[1];gained b[2];changed c;"},
		{"json", `{"d": [{"t": 1, "tt": 1}]}`, `{"d": [{"t": 2, "tt": 2}]}`, "d[].t", "changed d[0].tt;"},
		{"json", `{"t": 1}`, `{}`, "t", "lost t;"},
		{"jsonl", "{\"a\": 1, \"t\": 1}\n{\"a\": 2, \"t\": 1}\n", "{\"t\": 5, \"a\": 2}\n{\"a\": 1, \"t\": 6}\n", "t", ""},
		{"csv", "n,v\na,1\nb,2\n", "v,n\n2.0,b\n3,a\n", "", "changed [0].v;"},
	} {
		want, wantErr := Parse(c.format, []byte(c.want), Options{})
		got, gotErr := Parse(c.format, []byte(c.got), Options{})
		if err := errors.Join(wantErr, gotErr); err != nil {
			t.Fatal(err)
		}
		found := ""
		comparison := Comparison{Varies: strings.Fields(c.varies), Report: func(d Difference) {
			found += []string{"lost", "retyped", "changed", "gained"}[d.Kind] + " " + d.Key + ";"
		}}
		if err := comparison.Documents(want, got); err != nil || found != c.differences {
			t.Errorf("%s %q against %q: got %q, %v", c.format, c.got, c.want, found, err)
		}
	}
}

func TestTheNumbersOfADocument(t *testing.T) {
	for _, c := range []struct{ format, text, want string }{
		{"prometheus", "a{x=\"1\"} 2\nb 0.5\n", "a=2 b=0.5 "},
		{"influx", "m s=\"x\",f=3i,g=4\n", "m_f=3 m_g=4 "},
		{"json", `{"a": {"b": [1, [2]], "s": "3", "t": true}, "c": 4}`, "b=1 b=2 c=4 "},
		{"csv", "a,b\nx,1\n2.5,\n", "b=1 a=2.5 "},
	} {
		document, err := Parse(c.format, []byte(c.text), Options{})
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		for name, number := range document.Numbers {
			got += fmt.Sprintf("%s=%v ", name, number)
		}
		if got != c.want {
			t.Errorf("%s: got %q", c.text, got)
		}
		for range document.Numbers {
			break // The runtime panics if it goes on.
		}
	}
}

func TestLongKeysAreShortenedAndStayDistinct(t *testing.T) {
	long := strings.Repeat("k", 600)
	if a, b := abridge(long+"a"), abridge(long+"b"); a == b || len(a) > 200 || abridge(long[:512]) != long[:512] {
		t.Errorf("got %s and %s", a, b)
	}
}

func TestOnlyTheLastDigitsOfAFractionAreForgiven(t *testing.T) {
	for other, same := range map[float64]bool{0.30000000000000004: true, 0.3000000001: false, 0.30001: false} {
		if sameValue(0.3, other) != same {
			t.Errorf("0.3 and %v: got %t", other, !same)
		}
	}
}
