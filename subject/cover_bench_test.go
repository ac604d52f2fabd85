package subject

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gate/gate/subject/lang"
)

// BenchmarkCoveredLoop runs a loop of 10,000 rounds with two statements, as it is and as a covered copy.
func BenchmarkCoveredLoop(b *testing.B) {
	const shell = "i=0\nwhile [ $i -lt 10000 ]; do\n\ti=$((i + 1))\ndone\n"
	for _, c := range []struct{ language, program, source string }{
		{"shell", "dash", shell}, {"shell", "bash", shell},
		{"perl", "perl", "for (1 .. 10000) {\n\t$a += $_;\n\t$b++;\n}\n"},
	} {
		dir := b.TempDir()
		covered, err := Cover(b.Context(), Named(c.language), &lang.Reading{}, []byte(c.source), filepath.Join(dir, "report"))
		if err != nil {
			b.Fatal(err)
		}
		for name, source := range map[string][]byte{"plain": []byte(c.source), "covered": covered.Source} {
			b.Run(c.program+"/"+name, func(b *testing.B) {
				path := filepath.Join(dir, name)
				os.WriteFile(path, source, 0o644)
				for b.Loop() {
					if err := exec.Command(c.program, path).Run(); err != nil {
						b.Skip(err)
					}
				}
			})
		}
	}
}
