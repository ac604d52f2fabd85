package environment

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/accounts"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// This file changes a spec to start its script as an agent does.

// Stated holds the keys of a leg that outrank an environment's own values.
type Stated struct {
	Variables map[string]string
	User      string
	Groups    []string
	Unit      Unit
	Timeout   bool
	// Placed is true if the script is where production has it. If it is not, its place must not count against it.
	Placed bool
	Level  spec.Level // of the sandbox
	// Needs lists the paths at which the leg has its script, and at which it starts.
	Needs []string
}

// Account is the one that a job is meant to run as.
type Account struct {
	accounts.User
	Groups []uint32
	// Missing is true if this host has no such account. Its ids are then those of nobody.
	Missing bool
	// IsOperators is true if the gate runs with just these ids, or if the job is the operator's own.
	IsOperators bool
}

// AccountFor returns the account of a leg that states a user and groups, either of which may be empty.
func (a *Agent) AccountFor(user string, groups []string) Account {
	const nobody = 65534
	name, host := cmp.Or(user, a.Account), accounts.Host()
	if groups == nil {
		groups = a.Groups
	}
	u, found := host.User(cmp.Or(name, strconv.Itoa(os.Geteuid())))
	switch {
	case name == "":
		u.Name, u.Home, u.Shell = files.Operator().Username, files.Home(), cmp.Or(u.Shell, "/bin/sh")
		u.UID, found = uint32(os.Geteuid()), true
	case !found:
		u = accounts.User{Name: name, UID: nobody, GID: nobody, Home: "/", Shell: "/usr/sbin/nologin"}
		if name == a.Account {
			u.Home = a.Home
		}
	}
	return Account{
		User: u, Groups: host.GroupIDs(u, groups), Missing: !found,
		IsOperators: found && int(u.UID) == os.Geteuid() && (len(groups) == 0 || os.Geteuid() != 0),
	}
}

// Streams returns the agent's streams, as the settings of a leg's unit leave them.
func (a *Agent) Streams(unit Unit) spec.Parent { return a.Unit.With(unit).changeStreams(a.streams) }

func (a *Agent) apply(s *spec.Spec, stated Stated, again bool) {
	account, unit := a.AccountFor(stated.User, stated.Groups), a.Unit.With(stated.Unit)
	s.User, s.UserIfPossible = nil, !account.IsOperators
	if !account.IsOperators && os.Geteuid() == 0 {
		s.User = &spec.Account{UID: account.UID, GID: account.Groups[0], Groups: account.Groups}
	}
	if s.User != nil && !stated.Placed {
		s.Reachable = []string{s.Script, filepath.Dir(sandbox.Resolve(s.Script)), s.Dir, s.Args[0]}
	}
	s.Parent, s.StdinPipe, s.Umask = a.Streams(stated.Unit), a.stdinPipe, a.umask
	if unit.Value(StandardInput) == "null" {
		s.StdinPipe, s.Parent.OpenInput = false, false
	}
	s.Parent.Private, s.Parent.NoTMPDIR = s.Parent.Private && account.UID != 0, true
	if mask, err := strconv.ParseUint(unit.Value(UMask), 8, 32); err == nil {
		s.Umask = int(mask)
	}
	if a.Timeout > 0 && !stated.Timeout {
		s.Timeout = a.Timeout
	}
	folders, named := unit.ownFolders()
	changes := slices.Concat(a.variables, named)
	if stated.User == "" {
		changes = slices.Concat(changes, a.withoutUser)
	}
	fill := strings.NewReplacer("{user}", account.Name, "{home}", account.Home, "{shell}", account.Shell,
		"{name}", cmp.Or(s.As, filepath.Base(s.Script)))
	for _, change := range changes {
		name, _, _ := strings.Cut(change, "=")
		if _, isStated := stated.Variables[name]; !isStated {
			s.Env = WithVariables(s.Env, fill.Replace(change))
		}
	}
	// A leg that is only run again keeps its folder, since its arguments may be paths from there.
	if s.Start == "" && (a.Folder != HomeFolder || !again) {
		s.Start = a.folderFor(s)
	}
	if !again && stated.Level != spec.None {
		folders = append(folders, s.Start)
	}
	if !again && a.byShell {
		s.Env = WithVariables(s.Env, "PWD="+s.Start)
	}
	if state := a.StateFolder(account.Name); state != "" {
		folders = append(folders, state)
	}
	if stated.Level != spec.None {
		provide(s, folders)
		s.Protection = unit.Protection()
		hide(s, unit.Hidden(), stated.Placed, spec.Given{Denied: account.UID != 0})
		hide(s, unit.privateFolders(stated), stated.Placed, spec.Given{Mode: new(0o777 | fs.ModeSticky)})
	}
}

// folderFor takes / in the place of a folder that the gate's own account cannot enter.
func (a *Agent) folderFor(s *spec.Spec) string {
	folder := a.Folder
	switch folder {
	case OwnFolder:
		return filepath.Dir(s.Script)
	case HomeFolder:
		folder, _ = spec.Getenv(s, "HOME")
	}
	if !filepath.IsAbs(folder) || unix.Access(folder, unix.X_OK) == unix.EACCES {
		return "/"
	}
	return folder
}

// provide makes the folders that production has, and in which the job may write, where this host lacks them.
func provide(s *spec.Spec, folders []string) {
	for _, folder := range folders {
		_, err := os.Stat(folder)
		isGiven := slices.ContainsFunc(s.Given, func(g spec.Given) bool {
			return sandbox.Within(g.Path, folder) && folder == s.Start || sandbox.Within(folder, g.Path)
		})
		// An account that has to stand in for the job's owns none of the job's folders.
		if !isGiven && (err != nil || folder != s.Start && s.UserIfPossible && s.User == nil) {
			s.OpenFolders = append(slices.Clip(s.OpenFolders), folder)
		}
	}
}

// hide puts something empty, with the rights of a model, in the place of each path. It leaves out one that holds what
// only the sandbox needs there.
func hide(s *spec.Spec, paths []string, placed bool, model spec.Given) {
	needed := []string{s.Args[0], sandbox.Resolve(s.Args[0])}
	if sandbox.Within(s.Start, s.Dir) {
		needed = append(needed, s.Start)
	}
	if !placed {
		needed = append(needed, s.Script, sandbox.Resolve(s.Script), s.Dir, s.Start)
	}
	for _, path := range paths {
		isNeeded := slices.ContainsFunc(needed, func(own string) bool { return sandbox.Within(own, path) })
		isGiven := slices.ContainsFunc(s.Given, func(g spec.Given) bool { return g.Path == path })
		if info, err := os.Stat(path); err == nil && !isNeeded && !isGiven {
			model.Path, model.Folder = path, info.IsDir()
			s.Given = append(slices.Clip(s.Given), model)
		}
	}
}

// LackedAccount names the job's account, if a leg at a level does not run as that.
func (a *Agent) LackedAccount(stated Stated) string {
	account := a.AccountFor(stated.User, stated.Groups)
	if account.IsOperators || stated.Level == spec.Full && !account.Missing {
		return ""
	}
	return account.Name
}

// Caveats says, in sentences, how a leg at a level still differs from what the agent would do.
func (a *Agent) Caveats(stated Stated) (sentences []string) {
	say := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }
	say("the leg differed from a job of %s: %s; it also had PYTHONDONTWRITEBYTECODE and, if it was "+
		"recorded, TZ", a.Name, a.Unlike)
	account, unit := a.AccountFor(stated.User, stated.Groups), a.Unit.With(stated.Unit)
	switch {
	case account.IsOperators:
	case stated.Level != spec.Full:
		say("the leg ran as you and not as %s, since only the level full can change account, so nothing shows that "+
			"%[1]s "+
			"has the rights that the script needs", account.Name)
	case account.Missing:
		say("this host has no account %s, so the leg ran as nobody", account.Name)
	}
	if len(unit.Closed()) > 0 && stated.Level.UsesCopy() {
		say("the level %s cannot make folders read-only as the unit of %s does, so only the writes that were left "+
			"were judged",
			stated.Level, a.Name)
	}
	if seen := len(temporaryFolders) - len(unit.privateFolders(stated)); unit.Value(PrivateTmp) == "yes" && seen > 0 {
		say("the leg saw temporary files of the host's, which PrivateTmp hides from %s", a.Name)
	}
	return sentences
}
