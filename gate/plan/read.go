package plan

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/pathset"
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
	dated      map[string]tomlfile.Value // the key `modified` of each given path that has one
	words      Vocabulary
	home       string            // the plan's folder
	dir, name  string            // of the file that is being read, which the plan may extend
	files      map[string][]byte // each read once, however many legs name it
	stubs      int
	production string                    // the plan's dest
	keys       map[string]tomlfile.Value // where some keys were last stated
}

// Load reads and validates a plan file. An error gives the file, the line and the cause.
func Load(path string, words Vocabulary) (*Plan, error) {
	file, err := tomlfile.LoadUpTo(path, LatestVersion)
	if err != nil {
		return nil, err
	}
	return read(path, file, words)
}

// Parse is Load for a plan that is not saved yet.
func Parse(path, text string, words Vocabulary) (*Plan, error) {
	file, err := tomlfile.Parse(path, []byte(text), LatestVersion)
	if err != nil {
		return nil, err
	}
	p, err := read(path, file, words)
	if err != nil {
		return nil, err
	}
	p.Unsaved = true
	return p, nil
}

func read(path string, file *tomlfile.File, words Vocabulary) (*Plan, error) {
	layers, err := layersOf(path, file)
	if err != nil {
		return nil, err
	}
	own := layers[len(layers)-1]
	p := Empty(own.dir)
	p.Path, p.SHA256 = own.path, file.SHA256
	r, top := &reader{words: words, home: p.Dir, files: map[string][]byte{}}, file.Root
	r.keys = map[string]tomlfile.Value{}
	for _, layer := range layers {
		r.enter(layer).readTop(layer.Root, p)
		if layer.File != file {
			p.Extends = append(p.Extends, Extended{layer.path, layer.SHA256})
		}
	}
	p.Legs, r.production = nil, p.Dest
	for _, layer := range layers {
		p.Legs = r.enter(layer).readLegs(layer.Root.Get("leg"), p.Defaults, p.Legs)
	}
	p.Implicit = len(p.Legs) == 0
	if p.Implicit {
		p.Legs = []Leg{p.Defaults}
		r.completeAgent(&p.Legs[0])
		r.validateLeg(top, p.Defaults)
	}
	if !slices.ContainsFunc(p.Legs, func(leg Leg) bool { return !leg.Admission }) && len(p.Defaults.Outputs) > 0 {
		top.Get("leg").Fail("the top-level %s reaches no leg, as admission legs inherit no outputs; "+
			"add an ordinary [[leg]]",
			p.Defaults.Outputs[0].Name)
	}
	if p.Defaults.Clock.Interval > 0 && !slices.ContainsFunc(p.Legs, func(leg Leg) bool { return leg.Runs > 1 }) {
		top.Get("interval").Fail("interval is the time between runs, so it needs runs = 2 or more")
	}
	p.samples = slices.Collect(maps.Keys(r.files))
	for _, layer := range layers {
		err = cmp.Or(err, layer.Err())
	}
	return p, err
}

// readTop applies the top-level keys of one file.
func (r *reader) readTop(top *tomlfile.Table, p *Plan) {
	set(&p.Subject, top.Get("subject"), r.path)
	set(&p.Dest, top.Get("dest"), r.dest)
	p.Home = cmp.Or(p.Dest, p.Subject)
	set(&p.Baseline, top.Get("baseline"), r.path)
	r.readInterpreters(top, p)
	set(&p.Pinned, top.Get("sha256"), tomlfile.Value.Digest)
	set(&p.Markers, top.Get("markers"), listOf(nonEmptyText))
	p.Live = append(p.Live, tomlfile.Each(top.Get("live"), r.path)...)
	set(&p.Busy, top.Get("busy"), listOf(r.glob))
	p.Defaults = r.readLeg(top, p.Defaults)
	p.Defaults.OwnArgs = false
}

func (r *reader) readInterpreters(top *tomlfile.Table, p *Plan) {
	python, interpreter, pythons := top.Get("python"), top.Get("interpreter"), top.Get("pythons")
	switch {
	case python.Present() && interpreter.Present():
		interpreter.Fail("python and interpreter are both given; keep one")
	case pythons.Present() && (python.Present() || interpreter.Present()):
		pythons.Fail("pythons names every interpreter, so remove python and interpreter")
	case pythons.Present() && len(pythons.List()) == 0:
		pythons.Fail("pythons needs at least one interpreter")
	case !python.Present() && !interpreter.Present() && !pythons.Present():
		return
	}
	p.Python, p.Interpreter, p.Pythons = r.program(python), r.program(interpreter), nil
	for _, item := range pythons.List() {
		named := Python{Name: item.Name(), Program: r.program(item)}
		if slices.ContainsFunc(p.Pythons, func(other Python) bool { return other.Program == named.Program }) {
			item.Fail("pythons names %q twice", named.Name)
		}
		p.Pythons = append(p.Pythons, named)
		p.Python = p.Pythons[0].Program
	}
}

// readLegs adds to the legs of the files that were read before. One with the name of one of those takes its place.
func (r *reader) readLegs(list tomlfile.Value, defaults Leg, legs []Leg) []Leg {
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
	inherited := lists.Map(legs, func(leg Leg) string { return leg.Name })
	lines := map[string]int{}
	for i, item := range items {
		table, base := item.Table(), defaults
		if like := table.Get("like"); like.Present() {
			names := lists.Map(legs, func(leg Leg) string { return leg.Name })
			if at := slices.Index(names, like.Name()); at >= 0 {
				base = legs[at]
			} else {
				like.Fail("no leg above this one is named %q; %s", like.Name(), tomlfile.Suggest(like.Name(), names))
			}
		}
		base.Name = table.Get("name").Name()
		if base.Name == "" {
			base.Name = fmt.Sprintf("leg %d", len(inherited)+i+1)
		}
		if line, taken := lines[base.Name]; taken {
			table.Fail("the leg at line %d is named %q too; give each its own name", line, base.Name)
		}
		lines[base.Name] = table.Line()
		base.Admission = table.Get("admission").Bool()
		if base.Admission {
			base.Outputs = nil
		}
		leg := r.readLeg(table, base)
		leg.OwnArgs = leg.OwnArgs || base.OwnArgs
		r.readNamedFault(table, &leg)
		r.completeAgent(&leg)
		r.validateLeg(table, leg)
		if at := slices.Index(inherited, leg.Name); at >= 0 {
			legs[at] = leg
		} else {
			legs = append(legs, leg)
		}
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

func (r *reader) dest(v tomlfile.Value) string {
	path := r.path(v)
	if sandbox.Within(r.home, path) || sandbox.Within(path, "/proc") || sandbox.Within(path, "/sys") {
		v.Fail("dest must be the path of the script in production, and not of a folder")
	}
	return path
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
