package process

import (
	"slices"
	"time"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/sandbox/spec"
)

const (
	// shortestForGrowth is the least run_for in which a rise can be told from a start-up.
	shortestForGrowth = time.Second
	growthStages      = 4
)

// Growth gives no figures, since they would differ from run to run.
func Growth(s *check.Sheet) {
	if !s.Result.Lasted {
		return
	}
	// The first third is left to the start-up.
	usage := s.Result.Usage[len(s.Result.Usage)/3:]
	if s.RunFor < shortestForGrowth || len(usage) < 2*growthStages {
		s.NotProven = append(s.NotProven, "`run_for` was too short to show whether memory or descriptors grow")
		return
	}
	memory := risesSteadily(lists.Map(usage, func(u spec.Usage) int64 { return u.Memory }), 512<<10)
	descriptors := risesSteadily(lists.Map(usage, func(u spec.Usage) int64 { return u.Descriptors }), growthStages-1)
	if memory {
		s.Add("growth", "", check.Warn, "its memory rose steadily for all of %v", s.RunFor).Hint =
			"find what it keeps from each round; if it is still filling a cache of a fixed size, raise run_for"
	}
	if descriptors {
		s.Add("growth", "", check.Warn, "its open descriptors rose steadily for all of %v", s.RunFor).Hint =
			"close each file, socket and pipe that a round opens"
	}
	if !memory && !descriptors {
		s.Pass("growth", "", "neither its memory nor its descriptors rose steadily")
	}
}

// risesSteadily compares the lowest values of successive stages, since what is freed again is no leak.
func risesSteadily(values []int64, least int64) bool {
	var lows []int64
	for stage := range growthStages {
		low := slices.Min(values[stage*len(values)/growthStages : (stage+1)*len(values)/growthStages])
		if stage > 0 && low <= lows[stage-1] {
			return false
		}
		lows = append(lows, low)
	}
	return lows[growthStages-1]-lows[0] >= least
}
