package sandbox

import (
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/spec"
)

// mountFUSE mounts an empty file system that calls lookUp for each name that is asked for. See fuse(4).
func mountFUSE(t *testing.T, dir string, lookUp func(name string)) {
	const opLookUp, opForget, opGetAttr, opStatfs, opInit, headerBytes, parallelLookUps = 1, 2, 3, 17, 26, 40, 1 << 18
	fd, err := unix.Open("/dev/fuse", unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err == nil {
		err = unix.Mount("test", dir, "fuse", 0, fmt.Sprintf("fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other", fd))
	}
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip("this machine lacks FUSE: ", err)
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { unix.Unmount(dir, unix.MNT_DETACH) })
	order := binary.NativeEndian
	answer := func(request []byte) {
		words, errno := make([]uint32, 26), int32(0)
		switch order.Uint32(request[4:]) {
		case opForget:
			return
		case opInit:
			words = []uint32{7, 25, 0, parallelLookUps, 0, 4096}
		case opGetAttr:
			words[4], words[19], words[20] = 1, unix.S_IFDIR|0o755, 2 // the inode, the mode and the links
		case opStatfs:
			words = words[:20]
			words[10], words[11] = 4096, 255 // the sizes of a block and of a name
		case opLookUp:
			lookUp(unix.ByteSliceToString(request[headerBytes:]))
			words, errno = nil, -int32(unix.ENOENT)
		default:
			words, errno = nil, -int32(unix.ENOSYS)
		}
		reply, _ := binary.Append(nil, order, []int32{int32(16 + 4*len(words)), errno})
		reply, _ = binary.Append(append(reply, request[8:16]...), order, words)
		unix.Write(fd, reply)
	}
	go func() {
		for {
			request := make([]byte, 16<<10)
			if _, err := unix.Read(fd, request); err == nil {
				go answer(request)
			} else if err != unix.EINTR && err != unix.ENOENT {
				return
			}
		}
	}()
}

// A script tests for a stale mount by having a child look at it, and giving up on that child.
func TestAChildThatWaitsOnARemoteMountIsNotBlamedOnItsParent(t *testing.T) {
	t.Parallel()
	if !hasOwnMounts(t) {
		return
	}
	inSeries(t, confining, func(s *series) {
		dir, parentWentOn, timeout := s.TempDir(), make(chan struct{}), time.Second
		if s.pool.Level() == spec.Full {
			timeout = 30 * time.Second
		}
		var mu sync.Mutex
		stalled, wentOn := false, sync.OnceFunc(func() { close(parentWentOn) })
		mountFUSE(s.T, dir, func(name string) {
			if name == "next" {
				wentOn()
			} else if name == "slow" {
				select {
				case <-parentWentOn:
				case <-time.After(timeout):
					mu.Lock()
					defer mu.Unlock()
					stalled = true
				}
			}
		})
		s.run(fmt.Sprintf("env test -d %s/slow & sleep 0.3; env test -d %[1]s/next || wait", dir))
		excused := slices.ContainsFunc(s.last.Effects.Obstacles, func(o spec.Obstacle) bool { return o.Doubt })
		mu.Lock()
		defer mu.Unlock()
		if stalled && (!excused || s.pool.Level() == spec.Full) {
			s.Errorf("the parent was held up, with the obstacles %v", s.last.Effects.Obstacles)
		}
	})
}
