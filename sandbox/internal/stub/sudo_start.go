package stub

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gate/gate/sandbox/internal/match"
)

// This file says what sudo starts, and in what environment, if its rules allow everything and keep their defaults.

// These are the lists env_keep, env_check and env_delete of sudoers(5), as `sudo -V` shows them.
var (
	sudoKept = strings.Fields(`COLORS DISPLAY DPKG_COLORS HOSTNAME KRB5CCNAME LS_COLORS PS1 PS2 XAUTHORITY
		XAUTHORIZATION XDG_CURRENT_DESKTOP`)
	sudoChecked = strings.Fields(`COLORTERM LANG LANGUAGE LC_* LINGUAS TERM`)
	sudoDeleted = strings.Fields(`IFS CDPATH LOCALDOMAIN RES_OPTIONS HOSTALIASES NLSPATH PATH_LOCALE LD_* _RLD*
		TERMINFO TERMINFO_DIRS TERMPATH TERMCAP ENV BASH_ENV PS4 GLOBIGNORE BASHOPTS SHELLOPTS JAVA_TOOL_OPTIONS
		PERLIO_DEBUG PERLLIB PERL5LIB PERL5OPT PERL5DB FPATH NULLCMD READNULLCMD ZDOTDIR TMPPREFIX PYTHONHOME
		PYTHONPATH PYTHONINSPECT PYTHONUSERBASE RUBYLIB RUBYOPT`)
	// sudoOwn are those that sudo sets.
	sudoOwn = strings.Fields(`HOME LOGNAME MAIL SHELL TERM USER SUDO_COMMAND SUDO_GID SUDO_UID SUDO_USER`)
)

// Keeps reports whether a variable of the caller's reaches the command.
func (c SudoCall) Keeps(name, value string) bool {
	in := func(patterns []string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool { return match.Stars(pattern, name) })
	}
	switch {
	case slices.Contains(c.preserve, name), in(sudoKept):
		return true
	case name == "TZ":
		return !strings.Contains(value, "..") && !strings.ContainsAny(value, " \t\n") &&
			(!strings.HasPrefix(strings.TrimPrefix(value, ":"), "/") || strings.Contains(value, "/usr/share/zoneinfo/"))
	case in(sudoChecked):
		return !strings.ContainsAny(value, "/%")
	case name == "HOME" && c.has('H'), name == "PATH", name == "USER", name == "LOGNAME", in([]string{"SUDO_*"}):
		return false
	}
	return c.has('E') && !in(sudoDeleted) && !strings.HasPrefix(value, "()")
}

// Sets reports whether the command has a variable, whether or not the caller does.
func (c SudoCall) Sets(name string) bool {
	return name == "PATH" || slices.Contains(sudoOwn, name) ||
		slices.ContainsFunc(c.Settings, func(setting string) bool { return strings.HasPrefix(setting, name+"=") })
}

// SudoAccount is an entry of passwd(5).
type SudoAccount struct{ Name, UID, GID, Home, Shell string }

// FindSudoAccount looks in the text of passwd(5) for a name, or for # and an id. It makes up an account that is not
// there, since a leg may run on another host than the one that it was written for.
func FindSudoAccount(passwd, name string) SudoAccount {
	for line := range strings.Lines(passwd) {
		if f := strings.Split(strings.TrimSpace(line), ":"); len(f) == 7 && (f[0] == name || "#"+f[2] == name) {
			return SudoAccount{f[0], f[2], f[3], f[5], cmp.Or(f[6], "/bin/sh")}
		}
	}
	id := strings.TrimPrefix(name, "#")
	return SudoAccount{name, id, id, "/", "/bin/sh"}
}

// SudoHost is what sudo learns from the host.
type SudoHost struct {
	Caller, Target SudoAccount
	Path           string // secure_path
	Program        string // where the command's program is, or "" if there is none
}

// SudoStart is what takes the place of sudo.
type SudoStart struct {
	// Words are a command line that is searched for on the new PATH. The last Rest arguments of sudo follow them.
	Words []string
	Rest  int
	Env   []string
}

// Start returns the process that does what sudo would, but for the change of account.
func (c SudoCall) Start(env []string, host SudoHost) SudoStart {
	start := SudoStart{Env: c.environment(env, host)}
	if text, stream, status := c.answer(host); stream != 0 {
		start.Words = []string{"/bin/sh", "-c", fmt.Sprintf(`printf %%s "$0" >&%d; exit %d`, stream, status), text}
		return start
	}
	if c.RunsPlainly() && host.Program == "" {
		// The program is looked for all the same, since that is how the tracer learns that it is missing.
		const script = `env -- "$@" 2>/dev/null || { echo "sudo: $1: command not found" >&2; exit 1; }`
		start.Words, start.Rest = []string{"/bin/sh", "-c", script, "sudo"}, len(c.Command)
		return start
	}
	if root := c.options['R']; root != "" {
		start.Words = []string{"chroot", root}
	}
	dir, script := c.options['D'], `exec "$@"`
	if c.has('i') {
		dir = cmp.Or(dir, host.Target.Home)
	}
	if c.has('b') {
		script = `{ "$@" & }`
	}
	if dir != "" || c.has('b') || len(c.Command) > 0 && strings.Contains(c.Command[0], "=") {
		// Only a folder that was asked for by name has to be there.
		join := map[bool]string{true: " && ", false: " 2>/dev/null; "}[c.has('D')]
		start.Words = append(start.Words, "/bin/sh", "-c", `cd -- "$0"`+join+script, cmp.Or(dir, "."))
	}
	if !c.has('i') && !c.has('s') {
		start.Rest = len(c.Command)
		return start
	}
	// A login shell would read the host's profile, and so take the stubs off PATH.
	start.Words = append(start.Words, c.shell(env, host))
	if len(c.Command) > 0 {
		start.Words = append(start.Words, "-c", escapeForShell(c.Command))
	}
	return start
}

func (c SudoCall) shell(env []string, host SudoHost) string {
	if c.has('i') {
		return host.Target.Shell
	}
	return cmp.Or(byName(env)["SHELL"], host.Caller.Shell)
}

// answer returns a stream of zero if sudo runs something, and does not just print a text and exit.
func (c SudoCall) answer(host SudoHost) (text string, stream, status int) {
	switch mode := c.modes(); {
	case c.Error != "":
		return c.Error + "\n", 2, 1
	case mode == "e":
		return "sudo: there is no terminal for an editor\n", 2, 1
	case mode == "h":
		return sudoUsage + "\n", 1, 0
	case mode == "V":
		return "Sudo version 1.9.13\n", 1, 0
	case mode == "l" && len(c.Command) == 0:
		return "User " + host.Caller.Name + " may run the following commands:\n    (ALL) NOPASSWD: ALL\n", 1, 0
	case len(c.Command) > 0 && host.Program == "" && (mode == "l" || strings.Contains(c.Command[0], "=")):
		return "sudo: " + c.Command[0] + ": command not found\n", 2, 1
	case mode == "l":
		return c.commandLine(host) + "\n", 1, 0
	case len(c.Command) == 0 && !c.has('i') && !c.has('s'):
		return "", 1, 0
	}
	return "", 0, 0
}

func (c SudoCall) commandLine(host SudoHost) string {
	if len(c.Command) == 0 {
		return ""
	}
	return strings.Join(append([]string{cmp.Or(host.Program, c.Command[0])}, c.Command[1:]...), " ")
}

func (c SudoCall) environment(env []string, host SudoHost) []string {
	const maxCommand = 512 // The tracer has little room for new text.
	target, command := host.Target, c.commandLine(host)
	all := []string{"TERM=unknown", "HOME=" + target.Home, "SHELL=" + target.Shell}
	if !c.has('E') {
		all = append(all, "MAIL=/var/mail/"+target.Name)
	}
	all = append(all, "PATH="+host.Path, "LOGNAME="+target.Name, "USER="+target.Name,
		"SUDO_COMMAND="+command[:min(len(command), maxCommand)], "SUDO_USER="+host.Caller.Name,
		"SUDO_UID="+host.Caller.UID, "SUDO_GID="+host.Caller.GID)
	set := func(entry string) {
		name, _, _ := strings.Cut(entry, "=")
		all = slices.DeleteFunc(all, func(old string) bool { return strings.HasPrefix(old, name+"=") })
		all = append(all, entry)
	}
	for _, entry := range env {
		// The sandbox's own CA certificates stand for those of the host, which need no variable.
		if name, value, _ := strings.Cut(entry, "="); c.Keeps(name, value) || name == "NODE_EXTRA_CA_CERTS" {
			set(entry)
		}
	}
	for _, entry := range c.Settings {
		set(entry)
	}
	return all
}

// escapeForShell leaves a dollar for the shell to expand, as sudo does.
func escapeForShell(words []string) string {
	var line []byte
	for i, word := range words {
		if i > 0 {
			line = append(line, ' ')
		}
		for _, b := range []byte(word) {
			isLetter := 'a' <= b|0x20 && b|0x20 <= 'z'
			if !isLetter && strings.IndexByte("0123456789_-$", b) < 0 {
				line = append(line, '\\')
			}
			line = append(line, b)
		}
	}
	return string(line)
}

// isFromSudo reports whether it was sudo, and not the script, that set a variable.
func isFromSudo(name string, env map[string]string, atStart func(name string) bool) bool {
	return slices.Contains(sudoOwn, name) && env["SUDO_COMMAND"] != "" && !atStart("SUDO_COMMAND")
}
