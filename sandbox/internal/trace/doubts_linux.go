package trace

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"time"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
)

// This file notes the differences from the host that seldom matter. They count only if the command then fails.

func (t *tracer) doubt(call, path string) {
	t.seen.obstacles.add(model.Obstacle{Kind: model.ObstacleOtherAnswer, Call: call, Path: path, Doubt: true})
}

// doubtOpenFile is called as a path is taken over. A task that has it open, or works in it, keeps the host's.
func (t *tracer) doubtOpenFile(path string) {
	for tid := range t.tasks {
		links, _ := filepath.Glob(fmt.Sprintf("%s/%d/fd/*", t.at.Proc, tid))
		for _, link := range append(links, fmt.Sprintf("%s/%d/cwd", t.at.Proc, tid)) {
			if target, _ := os.Readlink(link); hostfs.Within(target, path) {
				t.doubtDescriptor(path)
				return
			}
		}
	}
}

// doubtDescriptor records that a descriptor is open to the host's file, although the command has changed its copy.
func (t *tracer) doubtDescriptor(path string) {
	t.doubt("a call through a descriptor from before a change", path)
}

// doubtLinks is called for a change to a file. Only at the level Full do its other names see that.
func (t *tracer) doubtLinks(c *call, a *attempt) {
	if t.level == model.Full || !t.guards() || a.before == nil || !a.before.Mode().IsRegular() || a.byName {
		return
	}
	host := t.space.Outside(a.path)
	if info, err := os.Lstat(host); err == nil && hostfs.LinkCount(info) > 1 || c.action == actLink &&
		t.level == model.User {
		t.doubt("a call by another hard link", host)
	}
}

// doubtPort is called for a bind in the command's own network, where a port is free although the host's may not be.
func (t *tracer) doubtPort(address netip.AddrPort) {
	if t.ownNetwork() && portIsUsed(filepath.Join(t.at.HostProc, t.layout.Parent, "net"), address.Port()) {
		t.doubt(fmt.Sprintf("a bind to port %d, which is in use,", address.Port()), "")
	}
}

// noteStall is called when a call has been handled, on a host with a remote mount. If the tracer had to wait for that
// mount, so had every task, and a parent could not give up on its child in time.
func (t *tracer) noteStall(c *call, began time.Time) {
	const stall = 500 * time.Millisecond
	if (c.action == actLook || c.action == actDisk || c.isOpen()) && len(t.tasks) > 1 && time.Since(began) > stall {
		t.doubt("a look at a slow mount, which held up the script's other processes and threads,", "")
	}
}
