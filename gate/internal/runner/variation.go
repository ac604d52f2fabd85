package runner

import (
	"cmp"
	"os/exec"
	"strings"
	"sync"

	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/environment"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
	"github.com/gate/gate/subject/lang"
)

// variation is one of the changes that `stable` makes to a leg.
type variation struct {
	cause check.Cause
	env   []string
	umask int // zero leaves it alone
}

func (v variation) apply(spec spec.Spec) spec.Spec {
	spec.Env, spec.Umask = environment.WithVariables(spec.Env, v.env...), cmp.Or(v.umask, spec.Umask)
	return spec
}

// variations lists the changes. Records number the runs in this order.
func variations(language subject.Launcher) []variation {
	var all []variation
	// Any one other seed leaves a set of two in the same order half the time.
	for seed := 2; seed <= 5; seed++ {
		all = append(all, variation{cause: check.HashSeed, env: language.HashSeed(seed)})
	}
	all = append(all,
		// These are a day apart, so that one differs from the host in its date. Neither needs tzdata.
		variation{cause: check.TimeZone, env: []string{"TZ=EAST-13:45"}},
		variation{cause: check.TimeZone, env: []string{"TZ=WEST+11:30"}},
		variation{cause: check.Locale, env: append([]string{"LC_ALL=C"}, language.Variables(lang.ObeyLocale)...)},
		variation{cause: check.Umask, umask: 0o077},
	)
	if name := foreignLocale(); name != "" {
		all = append(all, variation{cause: check.Locale, env: []string{"LC_ALL=" + name}})
	}
	return all
}

// foreignLocale returns an installed locale, preferring one that is not English, or "" if there is none.
var foreignLocale = sync.OnceValue(func() string {
	listing, _ := exec.Command("/usr/bin/locale", "-a").Output()
	english := ""
	for _, name := range strings.Fields(string(listing)) {
		if strings.HasPrefix(name, "en_") {
			english = name
		} else if strings.Contains(name, "_") {
			return name
		}
	}
	return english
})
