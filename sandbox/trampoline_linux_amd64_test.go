package sandbox

import (
	"encoding/pem"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// countingStops gives a script stops(f), which tells whether many calls of f stop for the tracer. Each stop is a
// voluntary context switch.
const countingStops = `import ctypes, mmap, os, resource, sys, threading
def stops(f):
    f()
    before = resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw
    for _ in range(400): f()
    return resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw - before >= 200
`

// withFiles fills the folder, and returns the real interpreter, since a shim would run it in another process.
func (s *series) withFiles() (interpreter string) {
	setUp := exec.Command("/bin/sh", "-ec", `mkdir -p lib bin sub/__pycache__
		touch plain a lib.py lib/m.py sub/m.py sub/__pycache__/m.x.pyc bin/tool bin/text; chmod +x bin/tool
		ln -s plain link; ln -s /proc/self/status kernel; mkfifo fifo lib/fifo
		ln -s ../plain lib/link
		python3 -c 'import sys; print(sys.executable)'`)
	setUp.Dir = s.spec.Dir
	output, err := setUp.Output()
	if err != nil {
		s.Fatal(err)
	}
	s.spec.Watch = Watch{
		Dir: s.spec.Dir, Suffixes: []string{".py", ".pyc"}, Compiled: []string{".pyc"},
		Except: []string{s.spec.Dir + "/lib"},
	}
	s.spec.Script = filepath.Join(s.spec.Dir, "script.py")
	return strings.TrimSpace(string(output))
}

func (s *series) runPython(interpreter, code string) string {
	s.Helper()
	if err := os.WriteFile(s.spec.Script, []byte(countingStops+code), 0o644); err != nil {
		s.Fatal(err)
	}
	output, _ := s.run("exec " + interpreter + " -B script.py")
	return output
}

func TestAnOrdinaryCallDoesNotStopForTheTracer(t *testing.T) {
	inSeries(t, mounting, func(s *series) {
		s.runPython(s.withFiles(), `
fd, here = os.open("plain", os.O_RDONLY), os.getcwd()
for path in "plain", "link", "sub", "/etc/passwd", here + "/lib/m.py", fd:
    assert not stops(lambda: os.stat(path)), path
for path in ("a", "bin/tool", "fifo", "kernel", "missing", "sub/m.py", here + "/lib/../sub/m.py", here + "/lib/missing",
             here + "/lib.py"):
    assert stops(lambda: os.path.exists(path)), path
def opens(path, flags=os.O_RDONLY): return stops(lambda: os.close(os.open(path, flags)))
assert not opens(here + "/lib/m.py") and not stops(lambda: os.listdir(here + "/lib"))
assert opens(here + "/lib/m.py", os.O_RDWR) and opens(here + "/plain") and opens(here + "/lib/../plain")
assert not stops(lambda: os.stat("plain")), "after a watched source"
if os.fork() == 0:
    os._exit(stops(lambda: os.stat("plain")))
assert os.wait()[1] == 0, "in a fork"
`)
	})
}

// The same leg is run with every call traced, which Watch.Uses asks for.
func TestTheTrampolineChangesNoAnswerAndNoEvidence(t *testing.T) {
	for name, c := range map[string]struct {
		adjust func(*Spec)
		code   string
	}{
		"paths": {code: fmt.Sprintf(`
for path in ["plain", "a", ".", "sub/", "link", "fifo", "plain/x", "", "missing", "x" * 5000, "/etc/passwd", "/dev/null",
             "/dev", "/dev/shm", "/etc/mtab", "/proc/%d/cwd", "/proc/1/exe", os.getcwd() + "/lib/missing", -100, 99]:
    for stat in os.stat, os.lstat:
        try: print(stat(path)[0], stat(path)[2])
        except (OSError, TypeError) as error: print(type(error))
`, os.Getpid())},
		"opens": {code: `
for name in "m.py", "fifo", "link", "missing", ".", "../sub/m.py":
    for flags in os.O_RDONLY, os.O_NOFOLLOW, os.O_DIRECTORY, os.O_PATH:
        try: print(os.open(os.getcwd() + "/lib/" + name, flags | os.O_NONBLOCK))
        except OSError as error: print(error)
`},
		"an input in the library": {
			func(spec *Spec) { spec.Watch.Inputs.Interpreters = []string{"python3"} }, `open(os.getcwd() + "/lib/m.py")`,
		},
		"programs": {code: `
print([os.path.exists(os.getcwd() + path) for path in ("/sbin/tool", "/bin/tool", "/sbin/text", "/bin/text")])
`},
		"a path from /dev": {code: `
print(os.path.samestat(os.stat("shm", dir_fd=os.open("/dev", os.O_RDONLY)), os.stat("/dev/shm")))
`},
		"compiled files": {code: `
def in_thread(): thread = threading.Thread(target=os.stat, args=["plain"]); thread.start(); thread.join()
for look in os.stat, open:
    for between in (lambda: None, lambda: os.stat("plain"), lambda: (os.lstat("plain"), os.stat("plain")),
                    lambda: (in_thread(), os.stat("plain"))):
        look("sub/m.py"), between()
        try: print(open("sub/__pycache__/m.x.pyc").read())
        except OSError as error: print(error)
`},
		"a given module in the library": {
			func(spec *Spec) { spec.Given = []Given{{Path: spec.Dir + "/lib/m.py"}} },
			`os.stat(os.getcwd() + "/lib/m.py"); open("lib/m.pyc", "w"); os.stat(os.getcwd() + "/lib/m.py")
try: open("lib/m.pyc")
except OSError as error: print(error)`,
		},
		"the list of processes": {code: fmt.Sprintf(`
fd = os.open("/proc", os.O_RDONLY)
ids = [int(name) for name in os.listdir(fd) if name.isdigit()]
print(ids[:500] == sorted(ids[:500]), os.stat("%d", dir_fd=fd)[:3], os.stat("meminfo", dir_fd=fd).st_dev)
`, os.Getpid())},
		"a clock": {
			func(spec *Spec) { spec.Clock = Clock{Set: true, Start: 1e18} },
			`new = open("new", "w"); print([os.stat(f).st_mtime // 1000 for f in ("new", new.fileno(), "/etc/passwd")])`,
		},
		"a host name": {
			func(spec *Spec) { spec.Hostname = strings.Repeat("h", 50) },
			`print(os.stat("/etc/hostname").st_size)`,
		},
		"a socket": {
			func(spec *Spec) {
				spec.Sockets = []SocketStub{{At: Address{Network: "unix", Host: spec.Dir + "/plain"}}}
			},
			`print(os.stat("plain").st_mode)`,
		},
		"authorities in the library": {
			func(spec *Spec) {
				spec.Sockets = []SocketStub{{At: Address{Network: "tcp", Host: "127.0.0.1", Port: 4433}, TLS: true}}
				os.WriteFile(spec.Dir+"/lib/cacert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE"}), 0o644)
			},
			`print(open(os.getcwd() + "/lib/cacert.pem").read().count("BEGIN"))`,
		},
		"a missing program": {
			func(spec *Spec) {
				spec.Stubs, spec.SearchPath = []Stub{{Program: "plain", Missing: true}}, []string{spec.Dir}
			},
			`print(os.path.exists(os.getcwd() + "/plain"))`,
		},
		"an owner": {
			func(spec *Spec) { spec.Given = []Given{{Path: spec.Dir + "/plain", Owner: new(4321)}} },
			`print(os.stat("plain").st_uid)`,
		},
		"threads and signals": {code: `
import signal
signal.signal(signal.SIGALRM, lambda *_: None); signal.setitimer(signal.ITIMER_REAL, 1e-3, 1e-3)
seen = set()
def look():
    for _ in range(500): seen.update(os.stat(path).st_dev for path in ("plain", "sub/m.py"))
threads = [threading.Thread(target=look) for _ in range(4)]
[t.start() for t in threads], look(), [t.join() for t in threads], signal.setitimer(signal.ITIMER_REAL, 0)
print(seen)
`},
	} {
		t.Run(name, func(t *testing.T) {
			inSeries(t, mounting, func(s *series) {
				interpreter := s.withFiles()
				if c.adjust != nil {
					c.adjust(&s.spec)
				}
				got, gotEffects := s.runPython(interpreter, c.code), s.last.Effects
				s.spec.Watch.Uses = true
				want, wantEffects := s.runPython(interpreter, c.code), s.last.Effects
				wantEffects.Uses, gotEffects.Writes, wantEffects.Writes = nil, nil, nil
				if got != want || !reflect.DeepEqual(gotEffects, wantEffects) {
					s.Errorf("got\n%s%+v\nwant\n%s%+v", got, gotEffects, want, wantEffects)
				}
			})
		})
	}
}

// Each C library uses only some of these calls, so the script makes them from code of its own. That code returns the
// call's result, plus any change to the registers of its arguments.
func TestEachKindOfStatGivesTheHostsAnswerAndKeepsItsRegisters(t *testing.T) {
	inSeries(t, mounting, func(s *series) {
		got := s.runPython(s.withFiles(), `
import struct
memory = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
def system_call(number):
    address = ctypes.addressof(ctypes.c_char.from_buffer(memory)) + memory.tell()
    memory.write(bytes.fromhex("4989ca 57 56 52 4152 4150 4151 53") +  # mov %rcx,%r10; push each
                 struct.pack("<BI", 0xb8, number) + bytes.fromhex("0f05"))
    for subtract in "4829d9", "4c29c9", "4c29c1", "4c29d1", "4829d1", "4829f1", "4829f9":
        memory.write(bytes.fromhex("59" + subtract + "4801c8"))  # pop %rcx; sub REGISTER,%rcx; add %rcx,%rax
    memory.write(b"\xc3")
    return ctypes.CFUNCTYPE(ctypes.c_long, *[ctypes.c_void_p] * 4)(address)
stat, fstat, lstat, fstatat = map(system_call, (4, 5, 6, 262))
answer, fd = ctypes.create_string_buffer(144), os.open("plain", os.O_RDONLY)
for call in (lambda: stat(b"link", answer, 7, 7), lambda: fstat(fd, answer, 7, 7), lambda: lstat(b"plain", answer, 7, 7),
             lambda: fstatat(-100, b"link", answer, 0), lambda: lstat(b"link", answer, 7, 7)):
    print(stops(call), call(), *struct.unpack_from("QI", answer))
print(fstat(-100, answer, 0, 0), stat(b"plain", 8, 0, 0), stat(8, answer, 0, 0), stat(b"missing", answer, 0, 0))
`)
		var file, link unix.Stat_t
		unix.Stat(s.spec.Dir+"/plain", &file)
		unix.Lstat(s.spec.Dir+"/link", &link)
		want := strings.Repeat(fmt.Sprintf("False 0 %d %d\n", file.Dev, uint32(file.Ino)), 4) +
			fmt.Sprintf("True 0 %d %d\n-9 -14 -14 -2\n", link.Dev, uint32(link.Ino))
		if got != want {
			s.Errorf("got\n%swant\n%s", got, want)
		}
	})
}

func TestEveryStatIsTracedWhereExecutableMemoryIsRefused(t *testing.T) {
	inSeries(t, mounting, func(s *series) {
		got := s.runPython(s.withFiles(), fmt.Sprintf(`
if len(sys.argv) > 1:
    print(stops(lambda: os.stat("plain")), os.stat("plain").st_dev)
elif ctypes.CDLL(None).prctl(%d, %d, 0, 0, 0) == 0:
    os.execv(sys.executable, [sys.executable, "-B", "script.py", "again"])
`, unix.PR_SET_MDWE, unix.PR_MDWE_REFUSE_EXEC_GAIN))
		if got == "" {
			s.Skip("PR_SET_MDWE needs Linux 6.3")
		}
		var file unix.Stat_t
		unix.Stat(s.spec.Dir+"/plain", &file)
		if want := fmt.Sprintln("True", file.Dev); got != want || len(s.last.Effects.Obstacles) > 0 {
			s.Errorf("got %q and %v, want %q", got, s.last.Effects.Obstacles, want)
		}
	})
}
