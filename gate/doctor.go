package gate

import (
	"context"
	"errors"
	"fmt"

	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// Ability says whether one level of isolation works on this host.
type Ability struct {
	Level  spec.Level
	Works  bool
	Reason string   // why it does not
	Advice string   // how to get it
	Open   []string // what it leaves open, if it works
}

// Examine tries each level by running a command in it, strongest first.
func Examine(ctx context.Context) ([]Ability, error) {
	var abilities []Ability
	for _, level := range []spec.Level{spec.Full, spec.User, spec.Landlock, spec.None} {
		ability := Ability{Level: level}
		result, err := tryLevel(ctx, level)
		unavailable, refused := errors.AsType[*spec.UnavailableError](err)
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case refused:
			ability.Reason, ability.Advice = unavailable.Reason, unavailable.Advice
		case err != nil:
			ability.Reason = err.Error()
		default:
			ability.Works, ability.Open = true, result.Open
		}
		abilities = append(abilities, ability)
	}
	return abilities, nil
}

func tryLevel(ctx context.Context, level spec.Level) (*spec.Result, error) {
	pool := sandbox.NewPool(level)
	defer pool.Close()
	box, err := pool.Prepare(ctx, spec.Spec{
		Args: []string{"/bin/sh", "-c", `: >"$TMPDIR/probe"`}, Umask: 0o022,
		Timeout: plan.DefaultLeg().Timeout, Limits: plan.DefaultLeg().Limits,
	})
	if err != nil {
		return nil, err
	}
	defer box.Close()
	result, err := box.Run(ctx)
	if err == nil && result.Exit != 0 {
		err = fmt.Errorf("a shell could not write a temporary file in it: %s", result.Stderr.Data)
	}
	return result, err
}
