package programs

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/stub"
	"github.com/gate/gate/sandbox/internal/trace/tracee"
	"github.com/gate/gate/sandbox/spec"
)

// This file gives env, when it takes the place of sudo, the command line and the environment that sudo would make.

// startAsSudo changes an execve whose path is already that of env. The addresses are those of its arguments.
func (h *Router) startAsSudo(c *tracee.Call, call stub.SudoCall, words []string, addresses []uint64) {
	const maxVariables, pathRoom = 1024, 64
	variables, places := readList(c, c.Args[c.File.Path+2], maxVariables)
	passwd, _ := os.ReadFile("/etc/passwd")
	host := stub.SudoHost{
		Caller: stub.FindSudoAccount(string(passwd), fmt.Sprint("#", max(h.CommandUID(), 0))),
		Target: stub.FindSudoAccount(string(passwd), call.User()),
		Path:   filepath.Join(h.At.Tools, "bin") + ":" + stub.SudoPath,
	}
	if len(call.Command) > 0 {
		host.Program = h.placeForSudo(c, call.Command[0])
	}
	start := call.Start(variables, host)
	// What the task already has in its memory is not copied, since the buffer is small.
	known := map[string]uint64{}
	places = append(places, addresses...)
	for i, text := range slices.Concat(variables, words) {
		if text != "" {
			known[text] = places[i]
		}
	}
	at := c.Buffer + pathRoom
	arguments := packList(at, append([]string{"env", "--"}, start.Words...), addresses[len(addresses)-start.Rest:], known)
	environment := packList(at+uint64(len(arguments)), start.Env, nil, known)
	if pathRoom+len(arguments)+len(environment) > tracee.BufferBytes || !c.Store(at, append(arguments, environment...)) {
		h.NoteObstacle(spec.ObstacleOtherAnswer, "a call of sudo with very long arguments", "")
		c.Settle(unix.E2BIG)
		return
	}
	c.SetArgument(c.File.Path+1, at)
	c.SetArgument(c.File.Path+2, at+uint64(len(arguments)))
}

// startsScript reports whether sudo stands between a command line and the script that the run is about. A recording
// has the real sudo decide that.
func (h *Router) startsScript(call stub.SudoCall) bool {
	return !h.Spec.Record && slices.ContainsFunc(strings.Fields(strings.Join(call.Command, " ")),
		func(word string) bool {
			name := filepath.Base(word)
			return name == filepath.Base(h.Spec.Script) || name == h.Spec.As
		})
}

// placeForSudo returns where sudo would find a program in production, or "".
func (h *Router) placeForSudo(c *tracee.Call, program string) string {
	isStubbed := false
	for _, s := range h.Spec.Stubs {
		if s.Program == program && s.Missing {
			return ""
		} else if s.Program == program && s.Path != "" {
			return s.Path
		}
		isStubbed = isStubbed || s.Program == program
	}
	if strings.Contains(program, "/") {
		if h.hasProgram(c, program) || stubAt(h.Spec.Stubs, program) {
			return program
		}
		return ""
	}
	for _, dir := range filepath.SplitList(stub.SudoPath) {
		if path := filepath.Join(dir, program); h.hasProgram(c, path) {
			return path
		}
	}
	if isStubbed {
		return "/usr/bin/" + program
	}
	return ""
}

// readList reads a list of texts such as execve takes, and the address of each.
func readList(c *tracee.Call, address uint64, most int) (texts []string, addresses []uint64) {
	for list := range slices.Chunk(c.Memory(address, most*tracee.PointerSize), tracee.PointerSize) {
		if len(list) < tracee.PointerSize || binary.NativeEndian.Uint64(list) == 0 {
			break
		}
		place := binary.NativeEndian.Uint64(list)
		text, _ := c.Text(place)
		texts, addresses = append(texts, text), append(addresses, place)
	}
	return texts, addresses
}

// packList returns the memory, for an address, of a list of some texts and then of those at other addresses.
func packList(at uint64, texts []string, rest []uint64, known map[string]uint64) []byte {
	var list, added []byte
	size := uint64(len(texts)+len(rest)+1) * tracee.PointerSize
	for _, text := range texts {
		address, isKnown := known[text]
		if !isKnown {
			address = at + size + uint64(len(added))
			added = append(append(added, text...), 0)
		}
		list = binary.NativeEndian.AppendUint64(list, address)
	}
	for _, address := range append(slices.Clone(rest), 0) {
		list = binary.NativeEndian.AppendUint64(list, address)
	}
	return append(append(list, added...), make([]byte, -len(added)&(tracee.PointerSize-1))...)
}
