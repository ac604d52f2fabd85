package python

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func TestShebangFlags(t *testing.T) {
	for line, want := range map[string]string{
		"#!/usr/bin/python3":                                   "",
		bom + "#! /usr/bin/python3 -u\r\n":                     "-u",
		"#!/usr/bin/python3 -Esi":                              "-Es",
		"#!/usr/bin/env -S A=1 python3 -W ignore -X utf8":      "-Wignore -Xutf8",
		"#!/usr/bin/env -u NAME -Spython3 -OO":                 "-OO",
		"#!/usr/bin/env --split-string=python3 -bb":            "-bb",
		"#!/usr/bin/python3 -uc print(1) -O":                   "-u",
		"#!/usr/bin/python3 -m pdb":                            "",
		"#!/usr/bin/python3 other.py -u":                       "",
		"#!/usr/bin/python3 -Wall:0:evil.W -Xpresite=e -Xperf": "",
		"#!/usr/bin/perl -s":                                   "",
	} {
		if got := strings.Join(parseShebang([]byte(line)).flags(), " "); got != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}

func TestShebangLanguage(t *testing.T) {
	for line, other := range map[string]bool{
		"#!/bin/sh": true, "#!/usr/bin/env -S perl -w": true, "#!/usr/bin/python3-config": true,
		"": false, "#!": false, "#!/usr/bin/env": false, "#!-*- coding: utf-8 -*-": false, "#!coding=utf-8": false,
		"#!/usr/bin/env -S uv run --script": false, "#!/usr/bin/sudo python3": false,
		"#!/usr/libexec/platform-python": false, "#!/opt/python3.13t": false, "#!/usr/bin/env pypy3": false,
	} {
		if got := parseShebang([]byte(line)).otherLanguage(); got != other {
			t.Errorf("%q: otherLanguage = %v", line, got)
		}
	}
	if got := readText(t, "#!/bin/sh\npass\n", Options{Python: python3(t).Path}); got.Refusal != nil {
		t.Errorf("with an interpreter named: got %+v", got.Refusal)
	}
}

func TestLaunchProblems(t *testing.T) {
	t.Parallel()
	python := python3(t).Path
	cases := map[string]string{
		"pass":                         "",
		"#!" + python + " -W ignore":   "",
		"#!/usr/bin/env -S python3 -u": "",
		bom + "#!" + python:            "BOM",
		"#!" + python + "\r":           "CR",
		"#!/no/such/python3":           "is missing",
		"#!/usr/bin/env python3.999":   "is missing",
		"#!/no/such/env python3":       "write /usr/bin/env",
		"#!python3":                    "not an absolute path",
		"#!":                           "names no interpreter",
		"#!" + python + " -Qnew":       "does not accept",
	}
	if runtime.GOOS == "linux" {
		cases["#!/usr/bin/env python3 -u"] = "one argument"
		cases["#!"+python+" -u -O"] = "one argument"
	}
	for line, want := range cases {
		got := readText(t, line+"\n", Options{Python: python})
		if got.Refusal != nil || len(got.Launch) != min(len(want), 1) ||
			!strings.Contains(strings.Join(got.Launch, ""), want) {
			t.Errorf("%q: got %q and %+v, want %q", line, got.Launch, got.Refusal, want)
		}
	}
}

func TestChoiceOfInterpreter(t *testing.T) {
	real, bin, home := resolve(python3(t).Path), resolve(t.TempDir()), resolve(t.TempDir())
	standard := link(t, real, bin+"/python3")
	onPath := link(t, real, bin+"/python3.1")
	elsewhere := link(t, real, t.TempDir()+"/python")
	write(t, bin+"/python2", "#!/bin/sh\nexit 127\n")
	// Like a version manager's shim, it needs the operator's environment.
	write(t, bin+"/python3.2", "#!/bin/sh\nexec \"$CHOSEN\" \"$@\"\n")
	planted := write(t, home+"/bin/python3", "#!/bin/sh\n: >"+home+"/ran\n")
	t.Setenv("CHOSEN", elsewhere)
	t.Setenv("PATH", bin)
	t.Chdir(home)

	for _, c := range []struct{ shebang, named, want string }{
		{"", "", standard},
		{"#!/usr/bin/env python3.1", "", onPath},
		{bom + "#!" + elsewhere + "\r", "", elsewhere},
		{"#!" + elsewhere, "python3.1", onPath},
		{"#!/usr/bin/env python3.2", "", elsewhere},
		{"", "python3.2", elsewhere},
		{"#!/usr/bin/env python2", "", standard},
		{"#!/no/such/python", "", standard},
		{"#!" + planted, "", standard},
		{"#!bin/python3", "", standard},
		{"#!" + link(t, planted, t.TempDir()+"/python"), "", standard},
		{"#!" + link(t, "/bin/sh", home+"/python"), "", standard},
	} {
		got := read(t, "subject.py",
			Options{Python: c.named, Source: []byte(c.shebang + "\n"), Env: []string{"LANG=C"}})
		if got.Python.Path != c.want {
			t.Errorf("%q with %q named: got %s, want %s", c.shebang, c.named, got.Python.Path, c.want)
		}
	}
	if exists(home + "/ran") {
		t.Error("a program that came with the subject ran")
	}

	must(t, os.Remove(standard))
	_, err := Read(t.Context(), "subject.py", Options{Source: []byte{}})
	wantError(t, err, `no interpreter "python3"`)
}

func TestVirtualEnvBesideTheSubjectIsChosenButNotLoaded(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	python := virtualEnv(t, home+"/.venv", fmt.Sprintf("open(%q, 'w').close()\n", home+"/ran"))
	source := "#!" + python + " -u\n"
	got := read(t, write(t, home+"/subject.py", source), Options{}).Python
	if got.Path != python || !slices.Equal(got.Flags, []string{"-u"}) ||
		!strings.HasPrefix(got.Library[len(got.Library)-1], filepath.Join(home, ".venv")) {
		t.Errorf("got %+v", got)
	}
	_, err := Prologue(t.Context(), []byte(source), got)
	must(t, err)
	if exists(home + "/ran") {
		t.Error("its .pth file ran")
	}
}

func FuzzHeader(f *testing.F) {
	f.Add([]byte(bom + "#!/usr/bin/env -S -u X python3 -uW\r\n# coding: latin-1"))
	f.Add([]byte("#!/usr/bin/env -S\r#coding"))
	f.Fuzz(func(t *testing.T, source []byte) {
		for _, flag := range parseShebang(source).flags() {
			if len(flag) < 2 || flag[0] != '-' || strings.ContainsRune("cmi-", rune(flag[1])) {
				t.Errorf("passed on the flag %q", flag)
			}
		}
		if c := findCookie(source); string(source[c.nameStart:c.nameStart+len(c.name)]) != c.name {
			t.Errorf("the cookie is not at its offset: %+v", c)
		}
	})
}
