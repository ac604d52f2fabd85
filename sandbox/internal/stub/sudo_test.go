package stub

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// sudoCases hold the arguments, then the exit code and stdout that they give, in the environment of callerVariables.
var sudoCases = [][2]string{
	{"echo -l", "0 -l"}, {"-n echo a", "0 a"}, {"-nu root echo a", "0 a"}, {"-uroot -- echo a", "0 a"},
	{"--us root echo a", "0 a"}, {"--user=root --non-i echo a", "0 a"}, {"A=1 -n printenv A", "0 1"},
	{"-k echo a", "0 a"}, {"-k", "0 "}, {"-v", "0 "}, {"-K", "0 "}, {"-l /bin/sh -c", "0 /bin/sh -c"},
	{"printenv DEV", "1 "}, {"-E printenv DEV", "0 sda"}, {"--preserve-env=X,DEV printenv DEV", "0 sda"},
	{"-E printenv PERL5LIB", "1 "}, {"printenv LANG TZ", "0 C\nEurope/Paris"}, {"printenv LC_X", "1 "},
	{"printenv TERM USER SUDO_USER", "0 unknown\nroot\nroot"}, {"-E printenv HOME", "0 /h"},
	{"-EH printenv HOME", "0 /root"}, {"printenv PATH", "0 " + SudoPath}, {"-s echo $LANG;a", "0 C;a"},
	{"--no-password echo a", "1 "}, {"--no echo a", "1 "}, {"-Z echo a", "1 "}, {"-u", "1 "}, {"--user", "1 "},
	{"", "1 "}, {"A=1", "1 "}, {"-- A=1 echo a", "1 "}, {"-l absent", "1 "}, {"-v echo a", "1 "}, {"--list=3", "1 "},
	{"-i -s", "1 "}, {"-u root -u root echo a", "1 "}, {"-U root echo a", "1 "}, {"-C 2 echo a", "1 "},
	{"absent a", "1 "}, {"-n /absent/a", "1 "},
}

var callerVariables = []string{
	"PATH=/usr/bin:/bin", "DEV=sda", "HOME=/h", "LANG=C", "LC_X=a/b", "TZ=Europe/Paris", "PERL5LIB=/l", "SHELL=/bin/sh",
}

func outcomeOf(words, env []string) string {
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Env = env
	out, _ := cmd.Output()
	return fmt.Sprint(cmd.ProcessState.ExitCode(), " ", strings.TrimSpace(string(out)))
}

func TestWhatStandsForSudo(t *testing.T) {
	root := FindSudoAccount("root:x:0:0::/root:/bin/sh\n", "#0")
	for _, c := range slices.Concat(sudoCases, [][2]string{{"-D /usr pwd", "0 /usr"}, {"-D /absent pwd", "2 "}}) {
		args := strings.Fields(c[0])
		call, host := ParseSudo(args), SudoHost{Caller: root, Target: root, Path: SudoPath}
		if len(call.Command) > 0 {
			host.Program, _ = exec.LookPath(call.Command[0])
		}
		start := call.Start(callerVariables, host)
		got := outcomeOf(slices.Concat([]string{"/usr/bin/env"}, start.Words, args[len(args)-start.Rest:]), start.Env)
		if got != c[1] && (c[1] != "2 " || got != "1 ") {
			t.Errorf("sudo %s: got %q, want %q", c[0], got, c[1])
		}
	}
}

func TestTheRealSudoAgrees(t *testing.T) {
	if _, err := os.Stat("/usr/bin/sudo"); err != nil || os.Geteuid() != 0 || os.Getenv("CI") == "" {
		t.Skip("this needs root, and sudo with its default rules, as in CI")
	}
	for _, c := range sudoCases {
		if got := outcomeOf(append([]string{"/usr/bin/sudo"}, strings.Fields(c[0])...), callerVariables); got != c[1] {
			t.Errorf("sudo %s: got %q, want %q", c[0], got, c[1])
		}
	}
}
