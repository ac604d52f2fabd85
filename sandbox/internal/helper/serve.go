package helper

import (
	"fmt"
	"os"
	"os/signal"
	"runtime/metrics"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/budget"
	"github.com/gate/gate/sandbox/spec"
)

// Flag is the only argument of this program when it is started as a helper.
const Flag = "--sandbox-helper"

// maxReusedMemory is the most that a helper may have taken for itself and still make another sandbox. The kernel counts
// a helper's peak in that of each command that it starts.
const maxReusedMemory = 32 << 20

// MayReuse reports whether a sandbox may have a helper that makes others, before it or after it.
func MayReuse(level spec.Level, s *spec.Spec) bool {
	// With no isolation, or while recording, the command could change the helper. For a real connection, the helper's
	// resolver remembers the sandbox's /etc/hosts.
	return level != spec.None && !s.Record && len(s.Connect) == 0 && s.Limits.Memory >= 3*maxReusedMemory
}

// parent is a helper's view of the process that started it.
type parent struct {
	*Conn
	requests chan Request
	start    chan struct{}
	gone     chan struct{} // closed when the socket is
	kept     kept
	budget   *budget.Table
	oomScore oomScore
}

// listen passes the parent's messages on. It reads all the time, so that the end of the socket is seen during a run.
func (p *parent) listen() {
	defer close(p.gone)
	for {
		var request Request
		if p.decoder.Decode(&request) != nil {
			return
		}
		p.requests <- request
		if _, err := p.reader.ReadByte(); err != nil {
			return
		}
		p.start <- struct{}{}
	}
}

// Serve is the main function of a helper. Its standard input is the socket to the parent. It returns the exit code.
func Serve() int {
	// Only the closing of the socket ends a helper, since dying of a signal would skip the clean-up.
	// A handler, unlike SIG_IGN, is not passed on to the command.
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM)
	// The socket must not block, or the wait on it would hold a thread that the runtime keeps polling.
	unix.SetNonblock(0, true)
	shared := os.NewFile(3, "budget")
	table, err := budget.Map(shared)
	shared.Close()
	if err != nil {
		fmt.Fprintln(os.Stderr, "gate: a sandbox's helper cannot share memory with its parent:", err)
		return 1
	}
	p := &parent{
		budget: table, oomScore: openOOMScore(),
		Conn:     NewConn(os.NewFile(0, "parent")),
		requests: make(chan Request, 1), start: make(chan struct{}, 1), gone: make(chan struct{}),
	}
	go p.listen()
	for {
		select {
		case request := <-p.requests:
			if !serveSandbox(p, request) || ownMemory() > maxReusedMemory {
				return 0
			}
			p.sendReply(reply{})
		case <-p.gone:
			return 0
		}
	}
}

// ownMemory is all that the Go runtime has ever mapped at one time.
func ownMemory() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/total:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
