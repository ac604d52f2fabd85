//go:build linux

package integration

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestARecordedProgramsStreamsAreCopied(t *testing.T) {
	atLevels(t, confinedLevels, func(s *site) {
		s.put("tools/probe", "#!/bin/sh\nread -r line\nseq 30000\necho \"got $line\"\n")
		probe := filepath.Join(s.root, "tools/probe")
		s.must(os.Chmod(probe, 0o755))
		// The program takes one line of the loop's input, and gives more than a pipe holds before the script goes on.
		s.put("plan/loop.sh", "#!/bin/sh\nprintf 'a\\nb\\nc\\nd\\n' | while read -r own; do "+probe+"; echo \"own $own\"; done |\n"+
			"grep '^[go]' | tr '\\n' ,\necho\n")
		cmd := s.command("record", "--yes", "--isolation", s.level, "--timeout", "120", "loop.sh")
		output, err := cmd.Output()
		if err != nil {
			s.Fatalf("%v\n%s", err, output)
		}
		if saved := s.state("plan/samples"); !strings.Contains(saved, "got b,own a,got d,own c,") {
			s.Errorf("%.500s\n%s", saved, output)
		}
	})
}
