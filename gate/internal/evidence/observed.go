package evidence

import (
	"context"
	"sync"

	"github.com/gate/gate/sandbox/spec"
)

// Observer is a Source that remembers the last result of a leg's own run, with the files that the run wrote.
type Observer struct {
	Source
	Seen *spec.Result
	mu   sync.Mutex
}

// Result asks the other source.
func (o *Observer) Result(ctx context.Context, request Request) (result *spec.Result, err error) {
	if request.Role.Kind != Own {
		return o.Source.Result(ctx, request)
	}
	request.Spec.CollectWritten = maxKeptBytes
	result, err = o.Source.Result(ctx, request)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.Seen = result
	return result, err
}

// Again returns a source that answers every request with the result that was seen.
func (o *Observer) Again() Source { return observed{o.Seen, o.Level()} }

type observed struct {
	result *spec.Result
	level  spec.Level
}

func (o observed) Level() spec.Level { return o.level }
func (observed) Recorded() bool      { return false }
func (o observed) Close() Summary    { return Summary{Isolation: o.level} }

func (o observed) Result(_ context.Context, request Request) (*spec.Result, error) {
	return o.result, findOutputs(o.result, request.Spec.Collect)
}
