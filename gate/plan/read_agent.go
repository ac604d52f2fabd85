package plan

import (
	"cmp"
	"fmt"
	"os/user"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/cmdline"
	"github.com/gate/gate/gate/internal/environment"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/tomlfile"
)

// This file reads the keys that say how production starts a leg's script.

func (r *reader) readAgent(t *tomlfile.Table, leg *Leg) {
	set(&leg.Agent, t.Get("agent"), oneOf(environment.AgentNames()...))
	set(&leg.Job, t.Get("job"), tomlfile.Value.Name)
	set(&leg.Groups, t.Get("groups"), listOf(scalar))
	if name := t.Get("user"); name.Present() {
		leg.UserName, leg.User = scalar(name), findAccount(scalar(name))
		r.remember("user "+leg.UserName, name)
	}
	if unit := t.Get("unit"); unit.Present() {
		leg.Unit = leg.Unit.With(readUnit(unit))
	}
	for _, key := range []string{"job", "groups", "unit", "command"} {
		r.remember(key, t.Get(key))
	}
	command, args := t.Get("command"), t.Get("args")
	switch {
	case command.Present() && args.Present():
		args.Fail("command holds the script's arguments, so remove args")
	case command.Present():
		leg.Command = command.Name()
	case args.Present() && leg.Command != "":
		args.Fail("this leg inherits a command, which holds the script's arguments; give it a command of its own")
	}
}

// remember keeps a key for an error that only the merged keys can show.
func (r *reader) remember(name string, v tomlfile.Value) {
	if v.Present() {
		r.keys[name] = v
	}
}

func findAccount(name string) *user.User {
	found, err := user.Lookup(name)
	if err != nil {
		found, _ = user.LookupId(name)
	}
	return found
}

func readUnit(table tomlfile.Value) environment.Unit {
	unit, keys := environment.Unit{}, environment.UnitKeys()
	for _, v := range table.Table().Entries() {
		i := slices.IndexFunc(keys, func(key string) bool { return strings.EqualFold(key, v.Key()) })
		if i < 0 {
			v.Fail("unit has no setting %q; %s", v.Key(), tomlfile.Suggest(v.Key(), keys))
			continue
		}
		key := keys[i]
		unit[key] = append([]string{}, tomlfile.Each(v, func(item tomlfile.Value) string {
			value := settingOf(item)
			if err := environment.CheckSetting(key, value); err != nil {
				item.Fail("%v", err)
			}
			return value
		})...)
		if _, isChoice := environment.Choices[key]; (isChoice || key == environment.UMask) && len(unit[key]) != 1 {
			v.Fail("%s takes one value", key)
		}
	}
	return unit
}

// settingOf takes true and false for yes and no, as systemd does.
func settingOf(v tomlfile.Value) string {
	switch fmt.Sprint(v.Raw()) {
	case "true":
		return "yes"
	case "false":
		return "no"
	}
	return v.Name()
}

// completeAgent checks the keys that depend on others, and fills in what follows from them.
func (r *reader) completeAgent(leg *Leg) {
	agent := environment.FindAgent(leg.Agent)
	if leg.UserName != "" && leg.User == nil && agent == nil {
		r.keys["user "+leg.UserName].Fail("this host has no user %q in /etc/passwd", leg.UserName)
	}
	hasAgent := agent != nil || slices.ContainsFunc(leg.Under, func(name string) bool {
		return environment.FindAgent(name) != nil
	})
	switch {
	case leg.Job != "" && agent == nil:
		r.keys["job"].Fail("job needs the key agent, which says what starts it")
	case leg.Groups != nil && !hasAgent:
		r.keys["groups"].Fail("groups needs the key agent, or an agent in under")
	case leg.Unit != nil && !hasAgent:
		r.keys["unit"].Fail(`unit needs the key agent, as in agent = "systemd", or an agent in under`)
	}
	if agent != nil && !leg.OwnTimeout {
		leg.Timeout = cmp.Or(agent.Timeout, DefaultLeg().Timeout)
	}
	if leg.Command == "" {
		return
	}
	if r.production == "" {
		r.keys["command"].Fail("command needs dest, the path by which it names the script, so that the subject can " +
			"be put there")
	} else if leg.As != "" && (agent == nil || agent.Links == "") {
		r.keys["command"].Fail("command names the script itself, so remove as")
	} else if !leg.SetCommand(leg.Command, r.production) {
		r.keys["command"].Fail("%v", cmdline.ErrSyntax)
	}
}

// SetCommand gives a leg a command that starts a script. It reports whether a shell could read that.
func (l *Leg) SetCommand(command, script string) bool {
	line, err := cmdline.Parse(command, l.OwnVariables())
	call, found := line.Find(script)
	if !found && l.As != "" {
		call, found = line.Find(l.As)
	}
	if !found {
		call.Program = script // A run shows whether it is started all the same.
	}
	l.Command, l.Call, l.OwnArgs = command, call, true
	l.Args = lists.Map(call.Args, func(arg string) string { return strings.ReplaceAll(arg, cmdline.Unknown, "...") })
	return err == nil
}
