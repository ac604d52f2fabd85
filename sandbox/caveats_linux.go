package sandbox

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/confine"
	"github.com/gate/gate/sandbox/spec"
)

// caveats says what a level leaves open on this kernel, and what it changes for a command.
func caveats(level spec.Level, traced, hostNetwork bool) []string {
	var sentences []string
	add := func(applies bool, sentence string) {
		if applies {
			sentences = append(sentences, sentence)
		}
	}
	add(!traced, Untraced)
	if level == spec.None {
		return append(sentences, noIsolation)
	}
	add(hostNetwork, "the host's network was open: what was sent on it was real")
	add(level == spec.User, OwnersDiffer)
	add(os.Geteuid() == 0, "root had few privileges")
	add(level == spec.Landlock && traced, "the files that the script changed were copies, with this account as their owner")
	add(level != spec.Landlock && traced, "files had other inode numbers than on the host, and changed folders other link "+
		"counts")
	add(level != spec.Landlock && !kernelIsAtLeast(6, 6),
		"before Linux 6.6, a file that was changed lost its user.* attributes")
	add(level == spec.User && !kernelIsAtLeast(6, 6),
		"before Linux 6.6, removing a folder of the host's is inconclusive at this level")
	switch {
	case traced:
		return sentences
	case level == spec.Landlock:
		return append(sentences, "the run was in a copy of the working folder",
			"with no tracer these stayed open to the host: "+strings.Join(untracedChannels(hostNetwork), ", "))
	}
	sentences = append(sentences, "with no tracer, the script saw the sandbox's own processes, mounts, disk sizes "+
		"and network")
	if level == spec.Full {
		return append(sentences, "with no tracer, FIFOs, locks and Unix sockets stayed open on any mount that takes "+
			"no overlay")
	}
	return append(sentences, "with no tracer these stayed open to the host: FIFOs, locks, Unix sockets")
}

func kernelIsAtLeast(major, minor int) bool {
	var system unix.Utsname
	var has [2]int
	unix.Uname(&system)
	fmt.Sscanf(unix.ByteSliceToString(system.Release[:]), "%d.%d", &has[0], &has[1])
	return slices.Compare(has[:], []int{major, minor}) >= 0
}

func untracedChannels(hostNetwork bool) []string {
	version, _ := confine.LandlockVersion()
	open := []string{"reading FIFOs", "locks", "binding abstract sockets"}
	// These are the versions of the Landlock ABI from which the kernel closes each host channel.
	closedFrom := map[string]int{
		"truncation": 3, "TCP": 4, "abstract sockets": 6, "Unix sockets": 9, "UDP": 10,
	}
	for channel, closedAt := range closedFrom {
		if version < closedAt && !(hostNetwork && (channel == "TCP" || channel == "UDP")) {
			open = append(open, channel)
		}
	}
	slices.Sort(open)
	return open
}
