package rootfs

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/stub"
	"github.com/gate/gate/sandbox/spec"
)

// Layout is the parent's plan for the workspace that the helper will build.
type Layout struct {
	Executable string   // this program, which also serves as each stub
	Mounts     []string // the host's mount points, parents first
	HasRemote  bool     // a look at one of them may wait for a server
	Caveats    []string // sentences for Result.Open
	Sockets    []string // for each of Spec.Connect, the path of a Unix socket with its links resolved, or else ""
	Parent     string   // the id of the parent process, as the host's /proc has it

	// These are for the levels that use a copy.
	Home   string   // the folder to make, and to remove afterwards
	Copied []string // the folders to copy into it
	// BeyondCopy says why a copy could not hold all that the spec gives, if it could not.
	BeyondCopy string

	// These are for the levels that mount.
	ReadOnly   []string          // the mounts that are read-only on the host too
	Disks      []string          // the mounts that answer when they are asked for their size
	MountTable [sha256.Size]byte // a digest of the host's
	Scratch    string            // the value of Places.Scratch
	Layers     []layer
	Bound      []string     // mounts that are shown read-only, with no layer
	BoundGiven []spec.Given // given paths that no layer covers
}

// layer is one overlay.
type layer struct {
	Root     standIn
	ReadOnly bool
	NoExec   bool
	NoSuid   bool      // as the host has it; it matters only where a command may gain privileges
	StandIns []standIn // parents before their children
	Given    []spec.Given

	standInAt map[string]int // the index of each, while the parent plans them
}

// standIn is a file or folder that the helper makes to take the place of the host's.
type standIn struct {
	Path     string
	Mode     uint32
	UID, GID int
	Modified int64
}

// homePrefix starts the name of each folder that a sandbox makes on the host.
const homePrefix = "gate-sandbox-"

var executable = sync.OnceValues(os.Executable)

// Plan decides what the helper is to build.
func Plan(level spec.Level, s spec.Spec) (Layout, error) {
	var plan Layout
	if s.User != nil && level != spec.Full {
		return plan, fmt.Errorf(
			"`user` needs isolation full, and this is %s; run as root, or run the gate as that user", level)
	}
	var err error
	if plan.Executable, err = executable(); err != nil {
		return plan, fmt.Errorf("cannot find this program's own file: %w", err)
	}
	for _, address := range s.Connect {
		plan.Sockets = append(plan.Sockets, "")
		if address.Network == "unix" {
			plan.Sockets[len(plan.Sockets)-1] = hostfs.Resolve(address.Host)
		}
	}
	plan.Parent, _ = os.Readlink("/proc/self")
	if level.UsesCopy() {
		plan.listMounts()
		err = plan.chooseCopies(level, s)
	} else {
		err = plan.chooseLayers(level, s)
	}
	return plan, err
}

// MountOf is the host's mount that holds a path.
func (l *Layout) MountOf(path string) (found string) {
	for _, mount := range l.Mounts {
		if hostfs.Within(path, mount) {
			found = mount
		}
	}
	return found
}

// givenPaths lists everything that is put into the sandbox, outer paths first.
// Stubs at absolute paths are among them.
func givenPaths(s spec.Spec, tools, scratch string) []spec.Given {
	all := slices.Clone(s.Given)
	for _, disk := range s.Disks {
		// The folder on which a disk is mounted must be there.
		if _, err := os.Lstat(disk.Path); err != nil && !slices.ContainsFunc(s.Given, func(g spec.Given) bool {
			return hostfs.Within(disk.Path, g.Path)
		}) {
			all = append(all, spec.Given{Path: disk.Path, Folder: true})
		}
	}
	for _, dir := range s.OpenFolders {
		if _, err := os.Lstat(dir); err != nil {
			all = slices.Insert(all, 0, spec.Given{Path: dir, Folder: true})
		}
	}
	for _, program := range stub.Programs(s.Stubs) {
		if filepath.IsAbs(program) {
			all = append(all, stub.File(program, s.Stubs, tools, scratch))
		}
	}
	var folders hostfs.Resolver
	for i := range all {
		all[i].Clock = s.Clock
		if mode := all[i].Mode; mode != nil && *mode == 0 {
			all[i].Mode = new(fs.ModeIrregular) // gob sends a pointer to zero as nil, and chmod ignores this bit.
		}
		// Links under /proc lead somewhere else for each process.
		if !hostfs.Within(all[i].Path, "/proc") {
			all[i].Path = folders.ResolveParent(all[i].Path)
		}
		if all[i].From != "" {
			all[i].From = hostfs.Resolve(all[i].From)
		}
	}
	slices.SortStableFunc(all, func(a, b spec.Given) int { return strings.Compare(a.Path, b.Path) })
	return all
}

func (l *Layout) chooseCopies(level spec.Level, s spec.Spec) error {
	dir := hostfs.Resolve(s.Dir)
	if s.Dir != "" {
		l.Copied = []string{dir}
	}
	script := hostfs.Resolve(s.Script)
	for _, given := range givenPaths(s, "", "") {
		switch {
		case hostfs.WithinAny(given.Path, l.Copied):
		case given.Path != script:
			name := string(level)
			if level == spec.Landlock {
				name += " with no tracer"
			}
			l.BeyondCopy = fmt.Sprintf("isolation %s cannot put anything at %s, which is outside %s; "+
				"use a stronger one (see `gate doctor`), or stub the program by its name", name, given.Path, dir)
		case s.Dir != "" && hostfs.Within(dir, filepath.Dir(script)):
			l.Copied[0] = filepath.Dir(script)
		default:
			l.Copied = append(l.Copied, filepath.Dir(script))
		}
	}
	base, err := temporaryBase(slices.Concat(l.Copied, s.Writable))
	l.Home = newHomeIn(base)
	return err
}

func newHomeIn(base string) string {
	return filepath.Join(base, homePrefix+strings.ToLower(rand.Text()[:12]))
}

// RenameHome makes the layout fit for another helper, while the last one's folder may still be being removed.
func (l *Layout) RenameHome() {
	if l.Home != "" {
		l.Home = newHomeIn(filepath.Dir(l.Home))
	}
}

// temporaryBase prefers a folder that programs can be run from, that a
// shebang can name, and that is not itself copied or watched.
func temporaryBase(avoid []string) (string, error) {
	best, bestFaults := "", 0
	for _, dir := range []string{os.TempDir(), "/tmp", "/var/tmp", "/dev/shm"} {
		if !filepath.IsAbs(dir) || unix.Access(dir, unix.W_OK|unix.X_OK) != nil {
			continue
		}
		dir = hostfs.Resolve(dir)
		faults := 0
		if hostfs.NoExec(dir) || strings.ContainsAny(dir, " \t\n:") {
			faults += 2
		}
		if hostfs.WithinAny(dir, avoid) {
			faults++
		}
		if best == "" || faults < bestFaults {
			best, bestFaults = dir, faults
		}
	}
	if best == "" {
		return "", errors.New("no temporary folder can be written; set TMPDIR to one that can")
	}
	return best, nil
}

// KernelPath reports whether a path is in a tree that the sandbox builds itself.
func KernelPath(path string) bool {
	return hostfs.Within(path, "/proc") || hostfs.Within(path, "/sys") ||
		hostfs.Within(path, "/dev") && !hostfs.Within(path, "/dev/shm")
}
