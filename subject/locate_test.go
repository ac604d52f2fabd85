package subject

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gate/gate/subject/lang"
)

func TestLoads(t *testing.T) {
	for _, c := range []struct {
		language, source string
		loads, not       []string
	}{
		{"python", "import a, b.c as d\n",
			[]string{"a.py", "a.abi3.so", "b/__init__.py", "b/c.py"}, []string{"d.py", "c.py"}},
		{"python", "from a import (\n b,  # c\n d as e)\n",
			[]string{"a.py", "a/b.py", "a/d.py"}, []string{"b.py", "a/c.py"}},
		{"python", "try: import a\nfinally: pass; from . import b\nfrom ..c import *\n",
			[]string{"a.py", "b.py", "../c.py"}, []string{"c.py"}},
		{"python", "'''\nimport a\n'''\n# import b\nx = 'import c'\nimportant = 1\nimport \\\n d\n",
			[]string{"d.py"}, []string{"a.py", "b.py", "c.py", "d.sh", "lib/d.py"}},
		{"python", "sys.path.append(lib)\nimport a\nimportlib.import_module('b')\n", []string{"../lib/a.py", "b.py"}, nil},
		{"shell", ". \"$(dirname \"$0\")/a\"\n[ -f b ] && source ${0%/*}/lib/b.sh\n# . c\necho a . d\n",
			[]string{"a", "lib/b.sh"}, []string{"b.sh", "c", "d"}},
		{"shell", ". `dirname $0`/../a\n. /etc/default/b\n. /opt/bin/c\n", []string{"../a", "c"}, []string{"b"}},
		{"shell", "CONF=\"$HERE/a\"\n. \"$CONF\"\nfor f in \"$HERE\"/d/*.sh; do . $f; done\n" +
			". ${X:-$HERE/b}\nX=$X\nC=$HERE/c\n",
			[]string{"a", "d/e.sh", "b"}, []string{"e.sh", "c"}},
		{"perl", "use A::B qw(c);\nrequire \"$Bin/d.pl\";\ndo dirname($0) . '/e';\nuse parent 'F';\n",
			[]string{"lib/A/B.pm", "d.pl", "e", "F.pm"}, []string{"B.pm", "c.pm"}},
		{"perl", "# use A;\nprint <<END;\nuse B;\nEND\n=pod\n\nuse C;\n\n=cut\nuse D;\n__END__\nuse E;\n",
			[]string{"D.pm"}, []string{"A.pm", "B.pm", "C.pm", "E.pm"}},
	} {
		loads := LocatorOf(Named(c.language)).Loads("/opt/bin/script", []byte(c.source))
		for _, name := range slices.Concat(c.loads, c.not) {
			if got := loads(filepath.Join("/opt/bin", name)); got != slices.Contains(c.loads, name) {
				t.Errorf("%q loads %s: got %t", c.source, name, got)
			}
		}
	}
}

// TestInstalledAgreesWithTheInterpreter puts a file that ends the run beside each script, or none, and runs it.
func TestInstalledAgreesWithTheInterpreter(t *testing.T) {
	// The system's interpreters come first, since a version manager's are slow to start.
	t.Setenv("PATH", "/usr/bin:/bin:"+os.Getenv("PATH"))
	const python, perl = "#!/usr/bin/env python3\n", "#!/usr/bin/env perl\n"
	const ownLibrary = perl + "use FindBin;\nuse lib \"$FindBin::Bin\";\n"
	for _, c := range []struct{ source, beside string }{
		{python + "import json\n", "json.py"},
		{python + "import json\n", "json/__init__.py"},
		{python + "import json\n", "json/data.py"},
		{python + "import json\n", "random.py"},
		{python + "import tempfile\n", "random.py"},
		{python + "import logging.handlers\n", "socket.py"},
		{python + "import os, time\n", "os.py"},
		{python + "import os, time\n", "time.py"},
		{python + "import gate_test_absent\n", "other.py"},
		{python + "if False: import gate_test_absent\n", "other.py"},
		{"#!/usr/bin/env -S python3 -I\nimport json\n", "json.py"},
		{ownLibrary + "use Getopt::Long;\n", "Getopt/Long.pm"},
		{ownLibrary + "use Getopt::Long;\n", "Long.pm"},
		{perl + "use 5.006;\nuse v5.8;\nuse Getopt::Long;\n", "Getopt/Long.pm"},
		{perl + "use Gate::Test::Absent;\n", "other.pm"},
		{perl + "eval { require Gate::Test::Absent };\n", "other.pm"},
	} {
		dir, _ := filepath.EvalSymlinks(t.TempDir())
		p := lang.Placement{Script: filepath.Join(dir, "script"), Source: []byte(c.source)}
		for name, text := range map[string]string{"script": c.source, c.beside: "die(1);\n"} {
			path := filepath.Join(dir, name)
			if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
				t.Fatal(err)
			} else if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		language, _ := Choose(p.Script, lang.Options{})
		if _, err := exec.LookPath("perl"); err != nil && language != Default() && os.Getenv("CI") != "true" {
			t.Skip("the other cases need perl")
		}
		reading, err := language.Read(t.Context(), p.Script, lang.Options{})
		if err != nil {
			t.Fatal(err)
		}
		found, err := ImporterOf(language).Installed(t.Context(), p, reading, lang.Options{})
		command := append(reading.Command(), p.Script)
		output, failure := exec.Command(command[0], command[1:]...).CombinedOutput()
		if err != nil || (len(found.Missing)+len(found.Shadows) > 0) != (failure != nil) {
			t.Errorf("%q beside %s: got %+v, %v; the run gave %v\n%s", c.source, c.beside, found, err, failure, output)
		}
	}
}
