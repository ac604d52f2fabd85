package sample

import (
	"bytes"
	"slices"
)

// This file changes how many things a sample lists.

// row is one of the things that a sample may list: a line, an item of a list or an element.
type row struct {
	span
	separator string // what stands between it and the next
	list      int    // where the list that holds it starts
	isItem    bool   // its source could give any number of them
}

// member is a key in JSON, with its value.
type member struct {
	span
	key   string
	value span
	list  int // as in row
}

// addRow leaves out rows that are nested deeply, since each level adds a copy of the data.
func (s *Sample) addRow(r row, depth int) {
	const deepest = 8
	if depth <= deepest && len(s.rows) < MaxFields {
		s.rows = append(s.rows, r)
	}
}

// WithoutRows returns the headings of a table. It returns false unless the table lists any number of things.
func (s *Sample) WithoutRows() ([]byte, bool) {
	if s.headingsEnd == 0 {
		return nil, false
	}
	return s.Apply(Splice{s.headingsEnd, len(s.data), ""}), true
}

// RepeatRows returns the data with a copy after each row. A suffix is put after the first name in each copy.
func (s *Sample) RepeatRows(suffix string) []byte {
	var splices []Splice
	for _, r := range s.rows {
		splices = append(splices, s.repeat(r, suffix))
	}
	return s.Apply(splices...)
}

func (s *Sample) repeat(r row, suffix string) Splice {
	text := string(s.data[r.start:r.end])
	if f, found := s.nameOf(r); found {
		text = text[:f.start-r.start] + s.encode(f, f.Text+suffix) + text[f.end-r.start:]
	}
	return Splice{r.end, r.end, r.separator + text}
}

// Part is a row or a member, with the splices that change how often it is there.
type Part struct {
	// Name is its key, or else the first name in it.
	Name string
	// IsItem is true if its source could give any number of them. Any other part can only be left out.
	IsItem bool
	// List is the same for the items of one list.
	List int
	// Repeat adds a copy, with a 2 after its name.
	Remove, Repeat Splice
	// IsObject is true of a member whose value is an object, and Null puts null in the place of any member's value.
	IsObject bool
	Null     Splice

	in  *Sample
	row row
}

// Copy returns the text that Repeat adds, with another suffix.
func (p Part) Copy(suffix string) string { return p.in.repeat(p.row, suffix).Text }

// RemoveAll returns the splices that remove the last rows of a list.
func (s *Sample) RemoveAll(rows []Part) (splices []Splice) {
	if s.Format == JSON && len(rows) > 0 {
		// Each comma may be taken only once.
		return []Splice{s.remove(span{rows[0].row.start, rows[len(rows)-1].row.end}, rows[0].row.separator)}
	}
	for _, part := range rows {
		splices = append(splices, part.Remove)
	}
	return splices
}

// Parts lists the lines of a text, or the items and the members in JSON.
func (s *Sample) Parts() (parts []Part) {
	for _, r := range s.rows {
		if r.isItem || s.Format != JSON && s.Format != XML {
			parts = append(parts, s.partOf(r))
		}
	}
	for _, m := range s.members {
		parts = append(parts, Part{
			Name: m.key, Remove: s.remove(m.span, ","), IsObject: s.data[m.value.start] == '{', Null: m.value.with("null"),
		})
	}
	return parts
}

func (s *Sample) partOf(r row) Part {
	name, _ := s.nameOf(r)
	return Part{
		Name: name.Text, IsItem: r.isItem, Remove: s.remove(r.span, r.separator), Repeat: s.repeat(r, "2"),
		List: r.list, in: s, row: r,
	}
}

// Entries returns the members of each object in JSON that holds only objects. Such an object may list things by their
// names, or it may have fixed parts.
func (s *Sample) Entries() (objects [][]Part) {
	keys, entries := map[int]int{}, map[int][]Part{}
	for _, m := range s.members {
		keys[m.list]++
	}
	for _, r := range s.rows {
		if s.Format != JSON || r.isItem {
			continue
		}
		entries[r.list] = append(entries[r.list], s.partOf(r))
		if len(entries[r.list]) == keys[r.list] {
			objects = append(objects, entries[r.list])
		}
	}
	return objects
}

// remove takes one of the separators beside a part with it.
func (s *Sample) remove(at span, separator string) Splice {
	const blanks = " \t\r\n"
	before, after := s.data[:at.start], s.data[at.end:]
	if separator != "\n" {
		before, after = bytes.TrimRight(before, blanks), bytes.TrimLeft(after, blanks)
	}
	if bytes.HasPrefix(after, []byte(separator)) {
		at.end = len(s.data) - len(after) + len(separator)
	} else if bytes.HasSuffix(before, []byte(separator)) {
		at.start = len(before) - len(separator)
	}
	return at.with("")
}

// lines returns the fields of each line of a text.
func (s *Sample) lines() (lines [][]Field) {
	start := 0
	for i, f := range s.Fields {
		if f.Column > 0 && (i+1 == len(s.Fields) || s.Fields[i+1].Group != f.Group) {
			lines, start = append(lines, s.Fields[start:i+1]), i+1
		}
	}
	return lines
}

// AddColumn returns the splices that put a 0 at the end of each row of numbers, as a later version of a source may. It
// returns none unless every line ends in a number or a heading, and has a few of them.
func (s *Sample) AddColumn() (splices []Splice) {
	const fewest = 3
	for _, fields := range s.lines() {
		if len(fields) < fewest || s.Format != Table {
			return nil
		}
		last, before := fields[len(fields)-1], fields[len(fields)-2]
		separator, end := string(s.data[before.end+len(before.Unit):last.start]), last.end+len(last.Unit)
		switch {
		case last.Kind == Heading:
			splices = append(splices, Splice{end, end, separator + "extra"})
		case last.Numeric && before.Numeric:
			splices = append(splices, Splice{end, end, separator + "0"})
		default:
			return nil
		}
	}
	return splices
}

// SwapColumns returns the splices that exchange the last two columns of numbers in a table with headings, and those
// headings. It returns none unless every line has all the columns.
func (s *Sample) SwapColumns() (splices []Splice, first, second string) {
	lines := s.lines()
	if len(lines) < 2 || lines[0][0].Kind != Heading {
		return nil, "", ""
	}
	var columns []int
	for i, f := range lines[1] {
		if f.Numeric {
			columns = append(columns, i)
		}
	}
	if len(columns) < 2 || slices.ContainsFunc(lines, func(l []Field) bool { return len(l) != len(lines[0]) }) {
		return nil, "", ""
	}
	x, y := columns[len(columns)-2], columns[len(columns)-1]
	for _, fields := range lines {
		a, b := fields[x], fields[y]
		splices = append(splices, Splice{a.start, a.end + len(a.Unit), b.Text + b.Unit},
			Splice{b.start, b.end + len(b.Unit), a.Text + a.Unit})
	}
	return splices, lines[0][x].Text, lines[0][y].Text
}

// nameOf returns the first name in a row. A key counts only if the row starts with it.
func (s *Sample) nameOf(r row) (Field, bool) {
	first, _ := slices.BinarySearchFunc(s.Fields, r.start, func(f Field, start int) int { return f.start - start })
	for _, f := range s.Fields[first:] {
		if f.end > r.end {
			break
		}
		if f.Kind == Name && (!f.IsKey || f.outer.start == r.start) {
			return f, true
		}
	}
	return Field{}, false
}
