// Package compared holds the checks that compare an output with a saved one, or with that of another run.
package compared

import (
	"bytes"
	"cmp"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/compare"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/plan"
)

// Golden compares the bytes of an output with a file.
func Golden(s *check.Sheet, v *compare.Output) {
	if v.Golden == "" {
		return
	}
	golden, found := s.Goldens[v.Golden]
	name := s.Show(v.Golden)
	want, wantErr := v.Mask(golden)
	got, gotErr := v.Comparable()
	switch err := cmp.Or(wantErr, gotErr); {
	case err != nil:
		s.CannotCompare("golden", v, err)
	case found && bytes.Equal(want, got):
		s.Pass("golden", v.Name, "equals %s", name)
	case s.Update && len(v.Data) == 0 && !v.Empty && v.Kind != plan.Stderr:
		s.Add("golden", v.Name, check.Fail, "it is empty, so %s is not rewritten", name).Hint = check.FindSwallowedError
	case s.Update && found:
		accept(s, "golden", v, name, quote.LongDiff(name, v.Name, want, got))
	case s.Update:
		s.Pass("golden", v.Name, "%s is written, if nothing else in this leg fails", name)
	case !found:
		c := s.Add("golden", v.Name, check.Fail, "%s cannot be read", name)
		c.Hint, c.OffersUpdate = "running this script again with `--update` writes it", true
	default:
		c := s.Add("golden", v.Name, check.Fail, "differs from %s\n%s", name, quote.Diff(name, v.Name, want, got))
		c.Hint = "if the change is right, running this script again with `--update` rewrites it"
		c.OffersUpdate = true
		if !v.ChangesSeries(golden) {
			c.Hint += "; `ignore` masks values that may vary"
		}
	}
}

// accept passes an output that --update will take as the new standard, and shows what that changes.
func accept(s *check.Sheet, id string, v *compare.Output, file, differences string) {
	s.Pass(id, v.Name, "--update accepts these differences from %s\n%s", file, differences).Accepted = true
}
