package stub

import (
	"strings"
	"testing"
)

func TestSudoCommand(t *testing.T) {
	for args, want := range map[string]string{
		"ctl -l": "ctl -l", "-n ctl": "ctl", "-nu nagios ctl": "ctl", "-ulvm ctl": "ctl", "-u root -- -x": "-x",
		"--user root --preserve-env=A A=1 ctl": "A=1 ctl", "--non-interactive ctl": "ctl",
		"-l ctl": "", "-nv": "", "--list ctl": "", "-u": "", "": "",
	} {
		words := strings.Fields(args)
		if got := strings.Join(words[SudoCommand(words):], " "); got != want {
			t.Errorf("sudo %s runs %q, want %q", args, got, want)
		}
	}
}
