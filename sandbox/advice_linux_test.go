package sandbox

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// These hosts cannot be made without changing the machine, so their settings are stand-ins.
func TestAdviceFitsTheHost(t *testing.T) {
	for _, c := range []struct {
		level             Level
		cause             error
		path, value, want string
	}{
		{User, unix.EACCES, "/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1", "`userns,`"},
		{User, unix.EPERM, "/proc/sys/kernel/unprivileged_userns_clone", "0", "unprivileged_userns_clone=1"},
		{User, unix.EPERM, "/proc/self/status", "Seccomp:\t2", "seccomp=unconfined"},
		{User, unix.EINVAL, "", "", "Linux 5.11"},
		{Full, unix.ENODEV, "", "", "modprobe overlay"},
		{Landlock, unix.EOPNOTSUPP, "", "", "lsm="},
	} {
		setting := func(path string) string { return map[string]string{c.path: c.value}[path] }
		if got := advise(c.level, c.cause, setting); !strings.Contains(got, c.want) {
			t.Errorf("%s, %v, %s: %q lacks %q", c.level, c.cause, c.path, got, c.want)
		}
	}
}
