package environment

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

func TestApply(t *testing.T) {
	const usual = "HOME=/h LANG=x PATH=/p PYTHONIOENCODING=y USER=u"
	const invocation = "INVOCATION_ID=00000000000000000000000000000000"
	for _, c := range []struct {
		name, language string
		own            map[string]string
		spec           spec.Spec
		env, rest      string
	}{
		{"", "python", nil, spec.Spec{}, usual, " false false"},
		{"ascii", "python", nil, spec.Spec{},
			"HOME=/h LANG=x LC_ALL=C PATH=/p PYTHONCOERCECLOCALE=0 PYTHONUTF8=0 USER=u", " false false"},
		{"latin-1", "python", nil, spec.Spec{},
			"HOME=/h LANG=x PATH=/p PYTHONIOENCODING=iso-8859-1:strict USER=u", " false false"},
		{"latin-1", "shell", nil, spec.Spec{},
			"HOME=/h LANG=x LC_ALL=C PATH=/p PYTHONIOENCODING=iso-8859-1:strict USER=u", " false false"},
		{"cron", "shell", nil, spec.Spec{}, "HOME=/h PATH=/usr/bin:/bin PYTHONIOENCODING=y SHELL=/bin/sh", " true false"},
		{"cron", "shell", map[string]string{"USER": "u", "SHELL": "", "PATH": "/p"}, spec.Spec{},
			"HOME=/h PATH=/usr/bin:/bin PYTHONIOENCODING=y USER=u", " true false"},
		{"systemd", "perl", nil, spec.Spec{}, invocation + " LANG=x PATH=/p PYTHONIOENCODING=y", "/ false false"},
		{"systemd", "perl", nil, spec.Spec{User: &spec.Account{}, Start: "/cwd"},
			"HOME=/h " + invocation + " LANG=x PATH=/p PYTHONIOENCODING=y USER=u", "/cwd false false"},
		{"tty", "python", nil, spec.Spec{}, "HOME=/h LANG=x PATH=/p PYTHONIOENCODING=y TERM=xterm USER=u", " false true"},
	} {
		s := c.spec
		s.Env = strings.Fields(usual)
		Lookup(c.name).Apply(&s, subject.Named(c.language), c.own)
		env, rest := strings.Join(slices.Sorted(slices.Values(s.Env)), " "), fmt.Sprint(s.Start+" ", s.StdinPipe, s.TTY)
		if env != c.env || rest != c.rest {
			t.Errorf("%s, in %s: got %q and %q", c.name, c.language, env, rest)
		}
	}
}

func TestClaims(t *testing.T) {
	for _, c := range [][3]string{
		{"ascii", "python", "[encoding=ascii]"}, {"ascii", "shell", "[locale=C]"}, {"latin-1", "perl", "[locale=C]"},
		{"latin-1", "python", "[encoding=iso8859-1 errors=strict]"}, {"cron", "shell", "[path=/usr/bin:/bin lang=False]"},
		{"systemd", "shell", "[terminal=False]"}, {"tty", "python", "[terminal=True]"}, {"unknown", "python", "[]"},
	} {
		if got := fmt.Sprint(Lookup(c[0]).Claims(subject.Named(c[1]))); got != c[2] {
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
