//go:build !linux

package adopt

import (
	"errors"
	"os"
)

// openNameless returns nil, since only Linux has files with no name.
func openNameless(int, uint32) *os.File { return nil }

// linkNameless is never called here.
func linkNameless(*os.File, int, string) error { return errors.ErrUnsupported }

// runningBinary names this program.
func runningBinary() (string, error) { return os.Executable() }
