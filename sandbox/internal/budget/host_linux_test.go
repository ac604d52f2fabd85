package budget

import (
	"maps"
	"os"
	"path/filepath"
	"testing"
)

func TestTheTightestLimitDecidesWhatIsFree(t *testing.T) {
	machine := map[string]string{
		"proc/meminfo": "MemTotal:  9000 kB\nMemFree:  10 kB\nMemAvailable:    1000 kB\n",
		"proc/loadavg": "0.00 0.00 0.00 1/10 99\n", "proc/sys/kernel/pid_max": "32768\n",
		"proc/sys/kernel/threads-max": "110\n",
	}
	const unified = "30 20 0:26 / /cg rw - cgroup2 cgroup2 rw\n"
	for name, c := range map[string]struct {
		files         map[string]string
		memory, tasks int64
	}{
		"no cgroups": {nil, 1000 << 10, 100},
		"few ids":    {map[string]string{"proc/sys/kernel/pid_max": "350\n"}, 1000 << 10, 40},
		"version 2, limited above": {map[string]string{
			"proc/self/mountinfo": unified, "proc/self/cgroup": "0::/a/b\n",
			"cg/a/b/memory.max": "max\n", "cg/a/b/pids.max": "90\n", "cg/a/b/pids.current": "5\n",
			"cg/a/memory.max": "9000\n", "cg/a/memory.high": "8000\n", "cg/a/memory.current": "7000\n",
			"cg/a/memory.stat": "anon 4000\nfile 3000\ninactive_file 2000\nactive_file 500\nshmem 500\n",
			"cg/a/pids.max":    "50\n", "cg/a/pids.current": "20\n",
		}, 3500, 30},
		"version 2, from outside its namespace": {map[string]string{
			"proc/self/mountinfo": unified, "proc/self/cgroup": "0::/../b\n",
			"cg/b/pids.max": "1\n", "b/pids.max": "1\n",
		}, 1000 << 10, 100},
		"version 1, in a container": {map[string]string{
			"proc/self/mountinfo": "30 20 0:26 /pod /m rw - cgroup cgroup rw,memory\n" +
				"31 20 0:27 /pod /p rw - cgroup cgroup rw,cpu,pids\n",
			"proc/self/cgroup":          "4:memory:/pod/x\n3:cpu,pids:/pod\n",
			"m/x/memory.limit_in_bytes": "9223372036854771712\n",
			"m/memory.limit_in_bytes":   "5000\n", "m/memory.usage_in_bytes": "4000\n",
			"m/memory.stat": "inactive_file 1\ntotal_inactive_file 1000\n",
			"p/pids.max":    "12\n", "p/pids.current": "4\n",
		}, 2000, 8},
	} {
		root, files := t.TempDir(), maps.Clone(machine)
		maps.Copy(files, c.files)
		for path, text := range files {
			path = filepath.Join(root, path)
			os.MkdirAll(filepath.Dir(path), 0o755)
			if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got, want := newHost(root).free(nil), (amounts{c.memory, c.tasks, plenty}); got != want {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}
