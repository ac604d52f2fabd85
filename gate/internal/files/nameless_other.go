//go:build !linux

package files

import (
	"errors"
	"os"
)

// OpenNameless returns nil, since only Linux has files with no name.
func OpenNameless(int, uint32) *os.File { return nil }

// LinkNameless is never called here.
func LinkNameless(*os.File, int, string) error { return errors.ErrUnsupported }

// RunningBinary names this program.
func RunningBinary() (string, error) { return os.Executable() }
