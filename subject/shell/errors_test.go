package shell

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gate/gate/subject/lang"
)

func TestDiagnoseReadsRealShells(t *testing.T) {
	cases := []struct {
		code  string
		kind  lang.DiagnosticKind
		cause lang.Cause
		name  string
	}{
		{"absent-a", lang.Error, lang.MissingProgram, "absent-a"},
		{"f() { eval absent-a; }; f", lang.Error, lang.MissingProgram, "absent-a"},
		{"set -u; echo $UNSET", lang.Error, lang.MissingVariable, "UNSET"},
		{"read x < /no/such", lang.Error, lang.MissingFile, "/no/such"},
		{"echo > /no/such/file", lang.Error, lang.UnknownCause, ""},
		{"\r", lang.Error, lang.BadBytes, ""},
		{"[ x -gt 1 ]", lang.Error, lang.UnknownCause, ""},
		{"[ $UNSET = 1 ]", lang.Error, lang.UnknownCause, ""},
		{"echo $((1 / 0))", lang.Error, lang.UnknownCause, ""},
		{"echo $((1 + ))", lang.Error, lang.UnknownCause, ""},
		{"echo ${a b}", lang.Error, lang.UnknownCause, ""},
		{"if then", lang.Error, lang.UnknownCause, ""},
		{"echo '", lang.Error, lang.UnknownCause, ""},
		{"cd /no/such", lang.Error, lang.UnknownCause, ""},
		{"printf %d x", lang.Error, lang.UnknownCause, ""},
		{"readonly a=1; a=2", lang.Error, lang.UnknownCause, ""},
		{"hash absent-a", lang.Warning, lang.UnknownCause, ""},
		{": ${1:?give a name}", lang.Unclear, lang.UnknownCause, ""},
	}
	for _, shell := range [][]string{{"dash"}, {"bash"}, {"busybox", "sh"}} {
		t.Run(shell[0], func(t *testing.T) {
			if _, err := exec.LookPath(shell[0]); err != nil && os.Getenv("CI") == "" {
				t.Skipf("this machine lacks %s", shell[0])
			}
			script := filepath.Join(t.TempDir(), "job")
			for _, c := range cases {
				if err := os.WriteFile(script, []byte(c.code+"\n"), 0o644); err != nil {
					t.Fatal(err)
				}
				cmd := exec.Command(shell[0], append(shell[1:], script)...)
				cmd.Env = []string{"PATH=/usr/bin:/bin"}
				output, _ := cmd.CombinedOutput()
				line, _, _ := strings.Cut(string(output), "\n")
				got, found := Language{}.Diagnose(line, []string{"job"})
				if !found || got.Kind != c.kind ||
					c.cause != lang.UnknownCause && (got.Cause != c.cause || got.Name != c.name) {
					t.Errorf("%q printed %q, which is read as %+v, %t", c.code, line, got, found)
				}
			}
		})
	}
}

func TestDiagnoseLeavesOtherProgramsLines(t *testing.T) {
	for _, line := range []string{
		"grep: 3: No such file or directory", "job: sensor 3: not found", "job: starting",
		"2026-01-02 10:11: 12: not found", "/etc/job.conf: line 3: skipped",
	} {
		if got, found := (Language{}).Diagnose(line, []string{"job"}); found {
			t.Errorf("%q is read as %+v", line, got)
		}
	}
}

func TestVariablesRead(t *testing.T) {
	const source = "# $COMMENT\nOWN=1\nfor EACH in a; do read -r LINE; done\n" +
		"echo $OWN $EACH $LINE $URL ${TOKEN} ${PORT:-80} ${NEEDED:?} $RANDOM $lower $BASH_SOURCE\n"
	if got := strings.Join(Language{}.VariablesRead([]byte(source)), " "); got != "URL TOKEN NEEDED" {
		t.Errorf("got %s", got)
	}
}
