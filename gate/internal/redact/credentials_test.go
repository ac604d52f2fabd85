package redact

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

// expect compares what a function gives for each key of a table.
func expect[T any](t *testing.T, of func(string) T, table map[string]string) {
	t.Helper()
	for given, want := range table {
		if got := fmt.Sprint(of(given)); got != want {
			t.Errorf("%q gives %q, want %q", given, got, want)
		}
	}
}

func TestWhichSettingsAreSecrets(t *testing.T) {
	expect(t, func(setting string) [2]bool {
		name, value, _ := strings.Cut(setting, "=")
		return [2]bool{IsNamedSecret(name, value), isCredential(name, value)}
	}, map[string]string{
		"DB_PASS=abcdef": "[true true]", "DB_PASS=abcde": "[true false]", "PASSWORD=": "[false false]",
		"PASSWORD=/run/secret": "[false false]", "TOKEN=https://a/b": "[false false]", "PASSWORD=$OTHER1": "[true false]",
		"COMMUNITY=public": "[true false]", "X-Cookie=abcdef": "[true true]", "HTTP_AUTH=abcdef": "[true true]",
		"API_KEY=abcdef": "[true true]", "SORT_KEY=hostname_first": "[false false]", "A_KEY=abcdefghijk1": "[true true]",
		"A_KEY=abcdefghij1": "[false false]", "BYPASS=abcdef": "[false false]",
	})
}

func TestTheSecretsAmongArguments(t *testing.T) {
	expect(t, func(line string) string {
		words := strings.Fields(line)
		return strings.Join(new(StandIns).Arguments(words[0], words[1:]), " ")
	}, map[string]string{
		"/bin/mysql -pa -P 1": "-p* -P 1", "snmpget -c a -v 2": "-c * -v 2", "snmpget -ca b": "-c* b", "ls -c a": "-c a",
		"sqlplus me/FAKE@db": "me/*@db", "sqlplus /nolog": "/nolog", "curl -u me:a": "-u me:*", "curl -u http://a": "-u http://a",
		"a --db-pw=b": "--db-pw=*", "a --token b c": "--token * c", "a --token --b": "--token --b",
		"a --no-password b": "--no-password b", "a --bypass b": "--bypass b",
	})
	expect(t, func(line string) []Argument { return ValuesOf("", strings.Fields(line)) }, map[string]string{
		"a --b c": "[{a  false} {c --b false}]", "--a=b c": "[{b --a false} {c  false}]", "-vx -xk3J9x0Qw7": "[{k3J9x0Qw7 -x false}]",
		"--pass a": "[{a --pass true}]",
	})
}

func TestWhatARequestLogsInWith(t *testing.T) {
	expect(t, InLogin, map[string]string{
		"/a?key=b&monkey=c&sig=d": "[b d]", "AUTH me b\r\n": "[b]", "$4\r\nAUTH\r\n$1\r\nb\r\n": "[b]",
		"X-Token: Bearer b\r\n": "[b]", `{"pwd": "b"}`: "[b]", "get key": "[]",
	})
}

func TestAMadeUpValueHasTheShapeOfItsSecret(t *testing.T) {
	expect(t, func(secret string) string { return makeUp(secret, 7) }, map[string]string{
		"123": "madeup7x", "1234": "1007", "a long password": "madeup7xxxxxxxx", "3fa9c0d1e2b44a7": "madeup7xxxxxxxx",
		"3fa9c0d1e2b44a7f": "deadbeef7fffffff", "123e4567-e89b-12d3-a456-426614174000": "deadbeef-0000-4000-8000-000000000007",
	})
	expect(t, func(original string) bool { return StandsFor("a='madeup1xx' b=deadbeef2f", original) }, map[string]string{
		"a='x' b=y": "true", "a='' b=y": "false", "a='x y' b=y": "false", "c='x' b=y": "false", "a='x' c=y": "false", "a='x' b=y\nrm": "false",
	})
	if StandsFor("a", "a") || StandsFor("'madeup1x'", "'x'; rm") {
		t.Error("a text stands for one that has no secret, or has more")
	}
}

func TestTheCredentialsInHeaders(t *testing.T) {
	var s StandIns
	s.Add("supplied1", true)
	s.Add("unsupplied", false)
	each := func(of func(name, value string) string) func(string) string {
		return func(line string) string {
			name, value, _ := strings.Cut(line, ": ")
			return of(name, value)
		}
	}
	expect(t, each(func(name, value string) string { return fmt.Sprint(InHeader(name, value)) }), map[string]string{
		"Accept: k3J9x0Qw7": "[] []", "X-Api-Key: a b": "[a b] []", "Authorization: Token a": "[a] []", "X-Token: Bearer a": "[a] []",
		"Authorization: Basic a:b": "[YTpi b] []", "Authorization: Basic a:": "[YTo= a ] []", "Authorization: k3J9x0Qw7 a": "[k3J9x0Qw7 a] []",
		"Cookie: lang=english; token=a; id=k3J9x0Qw7": "[a] [k3J9x0Qw7]", "Set-Cookie: id=abcd; Path=/k3J9x0Qw7": "[] [abcd]",
	})
	expect(t, each(func(name, value string) string { return s.SentHeader(name, value, strings.ToUpper) }), map[string]string{
		"Accept: a": "A", "X-Session-Id: a": "*", "X-Signature: a": "*", "X-Auth-User: a": "*", "X-Token: unsupplied": "*",
		"Authorization: Bearer supplied1": "Bearer madeup1xx", "Authorization: Basic supplied1:": "Basic madeup1xx:",
		"Cookie: lang=en; token=a; id=k3J9x0Qw7": "lang=EN; token=*; id=*",
	})
	expect(t, each(s.ReceivedHeader), map[string]string{
		"Set-Cookie: id=unsupplied; Path=/": "id=madeup2xxx; Path=/", "Location: /supplied1?token=other": "/madeup1xx?token=*",
	})
}

func TestAPlainWordIsReplacedInDataOnlyOnRequest(t *testing.T) {
	var s StandIns
	for _, secret := range []string{"mango", "thirteenchars", "fourteenletter", "12345678901234"} {
		s.Add(secret, false)
	}
	s.ReplaceInData("mango")
	expect(t, func(text string) string { return string(s.Answer([]byte(text))) + " " + string(s.Data([]byte(text))) }, map[string]string{
		"mango": "mango madeup1x", "-pmango": "-pmango -pmadeup1x", "amango": "amango amango", "mangos": "mangos mangos",
		"thirteenchars": "thirteenchars thirteenchars", "fourteenletter": "madeup3xxxxxxx madeup3xxxxxxx",
		"12345678901234": "12345678901234 12345678901234",
	})
}

func TestTheSecretsOfAFile(t *testing.T) {
	expect(t, func(file string) (values []string) {
		path, text, _ := strings.Cut(file, "|")
		for _, secret := range InFile(path, text) {
			values = append(values, secret.Value)
		}
		return values
	}, map[string]string{
		"/a/.pgpass|#a:b:c:d:oldword\nh:1:d:u:newword": "[newword]", "/a/.netrc|login a password abcdef": "[abcdef]",
		"/a/db.password|abcdef\n": "[abcdef]", "/a/token.txt|abcdef": "[abcdef]", "/a/name|abcdef": "[]", "/a/token|two words": "[]",
		"/a/c|url = db://me:abc%40def@h": "[abc@def abc%40def]", "/a/c|export TOKEN: abcdef": "[abcdef]",
	})
	in := Inputs{Values: []Secret{{"f", "filed1"}, {"f", "filed1"}, {"f", "monitor"}}, Variables: map[string]string{
		"USER": "monitor", "PASSWORD": "abcdef", "URL": "db://me:ghijkl@h",
	}}
	if got := fmt.Sprint(in.Credentials()); got != "[{f filed1} {the value of PASSWORD abcdef} {the password in URL ghijkl}]" {
		t.Error(got)
	}
}

func TestHowFarAValueIsKeptOutOfAVerdict(t *testing.T) {
	result := &spec.Result{Traced: true, Stdout: spec.Stream{Data: []byte("printed1x 3fa9c0d1e2b44a7f")}, Effects: spec.Effects{
		Calls: []spec.Call{
			{Program: "mysql", Args: []string{"-pfrom", "z9y8x7w6v5u4t3s2"}}, {Stub: -1, Args: []string{"b1b2c3d4e5f6a7b9"}},
			{Miss: &spec.Miss{Got: "AUTH fed1fed2fed"}},
		},
		Repeated: []spec.PrivateValue{
			{Value: "sure", Certain: true}, {Value: "plainword"}, {Value: "opaque123"}, {Value: "printed1x"},
			{Value: "3fa9c0d1e2b44a7f"}, {Value: "written1x"}, {Value: "hostname1"},
		},
		Writes: []spec.Write{{Path: "/written1x"}}, Requests: []spec.Request{{URL: "http://hostname1/opaque123"}},
	}}
	r := New(subject.Default(), "/plan", Inputs{
		Variables: map[string]string{
			"DIR": "/srv/data", "MODE": "summary", "SHORT": "brief", "TOKEN": "abcd", "PASSED": "handed", "URL": "db://me:p%40ss@h", "N": "subject",
		},
		Passed: []string{"PASSED"}, Paths: []string{"subject.py"}, Args: [][]string{{"argument9"}},
	}.Seen(true, result, nil))
	const quotes, hints, all = "quotes", "quotes hints", "quotes hints paths"
	expect(t, func(value string) string {
		checks := []verdict.Check{{Detail: value, Hint: value, On: value}}
		r.Checks(checks)
		var masked []string
		for i, text := range []string{checks[0].Detail, checks[0].Hint, checks[0].On} {
			if text != value {
				masked = append(masked, strings.Fields(all)[i])
			}
		}
		return strings.Join(masked, " ")
	}, map[string]string{
		"/srv/data": quotes, "summary": hints, "brief": "", "abcd": all, "handed": all, "p@ss": all, "subject": "", "argument9": all,
		"from": all, "z9y8x7w6v5u4t3s2": "", "b1b2c3d4e5": all, "fed1fed2fed": all, "sure": all, "plainword": quotes, "opaque123": all,
		"printed1x": "", "3fa9c0d1e2b44a7f": all, "written1x": "", "hostname1": "",
	})
	hinted := []verdict.Check{{ID: "writes", Detail: "summary"}, {Hint: "url = summary abcd\nwhen = summary\nin /plan/a"}}
	r.WithPatterns(map[string]Pattern{"url = summary abcd": Address, "when = summary": Message}).Checks(hinted)
	if hinted[0].Detail != "summary" || hinted[1].Hint != "url = summary ***\nwhen = ***\nin a" || string(r.Stream([]byte("/plan/a"))) != "a" {
		t.Errorf("got %+v", hinted)
	}
}

func TestThePlansOwnSecrets(t *testing.T) {
	sample := filepath.Join(t.TempDir(), "sample")
	os.WriteFile(sample, []byte("token = sampled\n"), 0o600)
	p := plan.Empty("/plan").With(plan.Overrides{Subject: "/plan/c.py"}).WithLegs(plan.Leg{Given: []spec.Given{
		{Path: "/a", Data: []byte("token = inlined\n")}, {Path: "/b", From: sample}, {Path: "/proc/c", Data: []byte("token = kernels\n")},
	}}, plan.Leg{Args: []string{"--token", "argued"}})
	if got := OfPlan(p).ForAll().Quote("inlined sampled kernels argued"); got != "*** *** kernels ***" {
		t.Error(got)
	}
}

func TestACommandAsksForEachSecret(t *testing.T) {
	got := Command([]string{"gate", "a b"}, []string{"-w", "--pass=x", "madeup1x"}, []string{"-w", "--pass=***", "madeup1x"})
	if got != `gate 'a b' -- -w --pass="${SECRET_1:?set it to the real value}" "${SECRET_2:?set it to the real value}"` {
		t.Error(got)
	}
}

func TestWhatAnAnswerNamesAsASecret(t *testing.T) {
	expect(t, NamedIn, map[string]string{
		"a: token=12345678": "[]", "a: token=$abcdef": "[]", "a: token=abcde": "[]", "a: token=abcdef": "[abcdef]",
		"a: token=abcdef b: secret=ghijkl": "[abcdef ghijkl]", "a: token=abcdef" + strings.Repeat(" ", 2000) + "b: secret=ghijkl": "[abcdef ghijkl]",
	})
	const word = "k3J9x0Qw7Lm2Zp8Rt5"
	expect(t, RandomWords, map[string]string{"--" + word: "[" + word + "]", word + `": 1`: "[]", word + "{a": "[]", word + "=1": "[]", word + "==": "[" + word + "]"})
	expect(t, isPath, map[string]string{"./a": "true", "~/a": "true", "/Users/a": "true", "/aB/c": "false", "/0123456789abcdef/a": "false", "a/b": "false"})
	expect(t, IsMadeUp, map[string]string{"a madeup1x": "true", "deadbeef1f": "true", "made up": "false"})
	var s StandIns
	s.Add(word, false)
	expect(t, s.Request, map[string]string{"abc" + word + "def": "abc*def"})
}

func TestTheValuesOfOtherPrivateFiles(t *testing.T) {
	expect(t, func(file string) (values []string) {
		path, text, _ := strings.Cut(file, "|")
		for _, v := range InPrivateFile(path, text) {
			values = append(values, fmt.Sprint(v.Value, ":", v.Certain))
		}
		return slices.Compact(values)
	}, map[string]string{
		"a.py|import os\npassword = getpass\nname = abc123def": "[]", "A.pm|use A;\ntoken=fetch(1)": "[]", "a|#!/bin/sh\nrun abc123def": "[]",
		"a|a log of abc123def": "[abc123def:false]", ".pgpass|h:1:d:u:abcdef\nand more": "[abcdef:true]", "a|size = 10MB\nn = 12345": "[]", "a|": "[]",
	})
}
