package sandbox

import (
	"errors"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/spec"
)

// unavailable names the likely cause of a level's failure on this host.
func unavailable(level spec.Level, cause error) error {
	return &spec.UnavailableError{
		Level: level, Reason: cause.Error(),
		Advice: advise(level, cause, setting),
	}
}

func setting(path string) string {
	value, _ := os.ReadFile(path)
	return strings.TrimSpace(string(value))
}

func advise(level spec.Level, cause error, setting func(path string) string) string {
	filtered := strings.Contains(setting("/proc/self/status"), "Seccomp:\t2")
	switch {
	case level == spec.Landlock && errors.Is(cause, unix.EOPNOTSUPP):
		return "Landlock is built in but switched off: add it to the kernel's lsm= boot option"
	case level == spec.Landlock:
		return "it needs Linux 5.13 or later, " +
			"and in a container a seccomp profile that allows landlock_* (Docker's does from 23.0)"
	case level == spec.Full && (errors.Is(cause, unix.EPERM) || errors.Is(cause, unix.EACCES)):
		return "root needs CAP_SYS_ADMIN: in Docker, add `--cap-add SYS_ADMIN --security-opt apparmor=unconfined`"
	case errors.Is(cause, unix.ENOSPC):
		return "a limit on namespaces is zero or used up: see `sysctl user.max_user_namespaces` and its neighbours"
	case level == spec.Full:
		return "it needs Linux 5.10, overlayfs (`modprobe overlay`), and a root that is not itself two overlays deep"
	case setting("/proc/sys/kernel/apparmor_restrict_unprivileged_userns") == "1":
		return "Ubuntu's AppArmor rule restricts user namespaces: give the gate a profile with `userns,` " +
			"(the isolation manual has one), or run it as root"
	case setting("/proc/sys/kernel/unprivileged_userns_clone") == "0":
		return "user namespaces are switched off: `sysctl kernel.unprivileged_userns_clone=1`, or run the gate as root"
	case filtered && errors.Is(cause, unix.EPERM):
		return "a seccomp profile may forbid namespaces, as Docker's default does: " +
			"add `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt " +
			"systempaths=unconfined`"
	}
	return "it needs user namespaces and Linux 5.11 or later; or run the gate as root"
}
