package trace

import (
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/trampoline"
)

// This file spares a command the stops for those calls that no check of its leg needs. See package trampoline.

// hooks is the state of the trampoline in the command's own process. Its forks inherit whatever was there by then.
type hooks struct {
	page   *trampoline.Page   // nil until it has been mapped
	all    []*trampoline.Page // also those from before an exec, which a fork may still have
	tried  []uint64           // the ends of the sites, since the last exec
	closed bool               // no more sites are to be tried
}

// These bound the work for a program that makes its calls from many places, or runs itself again and again.
const maxTriedSites, maxPages = 16, 8

func (h *hooks) onExec() { h.page, h.tried, h.closed = nil, nil, h.closed || len(h.all) >= maxPages }

// mayUseTrampoline is false if a check needs to see every stat, or their order.
func mayUseTrampoline(level model.Level, spec *model.Spec) bool {
	return !level.UsesCopy() && !spec.Record && !spec.Watch.Uses && !spec.Watch.Visits &&
		spec.Watch.Loading == 0 && !followsWaits(spec) &&
		!slices.ContainsFunc(spec.Given, func(g model.Given) bool { return g.Denied || g.Owner != nil })
}

// trampolineRules must leave to the tracer each call for which onCall would do more than showIdentity. What is in /proc
// and /dev is on other devices, and so needs no rule.
func (t *tracer) trampolineRules() trampoline.Rules {
	spec := t.spec
	rules := trampoline.Rules{Devices: t.space.FileDevices()}
	if len(spec.Watch.Compiled) > 0 {
		rules.Endings = slices.Concat(spec.Watch.Suffixes, spec.Watch.Elsewhere)
	}
	addName := func(path string) { rules.Endings = append(rules.Endings, "/"+filepath.Base(path)) }
	for _, s := range spec.Stubs {
		addName(s.Program)
	}
	for _, s := range spec.HTTP {
		addName(s.At.Host)
	}
	for _, s := range spec.Sockets {
		addName(s.At.Host)
	}
	if spec.Hostname != "" {
		addName(HostnameFile)
	}
	for _, dir := range spec.Watch.Except {
		overlaps := func(g model.Given) bool { return hostfs.Within(g.Path, dir) || hostfs.Within(dir, g.Path) }
		holdsIt := func(above string) bool { return hostfs.Within(dir, above) }
		if !slices.ContainsFunc(spec.Given, overlaps) && !hostfs.Within(spec.Script, dir) &&
			(!t.followsInputs() || slices.ContainsFunc(spec.Watch.Inputs.Folders, holdsIt)) {
			rules.Library = append(rules.Library, dir)
		}
	}
	// A package may have its own list of authorities.
	rules.Opens = !spec.UsesTLS()
	if t.clock != nil {
		rules.Recent = t.clock.created / int64(time.Second)
	}
	return rules
}

// hookSite leads the site of a call to the trampoline, for the next time. It may settle the call, to be made again.
func (t *tracer) hookSite(c *call) {
	site, h := trampoline.Site{Number: c.number(), End: c.instructionPointer()}, &t.hooks
	// Code cannot safely be changed while another thread may be running it.
	if h.closed || !trampoline.Serves(site.Number) || c.tid != t.command.PID || len(t.tasks) > 1 ||
		slices.Contains(h.tried, site.End) || len(h.tried) >= maxTriedSites {
		return
	}
	h.tried = append(h.tried, site.End)
	code := c.memory(site.End-trampoline.SiteBytes, trampoline.SiteBytes)
	if !site.Fits(code) {
		return
	}
	hook := func(c *call) {
		if entry, jump, ok := h.page.Hook(site, code); ok && c.store(entry.Address, entry.Data) {
			// Only ptrace can write to code. This is one write, or two that are in the same mapping.
			unix.PtracePokeText(c.tid, uintptr(jump.Address), jump.Data)
		}
	}
	if h.page != nil {
		hook(c)
		return
	}
	page := trampoline.New(t.trampolineRules())
	if h.closed = page == nil; h.closed {
		return
	}
	// A security policy may refuse such memory, and then every call is traced.
	c.mapMemory(trampoline.PageBytes, unix.PROT_READ|unix.PROT_WRITE|unix.PROT_EXEC, func(c *call) bool {
		if t.began || t.spec.Script == "" {
			page.EndStartUp()
		}
		content := page.Place(uint64(c.result()))
		if h.closed = c.errno() != 0 || !c.store(content.Address, content.Data); !h.closed {
			h.page, h.all = page, append(h.all, page)
			hook(c)
		}
		return true
	})
}

// tellTrampoline changes the page in the memory of a call's process, if that has one.
func (t *tracer) tellTrampoline(c *call, change func(*trampoline.Page) trampoline.Write) {
	for _, page := range t.hooks.all {
		if page.IsIn(c.memory) {
			write := change(page)
			c.store(write.Address, write.Data)
		}
	}
}

// pauseTrampoline is called after each call. While a task's last path was that of a watched source, the tracer must see
// its next one, to tell whether it is importing that source. Threads share the page, so any such task keeps it paused.
func (t *tracer) pauseTrampoline(c *call) {
	if len(t.hooks.all) == 0 || c.looked == "" && !c.pausedTrampoline {
		return
	}
	c.pausedTrampoline = false
	for _, task := range t.tasks {
		c.pausedTrampoline = c.pausedTrampoline || task.looked != ""
	}
	t.tellTrampoline(c, func(page *trampoline.Page) trampoline.Write { return page.Pause(c.pausedTrampoline) })
}

// closeTrampoline is called before a task opens a folder that stands for one in /proc. That folder is on an ordinary
// device, and only the tracer knows what its listing and the paths from it should give.
func (t *tracer) closeTrampoline(c *call) {
	t.hooks.closed = true
	t.tellTrampoline(c, (*trampoline.Page).TurnOff)
}
