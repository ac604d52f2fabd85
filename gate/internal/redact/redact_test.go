package redact

import (
	"cmp"
	"reflect"
	"regexp"
	"testing"

	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/subject"
)

func TestSecretsAreKnownByHowTheyAreWritten(t *testing.T) {
	r := New(subject.Default(), "/plan")
	for text, want := range map[string]string{
		"postgres://bob:hun@ter@db/x":            "postgres://bob:***@db/x",
		"host=db password=abc dbname=x":          "host=db password=*** dbname=x",
		"GET /v1?api_key=abc&b=1":                "GET /v1?api_key=***&b=1",
		`Command '['db', '--token', 'abc']'`:     `Command '['db', '--token', '***']'`,
		"db --password abc123 -v":                "db --password *** -v",
		`{"secret": "a b", "c": 1}`:              `{"secret": "***", "c": 1}`,
		"Authorization: Bearer abc":              "Authorization: Bearer ***",
		"the option --password is required":      "",
		"bad password: permission denied":        "",
		"KeyError: 'token'":                      "",
		`tokens=5 data["token"] == "a"`:          "",
		`env."TOKEN" = "..." http://host:80/a@b`: "",
	} {
		if got := r.Quote(text); got != cmp.Or(want, text) {
			t.Errorf("%q became %q", text, got)
		}
	}
}

// A new text field of a verdict fails this test until it is either redacted or listed here.
func TestEveryTextFieldIsRedactedOrKnownToBeSafe(t *testing.T) {
	const secret = "S3CR3Tvalue"
	safe := regexp.MustCompile(`^\.(Schema|Name|Shard|Verdict|Isolation|` +
		`(Gate|Subject|Pythons?|Interpreter|Plan|Extends)\..*|Refusal\.Code|Coverage\.Modules\.Path|` +
		`Run\.(At|Host|Folder|Updated|Kept|Varied\..*)|Legs\.(Name|Signal|(Origin|Fault)\..*))$|` +
		`\.(ID|Where|Status|Guessed|Leg|Worse|NotJudged|Pattern|SHA256|Op|Errno|Kind|Fields|State)$|^\.Checks\.On$`)
	var walk func(v reflect.Value, name string, visit func(name string, text reflect.Value))
	walk = func(v reflect.Value, name string, visit func(string, reflect.Value)) {
		switch v.Kind() {
		case reflect.Struct:
			for field, value := range v.Fields() {
				walk(value, name+"."+field.Name, visit)
			}
		case reflect.Pointer:
			if v.IsNil() {
				v.Set(reflect.New(v.Type().Elem()))
			}
			walk(v.Elem(), name, visit)
		case reflect.Slice:
			if v.IsNil() {
				v.Set(reflect.MakeSlice(v.Type(), 1, 1))
			}
			walk(v.Index(0), name, visit)
		case reflect.String:
			if !safe.MatchString(name) {
				visit(name, v)
			}
		}
	}
	var v verdict.Verdict
	walk(reflect.ValueOf(&v), "", func(_ string, text reflect.Value) { text.SetString("a " + secret) })
	r := New(subject.Default(), "/plan", Inputs{Variables: map[string]string{"DB_TOKEN": secret}})
	r.Leg(&v.Legs[0])
	r.Run(&v)
	r.Variation(&v.Variations.Differences[0])
	r.Variation(&v.Variations.Better[0])
	r.Variation(&v.Variations.Reworded[0])
	Lines{Redactor: r}.Verdict(&v)
	walk(reflect.ValueOf(&v), "", func(name string, text reflect.Value) {
		if text.String() != "a $DB_TOKEN" {
			t.Errorf("%s holds %q", name, text)
		}
	})
}

func TestADifferenceIsMaskedAsItsSentenceIs(t *testing.T) {
	checks := []verdict.Check{{Detail: "lost: token abc123xyz", Differences: []verdict.Difference{{Key: "token abc123xyz"}}}}
	New(subject.Default(), "/plan").Checks(checks)
	if got := checks[0]; got.Detail != "lost: token ***" || got.Differences[0].Key != "token ***" {
		t.Errorf("got %+v", got)
	}
}
