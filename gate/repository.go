package gate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/census"
	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/runner"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
)

// This file finds and runs all the plans of a repository.

// ErrNoPlans is the error of FindPlans when it finds none.
var ErrNoPlans = errors.New("there is no gate.toml or *.gate.toml")

// FindPlans returns the files named gate.toml or *.gate.toml beneath some folders, and any file that is named itself, in
// order. It leaves out a plan with no subject that another extends. It is an error if it finds none.
func (s *Session) FindPlans(paths []string) (plans []string, err error) {
	seen := map[string]bool{}
	add := func(path string) {
		// Two links to one file are two plans, since each has its own folder.
		absolute, _ := filepath.Abs(path)
		if key := sandbox.Resolve(filepath.Dir(absolute)) + "/" + filepath.Base(path); !seen[key] {
			seen[key], plans = true, append(plans, path)
		}
	}
	for _, root := range paths {
		if info, err := os.Stat(root); err != nil {
			return nil, fmt.Errorf("%s: %w; name a folder or a plan", root, files.Cause(err))
		} else if !info.IsDir() {
			add(filepath.Clean(root))
			continue
		}
		// The slash has a link that is named followed, and no other.
		err := filepath.WalkDir(root+"/", func(path string, entry fs.DirEntry, err error) error {
			if err != nil {
				return fmt.Errorf("cannot look for plans in %s: %w; name the folders that hold them", path,
					files.Cause(err))
			}
			switch name := strings.ToLower(entry.Name()); {
			case entry.IsDir() && slices.Contains([]string{".git", ".hg", ".svn"}, name):
				return fs.SkipDir
			case !entry.IsDir() && (name == plan.DefaultName || strings.HasSuffix(name, "."+plan.DefaultName)):
				add(filepath.Clean(path))
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	plans = s.withoutDefaults(plans)
	if len(plans) == 0 {
		return nil, fmt.Errorf("%w in %s; `gate record` or `gate init` writes one", ErrNoPlans,
			strings.Join(paths, ", "))
	}
	slices.Sort(plans)
	return plans, nil
}

func (s *Session) withoutDefaults(plans []string) []string {
	extended := map[string]bool{}
	for _, path := range plans {
		if p, err := s.loadPlan(path); err == nil {
			for _, base := range p.Extends {
				extended[base.Path] = true
			}
		}
	}
	return slices.DeleteFunc(plans, func(path string) bool {
		p, err := s.loadPlan(path)
		return err == nil && p.Subject == "" && extended[p.Path]
	})
}

// RunPlans gates the subject of each plan with the same options, and gives each verdict the plan's path as its name.
// An option that would do nothing with one plan is no error.
func (s *Session) RunPlans(ctx context.Context, plans []string, o Options) []*verdict.Verdict {
	progress := o.Progress
	o.Progress = nil
	runs := lists.Map(plans, func(path string) *run {
		own := o
		own.Plan = path
		if target, err := s.Locate(own); err == nil {
			own.Update = o.Update && (len(outputPaths(target.plan, plan.Output.Files)) > 0 || updatesBaseline(target.plan))
			if len(runner.FaultLegs(target.plan, nil)) == 0 {
				own.MaxFaults = 0
			}
			if target.plan.Baseline == "" {
				own.Variations = nil
				if len(runner.FaultLegs(target.plan, nil)) == 0 {
					own.Seed = 0
				}
			}
		}
		r := s.newRun(own)
		r.verdict.Name = census.EscapePath(path)
		if errors.Is(r.err, ErrNoSubject) {
			r.err = errors.New("the plan names no script; set `subject` in it")
		}
		return r
	})
	return s.runAll(ctx, runs, progress)
}
