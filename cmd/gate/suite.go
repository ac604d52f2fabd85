package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/gate/gate/cmd/gate/internal/page"
	"github.com/gate/gate/cmd/gate/internal/report"
	"github.com/gate/gate/fixtures"
	"github.com/gate/gate/gate/verdict"
)

type suiteCommand struct {
	File string `arg:"" optional:"" name:"suite" help:"The suite; by default suite.toml, and without one the standard cases."`

	Plan    string `placeholder:"FILE" help:"The plan; by default the suite's, else gate.toml."`
	Subject string `placeholder:"FILE" help:"The script; by default $$GATE_SUBJECT, else the suite's, else the plan's."`
	sandboxFlags
	Baseline string    `placeholder:"FILE" help:"The trusted script, with which each altered copy is compared; by default the plan's."`
	Jobs     *positive `short:"j" placeholder:"N" help:"How many cases run at once; by default one for each core, up to 16."`
	Strict   bool      `help:"Turn warnings into failures."`
	Shard    string    `placeholder:"I/N" help:"Run only the Ith of N parts, which 'gate report' merges."`

	Mutate     bool      `help:"Add mutants of a Python subject, and report which of them the plan lets through."`
	MaxMutants *positive `placeholder:"N" help:"The most mutants to run; by default 200. If there are more, a seeded sample is taken."`
	MinScore   *float64  `placeholder:"PERCENT" help:"Fail if fewer of the mutants than this are caught."`
	Seed       *positive `placeholder:"N" help:"Which sample of mutants is taken; by default 1."`
	outputFlags
}

func (*suiteCommand) Help() string {
	return `Builds altered copies of the subject, and checks that each gets the verdict that it must, for the right reason. Exits 0 if every case matched, 1 if one did not, 3 if one could not be run, and 4 if the suite cannot be built.

Examples:

    gate suite
    gate suite --mutate --min-score 90
    gate suite suite.toml --json suite.json --junit suite.xml
    gate suite --shard 1/3 --json part1.json`
}

func (c *suiteCommand) Run(s *session) error {
	suite, err := c.load(s)
	guards := []guard{inputs{c.File, c.Plan, c.Subject, c.Baseline}}
	if err == nil {
		guards = append(guards, suite, inputs(suite.Inputs()))
	}
	if err = cmp.Or(c.claim(guards...), err); err != nil {
		c.keepEmptyFiles()
		return s.finishSuite(c.outputFlags, fixtures.Failure(err))
	}
	// If the suite is killed, an earlier run's green report must not be left to stand for it.
	s.saveSuite(outputFlags{HTML: c.onlyEarlierResults().HTML}, fixtures.Failure(errUnfinished))
	if savesAsItGoes(c.JUnit) {
		if err := s.deliver(c.JUnit, func() ([]byte, error) { return report.SuiteJUnit(suite.Unstarted()) }); err != nil {
			return s.finishSuite(c.outputFlags, fixtures.Failure(err))
		}
	}
	result := suite.Run(s.ctx)
	if s.ctx.Err() != nil {
		s.saveSuite(c.outputFlags, result)
		return nil
	}
	return s.finishSuite(c.outputFlags, result)
}

// savesAsItGoes is false for a stream, which must get one document.
func savesAsItGoes(path string) bool { return contentOf(path) != stream }

func (c *suiteCommand) load(s *session) (suite *fixtures.Suite, err error) {
	o := fixtures.Options{File: c.File, Gate: c.options(s), Reproducible: c.Reproducible}
	o.Gate.Subject, o.Gate.Plan, o.Gate.Baseline = cmp.Or(c.Subject, os.Getenv("GATE_SUBJECT")), c.Plan, c.Baseline
	o.Gate.Jobs, o.Gate.Strict = c.Jobs.orZero(), c.Strict
	if savesAsItGoes(c.JSON) {
		o.Journal = c.JSON
	}
	if c.Shard != "" {
		if o.Shard, err = fixtures.ParseShard(c.Shard); err != nil {
			return nil, fmt.Errorf("--shard %w", err)
		}
	}
	switch score := *cmp.Or(c.MinScore, new(float64)); {
	case !(0 <= score && score <= 100):
		return nil, errors.New("--min-score is a percentage, from 0 to 100")
	case c.Mutate:
		o.Mutate = &fixtures.MutateOptions{Max: c.MaxMutants.orZero(), MinScore: score, Seed: c.Seed.orZero()}
	case c.MaxMutants != nil || c.MinScore != nil || c.Seed != nil:
		return nil, errors.New("--max-mutants, --min-score and --seed are about mutants, so they need --mutate")
	}
	return fixtures.Load(o)
}

func (s *session) saveSuite(f outputFlags, result *fixtures.Result) {
	saved := func() *fixtures.Result {
		if f.Reproducible {
			return result.Reproducible()
		}
		return result
	}
	s.deliverAll(f, documents{
		page:  func() ([]byte, error) { return page.Suite(saved()) },
		junit: func() ([]byte, error) { return report.SuiteJUnit(saved()) },
		json:  func() any { return saved() },
	}, func(err error) {
		result.Error = verdict.Failure(err).Error
		result.Recompute()
	})
}

// finishSuite saves a result and then shows it, so that a pass is shown only if it was saved.
func (s *session) finishSuite(f outputFlags, result *fixtures.Result) error {
	s.saveSuite(f, result)
	if f.printsDocument() {
		s.console.SuiteNotices(result)
	} else {
		s.console.Suite(result, f.view())
	}
	s.exit = result.Exit
	return nil
}
