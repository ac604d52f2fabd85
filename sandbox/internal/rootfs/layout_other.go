//go:build !linux

package rootfs

import (
	"errors"

	"github.com/gate/gate/sandbox/spec"
)

// Other systems have only the level None, so nothing is ever mounted.

func (*Layout) chooseLayers(spec.Level, spec.Spec) error        { return errors.ErrUnsupported }
func newRoot(spec.Level, spec.Spec, *Layout) (Workspace, error) { return nil, errors.ErrUnsupported }
func (*Layout) listMounts()                                     {}

// Widen never asks for a rerun here.
func Widen(spec spec.Spec, layout Layout, _ []spec.Denial) (spec.Spec, Layout, bool) {
	return spec, layout, false
}
