package effects

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/internal/stub"
	"github.com/gate/gate/sandbox/spec"
)

// MaxListed bounds each list that is recorded, so that no command can use up the memory.
const MaxListed = 10_000

// BoundedSet is a set that stops growing at MaxListed members.
type BoundedSet[T comparable] struct {
	Members  map[T]bool
	overflow bool
	added    int // repeats too
}

// Add adds a member, if there is room.
func (s *BoundedSet[T]) Add(member T) {
	s.added++
	if s.Members == nil {
		s.Members = map[T]bool{}
	}
	if len(s.Members) < MaxListed {
		s.Members[member] = true
	} else if !s.Members[member] {
		s.overflow = true
	}
}

func (s *BoundedSet[T]) sorted(compare func(a, b T) int) []T {
	return slices.SortedFunc(maps.Keys(s.Members), compare)
}

// Recorder collects what the tracer sees, over all the runs in one sandbox.
type Recorder struct {
	// Mu is held while a tracer handles an event, since two commands run at once in an overlap.
	Mu sync.Mutex

	History rootfs.History
	caches  []spec.Cache
	// Ours holds the ids that the command has had, since a later run may find an earlier one's pid file. An id is dropped
	// once another process is found to hold it, and no signal is allowed on the strength of this alone.
	Ours                    map[int]bool
	tooManyPaths            bool
	Unique                  string // no other sandbox has the same
	Traced, Blind           bool   // Blind is true if some attempts were not seen even so
	Relative, ChildHindered bool
	SkippedSudo             bool
	NetworkUsed             bool // the command may have left a trace in its network namespace
	SharedObjectUsed        bool

	Denied    BoundedSet[spec.Denial]
	Connects  BoundedSet[spec.Connect]
	Obstacles BoundedSet[spec.Obstacle]

	Programs, Missing, Found, Opened, Nearby, orphans, CaveatTexts BoundedSet[string]
	// reached holds the addresses at which a blocked attempt is no fault, since the service was reached in another way.
	reached       BoundedSet[string]
	Disks, Inputs BoundedSet[string]
	capture       *Capture // nil until the tracer has something to record

	Loaded    BoundedSet[spec.Load]
	Absent    []spec.Lookup // the latest first
	Unstarted []spec.Call
	NotFound  []spec.Call
	// Moves holds, by source, the renames that failed only because the sandbox has the two paths in different layers.
	Moves map[string]string

	Visits   BoundedSet[spec.Visit]
	Private  BoundedSet[string]
	Closed   map[string]bool // whether other accounts are kept out of each folder
	PathUses map[string]*PathUse
	Exposed  BoundedSet[spec.Exposure]
	Flocks   map[string][2]int // by host's file: the kind of flock last granted, and a task still taking it

	Run     int                   // from 0
	earlier map[string]spec.Write // what was there at the end of an earlier run
}

// NewRecorder returns a Recorder that leaves out the writes to these caches.
func NewRecorder(caches []spec.Cache) *Recorder {
	return &Recorder{
		History: rootfs.History{Started: time.Now(), Touched: map[string]*rootfs.Touch{}},
		Unique:  rand.Text(), caches: caches, Ours: map[int]bool{}, Moves: map[string]string{},
		earlier: map[string]spec.Write{}, PathUses: map[string]*PathUse{}, Closed: map[string]bool{},
		Flocks: map[string][2]int{},
	}
}

// MaxLookups bounds the lists that serve only to explain a failure.
const MaxLookups = 64

// AddAbsent puts a missing path first in a short list of the latest ones.
func (r *Recorder) AddAbsent(lookup spec.Lookup) {
	if i := slices.IndexFunc(r.Absent, func(l spec.Lookup) bool { return l.Path == lookup.Path }); i >= 0 {
		lookup.Opened = lookup.Opened || r.Absent[i].Opened
		r.Absent = slices.Delete(r.Absent, i, i+1)
	}
	r.Absent = slices.Insert(r.Absent[:min(len(r.Absent), MaxLookups-1)], 0, lookup)
}

// EndRun remembers the changes that are there after a run, since the next run may undo them.
func (r *Recorder) EndRun(space rootfs.Workspace) {
	for _, write := range r.writes(space) {
		if _, known := r.earlier[write.Path]; known || len(r.earlier) <= rootfs.MaxWrites {
			r.earlier[write.Path] = r.withEarlier(write)
		}
	}
	r.Run++
}

// Writes lists the changes that are there now. No command may be running.
func (r *Recorder) Writes(space rootfs.Workspace) []spec.Write {
	writes := r.writes(space)
	slices.SortFunc(writes, func(a, b spec.Write) int { return strings.Compare(a.Path, b.Path) })
	return writes[:min(len(writes), rootfs.MaxWrites)]
}

// withEarlier adds to a write how earlier runs wrote the same path.
func (r *Recorder) withEarlier(write spec.Write) spec.Write {
	if old, known := r.earlier[write.Path]; known {
		write.InPlace, write.Patched = write.InPlace || old.InPlace, write.Patched || old.Patched
		write.Replaced = write.Replaced && old.Replaced
	}
	return write
}

// LeftAlone reports whether only earlier runs are known to have written a path.
func (r *Recorder) LeftAlone(path string) bool {
	t := r.Touched(path)
	return t != nil && t.Run < r.Run
}

// AddOrphan records the name of a process that outlived the command.
func (r *Recorder) AddOrphan(name string) {
	r.Mu.Lock()
	defer r.Mu.Unlock()
	r.orphans.Add(name)
}

// AddSlowTracer records that the command was stopped before it had had back the time that the tracer took.
func (r *Recorder) AddSlowTracer() {
	r.Mu.Lock()
	defer r.Mu.Unlock()
	r.AddObstacle(spec.ObstacleSlowTracer, "")
}

// NoteReached excuses a blocked attempt at an address, since the same service was reached at another.
func (r *Recorder) NoteReached(address string) { r.reached.Add(address) }

// AddServed records what the sandbox's own server saw of the command's connections.
func (r *Recorder) AddServed(log stub.Log) {
	for _, connect := range log.Connects {
		r.Connects.Add(connect)
	}
	if log.Distrusted != "" {
		r.Obstacles.Add(spec.Obstacle{Kind: spec.ObstacleDistrusted, Call: log.Distrusted})
	}
	if log.NoHandshake != "" {
		r.Obstacles.Add(spec.Obstacle{Kind: spec.ObstacleHandshake, Call: log.NoHandshake, Doubt: true})
	}
	if log.GivenUp != "" {
		r.Obstacles.Add(spec.Obstacle{Kind: spec.ObstacleDistrusted, Call: log.GivenUp, Doubt: true})
	}
	if log.Overflow {
		r.CaveatTexts.Add(fmt.Sprintf("only the first %d requests are listed", MaxListed))
	}
	maps.DeleteFunc(r.Connects.Members, func(c spec.Connect, _ bool) bool {
		return c.Blocked && r.reached.Members[c.Endpoint.Name]
	})
}

// LeftNoState reports whether the command is known to have left nothing in the helper's namespaces but its files.
func (r *Recorder) LeftNoState() bool { return r.Traced && !r.Blind && !r.SharedObjectUsed }

// Interferences counts the calls that may have failed because of the sandbox.
func (r *Recorder) Interferences() int { return r.Obstacles.added + r.Denied.added + r.Connects.added }

// Caveats returns sentences that say what the tracer could not see.
func (r *Recorder) Caveats() []string { return r.CaveatTexts.sorted(strings.Compare) }

// AddObstacle records something in which the sandbox differed from the host.
func (r *Recorder) AddObstacle(kind spec.ObstacleKind, path string) {
	r.Obstacles.Add(spec.Obstacle{Kind: kind, Path: path})
}

// Touched returns the history of a path, or nil if the command has not written there.
func (r *Recorder) Touched(path string) *rootfs.Touch { return r.History.Touched[path] }

// TouchedAtOrAbove reports whether the command has written at a path, or at a folder above it.
func (r *Recorder) TouchedAtOrAbove(path string) bool {
	return hostfs.AtOrAbove(path, func(path string) bool { return r.Touched(path) != nil })
}

// Touch returns the history of a path, and starts one if there is none.
func (r *Recorder) Touch(path string, before fs.FileInfo) *rootfs.Touch {
	t := r.Touched(path)
	if t == nil {
		t = &rootfs.Touch{Before: before}
		if len(r.History.Touched) < rootfs.MaxWrites {
			r.History.Touched[path] = t
		} else {
			r.tooManyPaths = true
		}
	}
	return t
}

// Forget drops a temporary file that is gone, so that any number of them may come and go.
func (r *Recorder) Forget(path string) {
	if t := r.Touched(path); t != nil && t.Before == nil {
		delete(r.History.Touched, path)
	}
}

// IsCache reports whether a path belongs to a cache, whose writes are not reported.
func (r *Recorder) IsCache(path string) bool {
	dir, name := filepath.Split(path)
	return slices.ContainsFunc(r.caches, func(c spec.Cache) bool {
		return name == c.Folder || filepath.Base(dir) == c.Folder && strings.Contains(name, c.Extension)
	})
}

// hostWrites lists the changes that were made where nothing protected the host.
func (r *Recorder) hostWrites(space rootfs.Workspace) []spec.Write {
	var writes []spec.Write
	for path, t := range r.History.Touched {
		if space.Isolated(path) {
			continue
		}
		after, _ := os.Lstat(path)
		// The old bytes are gone, so a new ctime is taken to mean new bytes.
		same := func() bool { return t.Metadata || hostfs.ChangeTime(t.Before) == hostfs.ChangeTime(after) }
		if write, ok := rootfs.Compare(path, t.Before, after, t, same); ok {
			write.Host = true
			writes = append(writes, write)
		}
	}
	return writes
}

func (r *Recorder) writes(space rootfs.Workspace) []spec.Write {
	writes := append(space.Changes(r.History), r.hostWrites(space)...)
	return slices.DeleteFunc(writes, func(w spec.Write) bool { return r.IsCache(w.Path) || r.isAnothers(space, w) })
}

// isAnothers reports whether a change is that of another process, which shows through an overlay. If the tracer saw
// every call, the command's own changes are at or beneath the paths that it touched.
func (r *Recorder) isAnothers(space rootfs.Workspace, w spec.Write) bool {
	if !r.Traced || r.Blind || r.tooManyPaths || space.Places().Mirror != "" {
		return false
	}
	return !r.TouchedAtOrAbove(w.Path)
}

// writesOfAllRuns must be called only once.
func (r *Recorder) writesOfAllRuns(space rootfs.Workspace) []spec.Write {
	writes := r.writes(space)
	for i, write := range writes {
		writes[i] = r.withEarlier(write)
		delete(r.earlier, write.Path)
	}
	for _, write := range r.earlier {
		write.Undone = true
		writes = append(writes, write)
	}
	return writes
}

// Effects joins what was recorded with the changes in the workspace. It is called once, after the last run.
func (r *Recorder) Effects(space rootfs.Workspace) spec.Effects {
	writes := r.writesOfAllRuns(space)
	wasFound := func(program string) bool { return r.Found.Members[filepath.Base(program)] }
	slices.SortFunc(writes, func(a, b spec.Write) int { return strings.Compare(a.Path, b.Path) })
	maps.DeleteFunc(r.Missing.Members, func(program string, _ bool) bool { return wasFound(program) })
	for _, call := range r.NotFound {
		if !call.Present {
			r.Missing.Add(call.Program)
		}
	}
	return spec.Effects{
		Writes: writes[:min(len(writes), rootfs.MaxWrites)],
		Denied: r.Denied.sorted(func(a, b spec.Denial) int {
			return cmp.Or(strings.Compare(a.Path, b.Path), cmp.Compare(a.Op, b.Op), cmp.Compare(a.Errno, b.Errno))
		}),
		Connects: r.Connects.sorted(func(a, b spec.Connect) int {
			return strings.Compare(a.Endpoint.String(), b.Endpoint.String())
		}),
		Obstacles: r.Obstacles.sorted(func(a, b spec.Obstacle) int {
			return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Path, b.Path), cmp.Compare(a.PID, b.PID),
				cmp.Compare(a.Call, b.Call))
		}),
		Programs: r.Programs.sorted(strings.Compare),
		Missing:  r.Missing.sorted(strings.Compare),
		Disks:    r.Disks.sorted(strings.Compare), Inputs: r.Inputs.sorted(strings.Compare),
		NotFound: r.NotFound, SkippedSudo: r.SkippedSudo,
		Unstarted: slices.DeleteFunc(r.Unstarted, func(c spec.Call) bool { return wasFound(c.Program) }),
		Absent: slices.DeleteFunc(r.Absent, func(l spec.Lookup) bool {
			_, err := os.Lstat(space.Inside(l.Path))
			return err == nil // The command made it.
		}),
		Nearby: slices.DeleteFunc(r.Nearby.sorted(strings.Compare), func(path string) bool {
			_, written := slices.BinarySearchFunc(writes, path, func(w spec.Write, path string) int {
				return strings.Compare(w.Path, path)
			})
			return written
		}),
		Loaded: r.Loaded.sorted(func(a, b spec.Load) int {
			return cmp.Or(strings.Compare(a.Path, b.Path), strings.Compare(a.SHA256, b.SHA256))
		}),
		Uses: r.listUses(), Private: r.Private.sorted(strings.Compare),
		Visits: r.Visits.sorted(func(a, b spec.Visit) int { return strings.Compare(a.Path, b.Path) }),
		Exposed: r.Exposed.sorted(func(a, b spec.Exposure) int {
			return cmp.Or(cmp.Compare(a.Secret, b.Secret), strings.Compare(a.Program, b.Program))
		}),
		Relative: r.Relative, ChildHindered: r.ChildHindered,
		Orphans: r.orphans.sorted(strings.Compare),
		Opened:  r.Opened.sorted(strings.Compare),
		Overflow: r.tooManyPaths || len(writes) > rootfs.MaxWrites ||
			r.Denied.overflow || r.Connects.overflow || r.Obstacles.overflow || r.Opened.overflow ||
			r.Loaded.overflow ||
			r.Visits.overflow,
	}
}

// PathUse is a path that the command has named. Only those that it was given or that it wrote are reported.
type PathUse struct {
	spec.Use
	Given bool
}

func (r *Recorder) listUses() (uses []spec.Use) {
	for _, path := range slices.Sorted(maps.Keys(r.PathUses)) {
		if u := r.PathUses[path]; u.Given || u.Wrote {
			uses = append(uses, u.Use)
		}
	}
	return uses
}
