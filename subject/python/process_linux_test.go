package python

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestProbeDiesWithTheGate(t *testing.T) {
	if python := os.Getenv("GATE_TEST_HANGING_PYTHON"); python != "" {
		p, err := readerFor(t, Options{}).probe(t.Context(), python, nil, []string{})
		must(t, err)
		// Busy, as an idle probe would end anyway when its stdin closes.
		_, err = p.requests.Write(encodeMessage([]string{"codec_name", script("decode"), "hang"}))
		must(t, err)
		fmt.Println(p.cmd.Process.Pid)
		<-p.exited
		return
	}
	t.Parallel()
	gate := exec.Command(os.Args[0], "-test.run=^TestProbeDiesWithTheGate$")
	gate.Env = append(os.Environ(), "GATE_TEST_HANGING_PYTHON="+troubledPython(t))
	stdout, err := gate.StdoutPipe()
	must(t, err)
	must(t, gate.Start())
	var pid int
	_, err = fmt.Fscanln(bufio.NewReader(stdout), &pid)
	gate.Process.Kill()
	gate.Wait()
	must(t, err)

	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)); err != nil ||
			strings.Contains(string(stat), ") Z ") {
			return
		}
	}
	syscall.Kill(pid, syscall.SIGKILL)
	t.Error("the probe outlived the gate")
}

func TestProbeCannotDumpCore(t *testing.T) {
	t.Parallel()
	p, err := readerFor(t, Options{}).probe(t.Context(), python3(t).Path, nil, []string{})
	must(t, err)
	var core unix.Rlimit
	must(t, unix.Prlimit(p.cmd.Process.Pid, unix.RLIMIT_CORE, nil, &core))
	if core.Max > 1 {
		t.Errorf("the limit on core files is %+v", core)
	}
}

func TestMemoryCapIsAnErrorNotARefusal(t *testing.T) {
	t.Parallel()
	r := readerFor(t, Options{Python: python3(t).Path, Source: []byte(strings.Repeat("x = [a, b]\n", 1<<18))})
	r.limits.memory = 128 << 20
	_, err := r.read(t.Context(), "big.py")
	wantError(t, err, "the cap is 128 MiB")
}

func TestAccessTimeIsSpared(t *testing.T) {
	t.Parallel()
	path, long := write(t, t.TempDir()+"/a.py", "x = = 1\n"), time.Unix(1e9, 0)
	must(t, os.Chtimes(path, long, time.Now()))
	read(t, path, Options{Python: python3(t).Path})
	var stat unix.Stat_t
	must(t, unix.Stat(path, &stat))
	if got := time.Unix(stat.Atim.Unix()); !got.Equal(long) {
		t.Errorf("the access time moved to %v", got)
	}
}

func TestProbeIsTheOOMKillersFirstChoice(t *testing.T) {
	t.Parallel()
	p, err := readerFor(t, Options{}).probe(t.Context(), python3(t).Path, nil, []string{})
	must(t, err)
	score, err := os.ReadFile(fmt.Sprintf("/proc/%d/oom_score_adj", p.cmd.Process.Pid))
	if string(score) != "1000\n" {
		t.Errorf("its score is %q: %v", score, err)
	}
}
