package helper

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/confine"
	"github.com/gate/gate/sandbox/internal/stub"
	"github.com/gate/gate/sandbox/spec"
)

// namespaces owns the network namespaces of one sandbox.
type namespaces struct {
	proc         string // where the real /proc is
	kept         *kept
	served       *os.File    // the namespace that has the server, if there is one
	jobs         chan func() // work for the thread that stays there
	enteredPlain bool        // a command has been started in kept.plainNetwork
}

// serve makes the namespace for a command that has a server. The server's sockets must be made in it, so one thread
// stays there, and every run joins it. The result runs a function on that thread.
func (n *namespaces) serve() (inside func(func()), err error) {
	jobs, ready := make(chan func()), make(chan error)
	n.jobs = jobs
	onOwnThread(func() {
		var err error
		n.served, err = n.create()
		ready <- err
		for job := range jobs {
			job()
		}
	})
	if err := <-ready; err != nil {
		return nil, spec.LevelError("make a network namespace", err)
	}
	return func(work func()) {
		done := make(chan struct{})
		jobs <- func() {
			defer close(done)
			work()
		}
		<-done
	}, nil
}

// release gives up the namespaces, once the server has been closed. It keeps one that is still as new, since making and
// removing one costs as much as all the mounts.
func (n *namespaces) release(usedNetwork bool) {
	if n.served != nil {
		close(n.jobs)
		n.served.Close()
	}
	if n.enteredPlain && usedNetwork {
		if n.kept.idleThread != nil {
			n.kept.idleThread.end()
		}
		n.kept.plainNetwork.Close()
		*n.kept = kept{}
	}
}

// enter puts the calling thread into the command's network namespace.
func (n *namespaces) enter() (err error) {
	switch {
	case n.served != nil:
		return unix.Setns(int(n.served.Fd()), unix.CLONE_NEWNET)
	case n.enteredPlain: // Each later run gets a new one.
		return confine.WithOwnNetwork()
	}
	n.enteredPlain = true
	if n.kept.plainNetwork != nil {
		return unix.Setns(int(n.kept.plainNetwork.Fd()), unix.CLONE_NEWNET)
	}
	n.kept.plainNetwork, err = n.create()
	return err
}

// create puts the calling thread into a new network namespace, and returns that.
func (n *namespaces) create() (*os.File, error) {
	if err := confine.WithOwnNetwork(); err != nil {
		return nil, err
	}
	return os.Open(n.proc + "/thread-self/ns/net")
}

// startNetwork starts the server for a spec that needs one, and otherwise returns nil.
func startNetwork(box *sandbox, namespaces *namespaces) (network *stub.Network, err error) {
	if !box.spec.Serves() {
		return nil, nil
	}
	inside := func(work func()) { work() }
	if box.ownsNetwork() {
		inside, err = namespaces.serve()
		if err != nil {
			return nil, err
		}
	}
	at := box.space.Places()
	resolve := func(path string) string { return box.space.Outside(insidePath(box.space, path)) }
	network, err = stub.NewNetwork(box.spec, filepath.Join(at.Scratch, "net"), inside, resolve)
	if err == nil {
		network.HostRoot = at.HostRoot
	}
	return network, err
}

// ownsNetwork reports whether the command has a network namespace of its own.
func (s *sandbox) ownsNetwork() bool { return !s.level.UsesCopy() && !s.spec.HostNetwork }
