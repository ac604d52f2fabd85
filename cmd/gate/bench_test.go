package main

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// These benchmarks are for `make bench`, which runs each once. They do their own repeating.

const tinyScript = "print('{\"up\": 1}')\n"

func fill(t testing.TB, dir string, files map[string]string) string {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// smallFiles makes a tree of count files of 1 KiB, a thousand to a folder.
func smallFiles(b *testing.B, dir string, count int) {
	for folder := range count / 1000 {
		files := map[string]string{}
		for i := range 1000 {
			files[fmt.Sprint(i)] = fmt.Sprintf("%1024d", folder*1000+i)
		}
		fill(b, filepath.Join(dir, fmt.Sprint(folder)), files)
	}
	syscall.Sync()
}

// timedCommand is a program with its arguments, and the exit code that shows that it did its work.
type timedCommand struct {
	args []string
	exit int
}

func gateCommand(exit int, args ...string) timedCommand {
	return timedCommand{append([]string{gateBinary}, args...), exit}
}

func shellCommand(script string) timedCommand {
	return timedCommand{[]string{"/bin/sh", "-ec", script}, 0}
}

func (c timedCommand) measure(b *testing.B, dir string) (seconds float64) {
	command := exec.Command(c.args[0], c.args[1:]...)
	command.Dir, command.Env = dir, append(testEnv(dir), "PYTHON="+python3)
	began := time.Now()
	err := command.Run()
	seconds = time.Since(began).Seconds()
	if command.ProcessState.ExitCode() != c.exit {
		b.Fatalf("%q: %v; want exit %d", c.args, err, c.exit)
	}
	return seconds
}

// peakMiB goes through Python, since a child of this process would inherit its high-water mark.
func (c timedCommand) peakMiB(b *testing.B, dir string) float64 {
	const wrapper = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), " +
		"0)[2].ru_maxrss, file=sys.stderr)"
	var kibibytes strings.Builder
	command := exec.Command(python3, append([]string{"-c", wrapper}, c.args...)...)
	command.Dir, command.Env, command.Stderr = dir, testEnv(dir), &kibibytes
	err := command.Run()
	peak, unreadable := strconv.ParseFloat(strings.TrimSpace(kibibytes.String()), 64)
	if err != nil || unreadable != nil {
		b.Fatalf("%v: %s", err, &kibibytes)
	}
	return peak / 1024
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// pair takes turns, so that a drift in the machine's speed falls on both alike.
func pair(b *testing.B, dir string, rounds int, ours, peer timedCommand) {
	ours.measure(b, dir)
	peer.measure(b, dir)
	var ourTimes, peerTimes, ratios []float64
	for range rounds {
		our := ours.measure(b, dir)
		their := peer.measure(b, dir)
		ourTimes, peerTimes, ratios = append(ourTimes, our), append(peerTimes, their), append(ratios, our/their)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ratios), "ratio")
	b.ReportMetric(1000*median(ourTimes), "gate-ms")
	b.ReportMetric(1000*median(peerTimes), "peer-ms")
}

func needPrograms(b *testing.B, programs ...string) {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			b.Skipf("the peer %s is not installed", program)
		}
	}
}

func legsPlan(count int) string {
	return fmt.Sprintf("subject = 'tiny.py'\npython = '%s'\nstdout.format = 'json'\n",
		python3) + strings.Repeat("[[leg]]\n", count)
}

// manyPlans gives each plan a folder and a script of its own.
func manyPlans(b *testing.B, dir string, count int) timedCommand {
	for i := range count {
		fill(b, filepath.Join(dir, "plans", fmt.Sprint(i)),
			map[string]string{"gate.toml": legsPlan(1), "tiny.py": fmt.Sprintf("%s# %d\n", tinyScript, i)})
	}
	return gateCommand(0, "test", "plans")
}

// shellCollector has two stubs and four text tools. With copies of echo for its programs, it does the same work.
const shellCollector = `#!/bin/sh
heat=$(diskctl 41 | head -n 1 | cut -d ' ' -f 1)
jobs=$(queuectl 3 | grep . | awk '{ for (i = 1; i <= NF; i++) sum += $i } END { printf "%.0f", sum }')
printf 'heat %s\njobs %s\n' "$heat" "$jobs"
`

const shellPlan = `subject = "c.sh"
stdout.format = "prometheus"
stub = [{ program = "diskctl", out = "41\n" }, { program = "queuectl", out = "3\n" }]
`

// withEchoes returns the start of a shell command, in which copies of echo stand for the stubbed programs.
func withEchoes(b *testing.B, dir string) string {
	shellCommand("mkdir -p bin; cp /bin/echo bin/diskctl; cp /bin/echo bin/queuectl").measure(b, dir)
	return `PATH=$PWD/bin:/usr/bin:/bin; `
}

// shellVariations gives the shell collector so many numbers that it has as many variations as are asked for.
func shellVariations(b *testing.B, dir string, count int) timedCommand {
	var queues strings.Builder
	for i := range 400 {
		fmt.Fprintf(&queues, "%d ", 1000+7*i)
	}
	fill(b, dir, map[string]string{
		"c.sh": shellCollector, "new.sh": shellCollector + "unused=0\n",
		"varied.toml": strings.Replace(shellPlan, `"3\n"`, `"`+queues.String()+`\n"`, 1),
	})
	return shellCommand(fmt.Sprintf(`"%s" run new.sh --plan varied.toml --baseline c.sh --variations %d | grep 'of %[2]d that were run'`,
		gateBinary, count))
}

func BenchmarkPeers(b *testing.B) {
	const bwrap = `bwrap --unshare-all --ro-bind / / --dev /dev --proc /proc --overlay-src "$PWD" --tmp-overlay "$PWD"`
	const tinyInBwrap = bwrap + ` "$PYTHON" tiny.py`
	dir := fill(b, b.TempDir(),
		map[string]string{"tiny.py": tinyScript, "bad.py": "def (\n", "legs.toml": legsPlan(100)})
	b.Run("legs-serial", func(b *testing.B) {
		needPrograms(b, "bwrap")
		pair(b, dir, 9, gateCommand(0, "run", "--plan", "legs.toml", "-j", "1"),
			shellCommand("for i in $(seq 100); do "+tinyInBwrap+"; done"))
	})
	b.Run("legs-parallel", func(b *testing.B) {
		needPrograms(b, "bwrap")
		pair(b, dir, 9, gateCommand(0, "run", "--plan", "legs.toml"), shellCommand("seq 100 | xargs -P2 -I{} "+tinyInBwrap))
	})
	b.Run("stubbed-calls", func(b *testing.B) {
		fill(b, dir, map[string]string{
			"calls.sh":   "#!/bin/sh\nfor i in $(seq 200); do diskctl heat $i; done\n",
			"calls.toml": "subject = 'calls.sh'\nstub = { program = 'diskctl', when = 'heat *', out = \"41\\n\" }\n",
		})
		pair(b, dir, 21, gateCommand(0, "run", "--plan", "calls.toml"), shellCommand(withEchoes(b, dir)+"/bin/sh calls.sh"))
	})
	fill(b, dir, map[string]string{"c.sh": shellCollector, "sh.toml": shellPlan, "shs.toml": shellPlan + strings.Repeat("[[leg]]\n", 100)})
	manyInBwrap := func(b *testing.B, count int) timedCommand {
		needPrograms(b, "bwrap")
		return shellCommand(fmt.Sprintf("%sseq %d | xargs -P2 -I{} %s /bin/sh c.sh", withEchoes(b, dir), count, bwrap))
	}
	b.Run("shell-legs", func(b *testing.B) {
		pair(b, dir, 9, gateCommand(0, "run", "--plan", "shs.toml"), manyInBwrap(b, 100))
	})
	b.Run("shell-variations", func(b *testing.B) { pair(b, dir, 5, shellVariations(b, dir, 300), manyInBwrap(b, 600)) })
	b.Run("record-calls", func(b *testing.B) {
		own := fill(b, b.TempDir(), map[string]string{
			"calls.sh": "#!/bin/sh\ni=0\nwhile [ $((i += 1)) -le 490 ]; do diskctl heat_$i $i; done\n",
		})
		start, replay := withEchoes(b, own), `"`+gateBinary+`" run; `
		pair(b, own, 3, shellCommand(start+`rm -rf gate.toml samples; "`+gateBinary+`" record calls.sh --yes`),
			shellCommand(start+replay+replay+"/bin/sh calls.sh"))
	})
	b.Run("200-plans", func(b *testing.B) {
		fill(b, dir, map[string]string{"200.toml": legsPlan(200)})
		pair(b, dir, 5, manyPlans(b, dir, 200), gateCommand(0, "run", "--plan", "200.toml"))
	})
	b.Run("one-run", func(b *testing.B) {
		pair(b, dir, 101, gateCommand(0, "run", "tiny.py", "--python", python3),
			timedCommand{[]string{python3, "tiny.py"}, 0})
	})
	b.Run("refusal", func(b *testing.B) {
		pair(b, dir, 101, gateCommand(2, "run", "bad.py", "--python", python3),
			timedCommand{[]string{python3, "-m", "py_compile", "bad.py"}, 1})
	})
	b.Run("read-library", func(b *testing.B) {
		// A copy, so that the peer's bytecode does not land in the real library.
		listing, err := exec.Command(python3, "-c", copyLibrary, filepath.Join(dir, "library")).Output()
		if err != nil {
			b.Fatal(err)
		}
		pair(b, dir, 9,
			gateCommand(
				0,
				append(
					[]string{"read", "--python", python3},
					strings.Split(strings.TrimSpace(string(listing)), "\n")...)...),
			timedCommand{[]string{python3, "-m", "compileall", "-q", "-f", "library"}, 0})
	})
	b.Run("census-small", func(b *testing.B) {
		needPrograms(b, "openssl")
		smallFiles(b, filepath.Join(dir, "small"), 100_000)
		pair(b, dir, 9, gateCommand(0, "census", "small"),
			shellCommand("find small -type f -print0 | xargs -0 -P2 openssl dgst -sha256"))
	})
	b.Run("census-large", func(b *testing.B) {
		needPrograms(b, "openssl")
		content := make([]byte, 128<<20)
		for i := range 8 {
			rand.Read(content)
			fill(b, dir, map[string]string{fmt.Sprint("large/", i): string(content)})
		}
		syscall.Sync()
		pair(b, dir, 9, gateCommand(0, "census", "large"),
			shellCommand("find large -type f -print0 | xargs -0 -n1 -P2 openssl dgst -sha256"))
	})
}

const typicalCollector = `import json, os, subprocess, time, urllib.request
disks = subprocess.check_output(["diskctl", "list"], text=True, timeout=20).split()
lines = ['heat{disk="%s"} %d' % (d, int(subprocess.check_output(["diskctl", "heat", d], timeout=20))) for d in disks]
memory = dict(line.split()[:2] for line in open("/proc/meminfo"))
jobs = json.load(urllib.request.urlopen("http://app.example.test/jobs", timeout=20))
last = json.load(open("last.json")) if os.path.exists("last.json") else jobs
json.dump(jobs, open("last.json", "w"))
lines += ["memory_free %s" % memory["MemFree:"], "jobs_new %d" % (jobs["done"] - last["done"])]
print("\n".join(lines))
`

const typicalShellCollector = `#!/bin/sh
set -e
for disk in $(diskctl list); do echo "heat{disk=\"$disk\"} $(diskctl heat "$disk")"; done
awk '$1 == "MemFree:" { print "memory_free", $2 }' /proc/meminfo
jobs=$(curl -fsm 20 http://app.example.test/jobs | sed 's/.*"done": *\([0-9]*\).*/\1/')
last=$(cat last.json 2>/dev/null || echo "$jobs")
echo "$jobs" > last.json
echo "jobs_new $((jobs - last))"
`

const typicalPlan = `subject = "c.py"
writes = ["last.json"]
stdout.format = "prometheus"
stub = [{ program = "diskctl", when = "list", out = "sda\nsdb\n" }, { program = "diskctl", when = "heat *", out = "41\n" }]
http = { url = "http://app.example.test/jobs", body = '{"done": 1200, "waiting": 3, "workers": [{"busy": 2}]}' }
given."/proc/meminfo".text = "MemTotal: 8000000 kB\nMemFree: 512000 kB\nSwapTotal: 2097148 kB\nSwapFree: 1048574 kB\n"
`

// alone reports the median time of a command that has no peer.
func alone(b *testing.B, dir string, command timedCommand) {
	var times []float64
	for range 5 {
		times = append(times, command.measure(b, dir))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(times), "seconds")
}

func BenchmarkSearches(b *testing.B) {
	dir := fill(b, b.TempDir(), map[string]string{"c.py": typicalCollector, "gate.toml": typicalPlan})
	b.Run("faults", func(b *testing.B) { alone(b, dir, gateCommand(0, "run", "--faults", "--python", python3)) })
	b.Run("variations", func(b *testing.B) {
		fill(b, dir, map[string]string{"new.py": typicalCollector + "\nunused = 0\n"})
		alone(b, dir, gateCommand(0, "run", "new.py", "--plan", "gate.toml", "--baseline", "c.py", "--python", python3))
	})
	b.Run("variations-shell", func(b *testing.B) {
		needPrograms(b, "curl")
		fill(b, dir, map[string]string{"c.sh": typicalShellCollector, "new.sh": typicalShellCollector + "unused=0\n"})
		alone(b, dir, gateCommand(0, "run", "new.sh", "--plan", "gate.toml", "--baseline", "c.sh"))
	})
	b.Run("200-mutants", func(b *testing.B) {
		script := "row = list(range(100))\n"
		for i := range 40 {
			script += fmt.Sprintf("print('series_%d', row[%d] * 1024)\n", i, i+1)
		}
		fill(b, dir, map[string]string{"m.py": script, "m.toml": "subject = 'm.py'\nstdout.format = 'prometheus'",
			"s.toml": "plan = 'm.toml'"})
		alone(b, dir, gateCommand(0, "suite", "s.toml", "--mutate", "--python", python3))
	})
}

const copyLibrary = `
import os, pathlib, shutil, sys
source, dest = pathlib.Path(os.__file__).parent, pathlib.Path(sys.argv[1])
for path in sorted(source.rglob("*.py")):
    name = path.relative_to(source)
    if not {"test", "tests", "site-packages"} & set(name.parts):
        (dest / name).parent.mkdir(parents=True, exist_ok=True)
        print(shutil.copy(path, dest / name))
`

// grow reports the cost of each unit of work, which stays level if growth is linear.
func grow(b *testing.B, unit string, sizes []int, prepare func(b *testing.B, dir string, size int) timedCommand) {
	for _, size := range sizes {
		b.Run(fmt.Sprintf("%ss-%d", unit, size), func(b *testing.B) {
			dir := fill(b, b.TempDir(), map[string]string{"tiny.py": tinyScript})
			command := prepare(b, dir, size)
			peak := command.peakMiB(b, dir)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(1000*command.measure(b, dir)/float64(size), "ms/"+unit)
			b.ReportMetric(peak, "peak-MiB")
		})
	}
}

func BenchmarkGrowth(b *testing.B) {
	grow(b, "leg", []int{100, 1000}, func(b *testing.B, dir string, size int) timedCommand {
		fill(b, dir, map[string]string{"gate.toml": legsPlan(size)})
		return gateCommand(0, "run")
	})
	grow(b, "plan", []int{200, 2000}, manyPlans)
	grow(b, "variation", []int{100, 1000}, shellVariations)
	grow(b, "case", []int{30, 300}, func(b *testing.B, dir string, size int) timedCommand {
		var suite strings.Builder
		for i := range size {
			fmt.Fprintf(&suite, "[[case]]\nname = '%d'\nedit = [{ append = '# %[1]d' }]\nexpect = 'pass'\n", i)
		}
		fill(b, dir, map[string]string{"gate.toml": legsPlan(1), "suite.toml": suite.String()})
		return gateCommand(0, "suite", "suite.toml", "--json", "suite.json")
	})
	grow(b, "path", []int{1000, 5000}, func(b *testing.B, dir string, size int) timedCommand {
		smallFiles(b, filepath.Join(dir, "data"), size)
		const script = "import glob\nprint('total', sum(int(open(path).read()) for path in glob.glob('data/*/*')))\n"
		fill(b, dir, map[string]string{"sum.py": script})
		return shellCommand(`rm -rf gate.toml samples; exec "` + gateBinary + `" record sum.py --yes --python "` +
			python3 + `" 2>&1`)
	})
	// Making a million files takes far longer than censusing them, so one tree is named by ten links.
	tree := b.TempDir()
	makeTree := sync.OnceFunc(func() { smallFiles(b, tree, 100_000) })
	grow(b, "file", []int{100_000, 1_000_000}, func(b *testing.B, dir string, size int) timedCommand {
		makeTree()
		command := gateCommand(0, "run", "tiny.py", "--python", python3)
		for i := range size / 100_000 {
			link := filepath.Join(dir, fmt.Sprint("live", i))
			if err := os.Symlink(tree, link); err != nil {
				b.Fatal(err)
			}
			command.args = append(command.args, "--live", link)
		}
		return command
	})
	// A leg's cost is the difference between many legs and one, which leaves the censuses out.
	for _, live := range [][2]string{{"1000", filepath.Join(tree, "0")}, {"100000", tree}} {
		b.Run("leg-beside-"+live[0]+"-files", func(b *testing.B) {
			if !hasLevel("full") {
				b.Skip("this is a promise of the level full")
			}
			makeTree()
			dir := fill(b, b.TempDir(),
				map[string]string{"tiny.py": tinyScript, "one.toml": legsPlan(1), "many.toml": legsPlan(301)})
			one := gateCommand(0, "run", "--plan", "one.toml", "--live", live[1]).measure(b, dir)
			many := gateCommand(0, "run", "--plan", "many.toml", "--live", live[1]).measure(b, dir)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(1000*(many-one)/300, "ms/leg")
		})
	}
}
