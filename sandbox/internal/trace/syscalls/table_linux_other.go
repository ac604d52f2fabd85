//go:build linux && !amd64 && !arm64

package syscalls

// AuditArch is zero where the tracer does not know the machine, and is never started.
const AuditArch = 0

func archCalls() map[int]Shape { return nil }
