package process

import (
	"bytes"
	"fmt"
	"hash/fnv"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A mark lets a process's descendants be found after it has died. It is a soft RLIMIT_LOCKS, which Linux has not
// enforced since 2.4.25, and which passes through fork, execve, setsid and a cleared environment.

func markFor(name string) uint64 {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	return hash.Sum64()>>2 | 1<<62 // far above any limit that someone would set
}

// Mark gives this process, and all that it starts from now on, a mark that is made from a unique name.
func Mark(name string) {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_LOCKS, &limit) == nil {
		limit.Cur = markFor(name)
		unix.Setrlimit(unix.RLIMIT_LOCKS, &limit)
	}
}

// KillMarked kills every other process that has a mark. It gives up on any that will not die within a few seconds.
func KillMarked(name string) {
	mark := fmt.Appendf(nil, " %d ", markFor(name))
	for range 200 {
		found := false
		for _, listed := range List("/proc") {
			if !listed.Ended() && listed.PID != os.Getpid() && killIfMarked(listed.PID, mark) {
				found = true
			}
		}
		if !found {
			return
		}
		time.Sleep(10 * time.Millisecond) // One may have forked as it was being killed.
	}
}

func killIfMarked(pid int, mark []byte) bool {
	target, err := Open("/proc", pid)
	if err != nil {
		return false
	}
	defer target.Close()
	limits, _ := readAt(target.fd, "limits", make([]byte, 4096))
	return bytes.Contains(limits, mark) && target.Signal(unix.SIGKILL) == nil
}
