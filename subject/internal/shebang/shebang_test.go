package shebang

import (
	"fmt"
	"testing"
)

func TestOptionsOfEnv(t *testing.T) {
	for options, want := range map[string]string{
		"-S":                      `false "" []`,
		"-S -i":                   `true "" []`,
		"-iS":                     `true "" []`,
		"-S - A=1":                `true "" [A=1]`,
		"-S --ignore-environment": `true "" []`,
		"-S --ignore-signal=PIPE": `false "" []`,
		"-S -uid":                 `false "" [id]`,
		"-S -iC /srv/i -u A":      `true "/srv/i" [A]`,
		"-S -C/srv":               `false "/srv" []`,
		"-S --chdir=/srv --":      `false "/srv" []`,
		"-S --chdir '/srv'":       `false "/srv" []`,
	} {
		line := Parse([]byte("#!/usr/bin/env " + options + " /bin/sh -e\n"))
		got := fmt.Sprintf("%v %q %v", line.Clears, line.Folder, line.Changes)
		if got != want || !line.Split || line.Program != "/bin/sh" {
			t.Errorf("%s: got %s, split %v, program %q; want %s", options, got, line.Split, line.Program, want)
		}
	}
}
