package report

import (
	"fmt"

	"github.com/gate/gate/gate/adopt"
	"github.com/gate/gate/gate/verdict"
)

// Replacement shows a change before it is made.
func (c *Console) Replacement(change *adopt.Replacement) {
	for _, change := range append([]*adopt.Replacement{change}, change.Modules...) {
		if change.Old != nil && change.New != nil && *change.Old == *change.New || change.Unchanged() {
			continue
		}
		out := c.Out
		out.Line("%s  mode %04o", change.Path, change.Mode)
		out.Line("old: %s", fileContent(change.Old))
		out.Line("new: %s", fileContent(change.New))
		if change.Binary {
			out.Line("lines: not counted, as this is not text")
		} else {
			out.Line("lines: %d added, %d removed", change.Added, change.Removed)
		}
	}
	c.adoptionWarnings(change.Warnings)
}

// Replaced says how a change ended. Scripts read the first word of its last line.
func (c *Console) Replaced(verb string, change *adopt.Replacement, dryRun bool) {
	for _, stop := range change.Stops {
		c.Err.Tagged(Wary, "forced:", " %s", stop.Message)
	}
	switch out := c.Out; {
	case change.Unchanged():
		out.Tagged(Good, "unchanged:", " %s is already %s", change.Path, fileContent(change.New))
	case dryRun:
		out.Line("dry run: nothing was written")
	default:
		if change.Kept != "" {
			out.Line("kept: %s", change.Kept)
		}
		if change.Receipt != "" {
			out.Line("receipt: %s", change.Receipt)
		}
		out.Tagged(Good, verb+":", " %s", change.Path)
	}
}

// Verified says that a file is the one that passed.
func (c *Console) Verified(path string, v *verdict.Verdict, warnings []string) {
	c.adoptionWarnings(warnings)
	modules := ""
	if count := len(v.Subject.Imports); count > 0 {
		modules = ", with " + Count(count, "module")
	}
	c.Out.Tagged(Good, "verified:", " %s is what passed (sha256:%.16s%s)", path, v.Subject.SHA256, modules)
}

func (c *Console) adoptionWarnings(warnings []string) {
	for _, warning := range warnings {
		c.Err.Tagged(Wary, "warning:", " %s", warning)
	}
}

func fileContent(content *adopt.Content) string {
	if content == nil {
		return "no file"
	}
	return fmt.Sprintf("sha256:%s, %s", content.SHA256, Count(int(content.Bytes), "byte"))
}
