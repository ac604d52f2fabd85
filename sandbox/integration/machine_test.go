//go:build linux

package integration

import "testing"

func TestThePlanSetsTheClock(t *testing.T) {
	const start = "START = 1835481598\n" // 2028-02-29T23:59:58Z
	atLevels(t, everyLevel, func(s *site) {
		s.table(`clock = "2028-02-29T23:59:58Z"
writes = ["state"]
given.old = { text = "", age = "2h" }`,
			legRow{name: "every program", code: start + `
assert START <= time.time() < START + 30
for command in ["date", "+%s"], ["sh", "-c", "exec date +%s"], [sys.executable, "-c", "import time; print(int(time.time()))"]:
    assert START <= int(subprocess.check_output(command)) < START + 60, command`},
			legRow{name: "files", code: start + `
assert os.stat("old").st_mtime == START - 7200
write("state")
assert START <= os.stat("state").st_mtime <= time.time()
assert START <= int(subprocess.check_output(["stat", "-c", "%Y", "state"])) <= time.time()
os.utime("state", (5, START - 9))
assert os.stat("state").st_mtime == START - 9`},
			legRow{name: "waits", code: waits},
			legRow{name: "waits, in the past", keys: `clock = "2001-01-01T00:00:00+02:00"`, code: waits},
			legRow{name: "a month", keys: "runs = 30\ninterval = \"1d\"", code: start + `
run = len(open("state").read()) if os.path.exists("state") else 0
assert START + run * 86400 <= time.time() < START + run * 86400 + 60
assert run == 0 or 86400 - 60 < time.time() - os.stat("state").st_mtime < 86400 + 60
open("state", "a").write("x")`},
		)
	})
}

// waits would return at once, or never, if their deadlines were not moved back.
const waits = `
import ctypes, multiprocessing, threading
libc = ctypes.CDLL(None)
def deadline(): return (ctypes.c_long * 2)(*divmod(time.time_ns() + 200000000, 10 ** 9))
semaphore = ctypes.create_string_buffer(64)
libc.sem_init(semaphore, 0, 0)
for wait in (lambda: threading.Event().wait(0.2), lambda: libc.sem_timedwait(semaphore, deadline()),
             lambda: libc.clock_nanosleep(0, 1, deadline(), None)):
    began = time.monotonic()
    wait()
    assert time.monotonic() - began > 0.19`

func TestThePlanNamesTheHostAndItsDisks(t *testing.T) {
	atLevels(t, "full user landlock", func(s *site) {
		s.table(`hostname = "db1"
disk."/var" = { size = "100GiB", free = "1GiB" }
disk."/gate-test/data" = { size = 1000, free = 0, used = 900, inodes = 50, free_inodes = 5 }`,
			legRow{name: "name", code: `
assert socket.gethostname() == socket.getfqdn() == os.uname().nodename == "db1"
assert open("/etc/hostname").read() == open("/proc/sys/kernel/hostname").read() == "db1\n"
assert subprocess.check_output(["uname", "-n"]) == b"db1\n"`},
			legRow{name: "disks", code: `
assert tuple(shutil.disk_usage("/var/lib")) == (100 << 30, 99 << 30, 1 << 30)
assert tuple(shutil.disk_usage("/gate-test/data")) == (1000, 900, 0) and os.statvfs("/gate-test/data").f_ffree == 5
assert subprocess.check_output(["df", "-P", "/var"]).split()[-2] == b"99%"
assert shutil.disk_usage("/usr").total != 100 << 30`},
		)
	})
}
