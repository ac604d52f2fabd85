package rootfs

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/spec"
)

const (
	// spareScratch is used where /tmp is read-only, or has a submount and therefore no layer.
	spareScratch = "/dev/.gate-own"
	// mountedTools has the same name in every sandbox, so that output that mentions it is reproducible.
	mountedTools  = "/dev/.gate"
	maxUserLayers = 64
)

func (l *Layout) chooseLayers(level spec.Level, s spec.Spec) error {
	table, readErr := os.ReadFile("/proc/self/mountinfo")
	mounts, err := parseMounts(bytes.NewReader(table))
	if err = cmp.Or(readErr, err); err != nil {
		return spec.LevelError("list the mounts", err)
	}
	l.MountTable = sha256.Sum256(table)
	for _, m := range mounts {
		l.addMount(m)
		if slices.Contains(m.options, "ro") {
			l.ReadOnly = append(l.ReadOnly, m.path)
		}
		if m.kind != "autofs" && m.responds() {
			l.Disks = append(l.Disks, m.path)
		}
	}
	l.Scratch = hostfs.Resolve(spec.ScratchPath)
	given := givenPaths(s, mountedTools, l.Scratch)
	if level == spec.Full {
		// A given folder replaces the host's, along with whatever is mounted beneath that.
		l.coverEveryMount(slices.DeleteFunc(mounts, func(m mount) bool {
			return slices.ContainsFunc(given, func(g spec.Given) bool {
				return m.path != g.Path && hostfs.Within(m.path, g.Path)
			})
		}))
		for _, path := range s.Reachable {
			l.letReach(hostfs.ResolveParent(path))
			l.letReach(hostfs.Resolve(path))
		}
	} else {
		wanted := []string{"/tmp", "/dev/shm", hostfs.Resolve(s.Dir), hostfs.Resolve(spec.StartFolder(&s))}
		for _, path := range slices.Concat(s.Writable, s.OpenFolders) {
			wanted = append(wanted, hostfs.Resolve(path))
		}
		for _, g := range given {
			wanted = append(wanted, filepath.Dir(g.Path))
		}
		l.coverFolders(slices.Compact(wanted), mounts, s.Limits.Disk)
		for _, dir := range s.OpenFolders {
			l.open(hostfs.Resolve(dir))
		}
	}
	if over := l.layerOver(l.Scratch); over == nil || over.ReadOnly || s.Protection.Denies(l.Scratch) != "" {
		l.Scratch = spareScratch
		given = givenPaths(s, mountedTools, l.Scratch)
	}
	prepared := map[string]*layer{} // by folder
	for _, g := range given {
		over := l.layerOver(g.Path)
		if over == nil || over.NoExec && g.Mode != nil && *g.Mode&0o111 != 0 || over.Root.Path == g.Path && g.Absent {
			l.BoundGiven = append(l.BoundGiven, g)
			continue
		}
		if dir := filepath.Dir(g.Path); prepared[dir] != over {
			over.standInFor(level, hostfs.NearestFolder(dir))
			prepared[dir] = over
		}
		over.Given = append(over.Given, g)
	}
	return nil
}

// coverEveryMount plans the layers for Full. Each mount needs its own overlay, since an overlay shows a submount as
// empty.
func (l *Layout) coverEveryMount(mounts []mount) {
	if len(mounts) == 0 || mounts[0].path != "/" {
		mounts = slices.Insert(mounts, 0, mount{path: "/"})
	}
	if !slices.ContainsFunc(mounts, func(m mount) bool { return m.path == "/dev/shm" }) {
		mounts = append(mounts, mount{path: "/dev/shm"})
	}
	var skipped []string
	for _, m := range mounts {
		if KernelPath(m.path) ||
			hostfs.WithinAny(m.path, skipped) {
			continue
		}
		if m.kind == "autofs" {
			l.Caveats = append(l.Caveats,
				fmt.Sprintf("what is mounted on demand at %s was seen only if already mounted", m.path))
			continue
		}
		var info fs.FileInfo
		if m.responds() {
			info, _ = os.Lstat(m.path)
		}
		if info == nil {
			skipped = append(skipped, m.path)
			l.Caveats = append(l.Caveats, fmt.Sprintf("the mount at %s did not answer, and was shown empty", m.path))
			continue
		}
		if over := l.layerOver(m.path); m.onAutofs && over != nil {
			over.standInFor(spec.Full, m.path)
		}
		switch {
		case info.Mode().Type() == fs.ModeSymlink:
		case info.IsDir() && m.holdsFiles():
			l.Layers = append(l.Layers, layer{
				Root:     describe(spec.Full, m.path, info),
				ReadOnly: slices.Contains(m.options, "ro"),
				NoExec:   slices.Contains(m.options, "noexec"),
				NoSuid:   slices.Contains(m.options, "nosuid"),
			})
		default:
			l.Bound = append(l.Bound, m.path)
		}
	}
}

// coverFolders plans the layers for User. One overlay over everything is not possible, since a user namespace may not
// overlay a folder that has a submount.
func (l *Layout) coverFolders(wanted []string, mounts []mount, maxCopy int64) {
	var roots []string
	var cover func(dir string)
	cover = func(dir string) {
		if KernelPath(dir) || len(roots) >= maxUserLayers ||
			hostfs.WithinAny(dir, roots) {
			return
		}
		var own mount
		parent := false
		for _, m := range mounts {
			parent = parent || m.path != dir && hostfs.Within(m.path, dir)
			if hostfs.Within(dir, m.path) {
				own = m
			}
		}
		if own.kind == "autofs" || !own.holdsFiles() || !own.responds() {
			return
		}
		if !parent {
			roots = append(slices.DeleteFunc(roots, func(root string) bool { return hostfs.Within(root, dir) }), dir)
			return
		}
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			// What is directly under / is left to the rerun: most of it is the system.
			if entry.IsDir() && dir != "/" {
				cover(filepath.Join(dir, entry.Name()))
			}
		}
	}
	for _, path := range wanted {
		cover(hostfs.NearestFolder(hostfs.Resolve(path)))
	}
	slices.Sort(roots)
	for _, root := range roots {
		var stat unix.Statfs_t
		if info, err := os.Lstat(root); err == nil && unix.Statfs(root, &stat) == nil {
			l.Layers = append(l.Layers, layer{
				Root:     describe(spec.User, root, info),
				ReadOnly: stat.Flags&unix.ST_RDONLY != 0,
				NoExec:   stat.Flags&unix.ST_NOEXEC != 0,
			})
		}
	}
	// A copy-up through anything of another owner gives EOVERFLOW, so that gets a stand-in.
	for _, path := range wanted {
		path = hostfs.NearestExisting(path)
		over := l.layerOver(path)
		if over == nil {
			continue
		}
		info, err := os.Lstat(path)
		if err != nil || !info.IsDir() && !needsStandIn(path, info, maxCopy) {
			path = filepath.Dir(path)
		}
		for dir := path; dir != over.Root.Path && hostfs.Within(dir, over.Root.Path); dir = filepath.Dir(dir) {
			if info, err := os.Lstat(dir); err == nil && foreign(info) {
				over.standInFor(spec.User, dir)
				break
			}
		}
	}
}

// open lets the command write in a folder at the level User, if that is in a layer.
func (l *Layout) open(dir string) {
	over := l.layerOver(dir)
	if over == nil {
		return
	}
	over.standInFor(spec.User, dir)
	if over.Root.Path == dir {
		over.Root.Mode |= unix.S_IRWXU
	} else if i, found := over.standInAt[dir]; found {
		over.StandIns[i].Mode |= unix.S_IRWXU
	}
}

// needsStandIn reports whether a file belongs to another owner, may be written, and is small enough to copy.
func needsStandIn(path string, info fs.FileInfo, maxCopy int64) bool {
	return info.Mode().IsRegular() && info.Size() <= maxCopy && foreign(info) &&
		unix.Access(path, unix.R_OK|unix.W_OK) == nil
}

func foreign(info fs.FileInfo) bool {
	uid, gid := hostfs.Owner(info)
	return uid != os.Geteuid() || gid != os.Getegid()
}

// layerOver is the layer in which a path lies, if any.
func (l *Layout) layerOver(path string) *layer {
	var over *layer
	for i := range l.Layers {
		if root := l.Layers[i].Root.Path; hostfs.Within(path, root) &&
			(over == nil || len(root) > len(over.Root.Path)) {
			over = &l.Layers[i]
		}
	}
	if over == nil || KernelPath(path) || hostfs.Within(path, "/dev") && over.Root.Path == "/" {
		return nil
	}
	for _, bound := range l.Bound {
		if hostfs.Within(path, bound) && len(bound) >= len(over.Root.Path) {
			return nil
		}
	}
	return over
}

// standInFor adds stand-ins for a path and the folders on the way to it.
func (l *layer) standInFor(level spec.Level, path string) {
	if _, known := l.standInAt[path]; known || path == l.Root.Path || !hostfs.Within(path, l.Root.Path) {
		return
	}
	if l.standInAt == nil {
		l.standInAt = map[string]int{}
	}
	l.standInFor(level, filepath.Dir(path))
	if info, err := os.Lstat(path); err == nil {
		l.standInAt[path] = len(l.StandIns)
		l.StandIns = append(l.StandIns, describe(level, path, info))
	}
}

func describe(level spec.Level, path string, info fs.FileInfo) standIn {
	uid, gid := hostfs.Owner(info)
	s := standIn{path, info.Sys().(*syscall.Stat_t).Mode, uid, gid, info.ModTime().UnixNano()}
	if level == spec.Full {
		return s
	}
	// The stand-in will be ours, so as its owner we must get just the rights that we had.
	if uid != os.Geteuid() {
		s.Mode = s.Mode&^(unix.S_IRWXU|unix.S_ISUID) | uint32(withOwnRights(path, 0))
	}
	s.UID, s.GID = -1, -1
	return s
}

// Widen plans layers, at the User level, for the paths that were denied because they had none.
// It reports whether another run with the new plan could end differently.
func Widen(s spec.Spec, layout Layout, denied []spec.Denial) (spec.Spec, Layout, bool) {
	wider := s
	wider.Writable = slices.Clone(s.Writable)
	curable := []syscall.Errno{unix.EROFS, unix.EOVERFLOW, unix.EXDEV, unix.EACCES}
	for _, denial := range denied {
		if denial.BySandbox && slices.Contains(curable, denial.Errno) {
			wider.Writable = append(wider.Writable, filepath.Dir(denial.Path), denial.Path)
		}
	}
	if len(wider.Writable) == len(s.Writable) {
		return s, layout, false
	}
	plan, err := Plan(spec.User, wider)
	if err != nil || slices.Equal(plan.outline(), layout.outline()) {
		return s, layout, false
	}
	return wider, plan, true
}

func (l *Layout) outline() []string {
	var paths []string
	for _, layer := range l.Layers {
		paths = append(paths, "layer "+layer.Root.Path)
		for _, s := range layer.StandIns {
			paths = append(paths, s.Path)
		}
	}
	slices.Sort(paths)
	return paths
}
