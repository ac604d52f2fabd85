//go:build !linux

package rootfs

import (
	"errors"

	"github.com/gate/gate/sandbox/internal/model"
)

// Other systems have only the level None, so nothing is ever mounted.

func (*Layout) chooseLayers(model.Level, model.Spec) error        { return errors.ErrUnsupported }
func newRoot(model.Level, model.Spec, *Layout) (Workspace, error) { return nil, errors.ErrUnsupported }
func (*Layout) listMounts()                                       {}

// Widen never asks for a rerun here.
func Widen(spec model.Spec, layout Layout, _ []model.Denial) (model.Spec, Layout, bool) {
	return spec, layout, false
}
