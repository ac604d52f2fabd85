package sandbox

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gate/gate/sandbox/internal/confine"
)

// caveats says what a level leaves open on this kernel, and what it changes for a command.
func caveats(level Level, traced, hostNetwork bool) []string {
	var sentences []string
	if !traced {
		sentences = append(sentences, Untraced)
	}
	if hostNetwork && level != None {
		sentences = append(sentences, "the host's network was open: what was sent on it was real")
	}
	switch level {
	case None:
		return append(sentences, noIsolation)
	case Landlock:
		sentences = append(sentences,
			"the run was in a copy of the working folder; System V IPC, "+
				"message queues and other processes' priorities were the host's")
		if version, _ := confine.LandlockVersion(); version < 6 && traced {
			sentences = append(sentences,
				"this kernel's Landlock does not hold signals in, and only those sent by kill(2) were stopped")
		}
	default:
		view := "the sandbox showed only its own processes and a few devices"
		if !hostNetwork {
			view += ", and no network but lo"
		}
		sentences = append(sentences, view+"; df showed its cap, and root had few privileges")
	}
	switch {
	case traced:
		return sentences
	case level == Full:
		return append(sentences,
			"with no tracer, FIFOs, locks and Unix sockets stayed open on any mount that takes no overlay")
	}
	open := []string{"FIFOs", "locks", "Unix sockets"}
	if level == Landlock {
		open = untracedChannels(hostNetwork)
	}
	return append(sentences, fmt.Sprintf("with no tracer these stayed open to the host: %s", strings.Join(open, ", ")))
}

func untracedChannels(hostNetwork bool) []string {
	version, _ := confine.LandlockVersion()
	open := []string{"reading FIFOs", "locks"}
	// These are the versions of the Landlock ABI from which the kernel closes each host channel.
	closedFrom := map[string]int{
		"truncation": 3, "TCP": 4, "signals": 6, "abstract sockets": 6, "Unix sockets": 9, "UDP": 10,
	}
	for channel, closedAt := range closedFrom {
		if version < closedAt && !(hostNetwork && (channel == "TCP" || channel == "UDP")) {
			open = append(open, channel)
		}
	}
	slices.Sort(open)
	return open
}
