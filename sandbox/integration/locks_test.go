//go:build linux

package integration

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestALegsOwnLocksKeepEachOtherOut(t *testing.T) {
	atLevels(t, confinedLevels, func(s *site) {
		s.copyIn("testdata/locks.py", "plan/locks.py")
		s.put("host/lock", "")
		s.put("plan/lock", "")
		// None of this meets the lock that production holds.
		production := s.startProduction()
		production.want(`take("flock", SITE + "/host/lock")`, "True")
		row := func(name, code string) legRow {
			return legRow{name: name, code: "from locks import *\nlock = SITE + '/host/lock'\n" + code}
		}
		copied := row("on a copy and on its original", `take("flock", "lock"); same(take("flock-append", "lock"), False); release()
early = open("lock"); same(take("flock-append", "lock"), True); same(error(fcntl.flock, early, fcntl.LOCK_SH | fcntl.LOCK_NB), "EAGAIN")`)
		s.table("", copied,
			row("a second one", `same([take("flock", lock), take("flock", lock), take("flock-shared", lock)], [True, False, False])`),
			row("on a folder", `same([take("flock", SITE + "/host"), take("flock", SITE + "/host")], [True, False])`),
			row("shared", `same([take("flock-shared", lock), take("flock-shared", lock), take("flock", lock)], [True, True, False])`),
			row("closed", `take("flock", lock); twin = os.dup(kept[0]); release(); same(take("flock", lock), False)
os.close(twin); same(take("flock", lock), True)`),
			row("changed and unlocked", `take("flock", lock); fcntl.flock(kept[0], fcntl.LOCK_EX | fcntl.LOCK_NB)
fcntl.flock(kept[0], fcntl.LOCK_SH); same([take("flock", lock), take("flock-shared", lock)], [False, True])
for fd in kept: fcntl.flock(fd, fcntl.LOCK_UN)
same(take("flock", lock), True)`),
			row("taken by a child that has ended", `fd = os.open(lock, os.O_RDONLY)
if not os.fork(): fcntl.flock(fd, fcntl.LOCK_EX); os._exit(0)
os.wait(); same(take("flock", lock), False)`),
			row("awaited", `take("flock", lock); order = []
waiter = threading.Thread(target=lambda: order.append(fcntl.flock(open(lock), fcntl.LOCK_EX) or "second")); waiter.start()
time.sleep(0.2); order.append("first"); release(); waiter.join(); same(order, ["first", "second"])`),
			row("awaited until an alarm", `take("flock", lock)
signal.signal(signal.SIGALRM, signal.default_int_handler); signal.setitimer(signal.ITIMER_REAL, 0.2)
try: take("flock", lock, wait=True); sys.exit("it did not wait")
except KeyboardInterrupt: same(signal.pthread_sigmask(signal.SIG_BLOCK, []), set())`),
		)
		production.want(`release(), take("flock", SITE + "/host/lock")`, "(None, True)")
	})
}

// peer is a Python process that evaluates each line that it is sent, with all that locks.py has.
type peer struct {
	site    *site
	lines   io.Writer
	answers *bufio.Reader
}

func (p peer) send(code string) {
	_, err := fmt.Fprintln(p.lines, code)
	p.site.must(err)
}

func (p peer) answer() string {
	p.site.Helper()
	line, err := p.answers.ReadString('\n')
	p.site.must(err)
	return strings.TrimSpace(line)
}

func (p peer) ask(code string) string {
	p.site.Helper()
	p.send(code)
	return p.answer()
}

func (p peer) want(code, wanted string) {
	p.site.Helper()
	if got := p.ask(code); got != wanted {
		p.site.Errorf("%s gave %s, want %s", code, got, wanted)
	}
}

// await asks until it gets an answer.
func (p peer) await(code, wanted string) {
	p.site.Helper()
	for deadline := time.Now().Add(eventTimeout / 6); p.ask(code) != wanted; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.site.Fatalf("%s never gave %s", code, wanted)
		}
	}
}

const peerLoop = `
import signal, tempfile
from locks import *
SITE = %q
for line in lines:
    try:
        answer = eval(line)
    except KeyboardInterrupt:
        answer = "interrupted"
    except Exception as failure:
        answer = repr(failure)
    print(answer, file=answers, flush=True)
`

// startProduction starts a peer that has no sandbox.
func (s *site) startProduction() peer {
	cmd := s.bare("plan", python3, "-Bc", "import sys; lines, answers = sys.stdin, sys.stdout"+fmt.Sprintf(peerLoop, s.root))
	lines, err := cmd.StdinPipe()
	s.must(err)
	answers, err := cmd.StdoutPipe()
	s.must(err)
	s.must(cmd.Start())
	s.Cleanup(func() {
		cmd.Process.Kill()
		cmd.Wait()
	})
	return peer{s, lines, bufio.NewReader(answers)}
}

// startRecorded starts a peer as the real run of `gate record`. It ends unhealthy, so that nothing is replayed.
func (s *site) startRecorded() peer {
	server := s.listen("tcp", "127.0.0.1:0")
	s.put("plan/peer.py", "import socket\nlink = socket.create_connection("+server.forPython()+")\n"+
		"lines, answers = link.makefile('r'), link.makefile('w')"+fmt.Sprintf(peerLoop, s.root)+"raise RuntimeError\n")
	cmd := s.record("peer.py")
	s.must(cmd.Start())
	conn := server.accept()
	conn.SetDeadline(time.Now().Add(2 * eventTimeout))
	s.Cleanup(func() {
		conn.Close()
		cmd.Wait()
		s.nothingIsLeft()
	})
	return peer{s, conn, bufio.NewReader(conn)}
}

func (s *site) record(script string) *exec.Cmd {
	cmd := s.command("record", "--yes", "--isolation", s.level, "--python", python3, "--timeout", "120", script)
	cmd.Stdout = new(bytes.Buffer)
	return cmd
}

func TestARecordingsLocksAreReal(t *testing.T) {
	atLevels(t, confinedLevels, func(s *site) {
		s.copyIn("testdata/locks.py", "plan/locks.py")
		free, err := net.Listen("tcp", "127.0.0.1:0")
		s.must(err)
		free.Close()
		locks := [][2]string{
			{"abstract", filepath.Base(s.root)}, {"port", fmt.Sprint(free.Addr().(*net.TCPAddr).Port)},
			{"flock", s.path("plan/locks")}, {"flock", s.path("host/flock")},
		}
		s.put("host/flock", "old")
		for _, kind := range []string{"flock", "flock-append", "fcntl", "ofd"} {
			s.put("plan/locks/"+kind, "old")
			locks = append(locks, [2]string{kind, s.path("plan/locks/" + kind)})
		}
		s.put("plan/db", "")
		production := s.startProduction()
		production.ask(`sqlite3.connect("db", isolation_level=None).executescript("create table t(a)").connection.close()`)
		locks = append(locks, [2]string{"sqlite", s.path("plan/db")})
		s.staysUntouched("plan/locks")
		s.staysUntouched("plan/db")
		script := s.startRecorded()
		for _, lock := range locks {
			take := fmt.Sprintf("take(%q, %q)", lock[0], lock[1])
			production.await(take, "True")
			script.want(take, "False")
			production.ask("release()")
			script.want(take, "True")
			production.want(take, "False")
			script.ask("release()")
			production.await(take, "True")
			production.ask("release()")
		}

		// Locks that do not exclude each other on the host do not here.
		for _, pair := range [][3]string{
			{"flock-shared", "flock-shared", "flock-append"}, {"fcntl-shared", "fcntl-shared", "fcntl"},
			{"fcntl-first", "fcntl-rest", "fcntl-first"}, {"flock", "fcntl", "flock-shared"},
		} {
			production.await(fmt.Sprintf(`take(%q, "locks/fcntl")`, pair[0]), "True")
			script.want(fmt.Sprintf(`take(%q, "locks/fcntl"), take(%q, "locks/fcntl")`, pair[1], pair[2]), "(True, False)")
			script.ask("release()")
			production.ask("release()")
		}

		// A lock lasts as long as any descriptor of it, and a part can be given up.
		script.want(`take("flock", "locks/flock"), (twin := os.dup(kept[0])) > 0, release()`, "(True, True, None)")
		script.want(`take("fcntl", "locks/ofd"), fcntl.lockf(kept[0], fcntl.LOCK_UN, 1)`, "(True, None)")
		production.want(`take("flock", "locks/flock"), take("fcntl-first", "locks/ofd"), take("fcntl-rest", "locks/ofd")`,
			"(False, True, False)")
	})
}

func TestARecordingWaitsForProductionsLock(t *testing.T) {
	atLevels(t, confinedLevels, func(s *site) {
		s.copyIn("testdata/locks.py", "plan/locks.py")
		kinds := []string{"flock", "flock-append", "fcntl", "ofd"}
		for _, kind := range kinds {
			s.put("plan/locks/"+kind, "old")
		}
		production, script := s.startProduction(), s.startRecorded()
		script.ask("signal.signal(signal.SIGALRM, signal.default_int_handler)")
		for _, kind := range kinds {
			take := fmt.Sprintf(`take(%q, "locks/%[1]s", wait=True)`, kind)
			production.want(take, "True")
			script.want("signal.setitimer(signal.ITIMER_REAL, 0.2), "+take, "interrupted")
			// The script has its copy by now, and must still read what production leaves.
			script.send(fmt.Sprintf(`%s, open("locks/%s").read()`, take, kind))
			production.ask(fmt.Sprintf(`os.pwrite(opened("locks/%s", os.O_WRONLY), b"newer", 0), release()`, kind))
			if got := script.answer(); got != "(True, 'newer')" {
				s.Errorf("%s: after waiting, the script got %s", kind, got)
			}
		}
	})
}

func TestARecordingSeesProductionsOtherLocks(t *testing.T) {
	atLevels(t, confinedLevels, func(s *site) {
		s.copyIn("testdata/locks.py", "plan/locks.py")
		s.put("plan/db", "")
		inTmp, err := os.MkdirTemp("/tmp", "gate-test-")
		s.must(err)
		s.Cleanup(func() { os.RemoveAll(inTmp) })
		s.own(inTmp)
		production := s.startProduction()
		takeAll := fmt.Sprintf(`take("mkdir", "%s/folder"), take("create", "%[1]s/pid")`, inTmp)
		production.want(takeAll+fmt.Sprintf(`, take("flock", "%s/pid")`, inTmp), "(True, True, True)")
		production.want(`(db := sqlite3.connect("db")).executescript("pragma journal_mode=wal; create table t(a); `+
			`insert into t values (7)") and None`, "None")
		script := s.startRecorded()
		script.want(takeAll, "(False, False)")
		script.want("os.kill("+production.ask("os.getpid()")+", 0)", "None")
		// That holds once the script has its own copy of the file, too.
		script.want(fmt.Sprintf(`open("%s/pid", "a").close(), take("flock", "%[1]s/pid")`, inTmp), "(None, False)")
		// A script that tries again sees a lock come and go.
		folder := fmt.Sprintf("%q", inTmp+"/folder")
		production.ask("os.rmdir(" + folder + ")")
		script.want("os.path.exists("+folder+")", "False")
		production.want(`take("mkdir", `+folder+")", "True")
		script.want(`take("mkdir", `+folder+")", "False")
		production.ask("os.rmdir(" + folder + ")")
		script.want(`take("mkdir", `+folder+")", "True")
		// A lease is not taken, so production's open does not have to wait.
		s.put("host/leased", "")
		script.want(`fcntl.fcntl(opened("../host/leased", os.O_RDONLY), fcntl.F_SETLEASE, fcntl.F_RDLCK)`, "0")
		production.want(`opened("../host/leased", os.O_WRONLY | os.O_NONBLOCK) > 0`, "True")
		// A database that production has open can still be read.
		script.want(`sqlite3.connect("db").execute("select a from t").fetchall()`, "[(7,)]")
	})
}

func TestARecordingSendsNothingUnderProductionsLock(t *testing.T) {
	atLevels(t, confinedLevels, func(s *site) {
		s.copyIn("testdata/locks.py", "plan/locks.py")
		s.put("plan/lock", "")
		server := s.listen("tcp", "127.0.0.1:0")
		s.put("plan/drain.py", `import locks, socket, sys
if not locks.take("flock-append", "lock"): sys.exit("busy")
socket.create_connection(`+server.forPython()+`).sendall(b"drain")
print("drained 1")`)
		s.startProduction().want(`take("flock", "lock")`, "True")
		cmd := s.record("drain.py")
		if err := cmd.Run(); err == nil || s.hasVisitor(server.Listener) {
			s.Errorf("the recording went past the lock: %v\n%s", err, cmd.Stdout)
		}
	})
}

func TestARecordingSavesWhatItReadUnderALock(t *testing.T) {
	atLevels(t, confinedLevels, func(s *site) {
		s.copyIn("testdata/locks.py", "plan/locks.py")
		s.put("plan/state", "1")
		server := s.listen("tcp", "127.0.0.1:0")
		s.put("plan/wait.py", `import fcntl, socket
state = open("state", "r+")
link = socket.create_connection(`+server.forPython()+`); link.sendall(b"opened"); link.recv(9)
fcntl.flock(state, fcntl.LOCK_EX)
print("sent", state.read())`)
		production := s.startProduction()
		production.want(`take("flock", "state")`, "True")
		cmd := s.record("wait.py")
		s.must(cmd.Start())
		conn := server.accept()
		_, err := io.ReadFull(conn, make([]byte, len("opened")))
		s.must(err)
		fmt.Fprint(conn, "go on")
		production.ask(`os.pwrite(opened("state", os.O_WRONLY), b"22", 0), release()`)
		err = cmd.Wait()
		if saved := s.state("plan/samples"); err != nil || !strings.Contains(saved, "sent 22") {
			s.Errorf("%v\n%s\n%s", err, saved, cmd.Stdout)
		}
	})
}

func TestARecordingIsToldWhoHoldsALock(t *testing.T) {
	atLevels(t, confinedLevels, func(s *site) {
		s.copyIn("testdata/locks.py", "plan/locks.py")
		s.put("plan/lock", "old")
		production, script := s.startProduction(), s.startRecorded()
		production.want(`take("fcntl-rest", "lock")`, "True")
		script.want(`take("fcntl-first", "lock")`, "True")
		const ask = `struct.unpack("hhqqi4x", fcntl.fcntl(kept[0], fcntl.F_GETLK, request(fcntl.F_WRLCK)))`
		script.want(ask+" == (fcntl.F_WRLCK, 0, 1, 0, "+production.ask("os.getpid()")+")", "True")
		production.ask("release()")
		script.want(ask+"[0] == fcntl.F_UNLCK", "True")
	})
}
