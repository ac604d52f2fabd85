package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/helper"
	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/rootfs"
)

const maxReruns = 8

// Box is one sandbox. It runs its command once.
type Box struct {
	// OnIdle, if it is set and Watch.Idle is too, is called during Run when the command has come to do nothing but wait.
	OnIdle func()

	pool    *Pool
	request helper.Request
	process *os.Process
	conn    *helper.Conn
}

// start launches the helper and waits until it has set the sandbox up.
func (b *Box) start(ctx context.Context) error {
	level := b.request.Level
	ours, theirs, err := socketPair()
	if err != nil {
		return fmt.Errorf("cannot make a socket for the sandbox: %w", err)
	}
	defer theirs.Close()
	b.process, err = os.StartProcess(helperProgram(b.request.Layout), []string{"gate", helper.Flag}, &os.ProcAttr{
		Env:   []string{"GOTRACEBACK=crash", "GOMAXPROCS=2"},
		Files: []*os.File{theirs, nil, os.Stderr},
		Sys:   helperAttributes(level),
	})
	if err != nil {
		ours.Close()
		errno, _ := errors.AsType[syscall.Errno](err)
		if level.UsesCopy() || errno == unix.EAGAIN || errno == unix.ENOMEM || errno == unix.EMFILE {
			return fmt.Errorf("cannot start the sandbox's helper: %w", errno)
		}
		return unavailable(level, fmt.Errorf("cannot make namespaces: %w", errno))
	}
	theirs.Close()
	b.conn = helper.NewConn(ours)
	if err := b.conn.SetUp(ctx, b.request); err != nil {
		b.Close()
		return explain(level, err)
	}
	b.pool.count(func(p *Pool) { p.created++ })
	return nil
}

func socketPair() (ours, theirs *os.File, err error) {
	fds, err := closeOnExecSocketPair()
	if err != nil {
		return nil, nil, err
	}
	// Deadlines work only on a socket that does not block.
	if err := unix.SetNonblock(fds[0], true); err != nil {
		return nil, nil, err
	}
	return os.NewFile(uintptr(fds[0]), "sandbox"), os.NewFile(uintptr(fds[1]), "sandbox"), nil
}

// Run runs the command. An error is the sandbox's, never the command's.
//
// At the User level, if a write meets a read-only folder, that folder gets a layer and the command is run again
// from the start in a new sandbox.
func (b *Box) Run(ctx context.Context) (*Result, error) {
	for reruns := 0; ; reruns++ {
		request := &b.request
		b.conn.OnIdle = b.OnIdle
		result, err := b.conn.Run(ctx, request.Spec)
		if err != nil {
			return nil, err
		}
		askHost(request.Level, &result.Effects)
		rerun := false
		// What was sent on the host's network must not be sent twice.
		if request.Level == User && reruns < maxReruns && !request.Spec.ReachesOut() {
			request.Spec, request.Layout, rerun = rootfs.Widen(request.Spec, request.Layout, result.Effects.Denied)
		}
		if !rerun {
			general := caveats(request.Level, result.Traced, request.Spec.HostNetwork)
			result.Open = slices.Concat(general, result.Open, request.Layout.Caveats)
			return result, nil
		}
		b.Close()
		if err := b.start(ctx); err != nil {
			return nil, err
		}
	}
}

// Close removes the sandbox in the background. Pool.Close waits for that to finish.
func (b *Box) Close() {
	if b.conn == nil {
		return
	}
	b.conn.Close()
	b.conn = nil
	process, home, pool := b.process, b.request.Layout.Home, b.pool
	pool.count(func(p *Pool) { p.teardown.Add(1) })
	go func() {
		err := reap(process, home)
		pool.count(func(p *Pool) {
			if err != nil {
				p.left = append(p.left, err.Error())
			}
			p.teardown.Done()
		})
	}()
}

func reap(process *os.Process, home string) error {
	const grace = 10 * time.Second
	gone := make(chan struct{})
	go func() {
		process.Wait()
		close(gone)
	}()
	defer time.AfterFunc(grace, func() { process.Kill() }).Stop()
	select {
	case <-gone:
	case <-time.After(2 * grace):
		return fmt.Errorf("process %d does not die; look for a dead network mount", process.Pid)
	}
	if home == "" {
		return nil
	}
	// A helper that was killed has left its folder.
	if err := hostfs.RemoveTree(home); err != nil {
		return fmt.Errorf("cannot remove %s: %w", home, err)
	}
	return nil
}
