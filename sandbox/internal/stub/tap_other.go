//go:build !linux

package stub

// tap sees nothing, as no program is recorded without the tracer.
func tap(int, bool) func() ([]byte, bool) { return func() ([]byte, bool) { return nil, false } }
