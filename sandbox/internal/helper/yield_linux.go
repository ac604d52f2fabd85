package helper

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/process"
	"github.com/gate/gate/sandbox/internal/rootfs"
)

// This file has a command give way to the host's own processes, when memory or the processor is short.

// oomScore is the helper's own oom_score_adj, which is opened early because a sandbox's /proc is read-only.
type oomScore struct {
	file *os.File // nil if there is nothing to change, or no way to
	own  []byte
}

func openOOMScore() (score oomScore) {
	const path = "/proc/self/oom_score_adj"
	score.own, _ = os.ReadFile(path)
	if string(bytes.TrimSpace(score.own)) != process.FirstToBeKilled {
		score.file, _ = os.OpenFile(path, os.O_WRONLY, 0)
	}
	return score
}

// raise makes whatever is started before the result is called the OOM killer's first choice, from its first
// instruction. The helper then takes its own score back, since it must outlive the command to clean up and report.
func (s oomScore) raise() (restore func()) {
	if s.file == nil {
		return func() {}
	}
	s.file.WriteString(process.FirstToBeKilled)
	return func() { s.file.Write(s.own) }
}

func oomKills(space rootfs.Workspace) int64 { return process.OOMKills(space.Places().Proc) }

func filesAreInMemory(box *sandbox) bool {
	var disk unix.Statfs_t
	return !box.level.UsesCopy() || unix.Statfs(box.layout.Home, &disk) == nil && disk.Type == unix.TMPFS_MAGIC
}

// newPriority must be called while the host's /proc and /dev are in reach.
func newPriority(nice int, onTerminal bool) *priority {
	p := &priority{nice: nice}
	if nice == 0 {
		return p
	}
	p.sharesSession = !onTerminal && leaveTerminal()
	if !p.sharesSession {
		p.hostProc, _ = os.OpenRoot("/proc")
	}
	return p
}

// leaveTerminal reports whether this process is now without a controlling terminal, so that no command can reach the
// operator's.
func leaveTerminal() bool {
	terminal, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return err == unix.ENXIO
	}
	defer unix.Close(terminal)
	return unix.IoctlSetInt(terminal, unix.TIOCNOTTY, 0) == nil
}

// niceAutogroup passes the gate's niceness to the session of a command that must have its own, as one on a terminal
// must. The command must not have been reaped. It is not done for all, since it can take a tenth of a second.
func (p *priority) niceAutogroup(pid int, inNamespace bool) {
	if inNamespace {
		pid = p.hostID(pid)
	}
	file, err := p.hostProc.OpenFile(fmt.Sprintf("%d/autogroup", pid), os.O_WRONLY, 0)
	if err != nil {
		return // The kernel has no autogroups.
	}
	defer file.Close()
	// Without CAP_SYS_ADMIN, the kernel allows ten such changes a second on the whole machine.
	for range 400 {
		if _, err := unix.Write(int(file.Fd()), []byte(strconv.Itoa(p.nice))); err != unix.EAGAIN {
			return
		}
		time.Sleep(pollPeriod)
	}
}

// hostID returns the id by which the host's /proc knows a child, or 0.
func (p *priority) hostID(pid int) int {
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return 0
	}
	defer unix.Close(fd)
	info, _ := p.hostProc.ReadFile(fmt.Sprintf("self/fdinfo/%d", fd))
	id, _ := hostfs.NumberAfter(string(info), "Pid:")
	return int(id)
}
