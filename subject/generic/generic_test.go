package generic

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject/lang"
)

func TestReadChoosesTheInterpreterAndItsFlags(t *testing.T) {
	for _, c := range []struct{ source, named, want string }{
		{"#!/bin/sh -e -u\n", "", `sh ["-e -u"] ""`},
		{"#!/usr/bin/env -S sh -e -u\n", "", `sh ["-e" "-u"] "sh"`},
		{"#!/nonexistent/sh\n", "", `sh [] ""`},
		{"#!/usr/bin/env -S sh -e\n", "/bin/sh", `sh ["-e"] ""`},
		{"#!/bin/sh -e\n", "cat", `cat [] ""`},
		{"#!/bin/sh\n", "/nonexistent/sh", `no interpreter "/nonexistent/sh"`},
	} {
		r, err := Language{}.Read(t.Context(), "job", lang.Options{Source: []byte(c.source), Interpreter: c.named})
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("%s %q %q", filepath.Base(r.Interpreter.Path), r.Interpreter.Flags, r.Searched)
		}
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("%q with %q: got %s, want %s", c.source, c.named, got, c.want)
		}
	}
}

func TestAnInterpreterBesideTheScriptIsAskedOnlyIfItIsNamed(t *testing.T) {
	dir := t.TempDir()
	own := filepath.Join(dir, "gate-test-shell")
	if err := os.WriteFile(own, []byte("#!/bin/sh\necho \"$1 ${BASH_ENV-unset}\"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("BASH_ENV", "/nonexistent")
	for named, want := range map[string]string{"": "", own: "asked unset\n"} {
		var got string
		rules := Rules{Examine: func(_ *lang.Reading, _ []byte, ask Ask) (err error) {
			if ask != nil {
				got, _, err = ask(nil, "asked")
			}
			return err
		}}
		_, err := Read(t.Context(), dir+"/job", lang.Options{Source: []byte("#!" + own), Interpreter: named}, rules)
		if err != nil || got != want {
			t.Errorf("with %q: got %q, %v", named, got, err)
		}
	}
}

func TestReadRefuses(t *testing.T) {
	dir := t.TempDir()
	err := os.WriteFile(dir+"/job", []byte("#!/bin/sh\n"), 0o644)
	for name, want := range map[string]string{"": "unreadable", "missing": "not-found", "job": "marker"} {
		r, unread := Language{}.Read(t.Context(), filepath.Join(dir, name), lang.Options{Markers: []string{"absent"}})
		if errors.Join(err, unread) != nil || r.Refusal == nil || r.Refusal.Code != want {
			t.Errorf("%q: got %+v, %v", name, r, errors.Join(err, unread))
		}
	}
}

func TestNamesFile(t *testing.T) {
	for spelled, want := range map[string]bool{
		"/opt/lib/a.sh": true, "/lib/a.sh": false, `"$(dirname "$0")"/lib/a.sh`: true, "${HERE}/../a.sh": true,
		"./a.sh": true, "$HERE/bin/a.sh": false, "$HERE/lib/*.sh": true, "$HERE/*": false, "$FILE": false,
		"~/lib/a.sh": true, "x/y/opt/lib/a.sh": false,
	} {
		if NamesFile(spelled, "/opt/lib/a.sh") != want {
			t.Errorf("%s: want %t", spelled, want)
		}
	}
}

func TestFindsByPath(t *testing.T) {
	for _, c := range []struct {
		module, source string
		want           bool
	}{
		{"/opt/a", `. "/opt/a"`, true}, {"/opt/a", ". /opt/ab", false}, {"/opt/a", ". $ROOT/opt/a", false},
		{"/etc/a", ". $CONF", true}, {"/etc/a", ". $(dirname $0)/a", false}, {"/etc/a", ". $CONF # dirname", true},
		{"/etcetera/a", ". $CONF", false},
	} {
		if (Language{}).FindsByPath(c.module, []byte(c.source)) != c.want {
			t.Errorf("%+v", c)
		}
	}
}

func TestTextSearches(t *testing.T) {
	source := []byte("# PATH=/no /no/no\nPATH=/b/:$PATH:rel:/$X\n$ENV{'PATH'} = '/a:/b';\nMYPATH=/c\ncat </x/y z/v/w\n")
	if got := fmt.Sprint(SearchPath(source), pathsIn(source)); got != "[/a /b] [/x/y]" {
		t.Errorf("got %s", got)
	}
}

func TestInsertLines(t *testing.T) {
	for source, want := range map[string]string{
		"a\n": "new\na\n", "#!/bin/sh\na\n": "#!/bin/sh\nnew\na\n", "#!/bin/sh": "#!/bin/sh\nnew\n",
		"\ufeffa": "\ufeffnew\na",
	} {
		if got := string(InsertLines([]byte(source), "new")); got != want {
			t.Errorf("%q: got %q", source, got)
		}
	}
}

func TestModulesLeaveOutTheScriptAndItsState(t *testing.T) {
	effects := spec.Effects{
		Loaded: []spec.Load{{Path: "/site/job"}, {Path: "/site/lib"}, {Path: "/site/state"}},
		Writes: []spec.Write{{Path: "/site/state"}},
	}
	got := Language{}.Modules(&lang.Reading{Path: "/site/job"}, effects)
	if len(got) != 1 || got[0].Path != "/site/lib" || len(effects.Loaded) != 3 {
		t.Errorf("got %v", got)
	}
}

func TestWatchFollowsHelpersUnlessTheFolderIsTheSystems(t *testing.T) {
	for path, want := range map[string]bool{"/site/bin/job": true, "/usr/bin/gate-test-job": false} {
		watch := Language{}.Watch(&lang.Reading{Path: path, Climb: 1})
		if slices.Contains(watch.Launchers, filepath.Dir(path)) != want || watch.Dir != filepath.Join(path, "../..") {
			t.Errorf("%s: got %+v", path, watch)
		}
	}
}
