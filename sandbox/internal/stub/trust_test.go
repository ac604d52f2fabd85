package stub

import (
	"reflect"
	"testing"

	"github.com/gate/gate/sandbox/spec"
)

func TestWhenACertificateIsBlamed(t *testing.T) {
	for _, c := range []struct {
		used, givenUp, forHTTP bool
		want                   Log
	}{
		{true, false, false, Log{}},
		{true, true, false, Log{}},
		{false, true, false, Log{GivenUp: "a:1"}},
		{true, true, true, Log{GivenUp: "a:1"}},
		{false, true, true, Log{Distrusted: "a:1"}},
	} {
		var outcome tlsOutcome
		outcome.used.Store(c.used)
		if c.givenUp {
			outcome.noteGivenUp(c.forHTTP)
		}
		var log Log
		outcome.addTo(&log, spec.Address{Host: "a", Port: 1})
		outcome.addTo(&log, spec.Address{Host: "later", Port: 1})
		if !reflect.DeepEqual(log, c.want) {
			t.Errorf("got %+v for %+v", log, c)
		}
	}
}
