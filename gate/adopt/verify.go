package adopt

import (
	"fmt"
	"slices"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/subject"
)

// Objection is the error of [Adopt], [Verify] or [Rollback] when the answer is
// no. Any other error means that the question could not be settled.
type Objection string

// Error returns the objection, with what to do about it.
func (o Objection) Error() string { return string(o) }

func objectionf(format string, args ...any) error { return Objection(fmt.Sprintf(format, args...)) }

// Verify returns no error if the verdict is a whole pass of the file at path,
// with its modules beside it. It runs nothing. The warnings say where the
// verdict proves less than it might.
func Verify(v *verdict.Verdict, path string) (warnings []string, err error) {
	if err := requireFullPass(v); err != nil {
		return nil, err
	}
	_, digest, err := subject.Digest(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w; name a script that this account can read", path, files.Cause(err))
	}
	if err := requireDigest(v, path, digest); err != nil {
		return nil, err
	}
	target, err := files.FollowLinks(path)
	if err != nil {
		return nil, err
	}
	script, _ := holdFile(target, 0) // It may be a folder.
	c, err := newCandidate(v, path, target, script.bytes())
	if err == nil {
		err = c.placeModules()
	}
	if err != nil {
		return nil, err
	}
	f := review(c)
	// Only other code makes the answer no. The rest is about what that code would do.
	var otherCode []Stop
	for _, stop := range f.stops {
		if stop.Cause == MissingModule || stop.Cause == ShadowedModule {
			otherCode = append(otherCode, stop)
		} else {
			f.warn("%s", stop.Message)
		}
	}
	if len(otherCode) > 0 {
		return nil, objectionf("%s would not load the modules that passed%s", path, listStops(otherCode))
	}
	return f.warnings, nil
}

func requireFullPass(v *verdict.Verdict) error {
	v.Recompute()
	const again = "`gate run --json FILE`"
	switch {
	case v.Verdict == verdict.Inconclusive && !holdsEvidence(v):
		return objectionf("the verdict lacks its evidence: it must have legs, their checks and the live check; "+
			"make a whole one with %s",
			again)
	case v.Verdict != verdict.Pass:
		return objectionf("by its checks the verdict is %q, not a pass; see why with `gate report`, fix that, "+
			"and gate the script again",
			v.Verdict)
	case v.Recorded:
		return objectionf("the verdict is of recorded evidence; make one with %s, without --replay", again)
	case v.Partial:
		return objectionf("the verdict is partial; make a whole one with %s, without --leg or --update", again)
	}
	return nil
}

func holdsEvidence(v *verdict.Verdict) bool {
	return len(v.Legs) > 0 &&
		!slices.ContainsFunc(v.Legs, func(leg verdict.Leg) bool { return len(leg.Checks) == 0 }) &&
		slices.ContainsFunc(v.Checks, func(c verdict.Check) bool { return c.ID == "live" })
}

func requireDigest(v *verdict.Verdict, path, digest string) error {
	if digest == v.Subject.SHA256 {
		return nil
	}
	return objectionf("%s is not what passed: "+
		"its sha256 is %s,\nand the verdict is for %s;\ngate it with `gate run %[1]s --json FILE`",
		path, digest, v.Subject.SHA256)
}
