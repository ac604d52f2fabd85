package census

import (
	"os"
	"sync"
)

// A listing is the names in one open folder, or the named paths.
type listing struct {
	folder *os.File // nil for the named paths
	fd     int
	prefix string // the folder's path, ending in a slash

	// The queue's lock guards these.
	names      []child // not yet handed out
	unfinished int
}

type child struct {
	name    string
	regular bool // the listing calls it a regular file
}

// A queue hands out names one at a time, so that a few large files in one
// folder still spread over the workers. The newest listing goes first, which
// keeps the number of open folders near the depth of the tree.
type queue struct {
	mu       sync.Mutex
	changed  sync.Cond
	listings []*listing
	visiting int // names handed out, any of which may add a listing
}

func newQueue(roots []string) *queue {
	q := new(queue)
	q.changed.L = &q.mu
	named := &listing{}
	for _, root := range roots {
		named.names = append(named.names, child{name: root})
	}
	q.add(named)
	return q
}

// add takes l over, and closes its folder when its last name is done.
func (q *queue) add(l *listing) {
	if len(l.names) == 0 {
		l.close()
		return
	}
	l.unfinished = len(l.names)
	q.mu.Lock()
	q.listings = append(q.listings, l)
	q.mu.Unlock()
	q.changed.Broadcast()
}

// next waits for a name, which must be followed by a call of done. The listing
// is nil once the walk is over.
func (q *queue) next() (*listing, child) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.listings) == 0 {
		if q.visiting == 0 {
			q.changed.Broadcast()
			return nil, child{}
		}
		q.changed.Wait()
	}
	newest := len(q.listings) - 1
	l := q.listings[newest]
	name := l.names[0]
	l.names = l.names[1:]
	if len(l.names) == 0 {
		q.listings = q.listings[:newest]
	}
	q.visiting++
	return l, name
}

func (q *queue) done(l *listing) {
	q.mu.Lock()
	q.visiting--
	l.unfinished--
	last := l.unfinished == 0
	q.mu.Unlock()
	if last {
		l.close()
	}
}

func (l *listing) close() {
	if l.folder != nil {
		l.folder.Close()
	}
}
