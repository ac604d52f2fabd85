// Package spec defines the values that go into a sandbox and come out of it.
package spec

import (
	"cmp"
	"io/fs"
	"strings"
	"time"
)

// Level is a kind of isolation.
type Level string

const (
	// Auto is the strongest of Full, User and Landlock that works. It is never None.
	Auto Level = "auto"
	// Full mounts a throwaway layer over the whole file tree. It needs root.
	Full Level = "full"
	// User mounts throwaway layers over chosen folders, and makes the rest read-only.
	User Level = "user"
	// Landlock has the tracer send writes to copies, and denies any that it cannot. With no tracer, it runs in a copy
	// of the working folder.
	Landlock Level = "landlock"
	// None runs in a copy of the working folder. Other writes are real.
	None Level = "none"
)

// UsesCopy reports whether the level cannot mount anything, and so writes to copies.
func (l Level) UsesCopy() bool { return l == Landlock || l == None }

// ScriptPath is a placeholder for use in Spec.Args. The sandbox replaces it with the path at which the command
// finds Spec.Script, which depends on the level.
const ScriptPath = "\x00script\x00"

// ScratchPath is the sandbox's own writable folder at the levels that mount. It is the same in every sandbox, so
// output that mentions it is reproducible. It is in /tmp so that a rename out of TMPDIR works as on the host.
const ScratchPath = "/tmp/.gate"

// Spec says what to run, and in what environment. Its paths are absolute.
type Spec struct {
	Args   []string // Args[0] is the program's path
	Script string   // the file that ScriptPath stands for
	As     string   // if set, ScriptPath is a link of this name to Script
	Dir    string   // if empty, the command starts in its TMPDIR
	Start  string   // if set, the command starts here and not in Dir
	Env    []string // the whole environment, but the sandbox puts the stubs on PATH and, unless it records, adds TMPDIR
	Stdin  []byte
	// StdinPipe makes an empty Stdin a pipe, and not /dev/null.
	StdinPipe bool
	Umask     int
	TTY       bool
	Window    Window
	User      *Account
	// UserIfPossible has the command run as the caller, and not fail, at a level that cannot change account.
	UserIfPossible bool
	// Reachable lists paths that User can read, whatever their modes are and those of the folders on the way to them.
	Reachable  []string
	Parent     Parent
	Protection Protection

	Timeout time.Duration
	// If RunFor is set, the command gets SIGTERM after this long. Timeout does not apply, and a nil Accept takes any
	// code.
	RunFor  time.Duration
	Runs    int    // the command runs up to this many times, and each run sees the files of the last
	Accept  []int  // if a run exits with any other code, the remaining runs are skipped; see RunFor
	Alarm   string // if a run's output contains this text, the remaining runs are skipped
	Excerpt string // if the output of a run before the last contains this text, what follows it is kept in the effects
	// Sequence, if it has an injected fault, takes the place of Accept and Alarm.
	Sequence Sequence

	HostNetwork bool
	Writable    []string // where writes are expected; at the User level, naming them here avoids a rerun
	Given       []Given
	Stubs       []Stub
	HTTP        []HTTPStub
	Sockets     []SocketStub
	Connect     []Address // real connections are let through to these
	// Explore has every other connection accepted and its first request reported, so that a stub can be written for it.
	Explore bool
	// Record has the command run for real, and returns what it got in Result.Recording. Its programs keep the caller's
	// privileges, and reach the host's devices and sockets; only writes to files are redirected. It needs HostNetwork
	// and Watch.Inputs. With User, a setuid program gains its rights, inside the sandbox.
	Record bool
	// HideProcesses leaves the host's processes out of /proc, but for those that are given.
	HideProcesses bool
	// HideChildren leaves all but the first of the command's own processes out of a listing of /proc. Which of them
	// exist at that moment is a matter of chance.
	HideChildren bool
	// OpenFolders are folders of the host's in which the command may make and remove files, whoever owns them.
	OpenFolders []string
	Clock       Clock
	Hostname    string
	Disks       []Disk
	// SearchPath lists folders that the command puts on PATH itself. A stub by name is found in those too.
	SearchPath []string
	Limits     Limits

	Collect []string // files to return as the command left them
	// CollectSuffixes selects other written files to return, by the ends of their names in lower case.
	CollectSuffixes []string
	// CollectWritten is how many bytes to return of the other files that the command wrote.
	CollectWritten int64
	Watch          Watch
	// Caches describes files that the command's interpreter writes for its own use. They are not reported as writes.
	Caches []Cache
}

// RaisesPrivileges reports whether a setuid program gains its rights. Only root can ask for that, by naming an account
// for a recording, so the program gains nothing that the caller lacks.
func (s *Spec) RaisesPrivileges() bool { return s.Record && s.User != nil }

// Window is the size of a terminal.
type Window struct{ Columns, Rows int }

// Account is a user to run as.
type Account struct {
	UID, GID uint32
	Groups   []uint32
}

// Watch selects the files that are listed in Effects.Opened and Effects.Loaded when the command opens them.
type Watch struct {
	// A file is watched if it is beneath Dir and has one of Suffixes, or is anywhere else and has one of Elsewhere.
	Dir                 string
	Suffixes, Elsewhere []string
	// Nothing is watched beneath the folders in Except nor, outside Dir, beneath a folder whose name matches a pattern
	// in Installed. A file that the spec gives is watched even there.
	Except, Installed []string
	// Compiled lists the suffixes of files that are compiled from watched ones. If the command opens one right after
	// it looked at the source, it is told that there is no such file, so that it loads the source.
	Compiled []string

	// Loading, if it is set, also watches each file that the command's own program opens in that way, whatever its
	// name.
	Loading Loading
	// Launchers lists the programs, by name or by folder, that start other programs on the command's behalf. If there
	// are any, Effects.NotFound is filled, and Effects.Absent covers the paths that a child was given as arguments.
	Launchers []string
	// NotFound is a regular expression. If the command or a launcher writes a line that matches to descriptor 2,
	// wherever that leads, the first group names a program for Effects.NotFound.
	NotFound string
	// Messages is a regular expression that selects lines of stderr for Effects.Messages.
	Messages string
	// Inputs, if it names any interpreter, has Effects.Inputs filled.
	Inputs Sources
	// Helpers selects the scripts that are listed in Effects.Loaded when the command starts them, and are never
	// recorded.
	Helpers Helpers
	// Uses has Effects.Uses filled.
	Uses bool
	// Visits has Effects.Visits filled.
	Visits bool
	// Secrets are looked for in the arguments of each program, for Effects.Exposed.
	Secrets []string
	// Idle has Box.OnIdle called.
	Idle bool
	// Brief makes a run cheaper, at the levels that mount. Nothing in Except is watched, stat gives the sandbox's device and
	// inode numbers, and the stat of a descriptor may give the host's time for a file that the command has just written.
	Brief bool
}

// Loading is a sequence of system calls that tells a file which is read as code from one which is read as data.
type Loading int

const (
	// StatAfterOpen is an open with no O_CLOEXEC, and next an fstat of the new descriptor.
	StatAfterOpen Loading = iota + 1
	// MoveAfterOpen is an open, and next an F_DUPFD of the new descriptor.
	MoveAfterOpen
	// StatBeforeOpen is a stat, next an open of the same path, and next anything but an fstat of that.
	StatBeforeOpen
)

// Cache matches every folder with the name Folder, and the files in it whose names contain Extension.
type Cache struct{ Folder, Extension string }

// Given puts a file or folder into the sandbox, or hides one.
type Given struct {
	Path string
	From string // a file or folder to copy; if empty, Data is the content
	Data []byte
	// Then holds the contents that the file has later. The next is shown whenever it is opened after a pause.
	Then   [][]byte
	First  []byte // if it is set, the content in the first run of a Sequence
	Link   string // if it is set, the path is a link to this
	Size   int64  // if it is set, the file has this size: a hole, and then its content, if it has any
	Folder bool   // an empty folder, in place of Data
	Absent bool
	Denied bool   // it cannot be opened, even by root, and nor can anything beneath it
	Owner  Stated // the user id that stat reports for the path, and the group id too unless Stat has one
	Stat   Stat
	Order  []string // a listing of the folder has these names first, in this order
	Age    time.Duration
	// Modified, if it is set, is the time from which the plan worked out Age, in nanoseconds since 1970.
	Modified int64
	Mode     *fs.FileMode // nil keeps the mode of From
	// Clock is that of the spec, from which Age is counted. The sandbox fills it in.
	Clock Clock
}

// KeeperName is that of a file which is left out when a folder of samples is given in /proc or /sys.
const KeeperName = ".keep"

// Limits are the caps on a command. Each must be positive.
type Limits struct {
	Output int64 // bytes of each stream, and of each collected file
	Disk   int64
	Memory int64
	Tasks  int // processes and threads at one time
}

// Getenv returns the value of a variable in a spec's environment.
func Getenv(spec *Spec, name string) (value string, set bool) {
	for _, entry := range spec.Env {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value, true
		}
	}
	return "", false
}

// StartFolder returns the folder in which the command starts.
func StartFolder(spec *Spec) string { return cmp.Or(spec.Start, spec.Dir) }
