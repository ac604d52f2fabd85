package procfs

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/trace/env"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
)

// This file makes the listing of /proc that a command sees: the host's processes and its own, without the gate's.

// listProcesses brings that folder up to date. Its entries are only names, since a path through it is one in /proc.
func (h *View) listProcesses() string {
	list := h.ProcessList()
	env.Unconfined(func() {
		types := h.entriesOfProc()
		os.Mkdir(list, 0o755)
		os.Chmod(list, 0o755)
		listed, _ := hostfs.ListNames(list)
		for _, name := range listed {
			if _, stays := types[name]; !stays {
				os.RemoveAll(list + "/" + name)
			}
			delete(types, name)
		}
		for name, kind := range types {
			switch path := list + "/" + name; kind {
			case fs.ModeDir:
				os.Mkdir(path, 0o755)
			case fs.ModeSymlink:
				os.Symlink(filepath.Join("/proc", name), path)
			default:
				unix.Mknod(path, unix.S_IFREG|0o444, 0)
			}
		}
	})
	return list
}

// entriesOfProc returns the type of each entry that the command is to find in /proc, by its name.
func (h *View) entriesOfProc() map[string]fs.FileMode {
	types := map[string]fs.FileMode{}
	entries, _ := os.ReadDir(h.At.Proc)
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err != nil || h.listsOwn(pid) {
			types[entry.Name()] = entry.Type()
		}
	}
	if !h.Spec.HideProcesses {
		for _, pid := range h.hostProcesses() {
			types[strconv.Itoa(pid)] = fs.ModeDir
		}
	}
	for _, given := range h.Spec.Given {
		rest, inProc := strings.CutPrefix(given.Path, "/proc/")
		name, _, deeper := strings.Cut(rest, "/")
		switch _, known := types[name]; {
		case !inProc:
		case given.Absent && !deeper:
			delete(types, name)
		case known, given.Absent:
		case deeper:
			types[name] = fs.ModeDir
		default:
			if info, err := os.Stat(h.Space.Inside(given.Path)); err == nil {
				types[name] = info.Mode().Type()
			}
		}
	}
	return types
}

func (h *View) listsOwn(pid int) bool {
	return h.Seen.Ours[pid] && h.Tasks.OwnerOf(pid) == tracee.TheCommand &&
		!(h.Spec.HideChildren && h.Seen.Ours[h.Tasks.ParentOf(pid)])
}

// hostProcesses leaves out the gate and every sandbox, where a script that counts its own copies would find others.
// For the same reason it leaves out whatever started the gate with the script's name among its arguments.
func (h *View) hostProcesses() (pids []int) {
	arguments := func(pid int) string {
		text, _ := os.ReadFile(fmt.Sprintf("%s/%d/cmdline", h.At.HostProc, pid))
		return string(text)
	}
	names, _ := hostfs.ListNames(h.At.HostProc)
	gate, _ := strconv.Atoi(h.Layout.Parent)
	parents, hidden := map[int]int{}, map[int]bool{gate: true}
	var helpers []int
	for _, name := range names {
		pid, err := strconv.Atoi(name)
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile(h.At.HostProc + "/" + name + "/stat")
		var state rune
		var parent int
		fmt.Sscanf(string(stat[bytes.LastIndexByte(stat, ')')+1:]), " %c %d", &state, &parent)
		// A helper is started as /proc/self/exe.
		parents[pid] = parent
		if bytes.Contains(stat, []byte(" (exe) ")) &&
			strings.Contains(arguments(pid), h.helperFlag) {
			helpers = append(helpers, pid)
		}
	}
	const maxDepth = 1000 // The ids are not read at one instant, so they could form a loop.
	for pid, depth := parents[gate], 0; pid > 1 && depth < maxDepth; pid, depth = parents[pid], depth+1 {
		hidden[pid] = h.Spec.Script != "" && strings.Contains(arguments(pid), filepath.Base(h.Spec.Script))
	}
	for pid := range parents {
		above := pid
		for depth := 0; above != 0 && depth < maxDepth && !slices.Contains(helpers, above); depth++ {
			above = parents[above]
		}
		if above == 0 && !hidden[pid] {
			pids = append(pids, pid)
		}
	}
	return pids
}
