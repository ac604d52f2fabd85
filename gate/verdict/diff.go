package verdict

// Diff holds the lines in which two texts differ, each stretch with a few lines around it. It is for people to read:
// its text is masked, and a long line is cut to the part that has changed.
type Diff struct {
	// Name is that of the input, or the path of the baseline.
	Name  string     `json:"name"`
	Lines []DiffLine `json:"lines"`
	// LeftOut counts the changed lines for which there was no room.
	LeftOut int `json:"left_out,omitempty"`
	// Private is true if the lines have no text, since other accounts cannot read the file.
	Private bool `json:"private,omitempty"`
}

// DiffLine is a line of either text, or of both.
type DiffLine struct {
	// Old and New are its numbers, from 1. Each is 0 if that text lacks the line.
	Old  int    `json:"old,omitempty"`
	New  int    `json:"new,omitempty"`
	Text string `json:"text"`
	// State is set for a line of a script that Coverage counts.
	State LineState `json:"state,omitempty"`
}

// LineState says whether a changed line of a script ran, in any leg or variation.
type LineState string

// The states of a line.
const (
	LineRan      LineState = "ran"
	LineNeverRan LineState = "never-ran"
)

// Changed reports whether only one of the texts has the line.
func (l DiffLine) Changed() bool { return l.Old == 0 || l.New == 0 }

// Partners returns, for each line, the index of the one that replaces it or that it replaces, or else -1. It pairs the
// lines of each changed stretch in order.
func (d *Diff) Partners() []int {
	partners := make([]int, len(d.Lines))
	var removed []int
	for i, line := range d.Lines {
		partners[i] = -1
		switch {
		case !line.Changed():
			removed = nil
		case line.New == 0:
			removed = append(removed, i)
		case len(removed) > 0:
			partners[i], partners[removed[0]] = removed[0], i
			removed = removed[1:]
		}
	}
	return partners
}
