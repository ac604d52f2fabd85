package stub

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gate/gate/sandbox/internal/match"
	"github.com/gate/gate/sandbox/spec"
)

// This file answers calls in the helper, so that a call starts only the printer. A stub that reads its input, or reads
// or writes a file, must do so as a process of the command's, and so starts the gate's binary.

// isHeld reports whether the helper answers for a program. It answers all of a program's calls or none, so that they are
// counted in one place.
func isHeld(program string, stubs []spec.Stub) bool {
	for i := range stubs {
		s := &stubs[i]
		if s.Program == program &&
			(s.HasStdin || len(s.Reads)+len(s.Creates) > 0 || len(s.Out)+len(s.Err) > maxPrinted) {
			return false
		}
	}
	return hasPrinter()
}

// Held holds the answers of one sandbox's programs. It is not safe for concurrent use.
type Held struct {
	stubs   []spec.Stub
	table   *match.Table
	start   start
	log     *os.File
	printer string // its path
}

// PreparePrograms is called before the command runs, with its whole environment in the spec. It makes the files that the
// stubs share in the scratch folder. The caller must close the result.
func PreparePrograms(s *spec.Spec, tools, scratch, mirror string) (*Held, error) {
	h := &Held{stubs: s.Stubs, table: match.NewTable(s.Stubs, programRule), start: newStart(s.Env, mirror)}
	h.printer = filepath.Join(tools, Printer)
	for _, name := range []string{CallLog, CallCounts} {
		// A command may give up root before it calls a stub.
		file := filepath.Join(scratch, name)
		if err := os.WriteFile(file, nil, 0o644); err != nil {
			return nil, err
		}
		if err := os.Chmod(file, 0o666); err != nil {
			return nil, err
		}
	}
	err := h.start.save(scratch)
	if err == nil {
		h.log, err = os.OpenFile(filepath.Join(scratch, CallLog), os.O_WRONLY|os.O_APPEND, 0)
	}
	return h, err
}

// Close may be called on nil.
func (h *Held) Close() {
	if h != nil {
		h.log.Close()
	}
}

// Answer takes the command line and the environment with which the printer has started, and a function that returns its
// working folder. It counts and logs the call, and returns what to put at AnswerAddress, or nil if that is no stub's call.
func (h *Held) Answer(words, env []string, folder func() string) []byte {
	// A gate that runs as the command has printers of its own.
	if len(words) < 3 || words[0] != h.printer {
		return nil
	}
	first, err := strconv.Atoi(strings.TrimPrefix(words[1], Flag+"="))
	if err != nil || first < 0 || first >= len(h.stubs) {
		return nil
	}
	program, c := h.stubs[first].Program, call{args: words[3:], env: byName(env)}
	own, isExact := map[int]*spec.Stub{}, false
	for i := range h.stubs {
		if s := &h.stubs[i]; s.Program == program {
			own[i], isExact = s, isExact || s.IsExact()
		}
	}
	if isExact {
		c.dir = folder()
		h.start.describe(&c)
	}
	index := h.table.Take(func(i int, _ match.Rule) bool { return own[i] != nil && answers(own[i], &c) })
	if index >= 0 {
		h.log.WriteString(logLine(program, &c, index, nil))
		return packAnswer(own[index].Status, own[index].Delay, own[index].Out, own[index].Err)
	}
	var miss *spec.Miss
	if isExact {
		miss = nearest(own, &c)
	}
	h.log.WriteString(logLine(program, &c, -1, miss))
	message := refusal(program, c.args)
	return packAnswer(unmatchedStatus, 0, nil, []byte(message[:min(len(message), maxPrinted)]))
}
