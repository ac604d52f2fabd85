package spec

import (
	"strings"
	"testing"
)

func TestTheScriptThatAProgramIsToRun(t *testing.T) {
	helpers := Helpers{Interpreters: []string{"sh", "perl", "python3"}, Filters: []string{"awk"}}
	for command, want := range map[string]string{
		"/bin/sh a.sh b": "a.sh", "sh -e a.sh": "a.sh", "sh -ec code a.sh": "", "sh -s a.sh": "", "sh": "",
		"perl -w a.pl": "a.pl", "perl -ne code data": "", "python3 -s a.py": "a.py", "python3 -m json data": "",
		"python3 - data": "", "awk -F: -f a.awk data": "a.awk", "awk code data": "", "cat a.sh": "",
	} {
		if words := strings.Fields(command); helpers.ScriptOf(words[0], words[1:]) != want {
			t.Errorf("%s: got %q", command, helpers.ScriptOf(words[0], words[1:]))
		}
	}
}
