//go:build !linux

package rootfs

// HostLocks holds nothing here, since a recording needs the tracer.
type HostLocks struct{}

// EndCall does nothing.
func (*HostLocks) EndCall(int) {}
