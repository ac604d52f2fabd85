package gate

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/runner"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// validate rejects an option that would do nothing, or do harm, with this plan.
func (s *Session) validate(o Options, p *plan.Plan) error {
	takesArgs, hasOrdinaryLeg := false, false
	for _, leg := range p.Legs {
		takesArgs, hasOrdinaryLeg = takesArgs || !leg.OwnArgs, hasOrdinaryLeg || !leg.Admission
	}
	goldens := outputPaths(p, plan.Output.Files)
	if o.Update {
		guarded, busy := append(p.Inputs(), p.Live...), p.Globs(p.Busy)
		for _, golden := range goldens {
			if files.Covers(guarded, golden) || busy.Covers(sandbox.Resolve(golden)) || files.IsProgram(golden) {
				return fmt.Errorf("--update would rewrite %s, which is live, an input or a script; name another "+
					"golden file",
					p.Show(golden))
			}
		}
	}
	if entries, err := os.ReadDir(o.Keep); err == nil && len(entries) == 0 && targetOf(p).Guards(o.Keep) {
		return fmt.Errorf("--keep %s is live, an input, or a folder that the script writes in; name another", o.Keep)
	}
	switch {
	case o.Isolation != "" || o.Jobs != 0:
		return errors.New("a session has its own isolation and jobs; give them to NewSession, not in the options")
	case filepath.Ext(p.Subject) == ".toml" && p.Python+p.Interpreter == "":
		return fmt.Errorf("%s is a plan, not a script; name it with --plan", p.Show(p.Subject))
	case len(o.Args) > 0 && !takesArgs:
		return errors.New(
			"the arguments after -- would reach no leg, as each has its own `args`; change those in the plan")
	case o.MaxFaults != 0 && len(runner.FaultLegs(p, nil)) == 0:
		return errors.New("--max-faults chooses among the faults, so it needs --faults")
	case o.Seed != 0 && len(runner.FaultLegs(p, nil)) == 0 && p.Baseline == "":
		return errors.New("--seed chooses among the faults and the variations, so it needs --faults or a baseline")
	case o.Variations != nil && p.Baseline == "":
		return errors.New("--variations compares the script with a baseline, and there is none; name one with --baseline")
	case o.Update && len(goldens) == 0 && !updatesBaseline(p):
		return errors.New(
			`--update has nothing to rewrite; name a file in the plan, as in stdout.golden = "expected.txt"`)
	case o.Replay != "" && (o.Keep != "" || o.Repeat > 1 || s.isolation != spec.Auto):
		return errors.New("--replay runs nothing, so it cannot go with --keep, --repeat or --isolation")
	case p.Baseline == "":
		return nil
	case !hasOrdinaryLeg && len(o.Legs) == 0:
		return errors.New("the baseline would reach no leg, as it skips admission legs; add an ordinary [[leg]]")
	}
	if _, err := os.Stat(p.Baseline); err != nil {
		return fmt.Errorf("baseline %s: %w; name the script that is deployed now", p.Show(p.Baseline), files.Cause(err))
	}
	return nil
}
