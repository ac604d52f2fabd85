package sandbox_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// runAtEachLevel runs a shell script in a new folder at every level that confines it, and passes on the result.
func runAtEachLevel(t *testing.T, script string, adjust func(*spec.Spec),
	test func(*testing.T, string, *spec.Result)) {
	for _, level := range []spec.Level{spec.Full, spec.User, spec.Landlock} {
		t.Run(string(level), func(t *testing.T) {
			s := spec.Spec{
				Args: []string{"/bin/sh", "-c", script}, Dir: sandbox.Resolve(t.TempDir()), Umask: 0o022,
				Env: []string{"PATH=/usr/bin:/bin"}, Timeout: time.Minute,
				Limits: spec.Limits{Output: 1 << 20, Disk: 1 << 20, Memory: 1 << 30, Tasks: 100},
			}
			adjust(&s)
			pool := sandbox.NewPool(level)
			defer pool.Close()
			box, err := pool.Prepare(t.Context(), s)
			if _, lacking := errors.AsType[*spec.UnavailableError](err); lacking && os.Getenv("CI") != "true" {
				t.Skip(err)
			} else if err != nil {
				t.Fatal(err)
			}
			defer box.Close()
			result, err := box.Run(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			test(t, s.Dir, result)
		})
	}
}

func TestObstaclesAreValuesWithTheirSentences(t *testing.T) {
	makeFIFO := func(s *spec.Spec) {
		if err := unix.Mkfifo(s.Dir+"/fifo", 0o600); err != nil {
			t.Fatal(err)
		}
	}
	// SIGWINCH would do nothing to the test's own process.
	script := fmt.Sprintf("kill -WINCH %d; echo x 1<>fifo", os.Getpid())
	runAtEachLevel(t, script, makeFIFO, func(t *testing.T, dir string, result *spec.Result) {
		want := []spec.Obstacle{
			{Kind: spec.ObstacleBlockedSignal, PID: os.Getpid()},
			{Kind: spec.ObstacleClosedFIFO, Path: dir + "/fifo"},
		}
		e := result.Effects
		if !slices.Equal(e.Obstacles, want) || !slices.Equal(e.Hindered, []string{want[0].String(), want[1].String()}) {
			t.Errorf("got %+v and %q", e.Obstacles, e.Hindered)
		}
	})
}

func TestOnEndedComesOnceAfterTheLastRun(t *testing.T) {
	pool := sandbox.NewPool(spec.None)
	defer pool.Close()
	log := t.TempDir() + "/runs"
	box, err := pool.Prepare(t.Context(), spec.Spec{
		Args: []string{"/bin/sh", "-c", `printf x >>"$0"`, log}, Dir: sandbox.Resolve(t.TempDir()), Umask: 0o022,
		Runs: 3, Accept: []int{0}, Timeout: time.Minute,
		Limits: spec.Limits{Output: 1 << 20, Disk: 1 << 20, Memory: 1 << 30, Tasks: 100},
	})
	if err != nil {
		t.Fatal(err)
	}
	defer box.Close()
	var seen []string
	box.OnEnded = func() {
		runs, _ := os.ReadFile(log)
		seen = append(seen, string(runs))
	}
	if _, err := box.Run(t.Context()); err != nil || !slices.Equal(seen, []string{"xxx"}) {
		t.Errorf("got %q and %v", seen, err)
	}
}

func TestOnlyTheCachesThatTheSpecNamesAreLeftOut(t *testing.T) {
	caches := func(s *spec.Spec) { s.Caches = []spec.Cache{{Folder: "cache", Extension: ".bin"}} }
	script := "mkdir cache; touch cache/a.bin cache/a.bin.1 cache/a.txt a.bin"
	runAtEachLevel(t, script, caches, func(t *testing.T, dir string, result *spec.Result) {
		var got []string
		for _, write := range result.Effects.Writes {
			got = append(got, write.Path)
		}
		if want := []string{dir + "/a.bin", dir + "/cache/a.txt"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestRootKeepsOnlyItsRightsOverFilesAndProcesses(t *testing.T) {
	runAtEachLevel(t, "grep -E '^Cap(Prm|Inh|Amb)' /proc/self/status", func(*spec.Spec) {},
		func(t *testing.T, _ string, result *spec.Result) {
			var permitted uint64
			if os.Geteuid() == 0 {
				permitted = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID |
					1<<unix.CAP_KILL | 1<<unix.CAP_SETGID | 1<<unix.CAP_SETUID
			}
			want := fmt.Sprintf("CapInh:\t%016x\nCapPrm:\t%016x\nCapAmb:\t%016x\n", 0, permitted, 0)
			if got := string(result.Stdout.Data); got != want {
				t.Errorf("got\n%swant\n%s", got, want)
			}
		})
}
