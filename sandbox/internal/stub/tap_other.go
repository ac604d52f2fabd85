//go:build !linux

package stub

import (
	"io"
	"os"
)

// tap sees nothing, as no program is recorded without the tracer.
func tap(int, bool) func() ([]byte, bool) { return func() ([]byte, bool) { return nil, false } }

func readInOrder([2]io.Writer) (pipes []*os.File, finish func()) { return nil, nil }
