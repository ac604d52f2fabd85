package procfs

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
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
	h.listedProcesses = true
	env.Unconfined(func() {
		isFolder := map[string]bool{}
		entries, _ := os.ReadDir("/proc")
		for _, entry := range entries {
			pid, err := strconv.Atoi(entry.Name())
			if err != nil || h.Seen.Ours[pid] && h.Tasks.OwnerOf(pid) == tracee.TheCommand {
				isFolder[entry.Name()] = entry.IsDir() || err == nil
			}
		}
		if !h.Spec.HideProcesses {
			for _, pid := range h.hostProcesses() {
				isFolder[strconv.Itoa(pid)] = true
			}
		}
		for _, given := range h.Spec.Given {
			if rest, inProc := strings.CutPrefix(given.Path, "/proc/"); inProc {
				name, _, deeper := strings.Cut(rest, "/")
				isFolder[name] = isFolder[name] || deeper || given.Folder
				if given.Absent && !deeper {
					delete(isFolder, name)
				}
			}
		}
		os.Mkdir(list, 0o755)
		os.Chmod(list, 0o755)
		listed, _ := hostfs.ListNames(list)
		for _, name := range listed {
			if _, stays := isFolder[name]; !stays {
				os.RemoveAll(list + "/" + name)
			}
			delete(isFolder, name)
		}
		for name, folder := range isFolder {
			if folder {
				os.Mkdir(list+"/"+name, 0o755)
			} else {
				unix.Mknod(list+"/"+name, unix.S_IFREG|0o444, 0)
			}
		}
	})
	return list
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

// OnList puts the processes in the order of their ids, as the kernel would. It can do so only within one answer, which
// holds about a thousand.
func (h *View) OnList(c *tracee.Call) {
	const sizeOffset, nameOffset = 16, 19 // in struct linux_dirent64
	if !h.listedProcesses {
		return
	}
	if path, _ := c.Named(c.File); path != h.ProcessList() {
		return
	}
	buffer := c.Args[2]
	c.AtExit = func(c *tracee.Call) {
		if c.Result() <= 0 {
			return
		}
		var entries [][]byte
		for rest := c.Memory(buffer, int(c.Result())); len(rest) > nameOffset; {
			size := min(max(int(binary.NativeEndian.Uint16(rest[sizeOffset:])), nameOffset+1), len(rest))
			entries, rest = append(entries, rest[:size]), rest[size:]
		}
		slices.SortFunc(entries, func(a, b []byte) int {
			nameA, nameB := unix.ByteSliceToString(a[nameOffset:]), unix.ByteSliceToString(b[nameOffset:])
			idA, _ := strconv.Atoi(nameA)
			idB, _ := strconv.Atoi(nameB)
			return cmp.Or(idA-idB, strings.Compare(nameA, nameB))
		})
		c.Store(buffer, slices.Concat(entries...))
	}
}
