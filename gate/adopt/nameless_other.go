//go:build !linux

package adopt

import (
	"errors"
	"os"
)

// Only Linux has files with no name.

func openNameless(int) *os.File                { return nil }
func linkNameless(*os.File, int, string) error { return errors.ErrUnsupported }
func runningBinary() (string, error)           { return os.Executable() }
