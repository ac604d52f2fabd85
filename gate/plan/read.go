package plan

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/files"
	"github.com/gate/gate/gate/internal/pathset"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/tomlfile"
	"github.com/gate/gate/sandbox"
)

const (
	maxLegs = 10_000
	// maxInherited bounds the defaults times the legs, since each leg may hold a copy.
	maxInherited = 500_000
)

// reader turns a TOML file into a plan.
type reader struct {
	dir, name string
	files     map[string][]byte // each read once, however many legs name it
	stubs     int
}

// Load reads and validates a plan file. An error gives the file, the line and the cause.
func Load(path string) (*Plan, error) {
	file, err := tomlfile.LoadUpTo(path, LatestVersion)
	if err != nil {
		return nil, err
	}
	return read(path, file)
}

// Parse is Load for a plan that is not saved yet.
func Parse(path, text string) (*Plan, error) {
	file, err := tomlfile.Parse(path, []byte(text), LatestVersion)
	if err != nil {
		return nil, err
	}
	return read(path, file)
}

func read(path string, file *tomlfile.File) (*Plan, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	p := Empty(sandbox.Resolve(filepath.Dir(absolute)))
	p.Path, p.SHA256 = filepath.Join(p.Dir, filepath.Base(absolute)), file.SHA256
	r, top := &reader{dir: p.Dir, name: filepath.Base(absolute), files: map[string][]byte{}}, file.Root

	p.Subject, p.Baseline = r.path(top.Get("subject")), r.path(top.Get("baseline"))
	p.Version, p.Python, p.Interpreter = file.Version, r.program(top.Get("python")), r.program(top.Get("interpreter"))
	if p.Python != "" && p.Interpreter != "" {
		top.Get("interpreter").Fail("python and interpreter are both given; keep one")
	}
	p.Pinned = top.Get("sha256").Digest()
	p.Markers = tomlfile.Each(top.Get("markers"), nonEmptyText)
	p.Live = tomlfile.Each(top.Get("live"), r.path)
	p.Busy = tomlfile.Each(top.Get("busy"), r.glob)
	p.Defaults = r.readLeg(top, p.Defaults)
	p.Defaults.OwnArgs = false
	p.Legs = r.readLegs(top.Get("leg"), p.Defaults)
	if p.Implicit = len(p.Legs) == 0; p.Implicit {
		p.Legs = []Leg{p.Defaults}
		validateLeg(top, p.Defaults)
	}
	if !slices.ContainsFunc(p.Legs, func(leg Leg) bool { return !leg.Admission }) && len(p.Defaults.Outputs) > 0 {
		top.Get("leg").Fail("the top-level %s reaches no leg, as admission legs inherit no outputs; "+
			"add an ordinary [[leg]]",
			p.Defaults.Outputs[0].Name)
	}
	if p.Defaults.Faults && !slices.ContainsFunc(p.Legs, func(leg Leg) bool { return len(leg.Stubs) > 0 }) {
		top.Get("faults").Fail("faults needs a [[stub]] to break")
	}
	if p.Defaults.Clock.Interval > 0 && !slices.ContainsFunc(p.Legs, func(leg Leg) bool { return leg.Runs > 1 }) {
		top.Get("interval").Fail("interval is the time between runs, so it needs runs = 2 or more")
	}
	p.samples = slices.Collect(maps.Keys(r.files))
	return p, file.Err()
}

func (r *reader) readLegs(list tomlfile.Value, defaults Leg) []Leg {
	items := list.List()
	if len(items) > maxLegs {
		items[maxLegs].Fail("this is leg %d, and the limit is %d; split the plan", maxLegs+1, maxLegs)
		return nil
	}
	each := len(defaults.Stubs) + len(defaults.HTTP) + len(defaults.Sockets) + len(defaults.Disks) +
		len(defaults.Given) + len(defaults.Env) + len(defaults.Outputs)
	if each*len(items) > maxInherited {
		list.Fail("%d legs each inherit %d stubs, given paths, variables and outputs, and the limit is %d in all; "+
			"split the plan",
			len(items), each, maxInherited)
		return nil
	}
	var legs []Leg
	lines := map[string]int{}
	for i, item := range items {
		table, base := item.Table(), defaults
		if like := table.Get("like"); like.Present() {
			names := quote.Each(legs, func(leg Leg) string { return leg.Name })
			if at := slices.Index(names, like.Name()); at >= 0 {
				base = legs[at]
			} else {
				like.Fail("no leg above this one is named %q; %s", like.Name(), tomlfile.Suggest(like.Name(), names))
			}
		}
		if base.Name = table.Get("name").Name(); base.Name == "" {
			base.Name = fmt.Sprintf("leg %d", i+1)
		}
		if line, taken := lines[base.Name]; taken {
			table.Fail("the leg at line %d is named %q too; give each its own name", line, base.Name)
		}
		lines[base.Name] = table.Line()
		if base.Admission = table.Get("admission").Bool(); base.Admission {
			base.Outputs = nil
		}
		leg := r.readLeg(table, base)
		leg.OwnArgs = leg.OwnArgs || base.OwnArgs
		readNamedFault(table, &leg)
		validateLeg(table, leg)
		legs = append(legs, leg)
	}
	return legs
}

func nonEmptyText(v tomlfile.Value) string {
	if v.Raw() == "" {
		v.Fail("%s cannot hold an empty text, which is in everything", v.Key())
	}
	return v.Text()
}

func (r *reader) path(v tomlfile.Value) string {
	if v.Name() == "" {
		return ""
	}
	return files.Absolute(r.dir, v.Name())
}

// program reads a name on PATH, or a path.
func (r *reader) program(v tomlfile.Value) string {
	if strings.Contains(v.Name(), "/") {
		return r.path(v)
	}
	return v.Name()
}

func (r *reader) glob(v tomlfile.Value) string {
	if !pathset.ValidGlob(v.Name()) {
		v.Fail("%s holds the unfinished glob %q; write \\[ or \\{ for the character itself", v.Key(), v.Name())
	}
	return r.path(v)
}

// content reads a file that the plan names.
func (r *reader) content(v tomlfile.Value) []byte {
	const limit = 64 << 20
	path := r.path(v)
	if content, known := r.files[path]; known || path == "" {
		return content
	}
	info, err := os.Stat(path)
	if err == nil && (!info.Mode().IsRegular() || info.Size() > limit) {
		err = fmt.Errorf("it is not a regular file of at most %d MiB", limit>>20)
	}
	if err == nil {
		r.files[path], err = os.ReadFile(path)
	}
	if err != nil {
		v.Fail("cannot read %s %q: %v; paths start at the plan's folder", v.Key(), v.Raw(), files.Cause(err))
	}
	return r.files[path]
}

// textOrFile reads one of two keys that say the same thing.
func (r *reader) textOrFile(table *tomlfile.Table, key string) (content []byte, present bool) {
	text, file := table.Get(key), table.Get(key+"_file")
	switch {
	case text.Present() && file.Present():
		file.Fail("%s and %s_file are both given; keep one", key, key)
	case file.Present():
		return r.content(file), true
	}
	return []byte(text.Text()), text.Present()
}
