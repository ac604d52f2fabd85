package evidence

import (
	"context"

	"github.com/gate/gate/sandbox"
)

// Observer is a Source that remembers the last result of another, with the files that the run wrote.
type Observer struct {
	Source
	Seen *sandbox.Result
}

// Result asks the other source. Only one request may be made at a time.
func (o *Observer) Result(ctx context.Context, request Request) (result *sandbox.Result, err error) {
	request.Spec.CollectWritten = maxKeptBytes
	o.Seen, err = o.Source.Result(ctx, request)
	return o.Seen, err
}

// Again returns a source that answers every request with the result that was seen.
func (o *Observer) Again() Source { return observed{o.Seen, o.Level()} }

type observed struct {
	result *sandbox.Result
	level  sandbox.Level
}

func (o observed) Level() sandbox.Level { return o.level }
func (observed) Recorded() bool         { return false }
func (o observed) Close() Summary       { return Summary{Isolation: o.level} }

func (o observed) Result(_ context.Context, request Request) (*sandbox.Result, error) {
	return o.result, findOutputs(o.result, request.Spec.Collect)
}
