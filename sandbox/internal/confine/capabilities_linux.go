package confine

import (
	"os"

	"github.com/moby/sys/capability"
)

// DropCapabilities leaves root only what it needs to act as root on files and on its own processes.
// Any other account keeps nothing.
func DropCapabilities() error {
	var keep []capability.Cap
	if os.Geteuid() == 0 {
		keep = []capability.Cap{
			capability.CAP_CHOWN, capability.CAP_DAC_OVERRIDE, capability.CAP_FOWNER, capability.CAP_FSETID,
			capability.CAP_SETUID, capability.CAP_SETGID, capability.CAP_KILL,
		}
	}
	held, err := capability.NewPid2(0)
	if err != nil {
		return err
	}
	kept, err := capability.NewPid2(0)
	if err != nil {
		return err
	}
	// Load gets the sets that matter here from capget(2). It then reads /proc/self/status, which a plan may have
	// replaced, so its error is ignored. If capget failed, the sets are empty and nothing is kept.
	held.Load()
	kept.Set(capability.BOUNDING, keep...)
	if held.Get(capability.EFFECTIVE, capability.CAP_SETPCAP) {
		// Since it is dropped from the bounding set, the tracer keeps it and the command does not get it.
		keep = append(keep, capability.CAP_SYS_PTRACE)
	}
	for _, c := range keep {
		if held.Get(capability.PERMITTED, c) {
			kept.Set(capability.EFFECTIVE|capability.PERMITTED, c)
		}
	}
	// The inheritable set is empty, which makes the kernel empty the ambient set too.
	return kept.Apply(capability.CAPS | capability.BOUNDS)
}
