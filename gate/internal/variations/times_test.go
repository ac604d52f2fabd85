package variations

import (
	"testing"

	"github.com/gate/gate/sandbox/spec"
)

func TestTheTimesInCallsMustAgree(t *testing.T) {
	program := func(args ...string) spec.Effects {
		return spec.Effects{Calls: []spec.Call{{Program: "ctl", Args: args}}}
	}
	request := func(url string) spec.Effects { return spec.Effects{Requests: []spec.Request{{URL: url}}} }
	query := func(sent string) spec.Effects {
		return spec.Effects{Exchanges: []spec.Exchange{{Address: "db:1", Sent: sent}}}
	}
	for i, c := range []struct {
		old, now spec.Effects
		differs  bool
	}{
		{program("--since", "1800000000"), program("--since", "1800000060"), false},
		{program("--since", "1800000000"), program("--since", "1799999700"), true},
		{program("/tmp/1800000000"), program("/tmp/1700000000"), false},
		{request("http://h/?from=1800000000000&to=1800000300000"), request("http://h/?from=1800000000000&to=1800003000000"), true},
		{request("http://h/?from=2027-01-15T08%3A00%3A00Z"), request("http://h/?from=1800000000"), false},
		{query("2027-01-15 08:00:00"), query("2027-01-15 03:05"), true},
		{query("2027-01-15 08:00:00"), query(""), false},
	} {
		if got := otherTime(&spec.Result{Effects: c.old}, &spec.Result{Effects: c.now}); (got != nil) != c.differs {
			t.Errorf("row %d: got %v", i+1, got)
		}
	}
}
