package mask

// pageSpan is the number of positions that one page covers.
const pageSpan = 4096

type page [pageSpan / 64]uint64

// A visitedSet holds pairs of a branch and a position. Pages are made on demand and reused once the search has
// passed them, so its size follows the reach of one attempt and not the size of the input.
type visitedSet struct {
	branches int
	// table has one row for each pageSpan positions from firstRow on, and a column for each branch.
	table    []*page
	firstRow int
	pages    int
	spare    []*page
}

func (v *visitedSet) reset(branches int) {
	v.recycle(v.table)
	v.branches, v.table, v.firstRow = branches, v.table[:0], 0
}

// size returns the memory in use, in pages.
func (v *visitedSet) size() int { return v.pages + len(v.table)/len(page{}) }

// add reports whether the pair is new.
func (v *visitedSet) add(branch, pos int) bool {
	i := (pos/pageSpan-v.firstRow)*v.branches + branch
	for i >= len(v.table) {
		v.table = append(v.table, make([]*page, v.branches)...)
	}
	if v.table[i] == nil {
		v.table[i] = v.newPage()
	}
	word, bit := &v.table[i][uint(pos)%pageSpan/64], uint64(1)<<(uint(pos)%64)
	isNew := *word&bit == 0
	*word |= bit
	return isNew
}

// forget removes every pair at pos.
func (v *visitedSet) forget(pos int) {
	row := v.table[min((pos/pageSpan-v.firstRow)*v.branches, len(v.table)):]
	for _, p := range row[:min(v.branches, len(row))] {
		if p != nil {
			p[pos%pageSpan/64] &^= 1 << (pos % 64)
		}
	}
}

// dropBefore frees the rows that lie wholly before pos.
func (v *visitedSet) dropBefore(pos int) {
	if row := pos / pageSpan; row > v.firstRow {
		passed := min((row-v.firstRow)*v.branches, len(v.table))
		v.recycle(v.table[:passed])
		v.table, v.firstRow = v.table[passed:], row
	}
}

func (v *visitedSet) newPage() *page {
	v.pages++
	if len(v.spare) == 0 {
		return new(page)
	}
	p := v.spare[len(v.spare)-1]
	v.spare, *p = v.spare[:len(v.spare)-1], page{}
	return p
}

func (v *visitedSet) recycle(pages []*page) {
	for _, p := range pages {
		if p != nil {
			v.spare = append(v.spare, p)
			v.pages--
		}
	}
}
