//go:build stress

package stress

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/gate/gate/gate/verdict"
)

// This file has legs try to take all of the machine's memory and processes, with no cap of their own in the way.

const cgroups = "/sys/fs/cgroup"

const greedyScript = `import os, sys, time
kind, held = sys.argv[1], []
hidden = os.memfd_create("hidden")
while kind != "modest":
    if kind == "memory":
        held.append(b"x" * (4 << 20))
    elif kind == "hidden":
        os.write(hidden, b"x" * (4 << 20))
    elif os.fork() == 0:
        time.sleep(0 if kind == "zombies" else 600)
        os._exit(0)
print("done")
`

// startService starts a process that the OOM killer would choose before any of the legs, if it went by size.
func startService(t *testing.T) {
	service := exec.Command(python3, "-c", `held = b"x" * (1100 << 20); print(flush=True); input()`)
	input, err := service.StdinPipe()
	must(t, err)
	output, err := service.StdoutPipe()
	must(t, err)
	must(t, service.Start())
	_, err = bufio.NewReader(output).ReadString('\n')
	must(t, err)
	t.Cleanup(func() {
		fmt.Fprintln(input)
		if err := service.Wait(); err != nil {
			t.Errorf("the service: %v", err)
		}
	})
}

func oomKills(t *testing.T) string {
	text, err := os.ReadFile("/proc/vmstat")
	must(t, err)
	_, rest, _ := strings.Cut(string(text), "\noom_kill ")
	count, _, _ := strings.Cut(rest, "\n")
	return count
}

// runGreedy runs a leg of each kind at once, in a cgroup with a limit if one is given, as "FILE VALUE". Each leg but
// the modest one must be inconclusive for want of the resource.
func runGreedy(t *testing.T, level, limit, resource string, kinds ...string) {
	plan := fmt.Sprintf("subject = 'greedy.py'\npython = '%s'\ntimeout = '2m'\nstdout.contains = 'done'\n"+
		"max_processes = 20000\nmax_memory = '64GiB'\n", python3)
	for i, kind := range kinds {
		plan += fmt.Sprintf("[[leg]]\nname = '%s %d'\nargs = '%[1]s'\n", kind, i)
	}
	dir := fill(t, t.TempDir(), map[string]string{"greedy.py": greedyScript, "gate.toml": plan})
	command := exec.Command(gateBinary, "run", "--isolation", level, "-j", fmt.Sprint(len(kinds)), "--json", "-")
	command.Dir = dir
	if file, value, limited := strings.Cut(limit, " "); limited {
		group, err := os.MkdirTemp(cgroups, "gate-")
		must(t, err)
		defer os.Remove(group)
		must(t, os.WriteFile(group+"/"+file, []byte(value), 0))
		folder, err := os.Open(group)
		must(t, err)
		defer folder.Close()
		command.SysProcAttr = &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(folder.Fd())}
	}
	output, _ := command.Output()
	var v verdict.Verdict
	if err := json.Unmarshal(output, &v); err != nil || v.Verdict != verdict.Inconclusive || len(v.Legs) != len(kinds) {
		t.Fatalf("%v, %v: %.3000s", command.ProcessState, err, output)
	}
	for i, leg := range v.Legs {
		stopped := slices.ContainsFunc(leg.Checks, func(c verdict.Check) bool {
			return strings.Contains(c.Detail, "the host was short of "+resource)
		})
		if kinds[i] == "modest" && leg.Status != verdict.StatusPass ||
			kinds[i] != "modest" && (leg.Status != verdict.StatusUnknown || !stopped) {
			t.Errorf("%s: %+v", leg.Name, leg.Checks)
		}
	}
}

func TestGreedyLegsLeaveTheHostEnough(t *testing.T) {
	startService(t)
	for _, level := range levels {
		t.Run(level, func(t *testing.T) {
			before := oomKills(t)
			runGreedy(t, level, "", "memory", "memory", "memory", "memory", "memory", "modest")
			runGreedy(t, level, "memory.max 300M", "memory", "memory", "memory")
			runGreedy(t, level, "", "processes", "children", "zombies", "modest")
			runGreedy(t, level, "pids.max 100", "processes", "children", "zombies")
			if after := oomKills(t); after != before {
				t.Errorf("the OOM killer's count went from %s to %s", before, after)
			}
		})
	}
	// No poll can see this memory as the leg's, so it may be left to the OOM killer.
	t.Run("hidden memory", func(t *testing.T) {
		runGreedy(t, "full", "", "memory", "hidden")
		runGreedy(t, "landlock", "memory.max 300M", "memory", "hidden")
		t.Logf("the OOM killer has run %s times", oomKills(t))
	})
}
