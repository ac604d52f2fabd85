package sandbox

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/spec"
)

// These hosts cannot be made without changing the machine, so their settings are stand-ins.
func TestAdviceFitsTheHost(t *testing.T) {
	for _, c := range []struct {
		level             spec.Level
		cause             error
		path, value, want string
	}{
		{spec.User, unix.EACCES, "/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1", "`userns,`"},
		{spec.User, unix.EPERM, "/proc/sys/kernel/unprivileged_userns_clone", "0", "unprivileged_userns_clone=1"},
		{spec.User, unix.EPERM, "/proc/self/status", "Seccomp:\t2", "seccomp=unconfined"},
		{spec.User, unix.EINVAL, "", "", "Linux 5.11"},
		{spec.Full, unix.ENODEV, "", "", "modprobe overlay"},
		{spec.Landlock, unix.EOPNOTSUPP, "", "", "lsm="},
	} {
		setting := func(path string) string { return map[string]string{c.path: c.value}[path] }
		if got := advise(c.level, c.cause, setting); !strings.Contains(got, c.want) {
			t.Errorf("%s, %v, %s: %q lacks %q", c.level, c.cause, c.path, got, c.want)
		}
	}
}
