//go:build linux && !amd64 && !arm64

package trace

import "errors"

// auditArch is zero where the tracer does not know the machine, and is never started.
const auditArch = 0

func archCalls() map[int]callShape { return nil }

type registers struct{}

func (*registers) read(int) error             { return errors.ErrUnsupported }
func (*registers) number() int                { return -1 }
func (*registers) result() int64              { return 0 }
func (*registers) stackPointer() uint64       { return 0 }
func (*registers) arguments() [7]uint64       { return [7]uint64{} }
func (*registers) setResult(int, int64) error { return errors.ErrUnsupported }
func (*registers) skip(int, int64) error      { return errors.ErrUnsupported }

func (*registers) setArguments(int, [7]uint64) error     { return errors.ErrUnsupported }
func (*registers) restoreArguments(int, [7]uint64) error { return errors.ErrUnsupported }
func (*registers) setCall(int, int, [7]uint64) error     { return errors.ErrUnsupported }
func (*registers) repeat(int) error                      { return errors.ErrUnsupported }
