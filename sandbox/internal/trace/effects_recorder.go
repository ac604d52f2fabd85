package trace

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
	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/internal/stub"
)

// MaxListed bounds each list that is recorded, so that no command can use up the memory.
const MaxListed = 10_000

// boundedSet is a set that stops growing at MaxListed members.
type boundedSet[T comparable] struct {
	members  map[T]bool
	overflow bool
	added    int // repeats too
}

func (s *boundedSet[T]) add(member T) {
	s.added++
	if s.members == nil {
		s.members = map[T]bool{}
	}
	if len(s.members) < MaxListed {
		s.members[member] = true
	} else if !s.members[member] {
		s.overflow = true
	}
}

func (s *boundedSet[T]) sorted(compare func(a, b T) int) []T {
	return slices.SortedFunc(maps.Keys(s.members), compare)
}

// Recorder collects what the tracer sees, over all the runs in one sandbox.
type Recorder struct {
	// mu is held while a tracer handles an event, since two commands run at once in an overlap.
	mu sync.Mutex

	history rootfs.History
	caches  []model.Cache
	// ours holds every id that the command has had, because a zombie can be signalled,
	// and a later run may find an earlier one's pid file.
	ours                    map[int]bool
	tooManyPaths            bool
	unique                  string // no other sandbox has the same
	traced, blind           bool   // blind is true if some attempts were not seen even so
	relative, childHindered bool
	skippedSudo             bool
	usedNetwork             bool
	usedSharedObject        bool

	denied    boundedSet[model.Denial]
	connects  boundedSet[model.Connect]
	obstacles boundedSet[model.Obstacle]

	programs, missing, found, opened, nearby, orphans, caveats boundedSet[string]
	// reached holds the addresses at which a blocked attempt is no fault, since the service was reached in another way.
	reached       boundedSet[string]
	disks, inputs boundedSet[string]
	capture       *capture // nil until the tracer has something to record

	loaded    boundedSet[model.Load]
	absent    []model.Lookup // the latest first
	unstarted []model.Call
	notFound  []model.Call
	// moves holds, by source, the renames that failed only because the sandbox has the two paths in different layers.
	moves map[string]string

	visits  boundedSet[model.Visit]
	private boundedSet[string]
	closed  map[string]bool // whether other accounts are kept out of each folder
	uses    map[string]*pathUse
	exposed boundedSet[model.Exposure]
	flocks  map[string][2]int // by host's file: the kind of flock last granted, and a task still taking it

	run     int                    // from 0
	earlier map[string]model.Write // what was there at the end of an earlier run
}

// NewRecorder returns a Recorder that leaves out the writes to these caches.
func NewRecorder(caches []model.Cache) *Recorder {
	return &Recorder{
		history: rootfs.History{Started: time.Now(), Touched: map[string]*rootfs.Touch{}},
		unique:  rand.Text(), caches: caches, ours: map[int]bool{}, moves: map[string]string{},
		earlier: map[string]model.Write{}, uses: map[string]*pathUse{}, closed: map[string]bool{},
		flocks: map[string][2]int{},
	}
}

// maxLookups bounds the lists that serve only to explain a failure.
const maxLookups = 64

func (r *Recorder) addAbsent(lookup model.Lookup) {
	if i := slices.IndexFunc(r.absent, func(l model.Lookup) bool { return l.Path == lookup.Path }); i >= 0 {
		lookup.Opened = lookup.Opened || r.absent[i].Opened
		r.absent = slices.Delete(r.absent, i, i+1)
	}
	r.absent = slices.Insert(r.absent[:min(len(r.absent), maxLookups-1)], 0, lookup)
}

// EndRun remembers the changes that are there after a run, since the next run may undo them.
func (r *Recorder) EndRun(space rootfs.Workspace) {
	for _, write := range r.writes(space) {
		if _, known := r.earlier[write.Path]; known || len(r.earlier) <= rootfs.MaxWrites {
			r.earlier[write.Path] = r.withEarlier(write)
		}
	}
	r.run++
}

// Writes lists the changes that are there now. No command may be running.
func (r *Recorder) Writes(space rootfs.Workspace) []model.Write {
	writes := r.writes(space)
	slices.SortFunc(writes, func(a, b model.Write) int { return strings.Compare(a.Path, b.Path) })
	return writes[:min(len(writes), rootfs.MaxWrites)]
}

// withEarlier adds to a write how earlier runs wrote the same path.
func (r *Recorder) withEarlier(write model.Write) model.Write {
	if old, known := r.earlier[write.Path]; known {
		write.InPlace, write.Patched = write.InPlace || old.InPlace, write.Patched || old.Patched
		write.Replaced = write.Replaced && old.Replaced
	}
	return write
}

// LeftAlone reports whether only earlier runs are known to have written a path.
func (r *Recorder) LeftAlone(path string) bool {
	t := r.touched(path)
	return t != nil && t.Run < r.run
}

// AddOrphan records the name of a process that outlived the command.
func (r *Recorder) AddOrphan(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.orphans.add(name)
}

// AddSlowTracer records that the command was stopped before it had had back the time that the tracer took.
func (r *Recorder) AddSlowTracer() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.obstacle(model.ObstacleSlowTracer, "")
}

func (r *Recorder) noteReached(address string) { r.reached.add(address) }

// AddServed records what the sandbox's own server saw of the command's connections.
func (r *Recorder) AddServed(log stub.Log) {
	for _, connect := range log.Connects {
		r.connects.add(connect)
	}
	if log.Distrusted != "" {
		r.obstacles.add(model.Obstacle{Kind: model.ObstacleDistrusted, Call: log.Distrusted})
	}
	if log.GivenUp != "" {
		r.obstacles.add(model.Obstacle{Kind: model.ObstacleDistrusted, Call: log.GivenUp, Doubt: true})
	}
	if log.Overflow {
		r.caveats.add(fmt.Sprintf("only the first %d requests are listed", MaxListed))
	}
	maps.DeleteFunc(r.connects.members, func(c model.Connect, _ bool) bool {
		return c.Blocked && r.reached.members[c.Endpoint.Name]
	})
}

// LeftNoState reports whether the command is known to have left nothing in the helper's namespaces but its files.
func (r *Recorder) LeftNoState() bool { return r.traced && !r.blind && !r.usedSharedObject }

// UsedNetwork reports whether the command may have left a trace in its network namespace.
func (r *Recorder) UsedNetwork() bool { return r.usedNetwork }

// hindrances counts the calls that may have failed because of the sandbox.
func (r *Recorder) hindrances() int { return r.obstacles.added + r.denied.added + r.connects.added }

// Caveats returns sentences that say what the tracer could not see.
func (r *Recorder) Caveats() []string { return r.caveats.sorted(strings.Compare) }

func (r *Recorder) obstacle(kind model.ObstacleKind, path string) {
	r.obstacles.add(model.Obstacle{Kind: kind, Path: path})
}

// touched returns the history of a path, or nil if the command has not written there.
func (r *Recorder) touched(path string) *rootfs.Touch { return r.history.Touched[path] }

// touch returns the history of a path, and starts one if there is none.
func (r *Recorder) touch(path string, before fs.FileInfo) *rootfs.Touch {
	t := r.touched(path)
	if t == nil {
		t = &rootfs.Touch{Before: before}
		if len(r.history.Touched) < rootfs.MaxWrites {
			r.history.Touched[path] = t
		} else {
			r.tooManyPaths = true
		}
	}
	return t
}

// forget drops a temporary file that is gone, so that any number of them may come and go.
func (r *Recorder) forget(path string) {
	if t := r.touched(path); t != nil && t.Before == nil {
		delete(r.history.Touched, path)
	}
}

func (r *Recorder) isCache(path string) bool {
	dir, name := filepath.Split(path)
	return slices.ContainsFunc(r.caches, func(c model.Cache) bool {
		return name == c.Folder || filepath.Base(dir) == c.Folder && strings.Contains(name, c.Extension)
	})
}

// hostWrites lists the changes that were made where nothing protected the host.
func (r *Recorder) hostWrites(space rootfs.Workspace) []model.Write {
	var writes []model.Write
	for path, t := range r.history.Touched {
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

func (r *Recorder) writes(space rootfs.Workspace) []model.Write {
	writes := append(space.Changes(r.history), r.hostWrites(space)...)
	return slices.DeleteFunc(writes, func(w model.Write) bool { return r.isCache(w.Path) || r.isAnothers(space, w) })
}

// isAnothers reports whether a change is that of another process, which shows through an overlay. If the tracer saw
// every call, the command's own changes are at or beneath the paths that it touched.
func (r *Recorder) isAnothers(space rootfs.Workspace, w model.Write) bool {
	if !r.traced || r.blind || r.tooManyPaths || space.Places().Mirror != "" {
		return false
	}
	for path := w.Path; path != "/"; path = filepath.Dir(path) {
		if r.touched(path) != nil {
			return false
		}
	}
	return true
}

// writesOfAllRuns must be called only once.
func (r *Recorder) writesOfAllRuns(space rootfs.Workspace) []model.Write {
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
func (r *Recorder) Effects(space rootfs.Workspace) model.Effects {
	writes := r.writesOfAllRuns(space)
	wasFound := func(program string) bool { return r.found.members[filepath.Base(program)] }
	slices.SortFunc(writes, func(a, b model.Write) int { return strings.Compare(a.Path, b.Path) })
	maps.DeleteFunc(r.missing.members, func(program string, _ bool) bool { return wasFound(program) })
	for _, call := range r.notFound {
		if !call.Present {
			r.missing.add(call.Program)
		}
	}
	return model.Effects{
		Writes: writes[:min(len(writes), rootfs.MaxWrites)],
		Denied: r.denied.sorted(func(a, b model.Denial) int {
			return cmp.Or(strings.Compare(a.Path, b.Path), cmp.Compare(a.Op, b.Op), cmp.Compare(a.Errno, b.Errno))
		}),
		Connects: r.connects.sorted(func(a, b model.Connect) int {
			return strings.Compare(a.Endpoint.String(), b.Endpoint.String())
		}),
		Obstacles: r.obstacles.sorted(func(a, b model.Obstacle) int {
			return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Path, b.Path), cmp.Compare(a.PID, b.PID),
				cmp.Compare(a.Call, b.Call))
		}),
		Programs: r.programs.sorted(strings.Compare),
		Missing:  r.missing.sorted(strings.Compare),
		Disks:    r.disks.sorted(strings.Compare), Inputs: r.inputs.sorted(strings.Compare),
		NotFound: r.notFound, SkippedSudo: r.skippedSudo,
		Unstarted: slices.DeleteFunc(r.unstarted, func(c model.Call) bool { return wasFound(c.Program) }),
		Absent: slices.DeleteFunc(r.absent, func(l model.Lookup) bool {
			_, err := os.Lstat(space.Inside(l.Path))
			return err == nil // The command made it.
		}),
		Nearby: slices.DeleteFunc(r.nearby.sorted(strings.Compare), func(path string) bool {
			_, written := slices.BinarySearchFunc(writes, path, func(w model.Write, path string) int {
				return strings.Compare(w.Path, path)
			})
			return written
		}),
		Loaded: r.loaded.sorted(func(a, b model.Load) int {
			return cmp.Or(strings.Compare(a.Path, b.Path), strings.Compare(a.SHA256, b.SHA256))
		}),
		Uses: r.listUses(), Private: r.private.sorted(strings.Compare),
		Visits: r.visits.sorted(func(a, b model.Visit) int { return strings.Compare(a.Path, b.Path) }),
		Exposed: r.exposed.sorted(func(a, b model.Exposure) int {
			return cmp.Or(cmp.Compare(a.Secret, b.Secret), strings.Compare(a.Program, b.Program))
		}),
		Relative: r.relative, ChildHindered: r.childHindered,
		Orphans: r.orphans.sorted(strings.Compare),
		Opened:  r.opened.sorted(strings.Compare),
		Overflow: r.tooManyPaths || len(writes) > rootfs.MaxWrites ||
			r.denied.overflow || r.connects.overflow || r.obstacles.overflow || r.opened.overflow || r.loaded.overflow ||
			r.visits.overflow,
	}
}

// pathUse is a path that the command has named. Only those that it was given or that it wrote are reported.
type pathUse struct {
	model.Use
	given bool
}

func (r *Recorder) listUses() (uses []model.Use) {
	for _, path := range slices.Sorted(maps.Keys(r.uses)) {
		if u := r.uses[path]; u.given || u.Wrote {
			uses = append(uses, u.Use)
		}
	}
	return uses
}
