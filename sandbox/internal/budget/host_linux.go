package budget

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
)

// host finds how much more this process and its children could take.
type host struct {
	proc string
	// These are the folders of its cgroup and of each above it, in the hierarchy that has that controller.
	memoryGroups, taskGroups []string
}

// newHost takes the folder that holds /proc and the mounts of the cgroups.
func newHost(root string) host {
	h := host{proc: filepath.Join(root, "proc")}
	mounts, _ := mountinfo.GetMountsFromReader(strings.NewReader(read(h.proc+"/self/mountinfo")),
		mountinfo.FSTypeFilter("cgroup", "cgroup2"))
	memberships := read(h.proc + "/self/cgroup")
	h.memoryGroups = groupFolders(root, mounts, memberships, "memory")
	h.taskGroups = groupFolders(root, mounts, memberships, "pids")
	return h
}

// groupFolders looks in both versions of cgroups. The one that lacks the controller has none of its files.
func groupFolders(root string, mounts []*mountinfo.Info, memberships, controller string) (folders []string) {
	lists := func(list string) bool { return slices.Contains(strings.Split(list, ","), controller) }
	for line := range strings.Lines(memberships) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3)
		if len(fields) < 3 {
			continue
		}
		for _, mount := range mounts {
			unified := mount.FSType == "cgroup2" && fields[1] == ""
			// A container is often given only its own part of the hierarchy.
			rest, beneath := hostfs.Relative(fields[2], mount.Root)
			if !beneath || !filepath.IsLocal("./"+rest) || !unified && !(lists(fields[1]) && lists(mount.VFSOptions)) {
				continue
			}
			for rest = filepath.Clean("/" + rest); ; rest = filepath.Dir(rest) {
				folders = append(folders, filepath.Join(root, mount.Mountpoint, rest))
				if rest == "/" {
					break
				}
			}
		}
	}
	return folders
}

func (h host) free(folders []string) amounts {
	free := amounts{Memory: h.freeMemory(), Tasks: h.freeTasks(), Disk: plenty}
	for _, folder := range folders {
		var disk unix.Statfs_t
		if unix.Statfs(folder, &disk) == nil && disk.Blocks > 0 {
			free[Disk] = min(free[Disk], int64(disk.Bavail)*int64(disk.Frsize))
		}
	}
	return free
}

// freeMemory leaves swap out, since a host whose services have been swapped out has been harmed.
func (h host) freeMemory() int64 {
	free := int64(plenty)
	if kibibytes, ok := hostfs.ProcField(h.proc+"/meminfo", "MemAvailable"); ok {
		free = kibibytes << 10
	}
	for _, group := range h.memoryGroups {
		limit := min(limitIn(group+"/memory.max"), limitIn(group+"/memory.high"))
		usage, cache := "/memory.current", []string{"active_file", "inactive_file", "slab_reclaimable"}
		if limit == plenty {
			limit = limitIn(group + "/memory.limit_in_bytes")
			usage, cache = "/memory.usage_in_bytes", []string{"total_active_file", "total_inactive_file"}
		}
		if limit == plenty {
			continue
		}
		// A group fills up with cache, which the kernel gives back when it must.
		used, _ := number(read(group + usage))
		// Version 1 does not say which of the kernel's memory is cache, and nearly all of it is.
		kernel, _ := number(read(group + "/memory.kmem.usage_in_bytes"))
		used -= kernel
		statistics := read(group + "/memory.stat")
		for _, name := range cache {
			reclaimable, _ := hostfs.NumberAfter(statistics, name+" ")
			used -= reclaimable
		}
		free = min(free, limit-max(used, 0))
	}
	return free
}

// reservedIDs is the kernel's RESERVED_PIDS: once the ids have wrapped round, none below it is given out.
const reservedIDs = 300

func (h host) freeTasks() int64 {
	var running int64 // on the whole machine, in every pid namespace
	if fields := strings.Fields(read(h.proc + "/loadavg")); len(fields) > 3 {
		_, total, _ := strings.Cut(fields[3], "/")
		running, _ = number(total)
	}
	ids, ofAccount := limitIn(h.proc+"/sys/kernel/pid_max")-reservedIDs, int64(plenty)
	var limit unix.Rlimit
	if os.Getuid() != 0 && unix.Getrlimit(unix.RLIMIT_NPROC, &limit) == nil {
		ofAccount = int64(min(limit.Cur, plenty))
	}
	// Those two limits count only some of the tasks. It is worth finding out which only if it makes a difference.
	holdingIDs, owned := running, running
	if running > min(ids, ofAccount)/4 {
		holdingIDs, owned = h.countTasks()
	}
	free := min(limitIn(h.proc+"/sys/kernel/threads-max")-running, ids-holdingIDs, ofAccount-owned)
	for _, group := range h.taskGroups {
		if limit := limitIn(group + "/pids.max"); limit != plenty {
			used, _ := number(read(group + "/pids.current"))
			free = min(free, limit-used)
		}
	}
	return free
}

// countTasks counts those in this pid namespace whose ids may be given out again, and those of this account.
func (h host) countTasks() (holdingIDs, owned int64) {
	names, _ := hostfs.ListNames(h.proc)
	for _, name := range names {
		var folder unix.Stat_t
		pid, err := strconv.Atoi(name)
		if err != nil || unix.Stat(h.proc+"/"+name+"/task", &folder) != nil {
			continue
		}
		threads := int64(folder.Nlink) - 2
		holdingIDs += threads
		if pid < reservedIDs {
			holdingIDs--
		}
		if int(folder.Uid) == os.Getuid() {
			owned += threads
		}
	}
	return holdingIDs, owned
}

func read(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

func number(text string) (int64, bool) {
	value, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	return value, err == nil
}

// limitIn returns plenty for a file that is missing, or says "max", or holds a number that means the same.
func limitIn(path string) int64 {
	if value, ok := number(read(path)); ok {
		return min(value, plenty)
	}
	return plenty
}
