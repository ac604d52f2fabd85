package perl

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gate/gate/subject/lang"
)

// run has the real Perl run a source, with some flags, in a new folder.
func run(t *testing.T, source string, flags ...string) (dir string, stderr []byte, err error) {
	if _, err := exec.LookPath("perl"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("this machine lacks perl")
	}
	dir = t.TempDir()
	if err := os.WriteFile(dir+"/job", []byte(source), 0o644); err != nil {
		t.Fatal(err)
	}
	var output bytes.Buffer
	perl := exec.Command("perl", append(flags, "job")...)
	perl.Dir, perl.Env, perl.Stderr = dir, []string{"PATH=/usr/bin:/bin", "HOME=" + dir}, &output
	err = perl.Run()
	return dir, output.Bytes(), err
}

func TestDiagnoseReadsWhatPerlPrints(t *testing.T) {
	for source, want := range map[string]lang.Diagnostic{
		`print 1 + undef`:             {Kind: lang.Warning},
		`print "a" . $ENV{REGION}`:    {Kind: lang.Warning, Cause: lang.MissingVariable, Name: "REGION"},
		`my $n = 0; print 1 / $n`:     {Kind: lang.Error},
		`missing()`:                   {Kind: lang.Error},
		`use Gate::Test::Absent`:      {Kind: lang.Error, Cause: lang.MissingModule},
		`require "./absent.pl"`:       {Kind: lang.Error, Cause: lang.MissingFile, Name: "./absent.pl"},
		`system "gate-test-absent"`:   {Kind: lang.Error, Cause: lang.MissingProgram, Name: "gate-test-absent"},
		`system "gate-test-absent;"`:  {Kind: lang.Error, Cause: lang.MissingProgram, Name: "gate-test-absent"},
		`warn "mine"`:                 {Kind: lang.Unclear},
		`$! = 2; die "open /a/b: $!"`: {Kind: lang.Unclear, Cause: lang.MissingFile, Name: "/a/b"},
		`$! = 13; die "$!"`:           {Kind: lang.Unclear, Cause: lang.NoPermission},
	} {
		_, stderr, _ := run(t, source, "-w")
		line, _, _ := strings.Cut(string(stderr), "\n")
		if got, found := (Language{}).Diagnose(line, nil); !found || got != want {
			t.Errorf("%s: got %+v, %t from %q", source, got, found, line)
		}
	}
	if got, found := (Language{}).Diagnose("disk at 90%", nil); found {
		t.Errorf("got %+v", got)
	}
}

func TestOnlyTheScriptsOwnSyntaxIsRefused(t *testing.T) {
	for source, want := range map[string]string{
		"1;\nif (;":                   "syntax error at line 2",
		`print "open`:                 "Can't find string terminator",
		"use strict; $x = 1;":         "Global symbol",
		"use Gate::Test::Absent;":     "",
		"BEGIN { die 'not here' }":    "",
		"BEGIN { eval 'if (;'; die }": "",
	} {
		_, stderr, err := run(t, source, "-c")
		got := Language{}.CompileRefusal(&lang.Reading{}, stderr)
		if err == nil || (got == nil) != (want == "") || got != nil && !strings.HasPrefix(got.Reason, want) {
			t.Errorf("%q: got %+v from %q", source, got, stderr)
		}
	}
}

func TestAlterationsDoWhatTheySay(t *testing.T) {
	const source = "use strict;\ndie unless <DATA> eq \"data\\n\";\n__DATA__\ndata\n"
	const name = `it's "$odd"`
	for _, c := range []struct {
		kind          lang.AlterationKind
		fails, writes bool
	}{
		{kind: lang.SaveWithBOM}, {kind: lang.SaveAsLatin1}, {kind: lang.SaveWithCRLF}, {kind: lang.ExitAtOnce},
		{kind: lang.AddSyntaxError, fails: true}, {kind: lang.RaiseError, fails: true},
		{kind: lang.CreateFile, writes: true}, {kind: lang.CreateFileIgnoringErrors, writes: true},
		{kind: lang.CreateFileInChild, writes: true}, {kind: lang.AppendToFile, writes: true},
	} {
		altered, err := Language{}.Editor(t.Context(), nil, []byte(source))(lang.Alteration{Kind: c.kind, Path: "~/" + name})
		if err != nil || string(altered) == source {
			t.Fatalf("%+v: got %q, %v", c, altered, err)
		}
		dir, stderr, err := run(t, string(altered), "-w")
		_, unwritten := os.Stat(filepath.Join(dir, name))
		if (err != nil) != c.fails || (len(stderr) > 0) != c.fails || (unwritten == nil) != c.writes {
			t.Errorf("%+v: got %v, %v, %s", c, err, unwritten, stderr)
		}
	}
}

func TestVariablesWithADefaultAreNotNeeded(t *testing.T) {
	source := "print $ENV{A}, $ENV{'B'} == 1;\n$ENV{C} = $ENV{D} || $ENV{E} // 1;\n# $ENV{F};\n"
	if got := fmt.Sprint(Language{}.VariablesRead([]byte(source))); got != "[A B]" {
		t.Errorf("got %s", got)
	}
}

func TestACompiledModuleShadowsItsSource(t *testing.T) {
	module := filepath.Join(t.TempDir(), "A.pm")
	if err := os.WriteFile(module+"c", nil, 0o644); err != nil {
		t.Fatal(err)
	}
	p := lang.Placement{Modules: map[string][]byte{module: nil}}
	if got := (Language{}).Shadows(p); len(got) != 1 || got[0].File != module+"c" {
		t.Errorf("got %v", got)
	}
	p.Modules[module+"c"] = nil
	if got := (Language{}).Shadows(p); got != nil {
		t.Errorf("one that passed too gave %v", got)
	}
}

func TestIsInterpreter(t *testing.T) {
	for name, want := range map[string]bool{
		"/usr/bin/perl": true, "perl5.36.0": true, "perl5.36-x86_64-linux-gnu": true, "perl6": false, "perldoc": false,
	} {
		if IsInterpreter(name) != want {
			t.Errorf("%s: want %t", name, want)
		}
	}
}
