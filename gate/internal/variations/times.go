package variations

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/sample"
	"github.com/gate/gate/sandbox/spec"
)

// This file compares the times that the scripts ask their sources about. A stub has a star in the place of each, so it
// gives the same answer for the last five minutes as for the last five hours.

var askedTime = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b([12]\d{9})(?:\d{3}){0,3}\b|\b(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d)(:\d\d)?`)
})

// timesIn returns those in the calls that each stub answered, by what the stub stands for.
func timesIn(effects spec.Effects) map[answerer][]time.Time {
	times := map[answerer][]time.Time{}
	add := func(name string, stub int, call string) {
		for _, match := range askedTime().FindAllStringSubmatch(call, -1) {
			when, err := time.Parse(time.DateTime, match[2]+" "+match[3]+cmp.Or(match[4], ":00"))
			if seconds, _ := strconv.ParseInt(match[1], 10, 64); sample.IsTime(float64(seconds)) {
				when, err = time.Unix(seconds, 0).UTC(), nil
			}
			if key := (answerer{name, stub}); err == nil && stub >= 0 {
				times[key] = append(times[key], when)
			}
		}
	}
	for _, c := range effects.Calls {
		// A name with a time in it is more likely to be that of a temporary file.
		add(c.Program, c.Stub, strings.Join(slices.DeleteFunc(slices.Clone(c.Args), filepath.IsAbs), " "))
	}
	for _, r := range effects.Requests {
		if address, err := url.Parse(r.URL); err == nil {
			query, _ := url.QueryUnescape(address.RawQuery)
			add(address.Host, r.Stub, address.Path+" "+query)
		}
	}
	for _, x := range effects.Exchanges {
		add(x.Address, x.Stub, x.Sent)
	}
	return times
}

type answerer struct {
	name string
	stub int
}

// otherTime describes a call whose earliest or latest time is not the baseline's, if there is one.
func otherTime(old, now *spec.Result) *format.Difference {
	// The two runs do not start together, and either script may round to the minute.
	const slack = 90 * time.Second
	theirs, ours := timesIn(old.Effects), timesIn(now.Effects)
	inOrder := func(a, b answerer) int { return cmp.Or(a.stub-b.stub, strings.Compare(a.name, b.name)) }
	for _, key := range slices.SortedFunc(maps.Keys(theirs), inOrder) {
		if len(ours[key]) == 0 {
			continue
		}
		wanted, asked := theirs[key], ours[key]
		slices.SortFunc(wanted, time.Time.Compare)
		slices.SortFunc(asked, time.Time.Compare)
		for _, ends := range [][2]time.Time{{wanted[0], asked[0]}, {wanted[len(wanted)-1], asked[len(asked)-1]}} {
			if want, got := ends[0], ends[1]; want.Sub(got).Abs() > slack {
				return &format.Difference{
					Kind: format.Changed, Name: "a time", Key: fmt.Sprint("the time in its call of ", key.name),
					Want: want.Format(time.DateTime), Got: got.Format(time.DateTime),
				}
			}
		}
	}
	return nil
}
