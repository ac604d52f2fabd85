package discover

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/gate/gate/gate/internal/environment"
)

const (
	passwd = "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/nonexistent:/bin/false\nstats:x:900:900::/srv:/bin/sh\n" +
		"nagios:x:901:901::/var/lib/nagios:/bin/false\nzabbix:x:902:902::/nonexistent:/bin/false\n" +
		"Debian-snmp:x:903:903::/var/lib/snmp:/bin/false\ntelegraf:x:905:905::/etc/telegraf:/bin/false\n"
	groups = "root:x:0:\nadm:x:4:stats\nstats:x:900:\nnagios:x:901:\nzabbix:x:902:\nDebian-snmp:x:903:\nmunin:x:904:\n"
	// usualFiles are on every host of these tests.
	usualFiles = "-- etc/passwd --\n" + passwd + "-- etc/group --\n" + groups + "-- root/.keep --\n" +
		"-- srv/a --\n#!/bin/sh\n-- srv/b.py --\n#!/usr/bin/env python3\n-- usr/local/bin/c --\n#!/bin/bash\n" +
		"-- usr/bin/tool 755 escaped --\n\\x7fELF\\x00\n-- usr/bin/python3 755 escaped --\n\\x7fELF\\x00\n"
)

// unpack makes a host. After a file's name may come its mode, "escaped" if it is a Go string without its quotes and
// with no newline at its end, or an arrow and the target of a link. A file with a shebang is executable.
func unpack(t testing.TB, archive string) string {
	root := t.TempDir()
	for _, f := range txtar.Parse([]byte(usualFiles + archive)).Files {
		words, text, mode := strings.Fields(f.Name), string(f.Data), uint64(0o644)
		if strings.HasPrefix(text, "#!") {
			mode = 0o755
		}
		path := filepath.Join(root, words[0])
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if slices.Contains(words, "escaped") {
			text, err = strconv.Unquote(`"` + strings.ReplaceAll(strings.ReplaceAll(text, "\n", ""), `"`, `\"`) + `"`)
		}
		if len(words) == 3 && words[1] == "->" {
			err = errors.Join(err, os.Symlink(words[2], path))
		} else {
			if len(words) > 1 && words[1] != "escaped" {
				mode, _ = strconv.ParseUint(words[1], 8, 32)
			}
			err = errors.Join(err, os.WriteFile(path, []byte(text), 0o600), os.Chmod(path, os.FileMode(mode)))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return root
}

// describe gives each field of a job that is not zero.
func describe(j Job) string {
	text := fmt.Sprintf("%s, %s, %s\n", j.Name, j.Source, j.Schedule)
	inherited := maps.Clone(j.Inherited)
	delete(inherited, "FQDN")
	for _, field := range []struct {
		name  string
		value any
	}{
		{"script", j.Script}, {"args", j.Args}, {"command", j.Command}, {"as", j.As}, {"user", j.User},
		{"groups", j.Groups},
		{"env", j.Env}, {"inherited", inherited}, {"cwd", j.Cwd}, {"stdin", j.Stdin}, {"timeout", j.Timeout},
		{"run_for", j.RunFor}, {"unit", j.Unit}, {"format", j.Format}, {"interpreter", j.Interpreter},
		{"output", j.OutputFile}, {"problem", j.Problem},
	} {
		if value := fmt.Sprintf("%q", field.value); !slices.Contains([]string{`""`, "[]", "map[]", `"0s"`}, value) {
			text += fmt.Sprintf("\t%s %s\n", field.name, value)
		}
	}
	if j.TakesArguments {
		with, _ := j.With([]string{"one", "two"})
		text += fmt.Sprintf("\twith arguments, under %s: %q %q\n", with.Agent, with.Args, with.Command)
	}
	return text
}

// The comment of each archive is what a scan of it finds.
func TestEachAgentsConfiguration(t *testing.T) {
	for _, r := range readers {
		t.Run(r.agent, func(t *testing.T) {
			text, err := os.ReadFile("testdata/" + r.agent + ".txtar")
			if err != nil {
				t.Fatal(err)
			}
			want := string(txtar.Parse(text).Comment)
			result, got := Scan(unpack(t, string(text[len(want):]))), ""
			for _, job := range result.Jobs {
				got += describe(job)
			}
			for _, p := range result.Problems {
				got += fmt.Sprintf("%s %s: %s\n", p.Kind, p.Source, p.Message)
			}
			if os.Getenv("GATE_TEST_UPDATE") != "" {
				os.WriteFile("testdata/"+r.agent+".txtar", append([]byte(got), text[len(want):]...), 0o644)
			} else if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
}

func TestEveryAgentHasAReader(t *testing.T) {
	var names []string
	for _, r := range readers {
		names = append(names, r.agent)
	}
	if !slices.Equal(names, environment.AgentNames()) {
		t.Errorf("the readers are %q", names)
	}
}

func TestTheScriptIsFoundBehindWhateverStartsIt(t *testing.T) {
	for _, command := range []string{
		"/srv/a", "flock -n /run/x.lock /srv/a > x.tmp && mv x.tmp x.prom", "flock -w 5 /run/x -c '/srv/a | tee x'",
		"timeout -k 1 --signal KILL 10 nice -n 5 ionice -c3 /srv/a", "sudo -n -u stats A=1 /srv/a",
		"env -u B A=1 /srv/a",
		"/bin/bash -e -o pipefail /srv/a", "sh -ec 'cd /srv; ./a'", "python3.11 -u -W ignore /srv/a",
		"perl -I /lib -w /srv/a",
		"cd /srv && sh a", "test -x /srv/a && /srv/a 2>&1 | tool -t x", "tool | /srv/a",
		"(umask 022; exec /srv/a) >>log",
		"su stats -s /bin/sh -c /srv/a", "runuser -u stats -- /srv/a", "D=/srv; $D/a", `x=$(/srv/a) && echo "$x"`,
		"[ -x /srv/gone ] && /srv/gone || /srv/a", "PATH=/x chronic '/srv/a'", "if true; then /srv/a; fi # /srv/b.py",
	} {
		result := Scan(unpack(t, "-- etc/cron.d/x --\n* * * * * root "+command+"\n"))
		if len(result.Jobs) != 1 || result.Jobs[0].Script != "/srv/a" || result.Jobs[0].Problem != "" {
			t.Errorf("%s: got %+v", command, result)
		}
	}
	for _, command := range []string{"tool /srv/a", "cat /srv/a", "python3 -m a", "perl -e /srv/a", "command -v /srv/a",
		"$X/a"} {
		if jobs := Scan(unpack(t, "-- etc/cron.d/x --\n* * * * * root "+command+"\n")).Jobs; jobs[0].Script != "" {
			t.Errorf("%s starts %s", command, jobs[0].Script)
		}
	}
}

func TestNoSecretIsShown(t *testing.T) {
	for _, c := range []struct{ mode, command, want string }{
		{"644", "/srv/a -w 80,90 -c 5: --warn=5 $HOME/x /var/x >/tmp/o", ""},
		{"644", "cd /srv && command -v /srv/a", ""},
		{"644", "/srv/a root swordfish -H db1 | tool swordfish", "/srv/a *** *** -H *** | tool ***"},
		{"644", "/srv/a swordfish== swordfish= swordfish=5 '$swordfish'", "/srv/a *** *** *** ***"},
		{"644", `for P in swordfish; do /srv/a "$P"; done`, `for P in ***; do /srv/a "$P"; done`},
		{"644", "/srv/a --token '$swordfish'", "/srv/a --token ***"},
		{"644", "/srv/a --password hunter2 --token=ab -p swordfish -C public",
			"/srv/a --password *** --token=*** -p *** -C ***"},
		{"644", "PGPASSWORD='a b' DB=app /srv/a", "PGPASSWORD=*** DB=*** /srv/a"},
		{"644", "timeout 9 mysql -uroot -pswordfish | /srv/a", "timeout 9 mysql -u*** -p*** | /srv/a"},
		{"644", "/srv/a https://me:swordfish@h/x?key=swordfish", "/srv/a ***"},
		{"644", "/srv/a Zk3mQ9vLp2Xw8RtY6bNc # the password is swordfish", "/srv/a ***"},
		{"644", `flock /x -c "/srv/a --pass swordfish"`, "flock /x -c '/srv/a --pass ***'"},
		{"644", "echo swordfish | /srv/a <<< swordfish", "echo *** | /srv/a <<< ***"},
		{"644", `/srv/a "$(tool --secret swordfish)" %swordfish`, "/srv/a ***"},
		{"644", `/srv/a --password swordfish "open`, "/srv/a --password *** ***"},
		{"644", `tool -H "Authorization: Bearer swordfish" -u me:swordfish`,
			"tool -H *** -u ***"},
		{"600", "A=swordfish nice /srv/a swordfish -w 80 --db=swordfish -xswordfish 12345678 /var/x",
			"A=*** nice /srv/a *** -w 80 --db=*** -x*** *** /var/x"},
	} {
		document := Scan(unpack(t, "-- etc/cron.d/x "+c.mode+" --\nKEY=swordfish\n* * * * * root "+c.command+"\n"+
			"-- etc/cron.d/y --\nswordfish\n-- etc/telegraf/telegraf.conf --\npassword = swordfish\n")).Document()
		if c.want == "" {
			c.want = c.command
		}
		if text, _ := json.Marshal(document); document.Jobs[0].Command != c.want ||
			strings.Contains(string(text), "swordfish") {
			t.Errorf("%s is shown as\n%s\nin %s", c.command, document.Jobs[0].Command, text)
		}
	}
	root := unpack(t, "-- etc/default/telegraf 600 --\nP=swordfish\n-- etc/telegraf/telegraf.conf "+
		"--\n[[inputs.exec]]\n"+
		"command = '/srv/a ${P}'\n-- etc/systemd/system/a.wants/x.service -> ../x.service --\n-- "+
		"etc/systemd/system/x.service --\n"+
		"[Service]\nEnvironmentFile=/etc/default/telegraf\nExecStart=/srv/a $P\n")
	if text, _ := json.Marshal(Scan(root).Document()); strings.Contains(string(text), "swordfish") ||
		strings.Count(string(text), "/srv/a '$") != 2 {
		t.Errorf("got %s", text)
	}
}

func TestAFileThatCannotBeReadHidesNoOther(t *testing.T) {
	root := unpack(t, "-- etc/nagios/nrpe.cfg --\ninclude=/etc/fifo\ninclude=/etc/nagios/nrpe.cfg\ninclude_dir=/etc/nagios/d\n"+
		"command[a]=/srv/a\n-- etc/nagios/d/loop -> . --\n-- etc/nagios/d/self.cfg -> self.cfg --\n"+
		"-- etc/nagios/d/gone.cfg -> gone --\n")
	if err := syscall.Mkfifo(root+"/etc/fifo", 0o644); err != nil {
		t.Fatal(err)
	}
	result := Scan(root)
	if len(result.Jobs) != 1 || len(result.Problems) != 2 || result.Whole("nrpe") || !result.Whole("cron") {
		t.Errorf("got %+v", result)
	}
}

func TestAFileOfBadLinesGivesFewRows(t *testing.T) {
	result := Scan(unpack(t, "-- etc/zabbix/zabbix_agentd.conf --\n"+strings.Repeat("a line of a log\n", 5000)+
		"UserParameter=a,/srv/a\n"))
	if len(result.Jobs) != 1 || len(result.Problems) != 21 || !strings.Contains(result.Problems[20].Message, "more") {
		t.Errorf("got %d jobs and %d problems", len(result.Jobs), len(result.Problems))
	}
}

func TestAServicesScriptIsThatOfExecStart(t *testing.T) {
	jobs := Scan(unpack(t, "-- etc/systemd/system/a.wants/x.service -> ../x.service --\n"+
		"-- etc/systemd/system/x.service --\n[Service]\nExecStartPre=/srv/a\nExecStart=/srv/b.py\n")).Jobs
	if len(jobs) != 1 || jobs[0].Script != "/srv/b.py" || jobs[0].Command != "/srv/a && /srv/b.py" {
		t.Errorf("got %+v", jobs)
	}
}

func TestFind(t *testing.T) {
	result := Scan(unpack(t, "-- etc/cron.d/x --\n@daily root /srv/a\n@daily root /srv/a 2\n@daily root /srv/b.py\n"+
		"-- etc/nagios/nrpe.cfg --\ncommand[a]=/srv/a\ncommand[../x]=/srv/a\n"))
	for name, want := range map[string]string{
		"cron/a": "cron/a", "a-2": "cron/a-2", "b.py": "cron/b.py", "a": "could be cron/a or nrpe/a", "z": "no job",
		"nrpe/__x": "nrpe/__x",
	} {
		if job, err := result.Find(name); job.Name != want &&
			(err == nil || !strings.Contains(err.Error(), want) || want == name) {
			t.Errorf("%s: got %s and %v", name, job.Name, err)
		}
	}
}

// BenchmarkScan reads 500 jobs, each with a script and most with a file of their own, and masks their commands.
func BenchmarkScan(b *testing.B) {
	var archive strings.Builder
	archive.WriteString("-- etc/nagios/nrpe.cfg --\ninclude_dir=/etc/nagios/d\n-- etc/zabbix/zabbix_agentd.conf --\n" +
		"Include=/etc/zabbix/d\n")
	for i := range 100 {
		archive.WriteString(strings.ReplaceAll(`-- srv/cN --
#!/bin/sh
-- etc/cron.d/cN --
*/5 * * * * stats flock -n /run/cN.lock timeout 50 /srv/cN --token abcN > /tmp/cN.tmp && mv /tmp/cN.tmp /tmp/cN.prom
-- etc/systemd/system/sN.timer --
[Timer]
OnCalendar=hourly
-- etc/systemd/system/timers.target.wants/sN.timer -> ../sN.timer --
-- etc/systemd/system/sN.service --
[Service]
ProtectSystem=strict
ExecStart=/srv/cN --out /tmp/sN.prom
-- etc/munin/plugins/mN -> /srv/cN --
-- etc/munin/plugin-conf.d/mN --
[mN*]
env.warning 5
-- etc/nagios/d/nN.cfg --
command[nN]=sudo /srv/cN -w 80 -c 90
-- etc/zabbix/d/zN.conf --
UserParameter=zN[*],/srv/cN "$1" | tool
`, "N", fmt.Sprint(i)))
	}
	root := unpack(b, archive.String())
	for b.Loop() {
		if jobs := Scan(root).Document().Jobs; len(jobs) != 500 {
			b.Fatalf("found %d jobs", len(jobs))
		}
	}
}
