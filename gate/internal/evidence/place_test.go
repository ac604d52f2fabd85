package evidence

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gate/gate/sandbox"
)

func TestWhatGoesWithAScriptToItsPlace(t *testing.T) {
	dir := sandbox.Resolve(t.TempDir())
	source := "import helper\nfrom pkg import a\nopen('limits.json'); samples\n"
	for name, text := range map[string]string{
		"c.py": source, "helper.py": "import deeper", "deeper.py": "", "pkg/__init__.py": "", "pkg/plugin.py": "",
		"pkg/notes.txt": "",
		"limits.json":   "unrelated", "helper.txt": "", "unrelated.py": "", "samples/helper.py": "", "known": "",
	} {
		os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755)
		os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644)
	}
	script, dest := filepath.Join(dir, "c.py"), "/no/such/bin/check"
	place := NewPlace(script, dest, []byte(source), []string{"known", "gone"}, true)
	if want := strings.Fields("deeper.py helper.py known limits.json pkg/__init__.py pkg/plugin.py"); !slices.Equal(place.Modules, want) {
		t.Errorf("got %q", place.Modules)
	}
	if place.Own(dest) != script || place.Own("/no/such/bin/known") != dir+"/known" ||
		place.Own("/no/such/bin/x") != "/no/such/bin/x" {
		t.Errorf("got %q", place.Files())
	}
	if place.FolderFor(script, dir+"/known") != dir || place.FolderFor(script, "/no/such/bin/x") != "/no/such/bin" {
		t.Error("a module is not reached from the folder that it is in")
	}
	if NewPlace(script, script, nil, nil, true) != nil || NewPlace(script, "", nil, nil, true) != nil {
		t.Error("a script that is at its place is moved")
	}
}
