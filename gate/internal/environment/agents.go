package environment

import (
	"slices"
	"strings"
	"time"

	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/sandbox/spec"
)

// Agent says how a program starts a script, and what it does with the result. The values are those of Debian 12.
type Agent struct {
	Name string
	// Account is the one that it uses unless it is told another, and Home is that account's. With no account, the job
	// is the operator's own. Groups, if there are any, take the place of an account's.
	Account, Home string
	Groups        []string
	// Folder is where the script starts: a path, HomeFolder or OwnFolder.
	Folder string
	// Links is the folder of the links through which it starts its scripts, if it has one.
	Links string
	// Timeout is zero if it waits for ever, and MaxOutput if it takes any amount.
	Timeout   time.Duration
	MaxOutput int
	Exit      ExitRule
	// Questions are the arguments with which a script is asked something other than its data. The exit code of the
	// answer is not judged by Exit.
	Questions []string
	// TakesStatus is true if it keeps the output of a Nagios plugin whatever the exit code is.
	TakesStatus bool
	// TakesShell is true if the variable SHELL chooses the shell that runs a command.
	TakesShell bool
	// DropsStderr is true if nobody ever sees that.
	DropsStderr bool
	// Unit holds the settings of the agent's own service, which its scripts inherit.
	Unit Unit
	// Unlike says how a leg still differs from the real thing.
	Unlike string

	// variables are changes to a leg's own: NAME=VALUE sets, and NAME removes. A value may hold {user}, {home}, {shell}
	// and {name}, which is the script's. withoutUser are more changes, for a leg that states no account.
	variables, withoutUser []string
	stateFolder            string // it makes this folder for the script
	umask                  int
	byShell                bool // a shell starts the script
	stdinPipe              bool
	streams                spec.Parent
	claims                 []Fact
}

// These stand for the account's home folder, and for the folder of the script.
const HomeFolder, OwnFolder = "~", "."

// ExitRule is what an agent makes of an exit code other than 0.
type ExitRule int

// The rules.
const (
	Reported ExitRule = iota // the output is used, and the code is shown beside it
	Ignored
	Discards // the output is thrown away
	IsStatus // 0 to 3 are the states of Nagios, and any other code, or no output, is UNKNOWN
)

const (
	invocation = "INVOCATION_ID=00000000000000000000000000000000"
	muninState = "/var/lib/munin-node/plugin-state/{user}"
	// fromSystemd ends a sentence on what the leg lacked.
	fromSystemd = "systemd's JOURNAL_STREAM and SYSTEMD_EXEC_PID"
	// twoStreams is said where the real agent has one.
	twoStreams = "stdout and stderr were two streams, so their order was not kept"
)

var (
	withAccount    = []string{"HOME={home}", "USER={user}", "LOGNAME={user}", "SHELL={shell}"}
	withoutAccount = []string{"HOME", "USER", "LOGNAME", "SHELL"}
	noTerminal     = []Fact{{"terminal", "False"}}
)

// agents lists every agent. To add one, add an entry, and a reader of its configuration in package discover.
var agents = []*Agent{
	{
		Name: "cron", Folder: HomeFolder, TakesShell: true, umask: 0o022, byShell: true, stdinPipe: true,
		variables: []string{"HOME={home}", "LOGNAME={user}", "PATH=/usr/bin:/bin", "SHELL=/bin/sh", "LANG", "USER"},
		streams:   spec.Parent{Stdout: spec.DeletedFile, Stderr: spec.DeletedFile, Private: true},
		claims:    []Fact{{"path", "/usr/bin:/bin"}, {"lang", "False"}},
		Unlike:    twoStreams + ", and PAM set no limits",
	},
	{
		Name: "systemd", Account: "root", Home: "/root", Folder: "/", umask: 0o022,
		// A service gets its account's variables only if its unit names one.
		variables: append([]string{invocation}, withAccount...), withoutUser: withoutAccount,
		streams: spec.Parent{Stdout: spec.Socket, Stderr: spec.Socket, IgnoresPipe: true},
		claims:  noTerminal,
		Unlike:  twoStreams + ", and it lacked " + fromSystemd,
	},
	{
		Name: "munin", Account: "nobody", Home: "/nonexistent", Groups: []string{"munin"}, Folder: "/", umask: 0o002,
		Links: "/etc/munin/plugins", Timeout: time.Minute, Exit: Discards, Questions: []string{"autoconf", "suggest"},
		variables: slices.Concat(withoutAccount, []string{invocation}, muninVariables), stateFolder: muninState,
		streams: spec.Parent{OpenInput: true, Private: true, IgnoresPipe: true},
		claims:  []Fact{{"path", "/sbin:/bin"}},
		Unit:    Unit{ProtectSystem: {"full"}, ProtectHome: {"yes"}, PrivateTmp: {"yes"}},
		Unlike: "FQDN, MUNIN_MASTER_IP and MUNIN_VERSION were made up, and it lacked MUNIN_CAP_DIRTYCONFIG and " +
			fromSystemd,
	},
	{
		Name: "nrpe", Account: "nagios", Home: "/var/lib/nagios", Folder: "/", umask: 0o022, byShell: true,
		Timeout: time.Minute, MaxOutput: 65_504, Exit: IsStatus, DropsStderr: true,
		variables: append([]string{
			"PATH=/usr/bin:/bin:/usr/sbin:/sbin", "IFS= \t\n", "NRPE_MULTILINESUPPORT=1", "NRPE_PROGRAMVERSION=4.1.0",
			"LANG",
		}, withAccount...),
		claims: []Fact{{"path", "/usr/sbin:/sbin"}, {"lang", "False"}},
		Unit:   Unit{PrivateTmp: {"yes"}},
		Unlike: "stderr was a pipe, and not /dev/null, and NRPE_PROGRAMVERSION was made up",
	},
	{
		Name: "zabbix", Account: "zabbix", Home: "/nonexistent", Folder: "/", umask: 0o002, byShell: true,
		Timeout: 3 * time.Second, MaxOutput: 512<<10 - 1, Exit: Ignored,
		variables: append([]string{invocation}, withAccount...),
		streams:   spec.Parent{Joined: true},
		claims:    noTerminal,
		Unlike:    twoStreams + ", and it lacked " + fromSystemd,
	},
	{
		Name: "telegraf", Account: "telegraf", Home: "/etc/telegraf", Folder: "/", umask: 0o022,
		Timeout: 5 * time.Second, Exit: Discards, TakesStatus: true,
		variables: append([]string{invocation}, withAccount...),
		claims:    noTerminal,
		Unlike:    "it lacked " + fromSystemd,
	},
	{
		Name: "checkmk", Account: "root", Home: "/root", Folder: OwnFolder, umask: 0o022, byShell: true,
		Exit: Ignored, DropsStderr: true,
		variables:   slices.Concat(withAccount, []string{invocation}, checkmkVariables),
		stateFolder: "/var/lib/check_mk_agent",
		streams:     spec.Parent{Stdout: spec.Socket, IgnoresPipe: true},
		claims:      []Fact{{"lang", "False"}},
		Unlike:      "stderr was a pipe, and not /dev/null, and it lacked REMOTE, waitmax, run_cached and " + fromSystemd,
	},
	{
		Name: "snmpd", Account: "Debian-snmp", Home: "/var/lib/snmp", Folder: "/", umask: 0o022, stdinPipe: true,
		MaxOutput: 100<<10 - 1,
		variables: append([]string{invocation}, withoutAccount...),
		streams:   spec.Parent{Joined: true, IgnoresPipe: true},
		claims:    noTerminal,
		Unlike:    twoStreams + ", and it lacked " + fromSystemd,
	},
}

// muninVariables ends with the paths of Munin's own build, all of which it exports.
var muninVariables = strings.Split("LANG=C,LC_ALL=C,PYTHONIOENCODING=utf8:replace,PATH=/usr/sbin:/usr/bin:/sbin:/bin,"+
	"FQDN=localhost,MUNIN_MASTER_IP=127.0.0.1,MUNIN_CAP_MULTIGRAPH=1,MUNIN_DEBUG=0,MUNIN_PLUGSTATE="+muninState+","+
	"MUNIN_STATEFILE="+muninState+"/{name}-127.0.0.1,MUNIN_LIBDIR=/usr/share/munin,MUNIN_CONFDIR=/etc/munin,"+
	"MUNIN_PREFIX=/usr,MUNIN_BINDIR=/usr/bin,MUNIN_SBINDIR=/usr/sbin,MUNIN_DOCDIR=/usr/doc,"+
	"MUNIN_MANDIR=/usr/share/man,"+
	"MUNIN_HTMLDIR=/var/cache/munin/www,MUNIN_CGIDIR=/usr/lib/munin/cgi,MUNIN_CGITMPDIR=,MUNIN_DBDIR=/var/lib/munin,"+
	"MUNIN_SPOOLDIR=/var/lib/munin-async,MUNIN_LOGDIR=/var/log/munin,MUNIN_STATEDIR=/var/run/munin,MUNIN_USER=munin,"+
	"MUNIN_GROUP=munin,MUNIN_PLUGINUSER=nobody,MUNIN_VERSION=2.0.73,MUNIN_PERL=/usr/bin/perl,MUNIN_GOODSH=/bin/sh,"+
	"MUNIN_PERLLIB=/usr/share/perl5,MUNIN_BASH=/bin/bash,MUNIN_PYTHON=/usr/bin/env python3,MUNIN_OSTYPE=linux,"+
	"MUNIN_RUBY=/usr/bin/env ruby,MUNIN_HOSTNAME=localhost.localdomain,MUNIN_HASSETR=1,"+
	"MUNIN_MKTEMP=mktemp -p /tmp/ MKTEMP     = ", ",")

var checkmkVariables = []string{
	"LANG", "LC_ALL=C.UTF-8", "PYTHON3=python3", "MK_LIBDIR=/usr/lib/check_mk_agent", "MK_CONFDIR=/etc/check_mk",
	"MK_VARDIR=/var/lib/check_mk_agent", "MK_LOGDIR=/var/log/check_mk_agent", "MK_BIN=/usr/bin",
}

// AgentNames returns the name of every agent.
func AgentNames() []string { return lists.Map(agents, func(a *Agent) string { return a.Name }) }

// FindAgent returns nil if there is no agent of that name.
func FindAgent(name string) *Agent {
	if i := slices.IndexFunc(agents, func(a *Agent) bool { return a.Name == name }); i >= 0 {
		return agents[i]
	}
	return nil
}

// Path returns the PATH that the agent sets, or "".
func (a *Agent) Path() string {
	path, _ := spec.Getenv(&spec.Spec{Env: a.variables}, "PATH")
	return path
}

// ByShell reports whether a shell starts its scripts.
func (a *Agent) ByShell() bool { return a.byShell }

// GivesHome reports whether a script gets HOME, if its leg does or does not state an account.
func (a *Agent) GivesHome(statesUser bool) bool {
	return slices.Contains(a.variables, "HOME={home}") && (statesUser || !slices.Contains(a.withoutUser, "HOME"))
}

// StateFolder returns the folder that the agent makes for the state of an account's scripts, or "".
func (a *Agent) StateFolder(account string) string {
	return strings.ReplaceAll(a.stateFolder, "{user}", account)
}
