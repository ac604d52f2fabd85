package helper

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
)

// processes lists the helper's living descendants. All of the command's are
// among them, as the helper is pid 1 or a subreaper.
func (h *helper) processes(*tree) []process {
	proc := h.space.Places().Proc
	names, _ := hostfs.ListNames(proc)
	children := map[int][]process{}
	for _, name := range names {
		pid, err := strconv.Atoi(name)
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile(proc + "/" + name + "/stat")
		// The name may hold spaces and brackets of its own.
		left, right := bytes.IndexByte(stat, '('), bytes.LastIndexByte(stat, ')')
		if left < 0 || right < left {
			continue
		}
		fields := strings.Fields(string(stat[right+1:]))
		field := func(number int) int { // numbered as in proc_pid_stat(5)
			value, _ := strconv.Atoi(fields[number-3])
			return value
		}
		if len(fields) < 22 || fields[0] == "Z" && field(20) < 2 {
			continue
		}
		children[field(4)] = append(children[field(4)],
			process{
				pid: pid, threads: field(20), name: string(stat[left+1 : right]), asleep: fields[0] == "S",
				resident: int64(field(24)) * int64(os.Getpagesize()), parent: field(4),
			})
	}
	found := children[os.Getpid()]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].pid]...)
		delete(children, found[i].pid)
	}
	return found
}

// proportionalMemory counts a page once, however many forked processes share it.
func (h *helper) proportionalMemory(members []process) (total int64) {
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

func (h *helper) killAll(t *tree) {
	if os.Getpid() == 1 && !h.Level.UsesCopy() {
		unix.Kill(-1, unix.SIGKILL)
		return
	}
	for _, member := range h.processes(t) {
		unix.Kill(member.pid, unix.SIGKILL)
	}
}
