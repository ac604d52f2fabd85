package helper

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/confine"
	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/stub"
)

// ownsNetwork reports whether the command has a network namespace of its own.
func (h *helper) ownsNetwork() bool { return !h.Level.UsesCopy() && !h.Spec.HostNetwork }

// startNetwork starts the server for a spec that needs one. Its sockets must be made in the command's network
// namespace, so one thread stays there, and every run joins that namespace.
func (h *helper) startNetwork() (err error) {
	if !h.Spec.Serves() {
		return nil
	}
	inside := func(work func()) { work() }
	if h.ownsNetwork() {
		jobs, ready := make(chan func()), make(chan error)
		h.inNamespace = jobs
		onOwnThread(func() {
			var err error
			h.namespace, err = h.newNetwork()
			ready <- err
			for job := range jobs {
				job()
			}
		})
		if err := <-ready; err != nil {
			return model.LevelError("make a network namespace", err)
		}
		inside = func(work func()) {
			done := make(chan struct{})
			jobs <- func() {
				defer close(done)
				work()
			}
			<-done
		}
	}
	// The paths are resolved now, since the workspace is not safe for the server's threads to use later.
	resolved := map[string]string{}
	resolve := func(a model.Address) {
		if a.Network == "unix" {
			resolved[a.Host] = h.space.Outside(h.inside(a.Host))
		}
	}
	for _, s := range h.Spec.HTTP {
		resolve(s.At)
	}
	for _, s := range h.Spec.Sockets {
		resolve(s.At)
	}
	for _, a := range h.Spec.Connect {
		resolve(a)
	}
	h.network, err = stub.NewNetwork(&h.Spec, filepath.Join(h.space.Places().Scratch, "net"), inside, resolved)
	if err == nil {
		h.network.HostRoot = h.space.Places().HostRoot
	}
	return err
}

// stopNetwork gives up the network namespaces, once the server has been closed. It keeps one that is still as new,
// since making and removing one costs as much as all the mounts.
func (h *helper) stopNetwork() {
	if h.namespace != nil {
		close(h.inNamespace)
		h.namespace.Close()
	}
	if h.enteredPlain && h.seen.UsedNetwork() {
		if h.idleThread != nil {
			h.idleThread.end()
		}
		h.plainNetwork.Close()
		*h.kept = kept{}
	}
}

// enterNetwork puts the calling thread into the command's network namespace.
func (h *helper) enterNetwork() (err error) {
	switch {
	case h.namespace != nil:
		return unix.Setns(int(h.namespace.Fd()), unix.CLONE_NEWNET)
	case h.enteredPlain: // Each later run gets a new one.
		return confine.WithOwnNetwork()
	}
	if h.enteredPlain = true; h.plainNetwork != nil {
		return unix.Setns(int(h.plainNetwork.Fd()), unix.CLONE_NEWNET)
	}
	h.plainNetwork, err = h.newNetwork()
	return err
}

// newNetwork puts the calling thread into a new network namespace, and returns that.
func (h *helper) newNetwork() (*os.File, error) {
	if err := confine.WithOwnNetwork(); err != nil {
		return nil, err
	}
	return os.Open(h.space.Places().Proc + "/thread-self/ns/net")
}

func (h *helper) openings() confine.Openings {
	open := confine.Openings{HostNetwork: h.Spec.HostNetwork, Devices: h.Spec.Record, Sockets: h.Layout.Sockets}
	if h.network != nil {
		open.TCPPort, open.UDPPort = h.network.TCPPort, h.network.UDPPort
	}
	return open
}
