package trace

import "strings"

// This file sends each path of a call to the file that stands for it. It comes before every other check of the call,
// so those see the files that are really used.

// redirect sends each path of a call to the file that stands for it.
func (h *handlers) redirect(c *call) {
	targets := h.targetsOf(c)
	if len(targets) == 0 {
		return
	}
	first := &targets[0]
	h.uses.noteUse(c, targets)
	h.locks.catchUp(c, targets[len(targets)-1])
	h.supplier.denyGiven(c, *first)
	if c.settled {
		return
	}
	h.supplier.showOwner(c, *first)
	h.inputs.showRealDevice(c, first)
	if first.file == "" {
		h.supplier.showSupplied(c, first)
	}
	switch {
	case first.file != "":
		h.setPath(c, c.file, first.file)
	case h.guards():
		h.chooseFiles(c, targets)
		h.setPaths(c, targets)
	}
}

// chooseFiles lets the view of the host, the copies and a recording each choose another file for a target.
func (h *handlers) chooseFiles(c *call, targets []target) {
	for i := range targets {
		if targets[i].asked != "" && !c.settled {
			h.view.showHost(c, &targets[i])
		}
	}
	if h.shadow != nil && !c.settled {
		h.copies.useShadow(c, targets)
	}
	if !c.settled {
		h.inputs.noteInput(c, &targets[0])
	}
}

// setPaths puts the chosen files into a call. It refuses a write that has been denied, which is still to be recorded.
func (h *handlers) setPaths(c *call, targets []target) {
	for _, to := range targets {
		if to.file == "" && to.path != to.named {
			to.file = to.path
		}
		if to.file != "" && !c.settled {
			if strings.HasSuffix(to.asked, "/") {
				to.file += "/"
			}
			h.setPath(c, to.operand, to.file)
		}
	}
	if c.denial != 0 && !c.settled {
		c.refuse(c.denial)
	}
}
