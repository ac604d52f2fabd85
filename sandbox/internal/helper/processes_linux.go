package helper

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/process"
)

// commandHandle stands for a command's own process, even after that has been reaped.
type commandHandle = *process.Handle

// processes lists the helper's living descendants, and counts those that have ended but still hold an id. All of the
// command's are among them, as the helper is pid 1 or a subreaper.
func (h *helper) processes(*tree) (living []member, zombies int) {
	for _, stat := range process.Descendants(h.space.Places().Proc) {
		if stat.Ended() {
			zombies++
			continue
		}
		living = append(living, member{
			pid: stat.PID, threads: stat.Threads, name: stat.Name, asleep: stat.State == 'S', resident: stat.Resident,
			parent: stat.Parent,
		})
	}
	return living, zombies
}

// proportionalMemory counts a page once, however many forked processes share it.
func (h *helper) proportionalMemory(members []member) (total int64) {
	for _, member := range members {
		rollup := fmt.Sprintf("%s/%d/smaps_rollup", h.space.Places().Proc, member.pid)
		if kibibytes, ok := hostfs.ProcField(rollup, "Pss"); ok {
			total += kibibytes << 10
		} else {
			total += member.resident
		}
	}
	return total
}

func (h *helper) killAll(*tree) {
	if os.Getpid() == 1 && !h.Level.UsesCopy() {
		unix.Kill(-1, unix.SIGKILL) // The pid namespace holds nothing else.
		return
	}
	proc := h.space.Places().Proc
	for _, listed := range process.Descendants(proc) {
		process.SignalDescendant(proc, listed.PID, unix.SIGKILL)
	}
}
