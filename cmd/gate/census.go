package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/census"
	"github.com/gate/gate/cmd/gate/internal/report"
	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/verdict"
)

type censusCommand struct {
	Paths []string `arg:"" optional:"" name:"path" sep:"none" help:"Files and folders; with --since, by default the record's own."`
	Since string   `placeholder:"FILE" help:"Compare with this record, and exit 1 on a delta."`
	JSON  string   `name:"json" placeholder:"FILE" help:"Save the record here, and not on stdout."`
}

func (*censusCommand) Help() string {
	return `Exits 3 if the census is empty, or if anything could not be read.

Example:

    gate census /var/lib/collector > before.json
    gate census /var/lib/collector --since before.json`
}

func (c *censusCommand) Run(s *session) error {
	if c.Since != "" && c.JSON == "-" {
		return errors.New("with --since, stdout lists the changes; give --json a file")
	}
	paths, before, err := c.inputs()
	if err != nil {
		return err
	}
	if err := mayReplace(c.JSON, []guard{livePaths(paths)}); err != nil {
		return err
	}
	now, err := census.Take(s.ctx, paths,
		census.Options{Progress: func(all int, _ int64) { s.console.Progress("files", all, 0) }})
	if err != nil {
		return err
	}
	if c.JSON != "" && c.JSON != "-" {
		err = files.SaveStream(c.JSON, now.WriteJSON)
	} else if before == nil {
		now.WriteJSON(s.console.Out) // the console remembers a failure
	}
	gaps, seen := now.Gaps(), now.Files()
	if before != nil {
		gaps, seen = append(gaps, before.Gaps()...), seen+before.Files()
	}
	if !reportGaps(s.console, gaps) {
		s.exit = verdict.Inconclusive.ExitCode()
	} else if seen == 0 {
		s.console.Error(errors.New("the census holds no file, so it proves little; check the paths"))
		s.exit = verdict.Inconclusive.ExitCode()
	}
	if before != nil && reportChanges(s.console, before, now) {
		s.exit = verdict.Fail.ExitCode()
	}
	return err
}

// livePaths is a guard for the paths that are censused, where an earlier result may still be replaced.
type livePaths []string

func (livePaths) Reads(string) bool         { return false }
func (l livePaths) Guards(path string) bool { return inputs(l).Reads(path) }

func (c *censusCommand) inputs() (paths []string, before *census.Record, err error) {
	for _, path := range c.Paths {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return nil, nil, err
		}
		paths = append(paths, absolute)
	}
	if c.Since == "" {
		if len(paths) == 0 {
			err = errors.New("name at least one path, as in `gate census /var/lib/collector`")
		}
		return paths, nil, err
	}
	file, err := os.Open(c.Since)
	if err != nil {
		return nil, nil, fmt.Errorf("--since %s: %w; make a record with `gate census PATH > FILE`", c.Since,
			errors.Unwrap(err))
	}
	defer file.Close()
	if before, err = census.ReadJSON(file); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", c.Since, err)
	}
	slices.Sort(paths)
	if len(paths) > 0 && !slices.Equal(slices.Compact(paths), before.Roots()) {
		return nil, nil, fmt.Errorf("%s is a record of other paths: %s; name those, or none", c.Since,
			strings.Join(before.Roots(), ", "))
	}
	return before.Roots(), before, nil
}

func reportGaps(console *report.Console, gaps []census.Gap) (whole bool) {
	whole = true
	seen := map[census.Gap]bool{}
	for _, gap := range gaps {
		switch path := census.EscapePath(gap.Path); {
		case seen[gap]:
		case gap.Kind == census.Unhashed:
			console.Err.Line("NOTE: %s is over 1 GiB, and is compared by its metadata", path)
		default:
			whole = false
			console.Error(fmt.Errorf("the census is incomplete: %s: %s", path, gap.Reason))
		}
		seen[gap] = true
	}
	return whole
}

func reportChanges(console *report.Console, before, now *census.Record) (changed bool) {
	changes := census.Compare(before, now)
	for _, change := range changes {
		line := fmt.Sprintf("%s %s", change.Kind, census.EscapePath(change.Path))
		if len(change.Fields) > 0 {
			line += " (" + strings.Join(change.Fields, ", ") + ")"
		}
		console.Out.Line("%s", line)
	}
	console.Out.Line("live delta: %d (%s)", len(changes), report.Count(now.Files(), "file"))
	return len(changes) > 0
}
