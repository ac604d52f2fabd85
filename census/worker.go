package census

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// A worker visits names from the queue, and keeps what it finds to itself until
// the walk is over.
type worker struct {
	*walk
	pending *queue
	hasher  hasher
	entries []*entry
	gaps    []Gap
}

func (w *worker) work() {
	for {
		l, next := w.pending.next()
		switch {
		case l == nil:
			slices.SortFunc(w.entries, byPath)
			return
		case w.ctx.Err() != nil:
			// The queue is still drained, because that closes its folders.
		case l.folder == nil:
			w.visitRoot(next.name)
		default:
			w.visitChild(l, next)
		}
		w.pending.done(l)
	}
}

func (w *worker) visitRoot(path string) {
	at, err := reach(path)
	if err != nil {
		w.addRootGap(path, err)
		return
	}
	defer at.release()

	named, err := w.visit(path, at)
	if err != nil {
		w.addRootGap(path, err)
		return
	}
	if named.typ == typeSymlink {
		at.follow = true
		followed, err := w.visit(path, at)
		if err == nil {
			followed.link = named
			w.add(followed)
			return
		}
		w.addRootGap(path, err)
	}
	w.add(named)
}

func (w *worker) visitChild(l *listing, c child) {
	path := l.prefix + c.name
	if _, named := slices.BinarySearch(w.roots, path); named {
		return // it has a visit of its own, which follows it if it is a link
	}
	switch e, err := w.visit(path, place{dir: l.fd, name: c.name, regular: c.regular}); err {
	case nil:
		w.add(e)
	case unix.ENOENT:
		// It vanished since the listing, so the record is right to lack it.
	default:
		w.addGap(path, Unreadable, err)
	}
}

// visit describes what is at a place, and queues its names if it is a folder.
func (w *worker) visit(path string, at place) (*entry, error) {
	var stat unix.Stat_t
	var file pinned
	var err error
	if w.metadataOnly {
		err = at.stat(&stat)
	} else if file, err = w.opener.pin(at, &stat); err == nil {
		defer file.release()
	}
	if err != nil {
		return nil, err
	}

	e := newEntry(path, &stat)
	var gap GapKind
	switch {
	case e.typ == typeFolder:
		gap, err = Unlisted, w.list(path, at)
	case e.typ == typeSymlink:
		gap = Unreadable
		e.target, err = at.readLink()
	case e.typ != typeFile || w.metadataOnly:
		// There is nothing to read.
	case e.size > hashLimit:
		gap, err = Unhashed, errOverHashLimit
	default:
		gap, err = Unreadable, w.hash(e, file)
	}
	if errors.Is(err, unix.ENOENT) {
		return nil, unix.ENOENT
	}
	if err != nil {
		w.addGap(path, gap, err)
	}
	return e, nil
}

func (w *worker) list(path string, at place) error {
	folder, fd, err := at.openFolder()
	if err != nil {
		return err
	}
	// A listing that broke off is still worth visiting, and one that raced with
	// a rename can hold a name twice.
	entries, err := folder.ReadDir(-1)
	names := make([]child, len(entries))
	for i, e := range entries {
		names[i] = child{e.Name(), e.Type().IsRegular()}
	}
	slices.SortFunc(names, func(a, b child) int { return strings.Compare(a.name, b.name) })
	names = slices.CompactFunc(names, func(a, b child) bool { return a.name == b.name })
	prefix := strings.TrimSuffix(path, "/") + "/"
	w.pending.add(&listing{folder: folder, fd: fd, prefix: prefix, names: names})
	return err
}

func (w *worker) add(e *entry) {
	w.entries = append(w.entries, e)
	if e.typ != typeFolder {
		w.filesSeen.Add(1)
	}
}

func (w *worker) addGap(path string, kind GapKind, cause error) {
	if withPath, ok := errors.AsType[*fs.PathError](cause); ok {
		cause = withPath.Err
	}
	w.gaps = append(w.gaps, Gap{path, kind, cause.Error()})
}

// addRootGap calls a path missing only when it surely is: one behind a closed
// folder may well exist.
func (w *worker) addRootGap(path string, cause error) {
	switch cause {
	case unix.ENOENT, unix.ENOTDIR, unix.ELOOP:
		w.addGap(path, Missing, cause)
	default:
		w.addGap(path, Unreadable, cause)
	}
}

func newEntry(path string, stat *unix.Stat_t) *entry {
	e := &entry{path: path, typ: typeOf(stat), mode: uint16(stat.Mode & 0o7777), uid: stat.Uid, gid: stat.Gid}
	if e.typ != typeFolder {
		e.mtime.sec, e.mtime.nsec = stat.Mtim.Unix()
		e.ctime.sec, e.ctime.nsec = stat.Ctim.Unix()
	}
	if e.typ == typeFile {
		e.size = stat.Size
	}
	return e
}

func typeOf(stat *unix.Stat_t) entryType {
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		return typeFile
	case unix.S_IFDIR:
		return typeFolder
	case unix.S_IFLNK:
		return typeSymlink
	case unix.S_IFIFO:
		return typeFIFO
	case unix.S_IFSOCK:
		return typeSocket
	case unix.S_IFCHR:
		return typeCharDevice
	case unix.S_IFBLK:
		return typeBlockDevice
	}
	return typeOther
}
