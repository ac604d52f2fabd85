package trace

import (
	"strings"

	"github.com/gate/gate/sandbox/internal/trace/tracee"
)

// This file chooses the files that a call really uses. That comes before every other check of the call,
// so those see the files that are really used.

// redirect sends each path of a call to the file that stands for it.
func (h *handlers) redirect(c *tracee.Call) {
	targets := h.TargetsOf(c)
	if len(targets) == 0 {
		return
	}
	first := &targets[0]
	h.uses.NoteUse(c, targets)
	h.locks.CatchUp(c, targets[len(targets)-1])
	h.supplier.DenyGiven(c, *first)
	if c.Settled {
		return
	}
	h.inputs.ShowRealDevice(c, first)
	if first.File == "" {
		h.supplier.ShowSupplied(c, first)
	}
	switch {
	case first.File != "":
		h.SetPath(c, c.File, first.File)
	case h.Guards():
		h.chooseFiles(c, targets)
		h.setPaths(c, targets)
	}
}

// chooseFiles lets the view of the host, the copies and a recording each choose another file for a target.
func (h *handlers) chooseFiles(c *tracee.Call, targets []tracee.Target) {
	for i := range targets {
		if targets[i].Asked != "" && !c.Settled {
			h.view.ShowHost(c, &targets[i])
		}
	}
	if !c.Settled {
		h.inputs.NoteChange(c, targets)
	}
	if h.Shadow != nil && !c.Settled {
		h.copies.UseShadow(c, targets)
	}
	if !c.Settled {
		h.sources.NoteFiles(c, targets)
		h.inputs.NoteInput(c, &targets[0])
	}
}

// setPaths puts the chosen files into a call. It refuses a write that has been denied, which is still to be recorded.
func (h *handlers) setPaths(c *tracee.Call, targets []tracee.Target) {
	for _, to := range targets {
		if to.File == "" && to.Path != to.Named {
			to.File = to.Path
		}
		if to.File != "" && !c.Settled {
			if strings.HasSuffix(to.Asked, "/") {
				to.File += "/"
			}
			h.SetPath(c, to.Operand, to.File)
		}
	}
	if c.Denial != 0 && !c.Settled {
		c.Refuse(c.Denial)
	}
}
