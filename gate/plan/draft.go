package plan

import (
	"io/fs"
	"reflect"
	"time"

	"github.com/gate/gate/gate/tomlfile"
)

// This file holds a plan that is being written. Each field is the key in its tag, as tomlfile.Encode describes, and its
// paths are as the plan spells them.

// Draft is a plan, or a part that is to be added to one.
type Draft struct {
	Version     int      `toml:"version"`
	Subject     string   `toml:"subject"`
	Dest        string   `toml:"dest" comment:"its place in production"`
	Baseline    string   `toml:"baseline" comment:"a copy of the trusted script; --update replaces it"`
	Python      string   `toml:"python"`
	Interpreter string   `toml:"interpreter"`
	Live        []string `toml:"live" comment:"what production depends on; a run must not change it"`
	Kept        []Sample // the files of the baseline
	LegDraft
	Legs []*LegDraft `toml:"leg,table"`
}

// LegDraft is a leg, or the leg keys at the top level.
type LegDraft struct {
	tomlfile.Comments
	Name         string `toml:"name"`
	Like         string `toml:"like"`
	Fault        string `toml:"fault"`
	Recorded     bool   `toml:"recorded"`
	RecordedFrom string `toml:"recorded_from" comment:"the script's sha256"`

	Agent   string                 `toml:"agent"`
	Job     string                 `toml:"job" comment:"its name in gate scan"`
	Command string                 `toml:"command"`
	Groups  []string               `toml:"groups"`
	Unit    map[string]UnitSetting `toml:"unit,dotted"`
	Stdin   *Content               `toml:"stdin"`

	Args     []string          `toml:"args"`
	As       string            `toml:"as" comment:"the name of the link through which it ran"`
	Env      map[string]string `toml:"env,dotted"`
	Cwd      string            `toml:"cwd" comment:"where it was recorded"`
	PassEnv  []string          `toml:"pass_env" comment:"they are secret, and a made-up value does not do"`
	User     string            `toml:"user" comment:"this needs root; without the line, the leg runs as you"`
	Timeout  time.Duration     `toml:"timeout"`
	RunFor   time.Duration     `toml:"run_for"`
	Clock    time.Time         `toml:"clock"`
	Hostname string            `toml:"hostname"`
	Disks    []DiskDraft       `toml:"disk,dotted"`
	Exit     *int              `toml:"exit"`
	Writes   []string          `toml:"writes" comment:"all that it may write"`
	Runs     int               `toml:"runs" comment:"a run meets what the last one left"`
	Interval time.Duration     `toml:"interval"`
	Severity map[string]string `toml:"severity,dotted"`

	Stdout *OutputDraft   `toml:"stdout,table"`
	Files  []*OutputDraft `toml:"file,table"`

	Given   []GivenDraft   `toml:"given,section"`
	Stubs   []*StubDraft   `toml:"stub,table"`
	HTTP    []*HTTPDraft   `toml:"http,table"`
	Sockets []*SocketDraft `toml:"socket,table"`
	SQL     []*QueryDraft  `toml:"sql,table"`
	Redis   []*QueryDraft  `toml:"redis,table"`
	SNMP    []*QueryDraft  `toml:"snmp,table"`
}

// UnitSetting is an entry of `unit`.
type UnitSetting []string

// Entry writes a single value without brackets.
func (u UnitSetting) Entry(key string) (string, any) {
	if len(u) == 1 {
		return key, u[0]
	}
	return key, append([]string{}, u...)
}

// OutputDraft is what is expected of stdout or of a file.
type OutputDraft struct {
	tomlfile.Comments
	Path     string       `toml:",name"` // empty for stdout
	Format   string       `toml:"format"`
	SameAs   Sample       `toml:"same_as"`
	Exact    bool         `toml:"exact"`
	Empty    bool         `toml:"empty"`
	Lacks    string       `toml:"lacks"`
	Matches  string       `toml:"matches"`
	Require  []string     `toml:"require"`
	Varies   []string     `toml:"varies" comment:"they differed from one replay to the next"`
	Within   []RangeDraft `toml:"within"`
	Shuffled []string     `toml:"shuffled" comment:"their order differed from one run to the next"`
	Ignore   []string     `toml:"ignore" comment:"these parts differed from one replay to the next"`
	Asserts  []string     `toml:"assert"`
}

// RangeDraft is an entry of `within`.
type RangeDraft struct {
	Names []string `toml:"names"`
	Min   *float64 `toml:"min"`
	Max   *float64 `toml:"max"`
}

// DiskDraft is an entry of `disk`.
type DiskDraft struct {
	Path       string `toml:",name"`
	Size       int64  `toml:"size"`
	Used       *int64 `toml:"used"`
	Free       *int64 `toml:"free"`
	Inodes     int64  `toml:"inodes"`
	FreeInodes *int64 `toml:"free_inodes"`
}

// GivenDraft is an entry of `given`.
type GivenDraft struct {
	tomlfile.Comments
	Path     string        `toml:",name"`
	Absent   bool          `toml:"absent"`
	Link     string        `toml:"link"`
	Folder   bool          `toml:"folder"`
	Denied   bool          `toml:"denied"`
	Size     int64         `toml:"size"`
	Text     *string       `toml:"text"`
	From     Sample        `toml:"from"`
	Then     []Sample      `toml:"then"`
	Modified string        `toml:"modified"`
	Age      time.Duration `toml:"age"`
	Mode     fs.FileMode   `toml:"mode"`
	Owner    *int64        `toml:"owner"`
	Stat     StatDraft     `toml:"stat"`
	Order    OrderDraft    `toml:"order"`
	Children *bool         `toml:"children"`
	Writable bool          `toml:"writable"`
}

// StatDraft is the key `stat` of a given path.
type StatDraft struct {
	Type   string `toml:"type"`
	Group  *int64 `toml:"group"`
	Size   *int64 `toml:"size"`
	Blocks *int64 `toml:"blocks"`
	Links  *int64 `toml:"links"`
	Inode  *int64 `toml:"inode"`
	Device *int64 `toml:"device"`
}

// OrderDraft is the order of a listing: some names, or a sample that has one on each line.
type OrderDraft struct {
	Names []string
	File  Sample
}

// Entry implements tomlfile.Entry.
func (o OrderDraft) Entry(key string) (string, any) {
	if o.File.Path != "" {
		return key, o.File.Path
	}
	return key, o.Names
}

// Entry writes a path that has nothing but a sample in the short form.
func (g GivenDraft) Entry(key string) (string, any) {
	type long GivenDraft
	if reflect.DeepEqual(g, GivenDraft{Path: g.Path, From: g.From}) {
		return key, g.From.Path
	}
	return key, long(g)
}

// Answer is what the stubs of every kind have in common.
type Answer struct {
	Times int           `toml:"times"`
	Took  time.Duration // how long the real thing took to answer
}

// StubDraft is a [[stub]].
type StubDraft struct {
	tomlfile.Comments
	Program string             `toml:"program"`
	Path    string             `toml:"path"`
	When    *Content           `toml:"when"`
	Args    []Argument         `toml:"args"`
	Cwd     string             `toml:"cwd"`
	Env     map[string]Setting `toml:"env"`
	Stdin   *Content           `toml:"stdin"`
	Reads   []GivenDraft       `toml:"reads,dotted"`
	Out     *Content           `toml:"out"`
	Err     *Content           `toml:"err"`
	Creates []GivenDraft       `toml:"creates,dotted"`
	Delay   time.Duration      `toml:"delay"`
	Status  int                `toml:"status"`
	Answer
}

// Argument is an item of a stub's `args`. If it has a path, it is a sample.
type Argument struct{ Sample }

// Entry implements tomlfile.Entry.
func (a Argument) Entry(key string) (string, any) {
	if a.Path != "" {
		return key, map[string]string{"from": a.Path}
	}
	return key, string(a.Data)
}

// Setting is an entry of a stub's `env`.
type Setting struct {
	Value   string
	Removed bool
}

// Entry implements tomlfile.Entry.
func (s Setting) Entry(key string) (string, any) {
	if s.Removed {
		return key, false
	}
	return key, s.Value
}

// HTTPDraft is an [[http]].
type HTTPDraft struct {
	URL            string            `toml:"url"`
	Socket         string            `toml:"socket"`
	Proxy          string            `toml:"proxy"`
	Expires        time.Time         `toml:"expires"`
	Exact          bool              `toml:"exact"`
	Method         string            `toml:"method"`
	RequestHeaders map[string]string `toml:"request_headers"`
	When           *Content          `toml:"when"`
	Headers        []string          `toml:"headers"`
	HeadersFile    Sample            `toml:"headers_file"`
	Compress       string            `toml:"compress"`
	Body           *Content          `toml:"body"`
	Answer
}

// SocketDraft is a [[socket]].
type SocketDraft struct {
	Address string   `toml:"address"`
	Proxy   string   `toml:"proxy"`
	TLS     bool     `toml:"tls"`
	Exact   bool     `toml:"exact"`
	When    *Content `toml:"when"`
	Out     *Content `toml:"out"`
	Close   bool     `toml:"close"`
	Answer
}

// Sample is a file, a link or a folder that is saved with the plan, which holds its path.
type Sample struct {
	Path         string // from the plan's folder
	Data         []byte // the content, or the target of a link
	Link, Folder bool
	Mode         fs.FileMode // of a file, if it is not to be private
	Inside       []Sample    // all that is beneath a folder, each folder before what it holds
}

// Entry implements tomlfile.Entry.
func (s Sample) Entry(key string) (string, any) { return key, s.Path }

// Content is the value of a key such as `out`. If it has a path, it is a sample, and the key is `out_file`.
type Content struct{ Sample }

// Text returns a content that stands in the plan.
func Text(text string) *Content { return &Content{Sample{Data: []byte(text)}} }

// Entry implements tomlfile.Entry.
func (c Content) Entry(key string) (string, any) {
	if c.Path != "" {
		return key + "_file", c.Path
	}
	return key, string(c.Data)
}

// Encode returns the text of the draft.
func (d *Draft) Encode() string { return tomlfile.Encode(d) }

// Samples lists what must be saved with the draft. Each is found in the key that names it, so none outlives its key.
func (d *Draft) Samples() []Sample { return appendSamples(nil, reflect.ValueOf(d)) }

func appendSamples(all []Sample, v reflect.Value) []Sample {
	v = reflect.Indirect(v)
	switch {
	case !v.IsValid() || !v.CanInterface():
	case v.Type() == reflect.TypeFor[Sample]():
		if sample := v.Interface().(Sample); sample.Path != "" {
			all = append(append(all, sample), sample.Inside...)
		}
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			all = appendSamples(all, v.Field(i))
		}
	case v.Kind() == reflect.Slice, v.Kind() == reflect.Map:
		for _, item := range v.Seq2() {
			all = appendSamples(all, item)
		}
	}
	return all
}
