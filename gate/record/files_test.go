package record

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

func read(path, text string, mode fs.FileMode) spec.Input {
	return spec.Input{Path: path, Kind: spec.InputRead, Mode: mode, Data: []byte(text), Size: int64(len(text))}
}

func uses(each ...spec.Input) func(*realRun) {
	return func(r *realRun) { r.Result.Recording.Inputs = each }
}

func TestOnlyAFileThatAllCanReadIsCopied(t *testing.T) {
	var cases []draftCase
	const text = "some words for nobody else\n"
	for _, mode := range []fs.FileMode{0o600, 0o640, 0o660, 0o400, 0o771, 0o602} {
		cases = append(cases, draftCase{mode.String(), uses(read("/srv/app/f", text, mode)), list("not copied"), list("nobody else")})
	}
	for _, mode := range []fs.FileMode{0o644, 0o604, 0o444} {
		cases = append(cases, draftCase{mode.String(), uses(read("/srv/app/f", text, mode)), list("nobody else"), list("not copied")})
	}
	testDrafts(t, cases)
}

func TestGivenFiles(t *testing.T) {
	const f = "/srv/app/f"
	old, counter, tail := read(f, "1", 0o644), read("/proc/stat", "cpu 1\n", 0o444), read(f, "the end\n", 0o644)
	old.Modified, counter.Then, tail.Cut = started.Add(-90*time.Minute), [][]byte{[]byte("cpu 2\n")}, true
	var many []spec.Input
	for i := range maxSingleFiles + 1 {
		many = append(many, read(fmt.Sprint("/sys/class/net/eth0/n", i), fmt.Sprint(i), 0o444))
	}
	listed := spec.Input{Path: "/srv/spool", Kind: spec.InputListed, Mode: fs.ModeDir | 0o755}
	listed.Entries = []spec.Entry{{Name: "a"}, {Name: "d", Folder: true}}
	testDrafts(t, []draftCase{
		{"a short file", uses(read(f, "1\n", 0o644)), list(`"/srv/app/f" = { text = "1\n"`), list("mode")},
		{"an empty file", uses(read(f, "", 0o644)), list(`"/srv/app/f" = { text = ""`), nil},
		{"a long file", uses(read(f, strings.Repeat("1\n", 99), 0o644)), list(`{ from = "samples/r/f", mode = "0644"`, "f>>1\n1\n"), nil},
		{"a mode", uses(read(f, "1", 0o755)), list(`mode = "0755"`), nil},
		{"a time", uses(old), list(`modified = "2030-05-06T05:38:09Z"`), nil},
		{"a missing file", uses(spec.Input{Path: f}), list(`"/srv/app/f" = { absent = true }`), nil},
		{"a file that is denied", uses(spec.Input{Path: f, Kind: spec.InputDenied}), list(`"/srv/app/f" = { denied = true`), nil},
		{"a file that was only looked at", uses(spec.Input{Path: f, Kind: spec.InputSeen, Mode: 0o644, Size: 77}), list("{ size = 77"), nil},
		{"a link", uses(spec.Input{Path: "/srv/app/l", Kind: spec.InputLink, Data: []byte("v2")}, read("/srv/app/l/f", "1", 0o644)),
			list(`"/srv/app/l" = { link = "v2" }`, `"/srv/app/v2/f" = { text = "1"`), nil},
		{"a listing", uses(listed), list(`"/srv/spool" = { folder = true`, `"/srv/spool/a" = `, `"/srv/spool/d" = { folder = true`), nil},
		{"a counter that is read twice", uses(counter), list(`text = "cpu 1\n", then = ["samples/r/`, ">>cpu 2\n<<end>>"), nil},
		{"the end of a log", uses(tail), list("the end", "only the last"), nil},
		{"many of the kernel's files", uses(many...), list(`"/sys/class/net" = "samples/r/sys-class-net"`, "eth0/n12>>12<<end>>"), list("text =")},
		{"the script itself", func(r *realRun) { uses(read(r.Plan.Subject, "x", 0o755))(r) }, nil, list("given")},
	})
}

// examined is a file or a folder of which the script called stat.
func examined(path string, mode fs.FileMode, size int64) spec.Input {
	return spec.Input{
		Path: path, Kind: spec.InputSeen, Mode: mode, Size: size, Examined: true, Owner: spec.State(0),
		Modified: started.Add(-time.Hour + 123456789), Stat: spec.Stat{
			Group: spec.State(0), Size: spec.State(size), Blocks: spec.State(40), Links: spec.State(1), Inode: spec.State(77),
		},
	}
}

func with(input spec.Input, change func(*spec.Input)) spec.Input {
	change(&input)
	return input
}

func listing(path string, entries ...spec.Entry) spec.Input {
	return spec.Input{Path: path, Kind: spec.InputListed, Mode: fs.ModeDir | 0o755, Entries: entries}
}

func link(path, target string) spec.Input {
	return spec.Input{Path: path, Kind: spec.InputLink, Data: []byte(target)}
}

func writtenIn(path string, mode fs.FileMode) spec.Input {
	return spec.Input{Path: path, Kind: spec.InputSeen, Mode: fs.ModeDir | mode, WrittenIn: true, Incidental: true}
}

func TestWhatStatAndAListingSaid(t *testing.T) {
	const f = "/srv/app/f"
	file, folder := examined(f, 0o644, 20000), examined("/srv/app", fs.ModeDir|0o750, 4096)
	log := with(read(f, "the end\n", 0o644), func(in *spec.Input) { in.Cut, in.Size = true, 9_000_000 })
	nets := listing("/sys/class/net", spec.Entry{Name: "lo", Type: fs.ModeSymlink, Link: "../../devices/lo", Folder: true})
	mtu := read("/sys/class/net/lo/mtu", "1500", 0o444)
	load := with(read("/proc/loadavg", "1 2 3", 0o444), func(in *spec.Input) { in.Incidental = true })
	written := with(folder, func(in *spec.Input) { in.WrittenIn, in.Incidental = true, true })
	process := with(examined("/proc/7", fs.ModeDir|0o555, 0), func(in *spec.Input) { in.Owner = spec.State(33) })
	testDrafts(t, []draftCase{
		{"a file", uses(file), list(`{ size = 20000, modified = "2030-05-06T06:08:09Z", owner = 0, stat = { blocks = 40 } }`), nil},
		{"a group", uses(with(file, func(in *spec.Input) { in.Stat.Group = spec.State(4) })), list("group = 4"), nil},
		{"a time that is needed whole", all(uses(file), declines(precaution{Detail: fractions})), list("06:08:09.123456789Z"), nil},
		{"an inode that is needed", all(uses(file), declines(precaution{Detail: identities})), list("links = 1, inode = 77"), nil},
		{"a socket", uses(with(file, func(in *spec.Input) { in.Mode, in.Stat.Type = fs.ModeSocket, fs.ModeSocket })), list(`type = "socket"`), nil},
		{"a lock with a file in it", uses(folder, file), list(`"/srv/app" = { folder = true, modified = "2030`, `mode = "0750"`), nil},
		{"the end of a log", uses(log), nil, list("size =")},
		{"the end of a log, at its offset", all(uses(log), declines(precaution{Detail: logSizes})), list(`size = 9000000, text = "the end`), nil},
		{"an order", uses(listing("/srv/d", spec.Entry{Name: "z"}, spec.Entry{Name: "a", Type: fs.ModeSymlink, Link: "z"})),
			list(`order = ["z", "a"]`, `"/srv/d/a" = { link = "z" }`), nil},
		{"an empty folder of the kernel's", uses(listing("/sys/block", spec.Entry{Name: "a", Folder: true}), listing("/sys/block/a")),
			list("sys-block/a/.keep>>"), nil},
		{"a link that it went through", uses(nets, mtu), list("sys-class-net/lo/mtu>>1500"), list("devices")},
		{"the same, as a link", all(uses(nets, mtu), declines(precaution{Detail: listedLinks})), list(`"/sys/devices/lo/mtu" = `), nil},
		{"processes", uses(listing("/proc", spec.Entry{Name: "7", Folder: true}), process), list("children = false", "owner = 33"), nil},
		{"a process that is gone", uses(spec.Input{Path: "/proc/7"}), list(`"/proc/7" = { absent = true }`), nil},
		{"the load, by the way", uses(load), nil, list("loadavg")},
		{"the load, asked for", all(uses(load), func(r *realRun) { r.Source = []byte("os.getloadavg()") }), list(`"/proc/loadavg"`), nil},
		{"a folder for a lock", uses(written, spec.Input{Path: "/srv/app/lock"}), list(`"/srv/app" = { folder = true }`), list("app/lock")},
		{"a shared one", uses(with(written, func(in *spec.Input) { in.Path = "/run" }), spec.Input{Path: "/run/x"}),
			list(`"/run" = { writable = true }`, `"/run/x" = { absent = true }`), nil},
		{"a file that it only replaced", uses(with(file, func(in *spec.Input) { in.Incidental = true })), nil, list("given")},
	})
}

// changes has the script read a file beside the plan, or only add to it, and leave another content there.
func changes(name, before, after string, mode fs.FileMode, appends bool) func(*realRun) {
	return all(writes(name, after, mode), func(r *realRun) {
		input := read(filepath.Join(r.Plan.Dir, name), before, mode)
		input.Unread, r.Result.Effects.Writes[len(r.Result.Effects.Writes)-1].Carried = appends, appends
		r.Result.Recording.Inputs = append(r.Result.Recording.Inputs, input)
	})
}

func TestStateIsAnInputAndNoOutput(t *testing.T) {
	state, log := changes("s", "41", "42", 0o644, false), changes("h", "old\n", "old\nnew\n", 0o644, true)
	long := func(r *realRun) { r.Result.Recording.Inputs[0].Cut = true }
	testDrafts(t, []draftCase{
		{"beside stdout", state, list(`"s" = { text = "41"`, `writes = ["s"]`), list("leg.file")},
		{"beside a published file", all(prints(""), state, writes("o.json", "[1]", 0o644)), list(`leg.file."o.json"`), list(`leg.file."s"`)},
		{"the generation before", all(state, writes("s.1", "41", 0o644)), nil, list("leg.file")},
		{"with nothing else", all(prints(""), state), list(`leg.file."s"`), nil},
		{"a file for the node exporter", changes("a.prom", "a 1\n", "a 2\n", 0o644, false), list(`leg.file."a.prom"`), nil},
		{"a log", log, list(`"h" = { text = ""`), list(`old\n`, "old\n", "leg.file")},
		{"a log that is all its output", all(prints(""), log), list(`"h" = { text = "old\n"`, ">>old\nnew\n"), nil},
		{"the same, over the limit", all(prints(""), log, long), list(`"h" = { text = ""`, ">>new\n"), list("old\n")},
		{"private counters", changes("s", "last=1767000123", "", 0o600, false), list("last=1767000123"), nil},
		{"a private word in a setting", changes("s", "last=FAKEword", "", 0o600, false), nil, list("FAKE")},
		{"Munin's private state", all(changes("s", "%MUNIN-STATE1.0\nvda=17\ntoken=FAKEt0ken99\n", "", 0o600, false), func(r *realRun) {
			r.Plan.Legs[0].Env = map[string]string{"MUNIN_PLUGSTATE": r.Plan.Dir}
		}), list("vda=17"), list("FAKE")},
		{"private words", changes("s", "FAKE words here", "", 0o600, false), list("not copied"), list("FAKE")},
		{"words that the script has", all(says("idle"), changes("s", "idle 4\nidle 5", "", 0o600, false)), list(`idle 4\nidle 5`), nil},
		{"a token among them", all(says("abc def"), changes("s", "abc123def456 1\n2", "", 0o600, false)), list("not copied"), nil},
		{"private bytes", changes("s", "12\x00", "", 0o600, false), list("not copied"), nil},
		{"a private log that is all its output", all(prints(""), changes("a.prom", "FAKE 1\n", "FAKE 1\na 2\n", 0o600, true)), list(">>a 2\n"), list("FAKE")},
		{"a log whose size it asked for", all(log, func(r *realRun) { r.Result.Recording.Inputs[0].Examined = true }), list("size = 4"), nil},
		{"one whose size the replay needs", all(log, declines(precaution{Detail: logSizes})), list("size = 4"), nil},
		{"beside an empty file and a dated one", all(prints(""), state, writes("e", "", 0o644), writes("r-20300506", "1", 0o644)), list(`leg.file."s"`), nil},
		{"a file outside Munin's folder", all(writes("o", "1", 0o644), func(r *realRun) { r.Plan.Legs[0].Env = map[string]string{"MUNIN_PLUGSTATE": "/srv"} }),
			list(`leg.file."o"`), nil},
		{"an input with an output's name", all(writes("o", "1", 0o644), uses(read("/srv/app/o", "1", 0o644))), list(`leg.file."o"`), nil},
	})
}

func TestWhichClosedFilesAreCopied(t *testing.T) {
	includes := func(r *realRun) { r.Include = list("/srv/app") }
	environ := read("/proc/7/environ", "ROLE=jobs\x00DB_PASS=FAKEword\x00X=FAKE thing\x00", 0o444)
	cases := []draftCase{
		{"the kernel's counters", uses(read("/proc/slabinfo", "ext4_cache 12\n", 0o400)), list("ext4_cache 12"), nil},
		{"a key of the kernel's", uses(read("/proc/sys/net/ipv4/tcp_fastopen_key", "FAKE a\n", 0o600)), list("not copied"), nil},
		{"a login of the kernel's", uses(read("/sys/class/iscsi_session/s1/password_in", "FAKE a\n", 0o400)), list("not copied"), nil},
		{"memory", uses(read("/proc/7/auxv", "FAKE\x00", 0o400)), list("not copied"), nil},
		{"a process's memory", uses(read("/proc/7/mem", "FAKE a", 0o400)), list("not copied"), nil},
		{"bytes of the kernel's", uses(read("/proc/a", "FAKE \xff", 0o400), with(read("/proc/b", "1 2", 0o400), func(in *spec.Input) {
			in.Then = [][]byte{[]byte("FAKE\x00")}
		})), list("/proc/a was not copied", "/proc/b was not copied"), nil},
		{"a file that is named as those are", uses(read("/srv/app/environ", "A=plain", 0o644)), list("A=plain"), nil},
		{"included settings that are needed", all(includes, uses(read("/srv/app/c", "# why\ntoken = FAKEt0ken99\n", 0o600)),
			declines(precaution{File: "/srv/app/c"})), list("# why"), nil},
		{"a process's variables", uses(environ), list("ROLE=jobs\x00DB_PASS=madeup\x00X=madeup\x00"), nil},
		{"a process's arguments", uses(read("/proc/7/cmdline", "db\x00--password\x00FAKEword\x00FAKEt0ken99\x00fast\x00", 0o444)),
			list("--password", "fast"), nil},
		{"a process's title", uses(read("/proc/7/cmdline", "db --password FAKEword fast", 0o444)), list("fast"), nil},
		{"an included log", all(includes, uses(read("/srv/app/l", "a job failed\npassword FAKEword\nby FAKEt0ken99 \n", 0o600))),
			list("a job failed"), list("not copied")},
		{"included settings", all(includes, uses(read("/srv/app/c", "# FAKE\ntoken = FAKEt0ken99\n", 0o600))), list("token = madeup"), nil},
		{"a file beside those", all(includes, uses(read("/srv/apple", "FAKE words here", 0o600))), list("--include", "did not read it"), nil},
	}
	for i := range cases {
		cases[i].lacks = append(cases[i].lacks, "FAKE")
	}
	testDrafts(t, cases)
}

func TestEveryPathUpToTheLimitIsGiven(t *testing.T) {
	for count, fits := range map[int]bool{spec.MaxRecordedPaths - 1: true, spec.MaxRecordedPaths: false} {
		run, folder := plainRun(t), listing("/srv/spool")
		for i := range count {
			folder.Entries = append(folder.Entries, spec.Entry{Name: fmt.Sprint(i)})
		}
		uses(folder)(&run)
		if d := draftLeg(run); (d.refusal != nil) == fits || fits && len(d.leg.Given) != count+1 {
			t.Errorf("%d files: %d lines, refused: %v", count, len(d.leg.Given), d.refusal)
		}
	}
	for _, recording := range []spec.Recording{{TooManyPaths: true}, {TooManyBytes: true}, {Overflow: true}} {
		if requireWhole(&recording) == nil {
			t.Errorf("%+v is not refused", recording)
		}
	}
}

func TestWhatIsLeftToTheHost(t *testing.T) {
	const f = "/srv/app/f"
	folder, private := examined("/srv/app", fs.ModeDir|0o755, 4096), read(f, "some words here", 0o600)
	socket := with(examined(f, fs.ModeSocket, 0), func(in *spec.Input) { in.Stat.Type = fs.ModeSocket })
	unix := spec.Connection{At: spec.Address{Network: "unix", Host: f}}
	hadSample := func(r *realRun) {
		r.Was, r.Result.Effects.Private = &plan.Leg{Given: []spec.Given{{Path: f, From: "mine"}}}, list(f)
	}
	closed := func(mode fs.FileMode) func(*realRun) {
		return func(r *realRun) {
			dir := sandbox.Resolve(t.TempDir())
			os.Chmod(dir, mode)
			r.Plan.Subject, r.Result.Effects.Private = filepath.Dir(dir)+"/c.sh", list(dir+"/f")
			uses(read(dir+"/f", "some words here", 0o644))(r)
		}
	}
	testDrafts(t, []draftCase{
		{"a name that is not text", uses(read("/srv/app/\xff", "1", 0o644)), list("cannot hold its name"), list("given")},
		{"a shared folder", uses(listing("/var/log", spec.Entry{Name: "a"})), list("needs the real folder"), list("given")},
		{"one at the top", uses(listing("/srv")), list("needs the real folder"), list("given")},
		{"a large file", uses(folder, with(read(f, "", 0o644), func(in *spec.Input) { in.Cut = true })), list("reads the host's"), list("given")},
		{"the folder of a private file", uses(folder, private), list("not copied"), list("given")},
		{"a private file with a sample", all(uses(listing("/srv/app", spec.Entry{Name: "f"}), private), hadSample), nil, list("not copied", f)},
		{"a file in a closed folder", closed(0o754), list("not copied"), list("some words")},
		{"one in a folder that can be passed", closed(0o711), list("some words"), nil},
		{"a socket that it used", all(uses(socket), connects(unix)), list("leg.socket"), list("given")},
		{"a missing device", uses(spec.Input{Path: "/dev/ipmi0"}), nil, list("given")},
		{"a missing file with a date", uses(spec.Input{Path: "/srv/app/20300506"}), nil, list("given")},
		{"what is beneath a missing folder", uses(spec.Input{Path: "/srv/app"}, spec.Input{Path: f}), list(`"/srv/app" = { absent`), list(f)},
		{"a link into a shared folder", uses(spec.Input{Path: f, Kind: spec.InputLink, Data: []byte("/usr/lib")}, listing(f)), list("link ="), list("folder =")},
		{"names that a plan cannot hold", all(uses(spec.Input{Path: "/srv/a\xff"}, link("/srv/b\xff", "x"), link("/srv/c", "\xff"),
			spec.Input{Path: "/usr/bin/\xff", Kind: spec.InputProgram}), effects(func(e *spec.Effects) { e.Missing = list("\xff") })), nil, list("given")},
		{"links that a leg needs", uses(link("/var/run", "/run"), link("/tmp", "/a"), link("/dev/a", "b")), nil, list("given")},
		{"a FIFO that it opened", uses(with(socket, func(in *spec.Input) { in.Examined = false })), nil, list("given")},
		{"a socket that it did not use", all(uses(socket), connects(talk(7), spec.Connection{At: spec.Address{Network: "unix", Host: "/run/b"}})), list(`type = "socket"`), nil},
		{"the script's folder", func(r *realRun) { uses(listing(r.Plan.Dir), examined(filepath.Dir(r.Plan.Dir), fs.ModeDir, 1))(r) }, nil, list("given", "listing")},
		{"a shared folder that it only looked at", uses(examined("/var/log", fs.ModeDir, 1)), nil, list("given", "listing")},
		{"a loop of links", uses(link("/srv/a/l", "l"), read("/srv/a/l/f", "1", 0o644)), list(`link = "l"`), nil},
		{"what a listing lacks", uses(listing("/srv/app"), spec.Input{Path: f}), nil, list(f)},
		{"what a process lacks", uses(listing("/proc", spec.Entry{Name: "7", Folder: true}), spec.Input{Path: "/proc/7/a"}, spec.Input{Path: "/proc/b"}),
			list(`"/proc/b" = { absent`), list("/proc/7/a")},
		{"folders that anyone may write in", func(r *realRun) {
			uses(writtenIn("/var/tmp", 0o777), writtenIn("/", 0o755), writtenIn("/dev/shm", 0o755), writtenIn(r.Plan.Dir, 0o700))(r)
		}, nil, list("given")},
	})
}

func TestTheProgramsAndFilesThatItLookedFor(t *testing.T) {
	missing := func(path string, opened bool) func(*realRun) {
		return all(uses(spec.Input{Path: path}), effects(func(e *spec.Effects) { e.Absent = []spec.Lookup{{Path: path, Opened: opened}} }))
	}
	testDrafts(t, []draftCase{
		{"a program that is there", uses(spec.Input{Path: "/usr/sbin/raid", Kind: spec.InputProgram}), list(`"/usr/sbin/raid" = { text = "", mode = "0755"`), nil},
		{"one on the operator's PATH", uses(spec.Input{Path: "/opt/x/raid", Kind: spec.InputProgram}), list(`"/usr/local/bin/raid"`), list("/opt")},
		{"one that it then ran", all(uses(examined("/usr/bin/raid", 0o755, 9)), runs(call("sudo raid", "1", 0))), nil, list("given")},
		{"one that is missing", effects(func(e *spec.Effects) { e.Missing = list("no-raid", "/srv/no-raid", "/bin/sh") }),
			list(`"/usr/bin/no-raid" = { absent`, `"/usr/sbin/no-raid" = { absent`, `"/srv/no-raid" = { absent`), list(`"/bin/sh"`)},
		{"data that it tried to open", missing("/srv/app/f", true), list("was missing"), nil},
		{"data that it asked about", missing("/srv/app/f", false), nil, list("was missing")},
		{"settings", missing("/srv/app/f.conf", true), nil, list("was missing")},
		{"a file with the name of one that it ran", all(uses(read("/srv/a/raid", "1", 0o755), examined("/srv/b/raid", 0o644, 1)), runs(call("raid", "1", 0))),
			list("/srv/a/raid", "/srv/b/raid"), nil},
		{"one that it found elsewhere", all(effects(func(e *spec.Effects) { e.Missing = list("/srv/raid") }), runs(call("raid", "1", 0))), nil, list("given")},
		{"a file of a process that is gone", missing("/proc/7/stat", true), nil, list("was missing")},
		{"a device", missing("/dev/a", true), nil, list("was missing")},
		{"a file that came later", all(missing("/srv/app/f", true), uses(spec.Input{Path: "/srv/app/f", Kind: spec.InputDenied})), nil, list("was missing")},
	})
}

func TestTheFinerPointsOfAGivenPath(t *testing.T) {
	const f = "/srv/app/f"
	file := examined(f, 0o644, 1)
	opened := with(file, func(in *spec.Input) { in.Kind, in.Data, in.Stat.Blocks = spec.InputRead, []byte("1"), spec.State(8) })
	folder := examined("/srv/app", fs.ModeDir|0o755, 4096)
	deleted := spec.Input{Path: "/proc/7/fd/3", Kind: spec.InputLink, Data: []byte("/a (deleted)"), Stat: spec.Stat{Size: spec.State(5), Links: spec.State(0)}}
	status := with(opened, func(in *spec.Input) {
		in.Path, in.Owner, in.Stat.Group = "/proc/7/status", spec.State(33), spec.State(4)
	})
	var entries []spec.Entry
	var twelve []spec.Input
	for i := range 12 {
		entries = append(entries, spec.Entry{Name: fmt.Sprint("a long name ", 20-i)})
		twelve = append(twelve, read(fmt.Sprint("/sys/class/net/eth0/n", i), "1", 0o444))
	}
	keepsTemporary := func(r *realRun) {
		r.Env = map[string]string{"TMPDIR": "/srv/scratch"}
		r.Plan.Legs[0].Env = r.Env
	}
	testDrafts(t, []draftCase{
		{"the usual count of blocks", uses(opened), list("owner = 0"), list("blocks")},
		{"a file that is denied", uses(with(file, func(in *spec.Input) { in.Kind = spec.InputDenied })), list("denied = true", "size = 1, blocks = 40"), nil},
		{"a folder that is denied", uses(spec.Input{Path: f, Kind: spec.InputDenied, Mode: fs.ModeDir}), list("folder = true, denied = true"), nil},
		{"a folder's size", uses(with(examined(f, fs.ModeDir|0o555, 4096), func(in *spec.Input) { in.Kind = spec.InputListed })),
			list("size = 4096, blocks = 40"), list("mode")},
		{"a closed file is the leg's own", all(uses(with(opened, func(in *spec.Input) { in.Mode = 0o040 })), func(r *realRun) { r.Include = list(f) }),
			list(`mode = "0440"`), list("owner")},
		{"so is one that it changes", all(changes("s", "1", "2", 0o444, false), func(r *realRun) { r.Result.Recording.Inputs[0].Owner = spec.State(0) }),
			list(`mode = "0644"`), list("owner")},
		{"a time during the run", all(uses(with(file, func(in *spec.Input) { in.Modified = time.Now() })),
			func(r *realRun) { r.Result.Recording.Started = time.Now().Add(-time.Minute) }), nil, list("modified")},
		{"a long order", uses(listing("/srv/d", entries...)), list(`order = "samples/r/d-order.txt"`, ">>a long name 20\na long name 19\n"), nil},
		{"an order of one", uses(listing("/srv/d", entries[0])), nil, list("order")},
		{"twelve of the kernel's files", uses(twelve...), list(`eth0/n11" = { text = "1"`), nil},
		{"a deleted file", uses(deleted), list(`link = "/a (deleted)", stat = { size = 5, links = 0 }`), nil},
		{"the open files of a process", uses(listing("/proc/7/fd", spec.Entry{Name: "3", Type: fs.ModeSymlink, Link: "/FAKE"})), list("/dev/null"), list("FAKE")},
		{"whose a process is", uses(listing("/proc", spec.Entry{Name: "7", Folder: true}), status), list("owner = 33", "group = 4"), nil},
		{"a temporary folder that is kept", keepsTemporary, list(`"/srv/scratch" = { folder = true }`), nil},
		{"one that is given anyway", all(keepsTemporary, uses(read("/srv/scratch/s", "1", 0o644))), nil, list("folder = true")},
		{"one that is not kept", all(keepsTemporary, func(r *realRun) { r.Env = nil }), nil, list("given")},
		{"a time after the run", all(uses(file), func(r *realRun) { r.Result.Recording.Started = time.Now() }), list("modified"), nil},
		{"a time that a plan cannot hold", uses(with(file, func(in *spec.Input) { in.Modified = started.AddDate(170, 0, 0) })), nil, list("modified")},
		{"a folder that only holds a file", uses(with(folder, func(in *spec.Input) { in.Examined = false }), file), nil, list("folder = true")},
		{"one that holds it further down", uses(folder, examined("/srv/app/d/f", 0o644, 1)), nil, list("folder = true")},
		{"one that hides too much", all(uses(folder, file), declines(precaution{Detail: restOfFolders})), nil, list("folder = true")},
		{"one in a listing", all(uses(listing("/srv/d", spec.Entry{Name: "e", Type: fs.ModeDir}), examined("/srv/d/e", fs.ModeDir, 60), examined("/srv/d/e/f", 0o644, 1)),
			declines(precaution{Detail: restOfFolders})), list("size = 60, blocks = 40"), nil},
		{"one that it looked at and wrote in", uses(with(folder, func(in *spec.Input) { in.WrittenIn = true })), list("modified"), list("owner")},
		{"the folder of a write", func(r *realRun) {
			os.Mkdir(r.Plan.Dir+"/d", 0o755)
			all(writes("d/s", "1", 0o600), writes("new/s", "1", 0o600))(r)
		}, list(`"d" = { folder = true }`), list(`"new" =`)},
		{"a folder among the entries", uses(listing("/srv/d", spec.Entry{Name: "e", Type: fs.ModeDir}, spec.Entry{Name: "\xff"},
			spec.Entry{Name: "l", Type: fs.ModeSymlink, Link: "e", Folder: true}, spec.Entry{Name: "m", Type: fs.ModeSymlink})),
			list(`"/srv/d/e" = { folder`, `"/srv/d/l" = { link = "e"`, `"/srv/d/m" = { link = "/dev/null"`), nil},
		{"an entry that it replaced", uses(listing("/srv/app", spec.Entry{Name: "f"}), with(file, func(in *spec.Input) { in.Incidental = true })), list("size = 1"), nil},
		{"a name with a line break", uses(listing("/srv/d", append(entries, spec.Entry{Name: "a\nb"})...)), list("order = ["), nil},
		{"a counter in a folder of the kernel's", uses(listing("/sys/block", spec.Entry{Name: "a"}, spec.Entry{Name: "b"}),
			with(read("/sys/block/a", "1", 0o444), func(in *spec.Input) { in.Then = [][]byte{[]byte("2")} }), with(file, func(in *spec.Input) { in.Path, in.Kind = "/sys/block/b", spec.InputDenied })),
			list("then = ", `"/sys/block/b" = { denied = true }`, `order = ["a", "b"]`), nil},
		{"the size of a kernel's file", uses(examined("/sys/a/b", 0o444, 4096)), list(`"/sys/a/b" = { text = "" }`), nil},
		{"a process of root's in another group", uses(listing("/proc", spec.Entry{Name: "7", Folder: true}), with(status, func(in *spec.Input) { in.Owner = spec.State(0) })),
			list("group = 4"), nil},
		{"a closed file does not tell whose it is", uses(listing("/proc", spec.Entry{Name: "7", Folder: true}), with(status, func(in *spec.Input) { in.Mode = 0o400 })),
			nil, list("owner")},
		{"the blocks of a log's end", uses(with(opened, func(in *spec.Input) { in.Cut, in.Stat.Blocks = true, spec.State(99) })), nil, list("blocks")},
	})
}

func TestAFolderThatIsTooLargeIsRefused(t *testing.T) {
	run := plainRun(t)
	uses(with(listing("/srv/spool"), func(in *spec.Input) { in.Cut = true }))(&run)
	if err := draftLeg(run).refusal; err != errTooManyPaths {
		t.Error(err)
	}
	if err := requireWhole(run.Result.Recording); err != nil {
		t.Error(err)
	}
}

func TestWhenTheTemporaryFolderHoldsState(t *testing.T) {
	leaves := func(carried bool) func(*realRun) {
		return func(r *realRun) {
			r.Result.Effects.Writes, r.Result.Recording.Written = []spec.Write{{Path: "/srv/t/s", Carried: carried}}, list("/srv/t/s")
		}
	}
	for i, change := range []func(*realRun){
		uses(read("/srv/t/s", "1", 0o644)), leaves(true), leaves(false), uses(read("/srv/s", "1", 0o644)), uses(spec.Input{Path: "/srv/t/s"}),
		all(leaves(true), func(r *realRun) { r.Result.Recording.Written = nil }),
		all(leaves(true), func(r *realRun) { r.Plan.Legs[0].Env["TMPDIR"] = "/srv" }),
		all(leaves(true), func(r *realRun) { r.Plan.Dir = "/srv/t" }),
	} {
		run := plainRun(t)
		run.Plan.Legs[0].Env = map[string]string{"TMPDIR": "/srv/t"}
		change(&run)
		if run.keepsStateInTemporaryFolder() != (i < 2) {
			t.Errorf("case %d", i)
		}
	}
}
