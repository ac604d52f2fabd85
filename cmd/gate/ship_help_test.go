package main

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestManualPageHasEveryCommandFlagAndExample(t *testing.T) {
	t.Parallel()
	needToShip(t, "man")
	man := exec.Command("man", "--warnings", "-l", "-")
	var warnings strings.Builder
	man.Stdin, man.Stderr = strings.NewReader(outputIn(t, ".", nil, gateBinary, "man")), &warnings
	man.Env = append(testEnv(t.TempDir()), "MANWIDTH=400")
	page, err := man.Output()
	if err != nil || warnings.Len() > 0 {
		t.Fatalf("%v\n%s", err, &warnings)
	}
	root := newParser(&commandLine{}, &strings.Builder{}).Model.Node
	for _, command := range visibleCommands(root) {
		_, example, _ := strings.Cut(command.Detail, "\n    ")
		wanted := append(strings.Split(example, "\n"), command.Help)
		for _, flag := range visibleFlags(root, command) {
			wanted = append(wanted, "--"+flag.Name, flag.Help)
		}
		for _, text := range wanted {
			if !strings.Contains(string(page), strings.TrimSpace(text)) {
				t.Errorf("the page lacks %q, of gate %s", text, command.Name)
			}
		}
	}
}

// typeAndTab types a line and a tab into a real shell, on a terminal, and prints the line that results.
const typeAndTab = `
import os, pty, signal, sys
shell, setup, *lines = sys.argv[1:]
pid, terminal = pty.fork()
if pid == 0:
    os.execvp(shell, {"bash": ["bash", "--norc"], "zsh": ["zsh", "-f"]}[shell])
signal.alarm(300)
def ask(keys):
    os.write(terminal, keys.encode())
    seen = b""
    while b"]]\r\n" not in seen:
        seen += os.read(terminal, 4096)
    return seen.rsplit(b"]]\r\n", 1)[0].rsplit(b"[[", 1)[1].decode()
ask(setup + "; show() { printf '[%s%s]%s\\n' [ \"$*\" ]; }; show ready\n")
for line in lines:
    print(ask(line + "\t\x01show \n"))
os.close(terminal)
os.waitpid(pid, 0)
`

func TestCompletionInRealShells(t *testing.T) {
	t.Parallel()
	cases := [][2]string{
		{"gate rollb", "gate rollback"},
		{"gate --color never adop", "gate --color never adopt"},
		{"gate adopt --dry", "gate adopt --dry-run"},
		{"gate verify --dry", "gate verify --dry"},
		{"gate run --isolation la", "gate run --isolation landlock"},
		{"gate run --isolation=la", "gate run --isolation=landlock"},
		{"gate run --timeout scri", "gate run --timeout scri"},
		{"gate run scri", "gate run script.py"},
		{"gate run --plan scri", "gate run --plan script.py"},
		{"gate adopt a b scri", "gate adopt a b script.py"},
		{"gate rollback --state s", "gate rollback --state saved"},
		{"gate completion z", "gate completion zsh"},
	}
	for _, shell := range []string{"bash", "zsh", "fish"} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			needToShip(t, shell)
			dir := t.TempDir()
			env := append(testEnv(t.TempDir()), "TERM=xterm")
			outputIn(t, dir, env, "sh", "-c", "mkdir saved && touch script.py && gate completion "+shell+" > _gate")
			var typed, got []string
			for _, c := range cases {
				typed = append(typed, c[0])
			}
			if shell == "fish" {
				for _, line := range typed {
					offered := outputIn(t, dir, env, "fish", "--no-config", "-c", "source _gate; complete -C $argv[1]",
						line)
					if word, _, _ := strings.Cut(strings.TrimSpace(offered), "\t"); strings.Count(offered, "\n") == 1 {
						line = line[:strings.LastIndex(line, " ")+1] + word
					} else {
						line += offered
					}
					got = append(got, line)
				}
			} else {
				setup := map[string]string{"bash": "source ./_gate",
					"zsh": "bindkey -e; fpath=($PWD $fpath); autoload compinit; compinit -u -D"}[shell]
				got = strings.Split(outputIn(t, dir, env,
					slices.Concat([]string{python3, "-c", typeAndTab, shell, setup}, typed)...), "\n")
			}
			for i, c := range cases {
				if strings.TrimSuffix(got[i], string(os.PathSeparator)) != c[1] {
					t.Errorf("%q completes to %q, want %q", c[0], got[i], c[1])
				}
			}
		})
	}
}
