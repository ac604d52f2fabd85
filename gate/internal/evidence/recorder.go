package evidence

import (
	"context"
	"time"

	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

// Recorder is a Source that makes a leg's own run a real one, and has it recorded.
type Recorder struct{ Source }

// Result leaves every other run as it is.
func (r *Recorder) Result(ctx context.Context, request Request) (*spec.Result, error) {
	if request.Role.Kind != Own {
		return r.Source.Result(ctx, request)
	}
	s := &request.Spec
	s.Record, s.HostNetwork, s.Watch.Inputs = true, true, subject.Sources(request.Script.Reading)
	s.Writable = append(s.Writable, request.Script.Reading.Strings...)
	// A replay starts on a whole second, so this run must too. It is the next, so that no file is from the future.
	s.Clock = spec.Clock{Set: true, Start: time.Now().Truncate(time.Second).Add(time.Second).UnixNano()}
	return r.Source.Result(ctx, request)
}
