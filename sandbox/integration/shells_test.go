//go:build linux

package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// shellRows are run by each shell. A row's code ends well unless the shell gives up on it.
var shellRows = []struct{ name, code, want string }{
	{"hidden", `x=$(absent-a 2>/dev/null)`, "absent-a"},
	{"closed", `absent-a 2>&- || :`, "absent-a"},
	{"captured", `x=$(eval absent-a.sh 2>&1)`, "absent-a.sh"},
	{"by path", `/no/such/program 2>/dev/null`, "/no/such/program"},
	{"wrapped", `/usr/bin/timeout 5 /usr/bin/nice absent-a 2>/dev/null`, "absent-a"},
	{"in a child shell", `/bin/sh -c absent-a 2>/dev/null`, "absent-a"},
	{"looked up", `{ command -v absent-a; type absent-a; hash absent-a; [ -x /usr/bin/absent-a ]; } >/dev/null 2>&1`, ""},
	{"another program's", `/usr/bin/find / -maxdepth 0 -exec absent-a ";" 2>/dev/null`, ""},
	{"stub", `[ "$(ctl a)" = by-name ] || exit`, ""},
	{"timeout", `[ "$(/usr/bin/timeout 5 /usr/bin/nice -n 5 ctl a)" = by-name ] || exit`, ""},
	{"env", `[ "$(/usr/bin/env -i ctl a)$(/usr/bin/env -i /opt/ctl/bin/vendor)" = by-nameby-path ] || exit`, ""},
	{"own PATH", `PATH=/usr/sbin:/usr/bin:/bin; [ "$(ctl a)$($(command -v ctl) a)" = by-nameby-name ] || exit`, ""},
	{"wrong path", `/usr/local/bin/ctl a 2>/dev/null`, "/usr/local/bin/ctl"},
	{"sudo", `[ "$(sudo -n -u root A=1 ctl a)$(/usr/bin/sudo -- /opt/ctl/bin/vendor)" = by-nameby-path ] || exit`, ""},
	{"sudo's environment", `[ "$(A=1 B=2 sudo C=3 --preserve-env=B sh -c 'ctl a; echo $A$B$C')" = by-name23 ] || exit`, ""},
	{"sudo's options", `! sudo --no-password ctl a 2>/dev/null || exit`, ""},
	{"sudo, wrapped", `[ "$(sudo -l ctl)" = /usr/bin/ctl ] && [ "$(/usr/bin/timeout 5 sudo sh -c 'ctl a')" = by-name ] || exit`, ""},
	{
		"a stub's input",
		`{ /bin/sleep 0.1; echo a && : > "$TMPDIR/fed"; } | ctl a >/dev/null; [ -e "$TMPDIR/fed" ] || exit`,
		"",
	},
	{"a loop's input", `[ "$(printf 'a\na\n' | while read -r x; do ctl a; done)" = by-nameby-name ] || exit`, ""},
	{"a lock on itself", `/usr/bin/flock -n "$0" /bin/true || exit`, ""},
	{"a child script", `/bin/sh ./data.sh`, ""},
	{"sudo, missing", `sudo absent-a 2>/dev/null`, "absent-a"},
}

func TestShellsShowMissingProgramsAndSourcedFiles(t *testing.T) {
	for _, shell := range []string{"/bin/dash", "/bin/bash", "/bin/busybox sh"} {
		t.Run(filepath.Base(strings.Fields(shell)[0]), func(t *testing.T) {
			if _, err := os.Stat(strings.Fields(shell)[0]); err != nil {
				lacking(t, "this machine lacks %s", shell)
			}
			atLevels(t, "full user landlock", func(s *site) { s.tryShell(shell) })
		})
	}
}

func (s *site) tryShell(shell string) {
	script := "#!" + shell + "\n. ./library\nread line < ./data\nwhile read line <&3; do :; done 3< ./data\ncase $1 in\n"
	plan := `subject = "subject.sh"
as = "plugin"
stdout.contains = "[1]"
stub = [{ program = "ctl", when = "a", out = "by-name" }, { program = "/opt/ctl/bin/vendor", out = "by-path" }]
`
	for i, row := range shellRows {
		script += fmt.Sprintf("%d) %s ;;\n", i, row.code)
		plan += fmt.Sprintf("[[leg]]\nname = %q\nargs = %d\n", row.name, i)
	}
	s.put("plan/subject.sh", script+"esac\necho '[1]'\n")
	s.put("plan/library", "x=1\n")
	s.put("plan/data.sh", ":\n")
	s.put("plan/data", "1\n")
	s.put("plan/gate.toml", plan)
	v := s.verdictOf(s.gateRunAs())
	for i, row := range shellRows {
		leg := v.Legs[i]
		named := s.hasCheck(leg.Checks, "diagnostic fail "+row.want)
		if row.want == "" && leg.Status != "pass" || row.want != "" && !named {
			s.Errorf("%s: %s, want %q to be missing: %+v", row.name, leg.Status, row.want, leg.Checks)
		}
	}
	if imports := v.Subject.Imports; len(imports) != 2 || imports[0].Path != "data.sh" || imports[1].Path != "library" {
		s.Errorf("imports: %v", imports)
	}
	s.wantNotProven(v, "sudo was left out")
}
