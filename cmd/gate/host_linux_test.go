package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/gate/gate/gate/discover"
	"github.com/gate/gate/gate/verdict"
)

// These tests make up a host. Its /etc, /var and /srv are folders of the test's, and it has no other network or
// processes than its own, so this machine's configuration is neither read nor written.

// onHost runs its arguments on the host whose folders are in host/ beside it.
const onHost = `#!/bin/sh -e
[ "$1" = --inside ] || exec unshare --mount --net --pid --fork --kill-child --mount-proc "$0" --inside "$@"
shift
ip link set lo up
for dir in /run /usr/lib/systemd/system /lib/systemd/system /usr/local/lib/systemd /usr/lib/check_mk_agent; do
	[ ! -d $dir ] || mount -n -t tmpfs -o mode=755 none $dir
done
mkdir -m 1777 /run/lock
for dir in var srv etc; do mount -n --bind "${0%/*}/host/$dir" /$dir; done
"$@"
`

var hostFiles = map[string]string{
	"etc/passwd": "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/nonexistent:/usr/sbin/nologin\n" +
		"stats:x:900:900::/srv/stats:/bin/sh\nnagios:x:901:901::/var/lib/nagios:/usr/sbin/nologin\n" +
		"zabbix:x:902:902::/nonexistent:/usr/sbin/nologin\nDebian-snmp:x:903:903::/var/lib/snmp:/bin/false\n" +
		"munin:x:904:904::/var/lib/munin:/usr/sbin/nologin\ntelegraf:x:905:905::/etc/telegraf:/bin/false\n",
	"etc/group": "root:x:0:\nnogroup:x:65534:\nstats:x:900:\nnagios:x:901:\nzabbix:x:902:\nDebian-snmp:x:903:\n" +
		"munin:x:904:\ntelegraf:x:905:\nadm:x:4:nagios,zabbix,stats\n",
	"etc/hosts": "127.0.0.1 localhost\n", "etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
	"srv/stats/.keep": "", "srv/out/.keep": "", "var/tmp/.keep": "", "var/lib/munin-node/plugin-state/.keep": "",
}

func needHost(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range append(programs, "unshare", "ip") {
		if _, err := exec.LookPath(program); err != nil {
			if _, err := exec.LookPath("/usr/sbin/" + program); err != nil {
				lacking(t, "this machine lacks %s", program)
			}
		}
	}
	if !hasLevel("full") {
		lacking(t, "a host of the test's own needs root")
	}
}

// furnishHost completes the folder host in a test's folder. Each file with a shebang there becomes executable.
func furnishHost(dir string) error {
	root := filepath.Join(dir, "host")
	err := os.WriteFile(filepath.Join(dir, "on-host"), []byte(onHost), 0o755)
	for name, text := range hostFiles {
		path := filepath.Join(root, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644))
	}
	// Programs need these to start at all.
	for _, name := range []string{"alternatives", "ld.so.cache", "protocols", "services"} {
		if _, missing := os.Lstat("/etc/" + name); missing == nil {
			err = errors.Join(err, exec.Command("cp", "-a", "/etc/"+name, root+"/etc/").Run())
		}
	}
	return errors.Join(err, os.Symlink("/run", root+"/var/run"), os.Chmod(root+"/srv/out", 0o777|os.ModeSticky),
		filepath.WalkDir(root, func(path string, entry os.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				if text, _ := os.ReadFile(path); strings.HasPrefix(string(text), "#!") {
					return os.Chmod(path, 0o755)
				}
			}
			return err
		}))
}

// TestHostScripts runs testdata/host/*.txtar as TestScripts does, with the program ./on-host.
func TestHostScripts(t *testing.T) {
	t.Parallel()
	needHost(t)
	params := scriptParams("testdata/host")
	usual := params.Setup
	params.Setup = func(env *testscript.Env) error { return errors.Join(usual(env), furnishHost(env.WorkDir)) }
	testscript.Run(t, params)
}

// newHost unpacks an archive of testdata/host/whole, and returns a function that runs a command line on that host.
func newHost(t *testing.T, name string) (dir string, run func(command string) string) {
	dir = t.TempDir()
	archive, err := txtar.ParseFile("testdata/host/whole/" + name + ".txtar")
	if err == nil {
		err = errors.Join(txtar.Write(archive, dir), furnishHost(dir))
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir, func(command string) string {
		t.Helper()
		return outputIn(t, dir, testEnv(dir), dir+"/on-host", "sh", "-c", command)
	}
}

func TestTheTutorialOnJobs(t *testing.T) {
	t.Parallel()
	needHost(t)
	dir, run := newHost(t, "tutorial")
	run("sh set-up.sh && mkdir repository")
	page, err := os.ReadFile("../../docs/jobs.md")
	if err != nil {
		t.Fatal(err)
	}
	commands := 0
	for _, block := range fencedBlock.FindAllStringSubmatch(string(page), -1) {
		// The blocks of the other pages are `console`, and run on this machine. These must never.
		if block[1] != "shellsession" {
			continue
		}
		for _, step := range strings.Split("\n"+block[3], "\n# ")[1:] {
			command, shown, _ := strings.Cut(step, "\n")
			quoted := "'" + strings.ReplaceAll(command, "'", `'\''`) + "'"
			followCommand(t, dir+"/repository", dir+"/on-host sh -c "+quoted, shown)
			commands++
		}
	}
	if commands < 3 {
		t.Errorf("the page has only %d commands", commands)
	}
}

func readFacts(t *testing.T, path string) map[string]string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	facts := map[string]string{}
	for line := range strings.Lines(string(text)) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": ")
		facts[name] = value
	}
	return facts
}

func TestTheRealAgents(t *testing.T) {
	t.Parallel()
	leaveToTestAll(t)
	needHost(t, "cron", "munin-node", "nrpe", "zabbix_agentd", "snmpd", "snmpget", "/usr/lib/nagios/plugins/check_nrpe")
	dir, run := newHost(t, "agents")
	run("sh agents.sh")
	var scan discover.Document
	if err := json.Unmarshal([]byte(run("gate scan --json -")), &scan); err != nil {
		t.Fatal(err)
	}

	for _, job := range []string{"cron/probe", "cron/probe-2", "munin/probe_a", "nrpe/probe", "zabbix/probe",
		"snmpd/probe", "snmpd/shell"} {
		t.Run("a probe sees the same under "+job, func(t *testing.T) {
			name := strings.ReplaceAll(job, "/", "-")
			var v verdict.Verdict
			// The probe sees the recorder's own tools on its PATH, so --update saves what it sees in the leg.
			text := run(fmt.Sprintf("mkdir %s && cd %[1]s && { gate record --job %s --yes; gate run --update; } >&2; "+
				"gate run --json - 2>/dev/null", name, job))
			if err := json.Unmarshal([]byte(text[strings.Index(text, "{\n"):]), &v); err != nil {
				t.Fatal(err)
			}
			// The leg has passed, so it gave what its sample holds.
			samples, _ := filepath.Glob(filepath.Join(dir, name, "samples/*", name))
			plan, _ := os.ReadFile(filepath.Join(dir, name, "gate.toml"))
			if len(samples) != 1 || strings.Contains(string(plan), "ignore") {
				t.Fatalf("the samples are %q, and the plan is\n%s", samples, plan)
			}
			real, leg := readFacts(t, filepath.Join(dir, "seen", name)), readFacts(t, samples[0])
			unproven := strings.FieldsFunc(strings.Join(slices.DeleteFunc(v.NotProven, func(sentence string) bool {
				return !strings.HasPrefix(sentence, "the leg differed")
			}), " "), func(r rune) bool { return strings.ContainsRune(" ,;:", r) })
			all := maps.Clone(real)
			maps.Copy(all, leg)
			for fact := range all {
				got, has := leg[fact]
				want, wants := real[fact]
				if (got != want || has != wants) && !slices.Contains(unproven, fact) {
					t.Errorf("%s is %q in the leg, and %q under the agent", fact, got, want)
				}
			}
			if len(real) < 12 {
				t.Errorf("the probe saw only %q", real)
			}
		})
	}

	t.Run("each takes a result as the table says", func(t *testing.T) {
		want := map[string]string{
			"munin fails": "# Bad exit", "munin warns": "a.value 5", "nrpe warns": "0 a.value 5", "nrpe exits 5": "3",
			"nrpe is silent": "3", "nrpe prints": "65504", "zabbix warns": `a.value 5\nwarning`,
			"zabbix fails":         "a.value 5",
			"zabbix prints 524287": "taken", "zabbix prints 524288": "refused", "snmpd warns": `a.value 5\nwarning`,
			"snmpd warns through a shell": "a.value 5", "snmpd prints": "102400",
		}
		if got := readFacts(t, filepath.Join(dir, "seen/results")); !maps.Equal(got, want) {
			t.Errorf("got %q\nwant %q", got, want)
		}
	})

	t.Run("scan skips just the files that cron does", func(t *testing.T) {
		tables, _ := filepath.Glob(filepath.Join(dir, "host/etc/cron.d/odd*"))
		ran := 0
		for _, table := range tables {
			name := filepath.Base(table)
			marks, _ := filepath.Glob(filepath.Join(dir, "seen", "ran-"+name+"-*"))
			listed := slices.ContainsFunc(scan.Jobs, func(job discover.JobRow) bool {
				return strings.HasPrefix(job.Source, "/etc/cron.d/"+name+":")
			})
			reported := slices.ContainsFunc(scan.Problems, func(p discover.ProblemRow) bool {
				return strings.HasPrefix(p.Source+":", "/etc/cron.d/"+name+":")
			})
			if ran += len(marks); listed != (len(marks) > 0) || reported == listed {
				text, _ := os.ReadFile(table)
				t.Errorf("%s, which holds %q: cron ran it %d times; listed %t, reported %t", name, text, len(marks),
					listed, reported)
			}
		}
		if ran == 0 || ran == len(tables) {
			t.Errorf("cron ran %d of %d tables", ran, len(tables))
		}
	})
}
