package sample

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

var kindNames = []string{"name", "count", "amount", "measure", "percent", "id", "date", "state", "heading", "list"}

func describe(s *Sample) string {
	var fields []string
	for _, f := range s.Fields {
		if !f.IsKey {
			fields = append(fields, fmt.Sprintf("%s(%s)", kindNames[f.Kind], f.Text))
		}
	}
	return strings.Join(fields, " ")
}

var readings = []struct {
	data   string
	format Format
	want   string
}{
	{`{"userId": 4, "rx": 7, "free": "8", "load": 0.5, "use": "9%", "ok": true, "none": null}`, JSON,
		"id(4) count(7) amount(8) measure(0.5) percent(9) state(true)"},
	{`{"at": "2026-03-05T12:00:00Z", "seen": 1798300000, "status": "fine", "l": ["a\"b"], "e": []}`, JSON,
		`date(2026-03-05T12:00:00Z) date(1798300000) state(fine) list() name(a"b)`},
	{"{\"n\": 1}\n{\"n\": 2}\n", JSON, "count(1) count(2)"},
	{`<?xml version="1.0" encoding="ISO-8859-1"?>` +
		`<gpu xmlns="u" id='3' name="a&amp;b"><fan> 30 % </fan><rx>5</rx><e/></gpu>`,
		XML, "id(3) name(a&b) percent(30) count(5)"},
	{"Filesystem Blocks Used Use% Mounted on\n/dev/sda1 900 40 5 /srv\n", Table,
		"heading(Filesystem) heading(Blocks) heading(Used) heading(Use%) heading(Mounted) heading(on) " +
			"name(/dev/sda1) count(900) amount(40) percent(5) name(/srv)"},
	{"UNIT STATE\ncron running\n", Table, "heading(UNIT) heading(STATE) name(cron) state(running)"},
	{"name,pid,hits\n----\nweb,41,7\n", Table,
		"heading(name) heading(pid) heading(hits) id(----) name(web) id(41) count(7)"},
	{"md0 optimal\nmd1 degraded\n", Table, "name(md0) name(optimal) name(md1) name(degraded)"},
	{"10.0.0.1 00:11:22:33:44:55 v1.2 12:30 41°C -3\n", Table,
		"id(10.0.0.1) id(00:11:22:33:44:55) id(v1.2) date(12:30) measure(41) measure(-3)"},
	{"Model.... AB-1\nPower.... 900\n", Pairs, "name(Model....) name(AB-1) name(Power....) count(900)"},
	{"MemFree:  512 kB\nstate=active\nport: 80\nuse: 7 %\n", Pairs,
		"name(MemFree) amount(512) name(kB) name(state) state(active) name(port) id(80) name(use) percent(7) id(%)"},
	{"$9\r\nkeys:12\r\n\r\n", Pairs, "name(keys) count(12)"},
	{"Mar  5 12:00:01 web sshd[412]: sent 35\n", Log,
		"date(Mar  5 12:00:01) name(web) name(sshd) id(412) name(sent) count(35)"},
	{"<13>Mar 15 12:00:01 web 7\n", Log, "id(13) date(Mar 15 12:00:01) name(web) count(7)"},
	{"10.0.0.1 [05/Mar/2026:12:00:01 +0000] 512\n", Log, "id(10.0.0.1) date(05/Mar/2026:12:00:01 +0000) count(512)"},
	{"[1] is not JSON\n", Table, "count(1) name(is) name(not) state(JSON)"},
	{"<<<app>>>\n", Table, "name(app)"},
	{"\x00\x01 5\n", Opaque, ""},
	{"*1\r\n$1\r\n5\r\n", Opaque, ""},
}

func TestReadGivesEachFieldItsKind(t *testing.T) {
	for _, c := range readings {
		s := Read([]byte(c.data))
		if got := describe(s); got != c.want || s.Format != c.format {
			t.Errorf("%q has the format %d and\n%s, want %d and\n%s", c.data, s.Format, got, c.format, c.want)
		}
	}
}

func TestReplaceKeepsTheShape(t *testing.T) {
	for _, c := range []struct{ data, old, text, want string }{
		{"sda1  410 kB\n", "410", "0", "sda1    0 kB\n"},
		{"a=2.5% b=3", "2.5", "0", "a=0% b=3"},
		{`{"a": "x\u0079", "b": 1}`, "xy", `"<\`, `{"a": "\"<\\", "b": 1}`},
		{`{"a": [1, [2]]}`, "", "[]", `{"a": []}`},
		{`<a b='xy'> 41 C </a>`, "41", "0", `<a b='xy'> 0 C </a>`},
		{`<a b='xy'/>`, "xy", `'<`, `<a b='&#39;&lt;'/>`},
		{`<a><![CDATA[xy]]></a>`, "xy", "z", `<a>z</a>`},
		{"$9\r\nkeys:12\r\n\r\n", "12", "0", "$8\r\nkeys:0\r\n\r\n"},
	} {
		s := Read([]byte(c.data))
		at := slices.IndexFunc(s.Fields, func(f Field) bool { return f.Text == c.old })
		if got := string(s.Replace(at, c.text)); got != c.want {
			t.Errorf("%q with %q for %q is %q, want %q", c.data, c.text, c.old, got, c.want)
		}
	}
}

func TestNullReplacesAWholeValueOfJSON(t *testing.T) {
	for data, want := range map[string]string{`{"a": "7%"}`: `{"a": null}`, `{"a": 7}`: `{"a": null}`, "a 7": "a 7"} {
		if got := string(Read([]byte(data)).Null(1)); got != want {
			t.Errorf("%q gives %q, want %q", data, got, want)
		}
	}
}

func TestOnDayKeepsTheLayout(t *testing.T) {
	day := time.Date(2028, time.February, 29, 0, 0, 0, 0, time.UTC)
	for date, want := range map[string]string{
		"Mar  5 12:00:01":               "Feb 29 12:00:01",
		"Thu Dec 31 05:00:51 UTC 2026":  "Tue Feb 29 05:00:51 UTC 2028",
		"Thu, 05 Mar 2026 12:00:01 GMT": "Tue, 29 Feb 2028 12:00:01 GMT",
		"05/Mar/2026:12:00:01 +0100":    "29/Feb/2028:12:00:01 +0100",
		"2026-03-05T12:00:01.5+01:00":   "2028-02-29T12:00:01.5+01:00",
		"2026/03/05":                    "2028/02/29",
		"Thursday, March 5, 2026":       "Tuesday, February 29, 2028",
		"12:00:01":                      "",
		"1798300000":                    "",
		"backup-2026-03-05":             "",
	} {
		fields := Read([]byte(date)).Fields
		got, moved := fields[0].OnDay(day)
		if len(fields) != 1 || moved != (want != "") || moved && got != want {
			t.Errorf("%q has %d fields, and gives %q, want %q", date, len(fields), got, want)
		}
	}
}

func TestRowsAreRepeatedUnderOtherNames(t *testing.T) {
	for data, want := range map[string]string{
		"NAME N\nsda 1":               "NAME N\nsda 1\nsda2 1",
		`{"l": [{"name": "sda"}, 3]}`: `{"l": [{"name": "sda"},{"name": "sda2"}, 3,3]}`,
		`{"sda": {"n": 1}}`:           `{"sda": {"n": 1},"sda2": {"n": 1}}`,
		`<l><d name="sda"/></l>`:      `<l><d name="sda"/><d name="sda2"/></l>`,
		"\x00\n":                      "\x00\n",
	} {
		if got := string(Read([]byte(data)).RepeatRows("2")); got != want {
			t.Errorf("%q gives %q, want %q", data, got, want)
		}
	}
}

func TestOnlyATableOfThingsLosesItsRows(t *testing.T) {
	for data, want := range map[string]string{
		"NAME N\n----\na 1\nb 2\n":            "NAME N\n----\n",
		"  total used\nMem: 9 1\nSwap: 8 2\n": "",
		"NAME N\na 1\n":                       "",
		"a 1\nb 2\n":                          "",
	} {
		if got, has := Read([]byte(data)).WithoutRows(); string(got) != want || has != (want != "") {
			t.Errorf("%q gives %q, want %q", data, got, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, c := range readings {
		f.Add([]byte(c.data))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		s := Read(data)
		if same := s.ReplaceEach(func(int, Field) (string, bool) { return "", false }); !s.bulk && !bytes.Equal(same, data) {
			t.Errorf("%q became %q with no change", data, same)
		}
		awkward := s.ReplaceEach(func(_ int, f Field) (string, bool) {
			f.OnDay(time.Time{})
			if f.Numeric {
				return "0", true
			}
			return f.Text + `"'<&\`, f.Kind == Name
		})
		for _, changed := range [][]byte{awkward, s.RepeatRows("2")} {
			if s.Format == XML && Read(changed).Format != XML || s.Format == JSON && json.Valid(data) && !json.Valid(changed) {
				t.Errorf("%q lost its format as %q", data, changed)
			}
		}
	})
}

func TestJSONWithinAStringIsRead(t *testing.T) {
	s := Read([]byte(`{"nodes": "{\"a1\": {\"used\": 5, \"state\": \"up\"}, \"b2\": {}}", "note": "{broken"}`))
	at := func(key string) int {
		return slices.IndexFunc(s.Fields, func(f Field) bool { return f.Key == key && !f.IsKey })
	}
	entries := s.Entries()
	if len(entries) != 1 || len(entries[0]) != 2 || s.Fields[at("note")].Text != "{broken" {
		t.Fatalf("got %v and %v", entries, s.Fields)
	}
	for want, data := range map[string][]byte{
		`{"a1": {"used": 70, "state": "up"}, "b2": {}}`:          s.Replace(at("used"), "70"),
		`{"a1": {"used": 5, "state": "a\"b"}, "b2": {}}`:         s.Replace(at("state"), `a"b`),
		`{"a1": {"used": "N/A", "state": "up"}, "b2": {}}`:       s.Apply(s.SetWhole(at("used"), `"N/A"`)),
		`{"a1": {"used": 5, "state": null}, "b2": {}}`:           s.Null(at("state")),
		`{"a1": {"used": 5, "state": "up"}, "b2": {},"b22": {}}`: s.Apply(entries[0][1].Repeat),
		`{}`: s.Apply(s.RemoveAll(entries[0])...),
	} {
		var got map[string]string
		if err := json.Unmarshal(data, &got); err != nil || got["nodes"] != want {
			t.Errorf("got %s (%v), want %s within it", data, err, want)
		}
	}
}

func TestANumberInAListOfPhrasesIsNamedByTheWordAfterIt(t *testing.T) {
	var keys []string
	for _, f := range Read([]byte("5 packets sent, 4 received, time 803\nsda, 7, up\n")).Fields {
		if f.Numeric {
			keys = append(keys, f.Key)
		}
	}
	if want := []string{"", "received", "time", "sda"}; !slices.Equal(keys, want) {
		t.Errorf("got %q, want %q", keys, want)
	}
}
