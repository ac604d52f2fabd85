package helper

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/process"
)

// procfs is the processTable of the helper's descendants. All of the command's processes are among them, as the helper
// is pid 1 or a subreaper.
type procfs struct {
	dir          string // where the real /proc is
	ownNamespace bool   // the sandbox has a pid namespace
}

func newProcessTable(box *sandbox) processTable {
	return procfs{dir: box.space.Places().Proc, ownNamespace: !box.level.UsesCopy()}
}

func (p procfs) list(*tree) (living []member, zombies int) {
	for _, stat := range process.Descendants(p.dir) {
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

func (p procfs) proportionalMemory(members []member) (total int64) {
	for _, member := range members {
		rollup := fmt.Sprintf("%s/%d/smaps_rollup", p.dir, member.pid)
		if kibibytes, ok := hostfs.ProcField(rollup, "Pss"); ok {
			total += kibibytes << 10
		} else {
			total += member.resident
		}
	}
	return total
}

func (p procfs) countDescriptors(members []member) (count int64) {
	for _, member := range members {
		names, _ := hostfs.ListNames(fmt.Sprintf("%s/%d/fd", p.dir, member.pid))
		count += int64(len(names))
	}
	return count
}

func (p procfs) killAll(*tree) {
	if p.ownNamespace && os.Getpid() == 1 {
		unix.Kill(-1, unix.SIGKILL) // The pid namespace holds nothing else.
		return
	}
	for _, listed := range process.Descendants(p.dir) {
		process.SignalDescendant(p.dir, listed.PID, unix.SIGKILL)
	}
}
