package subject

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/gate/gate/subject/lang"
)

func has[T any](l Language) bool {
	_, is := l.(T)
	return is
}

// An ability is found at run time, so a method with a wrong signature would lose it with no error.
func TestEachLanguageHasItsAbilities(t *testing.T) {
	for _, c := range []struct {
		ability string
		has     func(Language) bool
		want    string
	}{
		{"Compiler", has[Compiler], "perl"},
		{"Alterer", has[Alterer], "python shell perl"},
		{"Mutable", has[Mutable], "python"},
		{"Coverer", has[Coverer], "python shell perl"},
		{"ConstantReader", has[ConstantReader], "python shell perl"},
		{"Locator", has[Locator], "python shell perl"},
		{"Importer", has[Importer], "python perl"},
		{"CrashReader", has[CrashReader], "python"},
		{"a crash marker", func(l Language) bool { return l.Traits().CrashMarker != "" }, "python"},
		{"StartReader", has[StartReader], "python perl"},
		{"ShellUser", has[ShellUser], "shell perl"},
	} {
		var names []string
		for _, l := range languages {
			if c.has(l) {
				names = append(names, l.Traits().Name)
			}
		}
		if got := strings.Join(names, " "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.ability, got, c.want)
		}
	}
}

// These go into the digest of kept evidence.
func TestEveryLanguageSetsUpThePythonThatItMayStart(t *testing.T) {
	for _, l := range languages {
		traits, seeds := l.Traits(), "PYTHONHASHSEED=7 PERL_HASH_SEED=7 PERL_PERTURB_KEYS=0"
		if l == Default() {
			seeds = "PYTHONHASHSEED=7"
		}
		got := fmt.Sprint(traits.HashSeed(7), traits.Variables[lang.NoCacheWrites], traits.Caches)
		if want := "[" + seeds + "] [PYTHONDONTWRITEBYTECODE=1] [{__pycache__ .pyc}]"; got != want {
			t.Errorf("%s: got %s, want %s", traits.Name, got, want)
		}
	}
}

func TestAVirtualEnvironmentIsAnotherPython(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	if err := errors.Join(os.MkdirAll("venv/bin", 0o755), os.WriteFile("venv/pyvenv.cfg", nil, 0o644),
		os.WriteFile("real", nil, 0o755), os.Symlink("real", "link"),
		os.Symlink("../../real", "venv/bin/link")); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		language, other string
		want            bool
	}{
		{"python", "link", true}, {"python", "venv/bin/link", false}, {"shell", "venv/bin/link", true},
		{"shell", "missing", false},
	} {
		if SameInterpreter(Named(c.language), dir+"/real", dir+"/"+c.other) != c.want {
			t.Errorf("%+v", c)
		}
	}
}
