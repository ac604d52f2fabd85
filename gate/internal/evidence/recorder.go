package evidence

import (
	"context"
	"time"

	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/subject"
)

// Recorder is a Source that makes a leg's own run a real one, and has it recorded.
type Recorder struct{ Source }

// Result leaves every other run as it is.
func (r *Recorder) Result(ctx context.Context, request Request) (*sandbox.Result, error) {
	if request.Role.Kind != Own {
		return r.Source.Result(ctx, request)
	}
	spec := &request.Spec
	spec.Record, spec.HostNetwork, spec.Watch.Inputs = true, true, subject.Sources(request.Script.Reading)
	spec.Writable = append(spec.Writable, request.Script.Reading.Strings...)
	// A replay starts on a whole second, so this run must too. It is the next, so that no file is from the future.
	spec.Clock = sandbox.Clock{Set: true, Start: time.Now().Truncate(time.Second).Add(time.Second).UnixNano()}
	return r.Source.Result(ctx, request)
}
