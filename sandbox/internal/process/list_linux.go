package process

import (
	"errors"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
)

// List describes every process. It is out of date at once, so no signal may be sent on its word alone.
func List(proc string) (all []Stat) {
	names, _ := hostfs.ListNames(proc)
	for _, name := range names {
		pid, err := strconv.Atoi(name)
		if err != nil {
			continue
		}
		if stat, err := readStat(unix.AT_FDCWD, proc+"/"+name+"/stat", pid); err == nil {
			all = append(all, stat)
		}
	}
	return all
}

// Descendants lists those of this process, zombies included, each after its parent.
func Descendants(proc string) []Stat {
	children := map[int][]Stat{}
	for _, stat := range List(proc) {
		if stat.PID != os.Getpid() {
			children[stat.Parent] = append(children[stat.Parent], stat)
		}
	}
	found := children[os.Getpid()]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].PID]...)
		delete(children, found[i].PID)
	}
	return found
}

// CheckProc returns an error unless an id in /proc means the same process as it does in a system call.
func CheckProc() error {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return errors.New("/proc is not mounted, or belongs to another pid namespace")
	}
	for line := range strings.Lines(string(status)) {
		// NSpid has an id for each namespace from that of /proc down to the caller's. Two may be equal by chance.
		name, rest, _ := strings.Cut(line, ":")
		if (name == "NSpid" || name == "Tgid") && strings.TrimSpace(rest) != strconv.Itoa(os.Getpid()) {
			return errors.New("/proc belongs to another pid namespace")
		}
	}
	return nil
}
