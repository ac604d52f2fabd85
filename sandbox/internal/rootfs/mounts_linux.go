package rootfs

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
)

// mount is an entry of /proc/self/mountinfo.
type mount struct {
	id, parent int
	path, kind string
	options    []string
	onAutofs   bool
}

// noMount is the parent of a mount whose real parent is outside this process's root.
const noMount = -1

// visibleMounts lists the mounts that no other hides, parents before children.
func visibleMounts(table string) ([]mount, error) {
	file, err := os.Open(table)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return parseMounts(file)
}

func (l *Layout) listMounts() {
	mounts, _ := visibleMounts("/proc/self/mountinfo")
	for _, m := range mounts {
		l.addMount(m)
	}
}

func (l *Layout) addMount(m mount) {
	l.Mounts = append(l.Mounts, m.path)
	// Hosts with systemd have an automount under /proc, which needs no server.
	l.HasRemote = l.HasRemote || m.isRemote() || m.kind == "autofs" && !KernelPath(m.path)
}

func parseMounts(table io.Reader) ([]mount, error) {
	all, err := mountinfo.GetMountsFromReader(table, nil)
	if err != nil {
		return nil, err
	}
	children, known := map[int][]mount{}, map[int]bool{}
	for _, info := range all {
		known[info.ID] = true
	}
	for _, info := range all {
		m := mount{
			id: info.ID, parent: info.Parent, path: info.Mountpoint, kind: info.FSType,
			options: strings.Split(info.Options, ","),
		}
		if !known[m.parent] || m.parent == m.id {
			m.parent = noMount
		}
		children[m.parent] = append(children[m.parent], m)
	}
	var visible []mount
	var descend func(parent mount)
	descend = func(parent mount) {
		siblings := children[parent.id]
		if parent.id != noMount && !slices.ContainsFunc(siblings, func(m mount) bool { return m.path == parent.path }) {
			visible = append(visible, parent)
		}
		for _, m := range siblings {
			if !slices.ContainsFunc(siblings,
				func(other mount) bool { return other.path != m.path && hostfs.Within(m.path, other.path) }) {
				m.onAutofs = parent.kind == "autofs"
				descend(m)
			}
		}
	}
	descend(mount{id: noMount})
	slices.SortStableFunc(visible, func(a, b mount) int { return strings.Compare(a.path, b.path) })
	return visible, nil
}

// holdsFiles reports whether an overlay over the mount would make sense.
func (m mount) holdsFiles() bool {
	return !slices.Contains([]string{
		"proc", "sysfs", "devtmpfs", "devpts", "cgroup", "cgroup2", "nsfs", "mqueue", "hugetlbfs",
		"rpc_pipefs", "binfmt_misc", "bpf", "debugfs", "tracefs", "vfat", "exfat", "msdos",
	}, m.kind)
}

// answers remembers, by mount, whether it answered: each try at a dead one costs a thread.
var answers sync.Map

// isRemote reports whether a server answers for the mount.
func (m mount) isRemote() bool {
	kind, _, _ := strings.Cut(m.kind, ".")
	return slices.Contains([]string{
		"nfs", "nfs4", "cifs", "smb3", "ceph", "9p", "afs", "lustre", "gpfs", "fuse", "fuseblk", "virtiofs",
	}, kind)
}

// responds reports whether the mount can be looked at without waiting on a server.
func (m mount) responds() bool {
	if !m.isRemote() {
		return true
	}
	ask, _ := answers.LoadOrStore(fmt.Sprint(m.id, " ", m.path), sync.OnceValue(func() bool {
		answer := make(chan error, 1)
		go func() { answer <- unix.Statfs(m.path, new(unix.Statfs_t)) }()
		select {
		case err := <-answer:
			return err == nil
		case <-time.After(time.Second):
			return false
		}
	}))
	return ask.(func() bool)()
}
