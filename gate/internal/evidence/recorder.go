package evidence

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/subject"
)

// Recorder is a Source that makes a leg's own run a real one, and has it recorded.
type Recorder struct{ Source }

// Result leaves every other run as it is.
func (r *Recorder) Result(ctx context.Context, request Request) (*sandbox.Result, error) {
	if request.Role.Kind != Own {
		return r.Source.Result(ctx, request)
	}
	spec := &request.Spec
	spec.Record, spec.HostNetwork, spec.Watch.Inputs = true, true, subject.Sources(request.Script.Reading)
	spec.Writable = append(spec.Writable, request.Script.Reading.Strings...)
	// A replay starts on a whole second, so this run must too. It is the next, so that no file is from the future.
	spec.Clock = sandbox.Clock{Set: true, Start: time.Now().Truncate(time.Second).Add(time.Second).UnixNano()}
	if os.Geteuid() != 0 {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		var err error
		if spec.Broker, err = sandbox.StartBroker(ctx, func(path string, args []string) bool {
			return mayRunOnHost(spec.Watch.Inputs, path, args)
		}); err != nil {
			return nil, err
		}
	}
	return r.Source.Result(ctx, request)
}

var (
	// readers are the tools that write no file, whatever their arguments.
	readers = strings.Fields("cat egrep fgrep grep head ls readlink stat tac tail test true wc [")
	// writers are programs whose purpose is to change files.
	writers = strings.Fields("chgrp chown dd install rsync shred su sudoedit tar truncate")
)

// mayRunOnHost keeps a script from making its own writes real, as it would with `sudo tee` or `sudo sh -c`.
func mayRunOnHost(sources sandbox.Sources, path string, args []string) bool {
	if name := filepath.Base(path); name != "sudo" && name != "doas" {
		return !slices.Contains(writers, name)
	}
	start := sandbox.SudoCommand(args)
	if slices.ContainsFunc(args[:start], func(option string) bool { return option == "-e" || option == "--edit" }) {
		return false
	}
	for _, word := range args[start:] {
		name := filepath.Base(word)
		// These come before the command that they start.
		isPrefix := slices.Contains([]string{"env", "timeout", "nice", "ionice"}, name) || strings.Contains(word, "=") ||
			strings.IndexAny(word, "-0123456789") == 0
		if !isPrefix {
			return slices.Contains(readers, name) || sources.IsSource(name) && !slices.Contains(writers, name)
		}
	}
	return true
}
