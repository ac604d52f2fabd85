package environment

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

func TestApply(t *testing.T) {
	t.Setenv("HOME", "/h")
	const usual = "HOME=/h LANG=x PATH=/p PYTHONIOENCODING=y USER=u"
	logname := " LOGNAME=" + files.Operator().Username
	for _, c := range []struct {
		name, language string
		stated         Stated
		env, rest      string
	}{
		{"", "python", Stated{}, usual, " false false"},
		{"ascii", "python", Stated{},
			"HOME=/h LANG=x LC_ALL=C PATH=/p PYTHONCOERCECLOCALE=0 PYTHONUTF8=0 USER=u", " false false"},
		{"latin-1", "python", Stated{}, "HOME=/h LANG=x PATH=/p PYTHONIOENCODING=iso-8859-1:strict USER=u",
			" false false"},
		{"latin-1", "shell", Stated{},
			"HOME=/h LANG=x LC_ALL=C PATH=/p PYTHONIOENCODING=iso-8859-1:strict USER=u", " false false"},
		{"cron", "shell", Stated{}, "HOME=/h" + logname + " PATH=/usr/bin:/bin PYTHONIOENCODING=y SHELL=/bin/sh",
			" true false"},
		{"cron", "shell", Stated{Variables: map[string]string{"USER": "u", "SHELL": "", "PATH": "/p", "LANG": "x"}},
			"HOME=/h LANG=x" + logname + " PATH=/p PYTHONIOENCODING=y USER=u", " true false"},
		{"systemd", "perl", Stated{}, invocation + " LANG=x PATH=/p PYTHONIOENCODING=y", "/ false false"},
		{"systemd", "perl", Stated{User: "absent", Unit: Unit{"StateDirectory": {"a", "b"}}},
			"HOME=/ " + invocation + " LANG=x LOGNAME=absent PATH=/p PYTHONIOENCODING=y SHELL=/usr/sbin/nologin " +
				"STATE_DIRECTORY=/var/lib/a:/var/lib/b USER=absent", "/ false false"},
		{"tty", "python", Stated{}, "HOME=/h LANG=x PATH=/p PYTHONIOENCODING=y TERM=xterm USER=u", " false true"},
	} {
		s := spec.Spec{Env: strings.Fields(usual), Args: []string{"/bin/sh"}}
		Lookup(c.name).Apply(&s, subject.Named(c.language), c.stated)
		env, rest := strings.Join(slices.Sorted(slices.Values(s.Env)), " "), fmt.Sprint(s.Start+" ", s.StdinPipe, s.TTY)
		if env != c.env || rest != c.rest {
			t.Errorf("%s, in %s: got %q and %q", c.name, c.language, env, rest)
		}
	}
}

func TestAUnitDeniesWhatSystemdWould(t *testing.T) {
	strict := Unit{
		ProtectSystem: {"strict"}, ReadWritePaths: {"/srv/a"}, ReadOnlyPaths: {"/srv/a/b"}, "StateDirectory": {"s"},
	}
	for _, c := range []struct {
		unit         Unit
		denied, open string
	}{
		{Unit{}, "", "/usr/x /etc/x /home/x"},
		{Unit{ProtectSystem: {"yes"}}, "/usr/x /boot/x", "/etc/x /usrx"},
		{Unit{ProtectSystem: {"full"}, ProtectHome: {"read-only"}}, "/etc/x /home/x /root", "/srv/x"},
		{strict, "/x /srv/ab /srv/a/b/c /tmp/x", "/srv/a /srv/a/x /dev/shm/x /proc/x"},
		{strict.With(Unit{PrivateTmp: {"yes"}}), "/srv/x", sandbox.Resolve("/tmp/x") + " " +
			sandbox.Resolve("/var/lib/s/x")},
	} {
		for _, path := range strings.Fields(c.denied + " " + c.open) {
			want := slices.Contains(strings.Fields(c.denied), path)
			if got := c.unit.Protection().Denies(sandbox.Resolve(path)) != ""; got != want {
				t.Errorf("%v: the write to %s is denied: %t", c.unit, path, got)
			}
		}
	}
}

func TestClaims(t *testing.T) {
	for _, c := range [][3]string{
		{"ascii", "python", "[encoding=ascii]"}, {"ascii", "shell", "[locale=C]"}, {"latin-1", "perl", "[locale=C]"},
		{"latin-1", "python", "[encoding=iso8859-1 errors=strict]"}, {"cron", "shell", "[path=/usr/bin:/bin lang=False]"},
		{"systemd", "shell", "[terminal=False]"}, {"tty", "python", "[terminal=True]"}, {"unknown", "python", "[]"},
	} {
		if got := fmt.Sprint(Lookup(c[0]).Claims(subject.Named(c[1]), nil)); got != c[2] {
			t.Errorf("%q: got %s", c, got)
		}
	}
}

func TestDecode(t *testing.T) {
	for _, c := range [][3]string{
		{"latin-1", "caf\xe9", "café"}, {"cron", "caf\xe9", "caf\xe9"}, {"tty", "\x1b[1mab\rc", "cb"},
	} {
		if got := strings.TrimSpace(string(Lookup(c[0]).Decode([]byte(c[1])))); got != c[2] {
			t.Errorf("%q: got %q", c, got)
		}
	}
}

func TestWithVariablesChangesWholeNamesInACopy(t *testing.T) {
	env := []string{"A=1", "AB=2", "C=3"}
	if got := fmt.Sprint(WithVariables(env, "A", "C=", "D=a=b"), env); got != "[AB=2 C= D=a=b] [A=1 AB=2 C=3]" {
		t.Errorf("got %s", got)
	}
}

func TestAgentVariables(t *testing.T) {
	for source, want := range map[string]string{
		"save_state()":                    "[] []",
		"use Munin::Plugin; save_state()": "[MUNIN_PLUGSTATE MUNIN_STATEFILE] [/var/lib/munin-node/plugin-state/nobody]",
		"$MUNIN_LIBDIR; is_multigraph":    "[MUNIN_CAP_MULTIGRAPH MUNIN_LIBDIR] []",
		"$MK_VARDIR $MK_CONFDIR":          "[MK_CONFDIR MK_VARDIR] [/var/lib/check_mk_agent]",
	} {
		variables := AgentVariables([]byte(source))
		if got := fmt.Sprint(slices.Sorted(maps.Keys(variables)), StateFolders(variables)); got != want {
			t.Errorf("%s: got %s", source, got)
		}
	}
	if got := AgentValue("MK_CONFDIR") + AgentValue("HOME"); got != "/etc/check_mk" {
		t.Errorf("got %s", got)
	}
}
