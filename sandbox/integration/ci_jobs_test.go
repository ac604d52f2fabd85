//go:build linux

package integration

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// This test is here because this package is the one that runs in a default container.
func TestCommandsOfTheManualsCIJobs(t *testing.T) {
	leaveToTestAll(t)
	t.Parallel()
	if _, err := exec.LookPath("git"); err != nil {
		lacking(t, "this machine lacks git")
	}
	if exec.Command(gateBinary, "doctor").Run() != nil {
		lacking(t, "this machine gives no isolation")
	}
	page, err := os.ReadFile("../../docs/repositories.md")
	if err != nil {
		t.Fatal(err)
	}
	jobs := regexp.MustCompile("(?s)```yaml title=\"(git\\w+).yml\"\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	if len(jobs) != 2 {
		t.Fatalf("the manual has %d jobs", len(jobs))
	}
	for _, job := range jobs {
		t.Run(job[1], func(t *testing.T) {
			// The test does not become root; it is root already where that matters.
			commands := "sudo() { \"$@\"; }\n"
			steps := regexp.MustCompile(`(?m)^ +- (?:run: )?(.*tools/gate .*)$`)
			for _, step := range steps.FindAllStringSubmatch(job[2], -1) {
				commands += step[1] + "\n"
			}
			dir := t.TempDir()
			shell := func(script string) (string, error) {
				cmd := exec.Command("sh", "-ec", script)
				cmd.Dir, cmd.Env = dir, append(testEnv(dir), "GATE="+gateBinary, "PYTHON="+python3)
				output, err := cmd.CombinedOutput()
				return string(output), err
			}
			if output, err := shell(twoCollectors); err != nil {
				t.Fatal(err, output)
			}
			for _, change := range []struct {
				script, base, want string
				exit               int
			}{
				{`echo 'print("up 2")' >a/up.py`, "$(git rev-parse first)", "1 plan: 1 pass", 0},
				{`echo 'print("down 1")' >a/up.py`, "$(git rev-parse first)", "1 plan: 1 fail", 1},
				// A later push that changes something else leaves the branch broken, in a request or outside one.
				{`echo words >>README`, "$(git rev-parse first)", "1 plan: 1 fail", 1},
				{`echo words >>README`, "", "2 plans: 1 pass, 1 fail", 1},
				{`echo 'print("up 3")' >a/up.py`, "", "2 plans: 2 pass", 0},
			} {
				output, err := shell(change.script + "; git add .; git commit -qm change\n" +
					"export CI_COMMIT_BEFORE_SHA=$(git rev-parse HEAD~) BASE=" + change.base + "\n" +
					"[ -z \"$BASE\" ] || export CI_MERGE_REQUEST_DIFF_BASE_SHA=$BASE\n" + commands)
				exit := 0
				if failed, is := errors.AsType[*exec.ExitError](err); is {
					exit = failed.ExitCode()
				}
				junit, _ := os.ReadFile(filepath.Join(dir, "gate.xml"))
				if exit != change.exit || !strings.Contains(output, change.want) ||
					!strings.Contains(string(junit), "a/gate.toml") {
					t.Errorf("after %s: exit %d, want %d and %q in\n%s\n%s", change.script, exit, change.exit,
						change.want, output, junit)
				}
				os.Remove(filepath.Join(dir, "gate.xml"))
			}
		})
	}
}

const twoCollectors = `
mkdir tools a b
ln -s "$GATE" tools/gate
for name in a b; do
	echo 'print("up 1")' >$name/up.py
	printf 'subject = "up.py"\npython = "%s"\nstdout.format = "prometheus"\nstdout.require = "up"\n' "$PYTHON" >$name/gate.toml
done
git init -q
git config user.name test
git config user.email test@example.invalid
git add .
git commit -qm first
git tag first
`
