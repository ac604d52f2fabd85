package subject

import (
	"testing"

	"github.com/gate/gate/subject/lang"
)

func TestChoose(t *testing.T) {
	for _, c := range []struct{ name, source, interpreter, want string }{
		{"a", "print(1)", "", "python"},
		{"a.SH", "echo", "", "shell"},
		{"a.pl", "print 1", "", "perl"},
		{"a.sh", "#!/usr/bin/env python3", "", "python"},
		{"a.sh", "#!/bin/sh\n'true'; exec python3 $0", "", "python"},
		{"a.py", "\ufeff#! /bin/bash -e\r\n", "", "shell"},
		{"a", "#!/bin/busybox ash", "", "shell"},
		{"a", "#!/bin/busybox ash", "/usr/bin/busybox", "shell"},
		{"a", "#!/bin/busybox awk", "", "other"},
		{"a", "#!/usr/bin/env -S perl5.36.0 -w", "", "perl"},
		{"a.pl", "#!/usr/bin/perl6", "", "other"},
		{"a.sh", "#!/bin/zsh", "", "other"},
		{"a.sh", "#!/bin/sh", "python3.12", "python"},
		{"a.py", "#!/usr/bin/python3", "dash", "shell"},
	} {
		got, _ := Choose(c.name, lang.Options{Source: []byte(c.source), Interpreter: c.interpreter})
		if got.Traits().Name != c.want {
			t.Errorf("%+v: got %s", c, got.Traits().Name)
		}
	}
}
