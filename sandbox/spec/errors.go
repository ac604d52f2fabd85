package spec

import (
	"errors"
	"fmt"
	"syscall"
)

// UnavailableError says that this host cannot provide a level of isolation, and what to try.
type UnavailableError struct {
	Level  Level
	Reason string
	Advice string
}

// Error names the level, the reason and the advice.
func (e *UnavailableError) Error() string {
	return fmt.Sprintf("isolation %s is not available: %s; %s", e.Level, e.Reason, e.Advice)
}

// SetupError is a failure of the sandbox itself, in a form that the helper can send to its parent.
type SetupError struct {
	Message string
	Errno   syscall.Errno
	// LevelUnavailable is true if the step would fail at this level whatever the spec.
	LevelUnavailable bool
}

func (e *SetupError) Error() string { return e.Message }
func (e *SetupError) Unwrap() error { return e.Errno }

// LevelError marks the failure of a step as the host's refusal of the whole level. It returns nil if err is nil.
func LevelError(step string, err error) error {
	if err == nil {
		return nil
	}
	errno, _ := errors.AsType[syscall.Errno](err)
	return &SetupError{fmt.Sprintf("cannot %s: %v", step, err), errno, true}
}
