// Package sandbox runs one command in isolation, and returns its output and its effects.
//
// It protects a host from a well-meant but buggy program. It is not a jail for malware, and it hides nothing that
// the caller can read. It knows nothing of any language or of plans.
//
// A sandbox is made by this program started again as a helper, so a program that uses the package must call
// [Dispatch] first thing in main and in TestMain.
package sandbox

import (
	"strings"
	"sync/atomic"

	"github.com/gate/gate/sandbox/internal/helper"
	"github.com/gate/gate/sandbox/internal/stub"
)

// Untraced is the sentence in Result.Open for a run with no tracer.
const Untraced = "ptrace was not available: denied writes, programs, connections and imports were not seen"

// OwnersDiffer is the sentence in Result.Open for the level User.
const OwnersDiffer = "in a user namespace, other accounts' files and processes appeared to belong to nobody"

const noIsolation = "there was no isolation: writes outside the working folder, connections and signals were real"

var dispatched atomic.Bool

// Dispatch does the work of a helper or a stub, if args (normally os.Args) show that this process was started as
// one. If it returns true, the caller must exit with the code.
func Dispatch(args []string) (code int, handled bool) {
	dispatched.Store(true)
	switch {
	case len(args) == 2 && args[1] == helper.Flag:
		return helper.Serve(), true
	case len(args) > 2 && strings.HasPrefix(args[1], stub.Flag+"="):
		return stub.Answer(args[2], args[3:]), true
	}
	return 0, false
}
