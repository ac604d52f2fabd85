package gate

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/runner"
	"github.com/gate/gate/gate/internal/starter"
	"github.com/gate/gate/sandbox"
)

// This file finds out what a recorded script meant by a TLS connection that carried no request. One that pins the
// server's certificate hangs up after the handshake, just as one that only looks at it does. They differ in whether
// their result depends on the server.

// handshakeTrials replays a recorded leg with one server changed at a time.
type handshakeTrials struct {
	replayer *runner.Runner
	job      runner.Job
	// first and second are replays with every server as it was. They show what moves by itself.
	first, second *sandbox.Result
}

// rejected returns the servers whose certificate the script is taken to have rejected.
func (t handshakeTrials) rejected(ctx context.Context, all []starter.Handshake) ([]sandbox.Address, error) {
	addresses := make([]sandbox.Address, len(all))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2)
	for i, handshake := range all {
		group.Go(func() error {
			looked, err := t.looked(ctx, handshake)
			if !looked {
				addresses[i] = handshake.At
			}
			return err
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(addresses, func(at sandbox.Address) bool { return at == sandbox.Address{} }), err
}

func (t handshakeTrials) looked(ctx context.Context, h starter.Handshake) (bool, error) {
	if h.ByHTTPClient && h.ByOtherClient {
		return false, nil // Whatever the other client looked at says nothing for this one.
	}
	expiring, err := t.try(ctx, h, func(stub *sandbox.HTTPStub, now time.Time) {
		stub.Expires = now.Add(10 * time.Minute).Unix()
	})
	if err != nil {
		return false, err
	}
	if differs := t.differs(expiring); differs || h.ByHTTPClient {
		return differs, nil
	}
	// It may only want to know that the server speaks TLS. If so, it has something to say when it does not.
	down, err := t.try(ctx, h, func(stub *sandbox.HTTPStub, _ time.Time) { stub.Refused = true })
	return err == nil && t.differs(down) && (down.Exit == t.first.Exit || len(down.Stdout.Data) > 0), err
}

// try replays the leg with a change to the stubs of one server.
func (t handshakeTrials) try(ctx context.Context, h starter.Handshake,
	change func(*sandbox.HTTPStub, time.Time)) (*sandbox.Result, error) {
	return t.replayer.Try(ctx, t.job, func(spec *sandbox.Spec) {
		spec.HTTP = quote.Each(spec.HTTP, func(stub sandbox.HTTPStub) sandbox.HTTPStub {
			if slices.Contains(h.URLs, stub.URL) {
				change(&stub, time.Unix(0, spec.Clock.Start))
			}
			return stub
		})
	})
}

// differs reports whether a replay differs from the first by more than the result moves by itself.
func (t handshakeTrials) differs(changed *sandbox.Result) bool {
	// The time until a certificate expires moves too, but by far less than the change moves it.
	const margin = 1000
	moving, _ := t.differences(t.second)
	found, whole := t.differences(changed)
	for key, size := range found {
		if usual, moves := moving[key]; !moves || size > margin*usual {
			return true
		}
	}
	return !whole || changed.Exit != t.first.Exit
}

// differences returns the size of each difference between the first replay's outputs and another's. That is zero for
// one that is not between numbers.
func (t handshakeTrials) differences(other *sandbox.Result) (sizes map[string]float64, whole bool) {
	expected := t.replayer.Expectations(t.job)
	sizes, others := map[string]float64{}, expected.Contents(other)
	for _, content := range expected.Contents(t.first) {
		if content.SameAs == "" {
			continue
		}
		i := slices.IndexFunc(others, func(c check.Content) bool { return c.Name == content.Name })
		if i < 0 || content.Differences(others[i], func(d format.Difference) {
			if d.Kind == format.Gained {
				d.Key = "" // A line of text that moves is another line each time.
			}
			want, _ := strconv.ParseFloat(fmt.Sprint(d.Want), 64)
			got, _ := strconv.ParseFloat(fmt.Sprint(d.Got), 64)
			sizes[fmt.Sprintf("%q %v %q", content.Name, d.Kind, d.Key)] = math.Abs(want - got)
		}) != nil {
			return sizes, false
		}
	}
	return sizes, true
}
