package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/census"
	"github.com/gate/gate/cmd/gate/internal/page"
	"github.com/gate/gate/cmd/gate/internal/report"
	"github.com/gate/gate/fixtures"
	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/verdict"
)

type reportCommand struct {
	Files []string `arg:"" name:"file" help:"What --json saved: verdicts of 'gate run' and 'gate test', or all the parts of one 'gate suite'."`
	outputFlags
}

func (*reportCommand) Help() string {
	return `Recomputes saved results from their checks, and never trusts a stored verdict. One verdict is shown as its full report, and many as a table. The parts of a suite are merged. The exit code is that of the worst.

Examples:

    gate report verdict.json --html report.html
    gate report verdicts/*.json
    gate report part1.json part2.json part3.json --junit suite.xml`
}

func (c *reportCommand) Run(s *session) error {
	if err := c.claim(inputs(c.Files)); err != nil {
		return s.finishRun(c.outputFlags, verdict.Failure(err))
	}
	s.saveRun(c.onlyEarlierResults(), verdict.Failure(errUnfinished))
	var fleet []report.Member
	var parts []fixtures.Part
	var unread error
	emptyLists := 0
	for _, path := range c.Files {
		verdicts, part, err := readResult(path)
		switch {
		case err != nil:
			// One host's lost file must not hide the verdicts of the others.
			unread = errors.Join(unread, err)
			verdicts = []*verdict.Verdict{verdict.Failure(err).Reproducible()}
			fallthrough
		case verdicts != nil:
			if len(verdicts) == 0 {
				emptyLists++
			}
			for _, v := range verdicts {
				fleet = append(fleet, report.Member{File: strings.TrimSuffix(path+": "+v.Name, ": "), Verdict: v})
			}
		default:
			parts = append(parts, part)
		}
	}
	if err := c.claim(c.plansOf(fleet)...); err != nil {
		return s.finishRun(c.outputFlags, verdict.Failure(err))
	}
	switch {
	case len(parts) > 0 || unread != nil && len(c.Files) == 1:
		whole, err := fixtures.Merge(parts)
		if unread != nil {
			err = unread
		} else if len(fleet) > 0 {
			err = fmt.Errorf("%s is a run's verdict, and %s a suite's result; report each kind apart", fleet[0].File,
				parts[0].Name)
		}
		if err != nil && len(parts) == 0 {
			return s.finishRun(c.outputFlags, verdict.Failure(err))
		} else if err != nil {
			whole = fixtures.Failure(err)
		}
		return s.finishSuite(c.outputFlags, whole)
	case len(fleet) == 0:
		return s.finishRun(c.outputFlags,
			verdict.Failure(errors.New("these lists hold no verdict, so there is nothing to report")))
	case len(fleet) == 1 && fleet[0].Verdict.Name == "":
		return s.finishRun(c.outputFlags, fleet[0].Verdict)
	}
	if err := requireEveryShard(fleet, emptyLists); err != nil {
		unread = errors.Join(unread, err)
		fleet = append(fleet, report.Member{File: "(missing)", Verdict: verdict.Failure(err).Reproducible()})
	}
	return c.finishFleet(s, fleet, unread)
}

// requireEveryShard looks for a lost part of `gate test --shard`. An empty list does not say which part it is.
func requireEveryShard(fleet []report.Member, emptyLists int) error {
	found := map[int]map[int]bool{}
	for _, member := range fleet {
		if shard, err := fixtures.ParseShard(member.Verdict.Shard); err == nil {
			if found[shard.Count] == nil {
				found[shard.Count] = map[int]bool{}
			}
			found[shard.Count][shard.Index] = true
		}
	}
	for _, count := range slices.Sorted(maps.Keys(found)) {
		if have := len(found[count]) + emptyLists; have < count {
			return fmt.Errorf("only %d of the %d parts of `gate test --shard` are here; name the file of each", have, count)
		}
	}
	return nil
}

// plansOf returns the guards of the plans that the verdicts were made with, where those are on this host.
func (c *reportCommand) plansOf(fleet []report.Member) (guards []guard) {
	known := map[string]bool{}
	for _, member := range fleet {
		v := member.Verdict
		if v.Plan == nil || !c.replacesFile() {
			continue
		}
		shown := v.Plan.Path
		if v.Run != nil {
			shown = filepath.Join(v.Run.Folder, shown)
		}
		if path, err := census.UnescapePath(shown); err == nil && !known[path] {
			known[path], guards = true, append(guards, planGuard(path))
		}
	}
	return guards
}

// readResult reads a file just once, as it may be a pipe. It holds a verdict, a list of them, or else a part of a suite.
func readResult(path string) (verdicts []*verdict.Verdict, part fixtures.Part, err error) {
	text, schema, err := files.ReadSaved(path)
	if err != nil {
		text, schema = fixtures.Salvage(path), fixtures.Schema
		if text == nil {
			return nil, part, err
		}
	}
	switch schema {
	case fixtures.Schema:
		part, err = fixtures.Decode(path, text)
		return nil, part, err
	case verdict.Schema:
		text = slices.Concat([]byte("["), text, []byte("]"))
		fallthrough
	case files.ListSchema:
		if err := json.Unmarshal(text, &verdicts); err != nil {
			return nil, part, fmt.Errorf("%s: %w; it must be a file that `gate run --json` wrote", path, err)
		}
		for _, v := range verdicts {
			if v == nil || v.Schema != verdict.Schema {
				return nil, part, fmt.Errorf(
					"%s is a list of other things than verdicts; `gate test --json FILE` writes one", path)
			}
			v.Recompute()
		}
		return verdicts, part, nil
	}
	return nil, part, fmt.Errorf("%s is not a result that this gate reads: its schema is %q, not %q or %q; "+
		"make one with `gate run --json FILE` or `gate suite --json FILE`",
		path, schema, verdict.Schema, fixtures.Schema)
}

func (c *reportCommand) finishFleet(s *session, fleet []report.Member, unread error) error {
	var saved []report.Member
	var verdicts []*verdict.Verdict
	add := func(member report.Member) {
		if c.Reproducible {
			member.Verdict = member.Verdict.Reproducible()
		}
		saved, verdicts = append(saved, member), append(verdicts, member.Verdict)
	}
	for _, member := range fleet {
		add(member)
	}
	var err error
	s.deliverAll(c.outputFlags, documents{
		page:  func() ([]byte, error) { return page.Fleet(saved, worstOf(verdicts)) },
		junit: func() ([]byte, error) { return report.FleetJUnit(saved) },
		json:  func() any { return verdicts },
	}, func(failed error) {
		err = errors.Join(err, failed)
		add(report.Member{File: "(not saved)", Verdict: verdict.Failure(failed)})
	})
	if err != nil {
		return err
	}
	if !c.printsDocument() {
		s.console.Fleet(fleet, worstOf(verdicts), c.view())
	}
	s.exit = worstOf(verdicts).ExitCode()
	return unread
}
