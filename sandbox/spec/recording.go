package spec

import (
	"cmp"
	"io/fs"
	"path/filepath"
	"slices"
	"time"
)

// This file holds what a sandbox returns for a spec with Record.

// The limits of a recording.
const (
	MaxRecordedFile  = 4 << 20  // of a larger file, only the end is kept, and only if it is text
	RecordedTail     = 1 << 20  // the size of that end
	MaxRecordedReply = 16 << 20 // for each stream of a program
	MaxRecordedBytes = 64 << 20 // for all files together, and likewise for programs and for connections
	MaxRecordedPaths = 10_000
	MaxRecordedCalls = 500 // of programs, and likewise connections
)

// Sources says which of a command's programs and files are its own logic, and so which bring data in.
type Sources struct {
	// Interpreters and Tools hold patterns for the names of programs. Every other program is a source of data. All that
	// an interpreter reads is an input, but of what a tool reads only what its arguments name.
	Interpreters, Tools []string
	// No input is beneath one of Folders, or has a path that holds one of Parts. A path is taken to end in a slash.
	Folders, Parts []string
	// SearchVariables name lists of folders in which a loader or an interpreter looks for code. Such a folder is no input.
	SearchVariables []string
}

// IsInterpreter reports whether a program is one of Interpreters.
func (s Sources) IsInterpreter(program string) bool { return matchesAny(s.Interpreters, program) }

// IsSource reports whether a program is neither an interpreter nor a tool.
func (s Sources) IsSource(program string) bool {
	return !s.IsInterpreter(program) && !matchesAny(s.Tools, program)
}

func matchesAny(patterns []string, program string) bool {
	name := filepath.Base(program)
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := filepath.Match(pattern, name)
		return matched || pattern == name
	})
}

// Recording is all that a command got from outside.
type Recording struct {
	Started     time.Time // by the command's clock
	Inputs      []Input   // sorted by path
	Runs        []ProgramRun
	Connections []Connection
	Disks       []Disk
	Written     []string // the paths that the command's own logic wrote, as opposed to its sources
	Devices     []string // those that its own logic opened
	Made        []string // every path that it or a source set out to write, as they spelled it
	// Callers holds the ids of the processes that started a source, and of their parents among the command's.
	Callers []int
	// AskedName is true if it asked for the host's name.
	AskedName bool
	// Overflow is true if there were too many programs or connections to keep.
	Overflow bool
	// TooManyPaths and TooManyBytes are true if Inputs lacks something because of that limit.
	TooManyPaths, TooManyBytes bool
}

// InputKind says what a command learned of a path. A later kind tells more than an earlier one.
type InputKind int

// The kinds of input.
const (
	InputAbsent  InputKind = iota
	InputProgram           // it was found by a search of PATH
	InputSeen              // only its metadata was read
	InputDenied            // it could not be opened, or as a link be read
	InputListed
	InputRead
	InputLink // the link itself was read
)

// Input is a path as a command first found it.
type Input struct {
	Path     string
	Kind     InputKind
	Mode     fs.FileMode
	Size     int64
	Owner    Stated
	Stat     Stat // for a link of a process, that of the file which it leads to, if that has no path
	Modified time.Time
	Data     []byte   // the content, or the target of a link
	Then     [][]byte // the contents after each pause, for a file of the kernel's
	Cut      bool     // Data is only the end of the content, or it or Entries is empty, because of a limit
	Entries  []Entry  // of a folder that was listed, in the order of the listing

	Examined  bool // the command called stat with its path
	Unread    bool // the command added to the content, and never read it
	WrittenIn bool // the command made or removed something in the folder
	// Incidental is true if the command only replaced it or wrote in it, and so learned nothing of it, or if it is
	// /proc/loadavg and the command only called sysinfo.
	Incidental bool
}

// Merge adds what the command learned of the same path later. The metadata stays as it was first found.
func (in *Input) Merge(later Input) {
	first := *in
	switch {
	case first.Kind == InputAbsent:
	case first.Kind < later.Kind:
		*in = later
		if later.Kind != InputLink && !first.Modified.IsZero() {
			in.Mode, in.Modified, in.Owner, in.Stat = first.Mode, first.Modified, first.Owner, first.Stat
		}
	case first.Kind == later.Kind:
		in.Unread, in.Stat = first.Unread && later.Unread, cmp.Or(first.Stat, later.Stat)
		if !first.Owner.Set && later.Owner.Set {
			in.Mode, in.Size, in.Modified, in.Owner = later.Mode, later.Size, later.Modified, later.Owner
		}
	}
	in.Examined, in.WrittenIn = first.Examined || later.Examined, first.WrittenIn || later.WrittenIn
	in.Incidental = first.Incidental && later.Incidental
}

// Entry is a name in a folder.
type Entry struct {
	Name   string
	Folder bool        // after links are followed
	Type   fs.FileMode // before they are
	Link   string      // the target of a link
}

// Connection is one connection, or the datagrams of one socket.
type Connection struct {
	At         Address  // by its number, or its path
	Names      []string // the names that stand for that address
	LookedUp   bool     // a name server gave the address
	TLS        bool
	Expires    int64 // the server's certificate, as a Unix time
	RoundTrips []RoundTrip
	Took       time.Duration
	Closed     bool // the server hung up first
	// Refused is true if the handshake of TLS could not be completed with the sandbox in between.
	Refused bool
	// ClientCertificate is true if the server asked for one and the client gave one, which the sandbox cannot pass on.
	ClientCertificate bool
	OffersHTTP        bool // the client named HTTP in its handshake
	Cut               bool // it is over a limit
	// ServerError says why the sandbox's own handshake with the server failed, if that is why it is Refused.
	ServerError string
	// Unreplayable says what it holds that no stub could answer, as a clause for people.
	Unreplayable string
	// Tunnel is where the proxy at At passed the connection on to, if it did, and Opening is the request for that. TLS and
	// RoundTrips then describe what went through the tunnel.
	Tunnel  Address
	Opening []byte
}

// Service returns the address of the server that the client meant to talk to.
func (c Connection) Service() Address { return cmp.Or(c.Tunnel, c.At) }

// Streams returns all that the client sent, and all that the server did.
func (c Connection) Streams() (sent, received []byte) {
	for _, trip := range c.RoundTrips {
		sent, received = append(sent, trip.Sent...), append(received, trip.Reply...)
	}
	return sent, received
}

// RoundTrip is what a client sent, and what came back before it sent more.
type RoundTrip struct{ Sent, Reply []byte }
