//go:build linux && !amd64 && !arm64

package trace

// auditArch is zero where the tracer does not know the machine, and is never started.
const auditArch = 0

func archCalls() map[int]callShape { return nil }
