//go:build linux && !amd64 && !arm64

package ptrace

import "errors"

// Registers cannot be read on a machine that the tracer does not know.
type Registers struct{}

func (*Registers) Read(int) error         { return errors.ErrUnsupported }
func (*Registers) Number() int            { return -1 }
func (*Registers) Result() int64          { return 0 }
func (*Registers) ProgramCounter() uint64 { return 0 }
func (*Registers) StackPointer() uint64   { return 0 }
func (*Registers) Arguments() [7]uint64   { return [7]uint64{} }
func (*Registers) SetResult(int64) error  { return errors.ErrUnsupported }
func (*Registers) Skip(int64) error       { return errors.ErrUnsupported }

func (*Registers) SetArguments([7]uint64) error     { return errors.ErrUnsupported }
func (*Registers) RestoreArguments([7]uint64) error { return errors.ErrUnsupported }
func (*Registers) SetCall(int, [7]uint64) error     { return errors.ErrUnsupported }
func (*Registers) Repeat() error                    { return errors.ErrUnsupported }
