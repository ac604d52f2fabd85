package page

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gate/gate/cmd/gate/internal/report"
	"github.com/gate/gate/gate/verdict"
)

// This file lays out one verdict.

// maxLegsListed bounds the legs whose checks and effects are all listed.
const maxLegsListed = 200

// run is one verdict.
type run struct {
	// ID starts the name of each of its anchors, since a page may hold many runs.
	ID          string
	Banner      banner
	Findings    []finding
	Differences []difference
	Better      []difference
	Change      *change
	Faults      *grid
	NotProven   []string
	Legs        []leg
	MoreLegs    int
	Facts       []fact
}

type fact struct{ Name, Value string }

type leg struct {
	Mark    mark
	Name    string
	Ending  string
	Checks  []finding
	Effects []fact
}

// Verdict renders the page of one run.
func Verdict(v *verdict.Verdict) ([]byte, error) {
	r := runOf(v, "run")
	return document{Banner: r.Banner, Gate: v.Gate, Run: r}.render()
}

func runOf(v *verdict.Verdict, id string) *run {
	r := &run{ID: id, Change: changeOf(v), NotProven: notProven(v), Facts: factsOf(v)}
	var others []verdict.Check
	r.Differences, r.Better, others = differencesOf(v)
	r.Findings, r.Faults = findingsOf(v, others), gridOf(v, id)
	ordinary := slices.DeleteFunc(slices.Clone(v.Legs), func(l verdict.Leg) bool { return l.Fault != nil })
	slices.SortStableFunc(ordinary, func(a, b verdict.Leg) int { return a.Status.Rank() - b.Status.Rank() })
	r.MoreLegs = max(len(ordinary)-maxLegsListed, 0)
	for _, l := range ordinary[:len(ordinary)-r.MoreLegs] {
		r.Legs = append(r.Legs, legOf(l))
	}
	r.Banner = banner{
		Mark: markOfOutcome(v.Verdict), Title: cmp.Or(v.Subject.Path, v.Name, "gate"),
		Summary: summary(v), Others: otherReasons(v), Next: nextStep(v), Figures: r.figures(v),
	}
	return r
}

func (r *run) figures(v *verdict.Verdict) (all []figure) {
	if len(v.Legs) == 0 {
		return nil
	}
	link := func(section string, exists bool) string {
		if !exists {
			return ""
		}
		return r.ID + "-" + section
	}
	c := v.Counts
	all = append(all, figure{
		fmt.Sprintf("%d of %d", c.Passed, c.Passed+c.Failed+c.Warned+c.Unknown), "checks passed",
		link("legs", len(r.Legs) > 0),
	})
	if v.Variations != nil {
		all = append(all, figure{fmt.Sprint(v.Variations.Usable), "variations compared",
			link("differences", len(r.Differences) > 0)})
	}
	if v.Coverage != nil {
		all = append(all, figure{
			fmt.Sprintf("%d of %d", v.Coverage.Ran, v.Coverage.Changed), "changed lines ran",
			link("change", r.Change != nil),
		})
	}
	if r.Faults != nil {
		all = append(all, figure{fmt.Sprintf("%d of %d", r.Faults.Passed, r.Faults.Tried), "faults handled",
			link("faults", true)})
	}
	return append(all, figure{fmt.Sprint(len(r.NotProven)), "not proven", link("not-proven", true)})
}

func notProven(v *verdict.Verdict) []string {
	if v.Error != nil || v.Refusal != nil {
		return append([]string{"the run did not reach its end, so nothing is proven"}, v.NotProven...)
	}
	if v.Partial {
		return append([]string{"this verdict is partial, and cannot be adopted"}, v.NotProven...)
	}
	return v.NotProven
}

func legOf(l verdict.Leg) leg {
	shown := leg{Mark: markOf(l.Status), Name: l.Name}
	if l.Exit != nil {
		shown.Ending = fmt.Sprintf("exit %d", *l.Exit)
	} else if l.Signal != nil {
		shown.Ending = *l.Signal
	}
	for _, c := range l.Checks {
		shown.Checks = append(shown.Checks,
			finding{Mark: markOf(c.Status), Check: label(c), Headline: headline(c.Detail)})
	}
	e := l.Effects
	shown.Effects = slices.Concat(
		listed("arguments", l.Args, func(arg string) string { return arg }),
		listed("ran", e.Programs, func(path string) string { return path }),
		listed("did not find", e.Missing, func(path string) string { return path }),
		listed("wrote", e.Writes, func(w verdict.Write) string { return w.Path + " (" + w.Op + ")" }),
		listed("was denied", e.Denied,
			func(d verdict.Denial) string { return d.Path + " (" + d.Op + ", " + d.Errno + ")" }),
		listed("requested", e.Requests,
			func(r verdict.Request) string { return fmt.Sprintf("%s %s (%d)", r.Method, r.URL, r.Status) }),
		listed("connected to", e.Connects, func(c verdict.Connect) string {
			if c.Blocked {
				return c.Address + " (blocked)"
			}
			return c.Address
		}),
	)
	return shown
}

// listed returns one fact with the first few items, or none if there is no item.
func listed[T any](name string, items []T, spell func(T) string) []fact {
	const most = 20
	var lines []string
	for _, item := range items[:min(len(items), most)] {
		lines = append(lines, clipTo(spell(item), maxLineBytes))
	}
	if len(items) > most {
		lines = append(lines, fmt.Sprintf("and %d more", len(items)-most))
	}
	if len(lines) == 0 {
		return nil
	}
	return []fact{{name, strings.Join(lines, "\n")}}
}

func factsOf(v *verdict.Verdict) []fact {
	facts := []fact{{"script", v.Subject.Path}, {"sha256", v.Subject.SHA256}}
	if v.Plan != nil {
		facts = append(facts, fact{"plan", v.Plan.Path})
	}
	if v.Interpreter != nil {
		facts = append(facts, fact{"interpreter", v.Interpreter.String()})
	}
	if v.Isolation != "" {
		facts = append(facts, fact{"isolation", v.Isolation},
			fact{"live paths", fmt.Sprintf("%d changed, of %s", v.Live.Delta, report.Count(v.Live.Files, "file"))},
			fact{"sandboxes", fmt.Sprintf("%d made, %d left", v.Sandboxes.Created, v.Sandboxes.Left)})
	}
	if run := v.Run; run != nil {
		facts = slices.Concat(facts, []fact{{"host", run.Host}, {"started", run.At}, {"took", seconds(run.MS)}},
			listed("updated", run.Updated, func(path string) string { return path }))
	}
	return slices.DeleteFunc(facts, func(f fact) bool { return f.Value == "" })
}

func seconds(ms int64) string { return fmt.Sprintf("%.1f s", float64(ms)/1000) }
