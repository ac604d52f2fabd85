package environment

import (
	"bytes"
	"slices"
	"strings"

	"github.com/gate/gate/sandbox/spec"
)

// This file gives a script that runs with no `agent` the variables that it expects from one.

// agentVariable is one that a monitoring agent sets for each of its plugins.
type agentVariable struct {
	agent, name string
	// users are the functions of the agent's library that read it.
	users []string
}

var stateFunctions = []string{"save_state", "restore_state", "set_state_name", "MUNIN_STATEFILE"}

var agentVariables = []agentVariable{
	{"munin", "MUNIN_LIBDIR", nil},
	{"munin", "MUNIN_CAP_MULTIGRAPH", []string{"need_multigraph", "is_multigraph"}},
	{"munin", "MUNIN_PLUGSTATE", stateFunctions},
	{"munin", "MUNIN_STATEFILE", stateFunctions},
	{"munin", "MUNIN_MASTER_IP", nil},
	{"checkmk", "MK_CONFDIR", nil},
	{"checkmk", "MK_LIBDIR", nil},
	{"checkmk", "MK_VARDIR", nil},
}

func (v agentVariable) value() string {
	agent := FindAgent(v.agent)
	value, _ := spec.Getenv(&spec.Spec{Env: agent.variables}, v.name)
	return strings.NewReplacer("{user}", agent.Account, "{name}", "plugin").Replace(value)
}

// AgentValue returns the usual value of a variable that an agent sets, or "" if it is no such variable.
func AgentValue(name string) string { return AgentVariables([]byte(name))[name] }

// AgentVariables returns the variables that a script expects from its agent, by its source.
func AgentVariables(source []byte) map[string]string {
	variables := map[string]string{}
	holds := func(word string) bool { return bytes.Contains(source, []byte(word)) }
	for _, v := range agentVariables {
		if holds(v.name) || (holds("Munin") || holds("MUNIN")) && slices.ContainsFunc(v.users, holds) {
			variables[v.name] = v.value()
		}
	}
	return variables
}

// StateFolders returns the folders, among an agent's variables, in which a plugin keeps its state.
func StateFolders(variables map[string]string) (folders []string) {
	for _, name := range []string{"MK_VARDIR", "MUNIN_PLUGSTATE"} {
		if folder := variables[name]; folder != "" {
			folders = append(folders, folder)
		}
	}
	return folders
}
