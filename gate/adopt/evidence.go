package adopt

import (
	"fmt"
	"strings"

	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
)

// This file says where a verdict proves less than an adoption needs.

func checkOrigin(c *candidate, f *findings) {
	v := c.verdict
	if v.Run != nil && !madeHere(v) {
		f.warn("the verdict came from the host %s, with its interpreter and live files; "+
			"gate the script here to judge it on these", v.Run.Host)
	}
	if this := verdict.ThisBuild(); v.Gate != this {
		f.warn("the verdict came from another gate, %s (%s); the receipt holds the digest of this one", v.Gate.Version,
			v.Gate.Build)
	}
}

func checkEvidence(c *candidate, f *findings) {
	v := c.verdict
	if level := spec.Level(v.Isolation); level != spec.Full && level != spec.User {
		f.warn("the verdict came from weak isolation (%s); `gate doctor` says how to get more", level)
	}
	if v.Untraced {
		f.stop(Untraced, "imports could not be seen in that run, so the script's modules and files are not checked; "+
			"gate it where ptrace is allowed, or compare them yourself")
	}
	// Once a script is deployed it is its own baseline, and adopting it again risks nothing.
	if v.Unchecked && c.dest != nil && len(c.changes) == 0 {
		return
	}
	if v.NoData {
		f.stop(NoData, "no leg printed or wrote any data, so nothing shows that the script collects any; "+
			"add a leg in which it does")
	} else if v.CheckedNoData() {
		f.stop(NoData, "the verdict checked no data, so an error message would have passed too; record the deployed "+
			"script with `gate record`, or say in the plan what the output must hold, and gate the script again")
	}
}

// repeatWarnings passes on the checks that warned.
func repeatWarnings(c *candidate, f *findings) {
	var warned []string
	add := func(prefix string, checks []verdict.Check) {
		for _, check := range checks {
			if check.Status == verdict.StatusWarn {
				detail, _, _ := strings.Cut(check.Detail, "\n")
				warned = append(warned, fmt.Sprintf("%s%s: %s", prefix, checkName(check), detail))
			}
		}
	}
	add("", c.verdict.Checks)
	for _, leg := range c.verdict.Legs {
		add(leg.Name+": ", leg.Checks)
	}
	if len(warned) == 0 {
		return
	}
	more := ""
	if len(warned) > 1 {
		more = fmt.Sprintf(" (and %d more)", len(warned)-1)
	}
	f.warn("the verdict passed with a warning, %s%s; `gate report` says what to do", warned[0], more)
}
