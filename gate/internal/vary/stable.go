package vary

import (
	"os/exec"
	"strings"
	"sync"

	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/subject"
	"github.com/gate/gate/subject/lang"
)

// This file holds the changes of `stable`, none of which should make a difference to a script.

// Cause is the thing that a Variant changes.
type Cause int

// The causes. In the variant for Clock, nothing differs but the time. In that for Chance, which is made only if the
// plan sets the clock, nothing differs at all.
const (
	HashSeed Cause = iota
	TimeZone
	Locale
	Umask
	Clock
	Chance
)

func (c Cause) String() string {
	return [...]string{"the hash seed", "the time zone", "the locale", "the umask", "the clock", "nothing"}[c]
}

// Variant is one change.
type Variant struct {
	Cause Cause
	Edit  experiment.Edit
}

// Stable lists the changes other than those of time. Kept evidence numbers the runs in this order.
func Stable(language subject.Language) (all []Variant) {
	with := func(cause Cause, variables ...string) {
		all = append(all, Variant{cause, experiment.Variables{Changes: variables}})
	}
	// Any one other seed leaves a set of two in the same order half the time.
	for seed := 2; seed <= 5; seed++ {
		with(HashSeed, language.Traits().HashSeed(seed)...)
	}
	// These are a day apart, so that one differs from the host in its date. Neither needs tzdata.
	with(TimeZone, "TZ=EAST-13:45")
	with(TimeZone, "TZ=WEST+11:30")
	with(Locale, append([]string{"LC_ALL=C"}, language.Traits().Variables[lang.ObeyLocale]...)...)
	all = append(all, Variant{Umask, experiment.Umask{Mask: 0o077}})
	if name := ForeignLocale(); name != "" {
		with(Locale, "LC_ALL="+name)
	}
	return all
}

// ForeignLocale returns an installed locale, preferring one that is not English, or "" if there is none.
var ForeignLocale = sync.OnceValue(func() string {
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
