package sample

import "slices"

// This file changes how many things a sample lists.

// row is one of the things that a sample may list: a line, an item of a list or an element.
type row struct {
	span
	separator string // what stands between it and the next
}

// addRow leaves out rows that are nested deeply, since each level adds a copy of the data.
func (s *Sample) addRow(at span, separator string, depth int) {
	const deepest = 8
	if depth <= deepest && len(s.rows) < MaxFields {
		s.rows = append(s.rows, row{at, separator})
	}
}

// WithoutRows returns the headings of a table. It returns false unless the table lists any number of things.
func (s *Sample) WithoutRows() ([]byte, bool) {
	if s.headingsEnd == 0 {
		return nil, false
	}
	return s.apply(edit{span{s.headingsEnd, len(s.data)}, ""}), true
}

// RepeatRows returns the data with a copy after each row. A suffix is put after the first name in each copy.
func (s *Sample) RepeatRows(suffix string) []byte {
	var edits []edit
	for _, r := range s.rows {
		text := string(s.data[r.start:r.end])
		if f, found := s.nameOf(r); found {
			text = text[:f.start-r.start] + s.encode(f, f.Text+suffix) + text[f.end-r.start:]
		}
		edits = append(edits, edit{span{r.end, r.end}, r.separator + text})
	}
	slices.SortStableFunc(edits, func(a, b edit) int { return a.start - b.start })
	return s.apply(edits...)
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
