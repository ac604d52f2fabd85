package spec

import (
	"strings"
	"syscall"
)

// Effects is what a command and its children did or tried. Paths are the host's, with links resolved,
// and each list is sorted unless it says otherwise.
type Effects struct {
	Writes    []Write    `json:"writes"`
	Denied    []Denial   `json:"denied"`
	Programs  []string   `json:"programs"`
	Missing   []string   `json:"missing"` // programs that it looked for and did not find
	Connects  []Connect  `json:"connects"`
	Orphans   []string   `json:"orphans"`    // the names of processes that outlived the command
	Opened    []string   `json:"opened"`     // the files that Spec.Watch selects
	Calls     []Call     `json:"stub_calls"` // calls of stubs, in order
	Obstacles []Obstacle `json:"obstacles"`
	Hindered  []string   `json:"hindered"` // the String of each of Obstacles
	Overflow  bool       `json:"overflow"` // a list reached its limit, and is incomplete

	// ChildHindered is true if a child failed after the sandbox had denied or changed a call, while that child ran.
	ChildHindered bool `json:"child_hindered"`
	// Relative is true if the command named a file by a path that starts at its first working folder.
	Relative bool `json:"relative"`
	// Loaded has an entry for each content that a watched file had when it was opened. It leaves out the files that
	// the command itself wrote.
	Loaded []Load `json:"loaded"`
	// Nearby lists the other files beneath Watch.Dir that it read or ran by an absolute path, and did not write.
	Nearby []string `json:"nearby"`
	// Absent holds the last paths that the command's own program looked for and did not find, the latest first.
	Absent []Lookup `json:"absent"`
	// Unstarted holds the first attempt to start each of Missing, where there was one. A shell's has no arguments.
	Unstarted []Call `json:"unstarted"`
	// Excerpts holds what Spec.Excerpt selects from the output of the runs before the last, in order.
	Excerpts []Excerpt `json:"excerpts"`
	// Messages holds the first distinct lines that Watch.Messages selects from the runs before the last, in order.
	Messages []Excerpt `json:"messages"`
	// NotFound holds the missing programs that the command or one of Watch.Launchers meant to run, and did not merely
	// look for, in order.
	NotFound []Call `json:"not_found"`
	// Requests and Exchanges hold what was sent to stubbed services, in order.
	Requests  []Request  `json:"requests"`
	Exchanges []Exchange `json:"exchanges"`
	Disks     []string   `json:"disks"` // the paths of Spec.Disks that it asked about
	// Inputs lists the host's files that it read as data, and that were not given, if Watch.Inputs is set.
	Inputs []string `json:"inputs"`
	// SkippedSudo is true if a command that was given to sudo ran without it.
	SkippedSudo bool `json:"skipped_sudo"`
	// Uses and Exposed are filled if Spec.Watch asks for them.
	Uses    []Use      `json:"uses,omitempty"`
	Exposed []Exposure `json:"exposed,omitempty"`
	// Visits is filled if Spec.Watch asks for it.
	Visits []Visit `json:"visits,omitempty"`
	// Private lists the files that it opened to read, and that other accounts cannot.
	Private []string `json:"private,omitempty"`
	// Repeated is for the caller to fill: the values in those files that stand somewhere in the result.
	Repeated []PrivateValue `json:"repeated,omitempty"`
}

// Visit is a path that a command named in a call, as it spelled it. There may be no such file.
type Visit struct {
	Path   string `json:"path"`
	Opened bool   `json:"opened,omitempty"` // it did not only ask about it
}

// PrivateValue is a value from one of Effects.Private.
type PrivateValue struct {
	Path    string `json:"path"`
	Value   string `json:"value"`
	Certain bool   `json:"certain,omitempty"` // it is known to be a password or a token
}

// Load is a watched file, as it was when the command opened it.
type Load struct {
	Path   string `json:"path"`
	SHA256 string `json:"sha256"` // empty if the file is too large to hash
}

// Lookup is a path that was not there.
type Lookup struct {
	Path       string `json:"path"`
	ForWriting bool   `json:"for_writing"`      // it is a folder in which the command wanted to make something
	Opened     bool   `json:"opened,omitempty"` // it tried to open the path, and did not merely ask whether that is there
}

// Excerpt is a part of the stdout or the stderr of one run.
type Excerpt struct {
	Run  int    `json:"run"`
	Text string `json:"text"`
}

// Op is a kind of change to a path.
type Op string

// The kinds of change. OpMetadata covers modes, owners, times, attributes and link counts.
const (
	OpCreate   Op = "create"
	OpModify   Op = "modify"
	OpRemove   Op = "remove"
	OpRename   Op = "rename"
	OpMetadata Op = "metadata"
)

// Write is a change that was there at the end of one of the command's runs.
type Write struct {
	Path    string `json:"path"`
	Op      Op     `json:"op"`
	Folder  bool   `json:"folder"`
	InPlace bool   `json:"in_place"` // its content was written at this name, not renamed into place
	Host    bool   `json:"host"`     // it reached the host

	Patched   bool `json:"patched"`   // content that was there was written over, and not truncated first
	Replaced  bool `json:"replaced"`  // another file took this name, so the old one's other names are unaffected
	Temporary bool `json:"temporary"` // it was made as mkstemp makes a file, and never renamed
	Undone    bool `json:"undone"`    // a later run undid it
	// Carried is true if a next run would meet what this one left: the command appended to the file, or looked for it
	// before it made it, or the file is one of a recording's inputs.
	Carried bool `json:"carried"`
}

// Denial is a write that failed.
type Denial struct {
	Path      string        `json:"path"`
	Op        Op            `json:"op"`
	Errno     syscall.Errno `json:"errno"`
	Folder    bool          `json:"folder"`
	Exclusive bool          `json:"exclusive"`  // it asked for a new name, as temporary files do
	BySandbox bool          `json:"by_sandbox"` // the host would have allowed it
	Own       bool          `json:"own"`        // it was aimed at the command's own process, or at a file that it made
	OpenOnly  bool          `json:"open_only"`  // it was an open for reading and writing, which alone changes nothing
}

// Connect is an attempt to reach, or to listen on, an address.
type Connect struct {
	Address  string   `json:"address"` // the String of Endpoint
	Blocked  bool     `json:"blocked"`
	Endpoint Endpoint `json:"endpoint"`
	Failed   bool     `json:"failed,omitempty"` // it is one of Spec.Connect, and nothing answered there
}

// Call is one start of a stubbed program, or an attempt to start a missing one.
type Call struct {
	Program string   `json:"program"`
	Args    []string `json:"args"`
	Stub    int      `json:"stub"` // the index of the stub that answered, or -1
	// Present is true of a program in Effects.NotFound that is there, and could not be run.
	Present bool `json:"present,omitempty"`
	// Locale is the variable that decides how the stubbed program would write numbers, such as "LC_ALL=C", if any does.
	Locale string `json:"locale,omitempty"`
	// Miss is set if no stub answered, and one of the program's asks about more than the arguments show.
	Miss *Miss `json:"miss,omitempty"`
}

// Rewriter has a function for each kind of string in Effects.
type Rewriter struct {
	Path    func(string) string // an absolute path
	Program func(string) string // an absolute path or a bare name
	Text    func(string) string // any other bytes that came from the command
}

// Rewrite returns a copy of the effects with every string rewritten, and every other field unchanged.
// None of its lists is nil.
func (e Effects) Rewrite(r Rewriter) Effects {
	each := func(list []string, rewrite func(string) string) []string {
		return edited(list, func(s *string) { *s = rewrite(*s) })
	}
	e.Writes = edited(e.Writes, func(w *Write) { w.Path = r.Path(w.Path) })
	e.Denied = edited(e.Denied, func(d *Denial) { d.Path = r.Path(d.Path) })
	e.Programs, e.Missing = each(e.Programs, r.Program), each(e.Missing, r.Program)
	e.Orphans, e.Opened = each(e.Orphans, r.Text), each(e.Opened, r.Path)
	call := func(c *Call) {
		c.Program, c.Args, c.Locale = r.Program(c.Program), each(c.Args, r.Text), r.Text(c.Locale)
		if c.Miss != nil {
			m := *c.Miss
			m.Key, m.Same, m.Wanted, m.Got = r.Text(m.Key), r.Text(m.Same), r.Text(m.Wanted), r.Text(m.Got)
			c.Miss = &m
		}
	}
	e.Calls, e.Unstarted = edited(e.Calls, call), edited(e.Unstarted, call)
	e.NotFound, e.Nearby = edited(e.NotFound, call), each(e.Nearby, r.Path)
	e.Messages = edited(e.Messages, func(x *Excerpt) { x.Text = r.Text(x.Text) })
	e.Requests = edited(e.Requests, func(q *Request) {
		q.Method, q.URL, q.Body = r.Text(q.Method), r.Text(q.URL), r.Text(q.Body)
		if q.Socket != "" {
			q.Socket = r.Path(q.Socket)
		}
		q.Proxy = r.Text(q.Proxy)
		if h := q.Headers; h != nil {
			q.Headers = &HeaderMiss{h.Stub, each(h.Lacks, r.Text), each(h.Changes, r.Text), each(h.Adds, r.Text)}
		}
	})
	e.Exchanges = edited(e.Exchanges, func(x *Exchange) {
		x.Sent, x.Proxy = r.Text(x.Sent), r.Text(x.Proxy)
		x.Protocol, x.Database, x.Problem = r.Text(x.Protocol), r.Text(x.Database), r.Text(x.Problem)
		if path, isUnix := strings.CutPrefix(x.Address, "unix:"); isUnix && !strings.HasPrefix(path, "@") {
			x.Address = "unix:" + r.Path(path)
		} else {
			x.Address = r.Text(x.Address)
		}
	})
	e.Disks, e.Inputs = each(e.Disks, r.Path), each(e.Inputs, r.Path)
	e.Uses = edited(e.Uses, func(u *Use) { u.Path = r.Path(u.Path) })
	e.Visits, e.Private = edited(e.Visits, func(v *Visit) { v.Path = r.Path(v.Path) }), each(e.Private, r.Path)
	e.Repeated = edited(e.Repeated, func(p *PrivateValue) { p.Path, p.Value = r.Path(p.Path), r.Text(p.Value) })
	e.Exposed = edited(e.Exposed, func(x *Exposure) { x.Program = r.Program(x.Program) })
	e.Loaded = edited(e.Loaded, func(l *Load) { l.Path, l.SHA256 = r.Path(l.Path), r.Text(l.SHA256) })
	e.Absent = edited(e.Absent, func(l *Lookup) { l.Path = r.Path(l.Path) })
	e.Excerpts = edited(e.Excerpts, func(x *Excerpt) { x.Text = r.Text(x.Text) })
	e.Connects = edited(e.Connects, func(c *Connect) {
		if c.Endpoint.Kind == EndpointUnix {
			c.Endpoint.Name = r.Path(c.Endpoint.Name)
		} else {
			c.Endpoint.Name = r.Text(c.Endpoint.Name)
		}
	})
	e.Obstacles = edited(e.Obstacles, func(o *Obstacle) {
		o.Call = r.Text(o.Call)
		if o.Path != "" {
			o.Path = r.Path(o.Path)
		}
	})
	Describe(&e)
	return e
}

func edited[T any](list []T, edit func(*T)) []T {
	list = append([]T{}, list...)
	for i := range list {
		edit(&list[i])
	}
	return list
}

// Describe derives Hindered and each Address from the values that they describe.
func Describe(e *Effects) {
	for i := range e.Connects {
		e.Connects[i].Address = e.Connects[i].Endpoint.String()
	}
	e.Hindered = make([]string, len(e.Obstacles))
	for i, obstacle := range e.Obstacles {
		e.Hindered[i] = obstacle.String()
	}
}
