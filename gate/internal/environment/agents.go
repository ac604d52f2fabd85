package environment

import (
	"bytes"
	"slices"
)

// agentVariable is one that a monitoring agent sets for each of its plugins.
type agentVariable struct {
	name, value string
	// users are the functions of the agent's library that read it.
	users []string
}

var stateFunctions = []string{"save_state", "restore_state", "set_state_name", "MUNIN_STATEFILE"}

var agentVariables = []agentVariable{
	{name: "MUNIN_LIBDIR", value: "/usr/share/munin"},
	{name: "MUNIN_CAP_MULTIGRAPH", value: "1", users: []string{"need_multigraph", "is_multigraph"}},
	{name: "MUNIN_PLUGSTATE", value: "/var/lib/munin-node/plugin-state/nobody", users: stateFunctions},
	{name: "MUNIN_STATEFILE", value: "/var/lib/munin-node/plugin-state/nobody/plugin-127.0.0.1", users: stateFunctions},
	{name: "MUNIN_MASTER_IP", value: "127.0.0.1"},
	{name: "MK_CONFDIR", value: "/etc/check_mk"},
	{name: "MK_LIBDIR", value: "/usr/lib/check_mk_agent"},
	{name: "MK_VARDIR", value: "/var/lib/check_mk_agent"},
}

// AgentValue returns the usual value of a variable that an agent sets, or "" if it is no such variable.
func AgentValue(name string) string { return AgentVariables([]byte(name))[name] }

// AgentVariables returns the variables that a script expects from its agent, by its source.
func AgentVariables(source []byte) map[string]string {
	variables := map[string]string{}
	holds := func(word string) bool { return bytes.Contains(source, []byte(word)) }
	for _, v := range agentVariables {
		if holds(v.name) || (holds("Munin") || holds("MUNIN")) && slices.ContainsFunc(v.users, holds) {
			variables[v.name] = v.value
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
