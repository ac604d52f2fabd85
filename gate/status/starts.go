package status

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gate/gate/gate/adopt"
	"github.com/gate/gate/gate/discover"
	"github.com/gate/gate/gate/internal/cmdline"
	"github.com/gate/gate/gate/internal/environment"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox"
)

// This file compares how a plan's legs start the script with how this host's agents do.

// compareStarts holds each leg that has a `job` to that. Of the other legs with an agent, which may well try something
// else on purpose, one for each agent must match.
func (r *Row) compareStarts(p *plan.Plan, dest string, scan func() *discover.Result) {
	for _, agent := range environment.AgentNames() {
		legs := slices.DeleteFunc(slices.Clone(p.Legs), func(leg plan.Leg) bool { return leg.Agent != agent })
		if len(legs) == 0 {
			continue
		}
		host := scan()
		jobs := slices.DeleteFunc(slices.Clone(host.Jobs), func(job discover.Job) bool {
			return job.Agent != agent || job.Script == "" || sandbox.Resolve(job.Script) != sandbox.Resolve(dest)
		})
		state, next := StartedDifferently, "`gate record --refresh` records it as it is now"
		if !host.Whole(agent) {
			state, next = Unknown, "a part of its configuration could not be read, so try as root"
		}
		if len(jobs) == 0 && state == Unknown {
			r.note(state, "no job of %s was found to start it; %s", agent, next)
			continue
		} else if len(jobs) == 0 {
			r.note(state, "no job of %s starts it; `gate scan` says what %[1]s skips", agent)
			continue
		}
		var groups [][]plan.Leg
		for _, leg := range legs {
			if leg.Job != "" && leg.Fault == "" {
				groups = append(groups, []plan.Leg{leg})
			}
		}
		if len(groups) == 0 {
			groups = [][]plan.Leg{legs}
		}
		for _, group := range groups {
			if job, found := nearest(group, jobs); len(found) > 0 {
				r.note(state, "%s, at %s, %s; %s", job.Name, job.Source, strings.Join(found, ", and "), next)
			}
		}
	}
}

// nearest returns the job that differs least from any of some legs. Its name only settles a tie, since a job's name may
// change when another is added.
func nearest(legs []plan.Leg, jobs []discover.Job) (best discover.Job, least []string) {
	for i, job := range jobs {
		for j, leg := range legs {
			found := differences(leg, job.AsIn(leg))
			if i+j == 0 || len(found) < len(least) || len(found) == len(least) && job.Name == leg.Job {
				best, least = job, found
			}
		}
	}
	return best, least
}

// differences quotes no value that could be a secret.
func differences(leg plan.Leg, job discover.Job) (found []string) {
	add := func(differs bool, format string, args ...any) {
		if differs {
			found = append(found, fmt.Sprintf(format, args...))
		}
	}
	agent, real := environment.FindAgent(job.Agent), job.Leg()
	add(job.Problem != "", "has a problem: %s", job.Problem)
	account, planned := agent.AccountFor(real.UserName, real.Groups), agent.AccountFor(leg.UserName, leg.Groups)
	add(account.Name != planned.Name, "runs as %s, and not as %s", account.Name, planned.Name)
	add(account.Name == planned.Name && !slices.Equal(account.Groups, planned.Groups), "has other groups")
	if !account.Missing && !real.Call.Sudo {
		closed := adopt.ClosedTo(account.UID, account.Groups, job.Script)
		add(closed != "", "cannot start it, since %s cannot use %s", account.Name, closed)
	}
	add(!sameCommand(leg, job), "has another command, `%s`", job.Shown())
	add(leg.Job != "" && leg.As != real.As &&
		leg.As != "", "is started as %s, and not as %s", cmp.Or(real.As, "itself"), leg.As)
	add(sandbox.Resolve(cmp.Or(leg.Cwd, "/")) != sandbox.Resolve(cmp.Or(real.Cwd, "/")), "starts in another folder")
	add(!standsFor(string(leg.Stdin), string(real.Stdin)), "gets another input")
	add((real.OwnTimeout || agent.Timeout > 0) && leg.Timeout != real.Timeout, "has a time limit of %v, and not of %v",
		real.Timeout, leg.Timeout)
	unit, plannedUnit := agent.Unit.With(real.Unit), agent.Unit.With(leg.Unit)
	for _, key := range environment.UnitKeys() {
		usual := environment.Choices[key][:min(1, len(environment.Choices[key]))]
		value := func(u environment.Unit) string { return cmp.Or(strings.Join(u[key], " "), strings.Join(usual, "")) }
		add(value(unit) != value(plannedUnit), "has %s=%s", key, value(unit))
	}
	names := otherVariables(leg, job)
	add(len(names) > 0, "has another value, or none, for %s", strings.Join(names, ", "))
	return found
}

func standsFor(planned, real string) bool { return planned == real || redact.StandsFor(planned, real) }

// otherVariables leaves out those that a recording adds, and those that a leg written by hand need not copy.
func otherVariables(leg plan.Leg, job discover.Job) (names []string) {
	all := job.Variables()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		planned, isStated := leg.Env[name]
		_, isOwn := job.Env[name]
		isSame := standsForWord(planned, all[name]) || redact.IsNamedSecret(name, all[name]) && isNumber(planned)
		if isStated && !isSame && (isOwn || !agentsOwn(name)) ||
			!isStated && isOwn && !slices.Contains(leg.PassEnv, name) && leg.Job != "" {
			names = append(names, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(leg.Env)) {
		if _, has := all[name]; !has && name != "TZ" && !agentsOwn(name) && leg.Job != "" {
			names = append(names, name)
		}
	}
	return names
}

// agentsOwn reports whether a variable says who asked the agent, or on which host, and not how a job is set up.
func agentsOwn(name string) bool {
	return slices.Contains([]string{"FQDN", "MUNIN_MASTER_IP", "MUNIN_STATEFILE"}, name)
}

// isNumber reports whether a value may have been made up for a secret that has only digits.
func isNumber(value string) bool { return value != "" && strings.Trim(value, "0123456789") == "" }

// withoutNumericSecrets puts one word in the place of each, since what is made up for it looks like any other number.
func withoutNumericSecrets(words []string) []string {
	words = slices.Clone(words)
	for i, secret := range redact.NamedArguments(words) {
		if isNumber(secret) {
			words[i] = strings.TrimSuffix(words[i], secret) + "number"
		}
	}
	return words
}

// sameCommand takes a made-up value for any.
func sameCommand(leg plan.Leg, job discover.Job) bool {
	if job.TakesArguments {
		return fitsTemplate(leg, job)
	}
	real := job.Leg()
	for _, one := range []*plan.Leg{&leg, &real} {
		one.Args = withoutNumericSecrets(append([]string{job.Script}, one.Args...))
		one.Command = cmdline.Edit(one.Command, withoutNumericSecrets)
	}
	if leg.Command == "" || real.Command == "" {
		return leg.Command == real.Command && slices.EqualFunc(leg.Args, real.Args, standsForWord)
	}
	// What is left when the words are taken out is the redirections and the operators.
	frame := func(line string) string {
		return strings.Join(strings.Fields(cmdline.Edit(line, func(words []string) []string {
			return slices.Repeat([]string{"_"}, len(words))
		})), " ")
	}
	return standsFor(leg.Command, real.Command) || standsFor(frame(leg.Command), frame(real.Command)) &&
		slices.EqualFunc(slices.Concat(cmdline.Commands(leg.Command)...),
			slices.Concat(cmdline.Commands(real.Command)...),
			standsForWord)
}

// standsForWord also takes a word that is made up as a whole for one with blanks or quotes in it.
func standsForWord(planned, real string) bool {
	return standsFor(planned, real) || standsFor(planned, strings.NewReplacer(" ", "", `"`, "", "'", "").Replace(real))
}
