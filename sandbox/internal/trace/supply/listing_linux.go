package supply

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/trace/env"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
)

// This file puts a listing in the order that the spec states, or that /proc has. A copy's own order depends on the file
// system that holds it.

// These are offsets in struct linux_dirent64.
const sizeOffset, typeOffset, nameOffset = 16, 18, 19

type descriptor struct {
	process int
	number  uint32
}

// listing is what is left to give of a folder.
type listing struct {
	folder  string
	entries []entry
}

type entry struct {
	name   string
	rank   int
	record []byte
}

// OnList replaces the answer of getdents64. The kernel still makes the call, since the position that it leaves tells a
// listing that goes on from one that starts again.
func (h *Supplier) OnList(c *tracee.Call) {
	named, ok := c.Named(c.File)
	folder := h.Logical(named)
	var order []string
	if g := h.Given.ByPath[folder]; g != nil {
		order = g.Order
	}
	if !ok || order == nil && named != h.ProcessList() && (env.ProcessFolder(folder) == "" || !h.Given.Holds(folder)) {
		return
	}
	key, link := descriptor{h.Tasks.LeaderOf(c.TID), uint32(c.Args[1])}, c.Descriptor()
	if tracee.ReadOpenFile(link).Position == 0 {
		var entries []entry
		env.Unconfined(func() { entries = readEntries(link) })
		h.arrange(folder, entries, order)
		h.listings[key] = nil
		if len(entries) > 0 {
			h.listings[key] = &listing{folder, entries}
		}
	}
	l := h.listings[key]
	if l == nil || l.folder != folder {
		return
	}
	buffer, room := c.Args[2], int(uint32(c.Args[3]))
	c.BeforeOtherSteps(func(c *tracee.Call) {
		if c.Errno() != 0 {
			return
		}
		var answer []byte
		for len(l.entries) > 0 && len(answer)+len(l.entries[0].record) <= room {
			answer, l.entries = append(answer, l.entries[0].record...), l.entries[1:]
		}
		switch {
		case len(answer) == 0 && len(l.entries) > 0:
			c.SetResult(-int64(unix.EINVAL)) // The buffer is too small.
		case len(answer) == 0 && c.Result() == 0:
			delete(h.listings, key)
		default:
			c.Store(buffer, answer)
			c.SetResult(int64(len(answer)))
		}
	})
}

// readEntries returns nothing unless it can read all.
func readEntries(folder string) (entries []entry) {
	fd, err := unix.Open(folder, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	buffer := make([]byte, 32<<10)
	for {
		size, err := unix.Getdents(fd, buffer)
		if err != nil {
			return nil
		} else if size == 0 {
			return entries
		}
		for rest := slices.Clone(buffer[:size]); len(rest) > 0; {
			record := rest[:binary.NativeEndian.Uint16(rest[sizeOffset:])]
			entries = append(entries, entry{name: unix.ByteSliceToString(record[nameOffset:]), record: record})
			rest = rest[len(record):]
		}
	}
}

// arrange sorts the entries, and gives each the type that stat will report. Those that the order lacks come last: names,
// and then numbers, as in /proc.
func (h *Supplier) arrange(folder string, entries []entry, order []string) {
	const typeShift = 12 // from the type in a mode to that in an entry
	ranks := map[string]int{".": -len(order) - 2, "..": -len(order) - 1}
	for i, name := range order {
		ranks[name] = i - len(order)
	}
	for i := range entries {
		e := &entries[i]
		number, _ := strconv.Atoi(e.name)
		e.rank = cmp.Or(ranks[e.name], max(number, 0))
		if g := h.Given.ByPath[folder+"/"+e.name]; g != nil && g.Stat.Type != 0 && g.Link == "" {
			e.record[typeOffset] = byte(env.TypeBits[g.Stat.Type] >> typeShift)
		}
	}
	slices.SortFunc(entries, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), strings.Compare(a.name, b.name))
	})
}
