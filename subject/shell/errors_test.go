package shell

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gate/gate/subject/internal/model"
)

func TestDiagnoseReadsRealShells(t *testing.T) {
	cases := []struct {
		code  string
		kind  model.DiagnosticKind
		cause model.Cause
		name  string
	}{
		{"absent-a", model.Error, model.MissingProgram, "absent-a"},
		{"f() { eval absent-a; }; f", model.Error, model.MissingProgram, "absent-a"},
		{"set -u; echo $UNSET", model.Error, model.MissingVariable, "UNSET"},
		{"read x < /no/such", model.Error, model.MissingFile, "/no/such"},
		{"echo > /no/such/file", model.Error, model.UnknownCause, ""},
		{"\r", model.Error, model.BadBytes, ""},
		{"[ x -gt 1 ]", model.Error, model.UnknownCause, ""},
		{"[ $UNSET = 1 ]", model.Error, model.UnknownCause, ""},
		{"echo $((1 / 0))", model.Error, model.UnknownCause, ""},
		{"echo $((1 + ))", model.Error, model.UnknownCause, ""},
		{"echo ${a b}", model.Error, model.UnknownCause, ""},
		{"if then", model.Error, model.UnknownCause, ""},
		{"echo '", model.Error, model.UnknownCause, ""},
		{"cd /no/such", model.Error, model.UnknownCause, ""},
		{"printf %d x", model.Error, model.UnknownCause, ""},
		{"readonly a=1; a=2", model.Error, model.UnknownCause, ""},
		{"hash absent-a", model.Warning, model.UnknownCause, ""},
		{": ${1:?give a name}", model.Unclear, model.UnknownCause, ""},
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
					c.cause != model.UnknownCause && (got.Cause != c.cause || got.Name != c.name) {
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
	if got := strings.Join(variablesRead([]byte(source)), " "); got != "URL TOKEN NEEDED" {
		t.Errorf("got %s", got)
	}
}
