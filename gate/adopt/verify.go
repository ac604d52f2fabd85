package adopt

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/gate/gate/census"
	"github.com/gate/gate/gate/internal/files"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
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
	if err := requireModules(v, target); err != nil {
		return nil, err
	}
	return evidenceWarnings(v), nil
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

// requireModules checks that the verdict's modules are beside the script, unchanged. The script's path must have no
// link in it, since an interpreter looks beside the file that a link leads to.
func requireModules(v *verdict.Verdict, script string) error {
	var problems []string
	for _, module := range v.Subject.Imports {
		beside, err := census.UnescapePath(module.Beside)
		if err != nil || !filepath.IsLocal(beside) {
			return objectionf("the verdict puts a module at %q, which is not within the script's folder; "+
				"move it there, and gate the script again",
				module.Beside)
		}
		path := filepath.Join(filepath.Dir(script), beside)
		if sandbox.Resolve(path) == script && module.SHA256 != v.Subject.SHA256 {
			return objectionf("the script would take the place of its own module %s; give it another name", path)
		}
		switch _, digest, err := subject.Digest(path); {
		case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
			problems = append(problems, fmt.Sprintf("the module %s is missing", path))
		case err != nil:
			return fmt.Errorf("cannot read the module %s: %w; it must be a file that this account can read", path,
				files.Cause(err))
		case digest != module.SHA256:
			problems = append(problems,
				fmt.Sprintf("the module %s is not what passed: its sha256 is %.16s, not %.16s", path, digest,
					module.SHA256))
		}
	}
	if len(problems) == 0 {
		return nil
	}
	return objectionf("%s;\nput there the modules that passed, or gate the script beside those that are there",
		strings.Join(problems, ";\n"))
}

func evidenceWarnings(v *verdict.Verdict) (warnings []string) {
	if level := sandbox.Level(v.Isolation); level != sandbox.Full && level != sandbox.User {
		warnings = append(warnings,
			fmt.Sprintf("the verdict came from weak isolation (%s); `gate doctor` says how to get more", level))
	}
	if v.Untraced {
		warnings = append(warnings,
			"imports could not be seen in that run, so the script's modules are not checked; compare them yourself, "+
				"or gate it where ptrace is allowed")
	}
	return warnings
}
