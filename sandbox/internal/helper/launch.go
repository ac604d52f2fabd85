package helper

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/spec"
)

// launcher starts commands, and waits for them.
type launcher struct {
	*sandbox
	confiner   *confiner
	priority   *priority
	oomScore   oomScore
	timerSlack int
	chargeTask func(*tree) bool
}

func (l *launcher) attributes(files *streams) *syscall.ProcAttr {
	shares := l.priority.sharesSession
	sys := &syscall.SysProcAttr{Setsid: !shares, Setpgid: shares, Setctty: l.spec.TTY, Ctty: 1}
	if user := l.spec.User; user != nil {
		sys.Credential = &syscall.Credential{Uid: user.UID, Gid: user.GID, Groups: user.Groups}
	}
	return &syscall.ProcAttr{
		Dir:   l.space.Inside(hostfs.Resolve(spec.StartFolder(l.spec))),
		Env:   l.environment(),
		Files: files.descriptors(),
		Sys:   sys,
	}
}

// environment keeps the sandbox's TMPDIR where only a copy of the plan's folder can be written.
func (l *launcher) environment() []string {
	_, isShadow := l.space.(*rootfs.Shadow)
	if !l.spec.Parent.NoTMPDIR || l.level.UsesCopy() && !isShadow {
		return l.spec.Env
	}
	own := "TMPDIR=" + filepath.Join(l.space.Places().Scratch, "tmp")
	return slices.DeleteFunc(slices.Clone(l.spec.Env), func(entry string) bool { return entry == own })
}

func (l *launcher) startError(err error) error {
	advice := ""
	if errors.Is(err, unix.EACCES) {
		advice = "; the account that it runs as must be able to reach both"
	}
	return fmt.Errorf("cannot start %s in %s: %w%s", l.spec.Args[0], spec.StartFolder(l.spec), err, advice)
}

// Each session is an autogroup, which the scheduler gives a full share of the processor however nice its processes are.
// So under nice, the helper and the command stay in the gate's session, where they yield just as the gate does.

// priority passes the gate's niceness on to commands.
type priority struct {
	nice int
	// sharesSession is true if commands stay in the gate's session. If they cannot although the gate is niced, hostProc
	// is the host's /proc.
	sharesSession bool
	hostProc      *os.Root
}

func (p *priority) close() {
	if p.hostProc != nil {
		p.hostProc.Close()
	}
}
