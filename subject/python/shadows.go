package python

import (
	"context"
	"encoding/binary"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/subject/internal/content"
	"github.com/gate/gate/subject/lang"
)

// This file works out which file Python would load for a name once a script is installed.

// A finder searches folders as Python's FileFinder does. It sees the files of a placement as if they were there.
type finder struct {
	placed []string
	listed map[string][]string
}

func newFinder(p lang.Placement) *finder {
	return &finder{append(slices.Collect(maps.Keys(p.Modules)), p.Script), map[string][]string{}}
}

func (f *finder) list(dir string) []string {
	paths, known := f.listed[dir]
	if known {
		return paths
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !entry.IsDir() {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	for _, path := range f.placed {
		if filepath.Dir(path) == dir {
			paths = append(paths, path)
		}
	}
	f.listed[dir] = paths
	return paths
}

// find returns the file that is loaded for a path such as a/b, or "". A package comes first, then an extension module,
// then source, then bytecode. A folder with no __init__ comes after all of those, and has no file.
func (f *finder) find(stem string) string {
	for _, dir := range []string{stem, filepath.Dir(stem)} {
		for _, extension := range []string{".so", ".py", ".pyc"} {
			for _, path := range f.list(dir) {
				if strings.HasSuffix(path, extension) && modulePath(path) == stem {
					return path
				}
			}
		}
	}
	return ""
}

// absoluteImports leaves out the imports that start with a dot.
func absoluteImports(sources ...[]byte) (imports []importLine) {
	for _, source := range sources {
		imports = append(imports, scanImports(source)...)
	}
	return slices.DeleteFunc(imports, func(i importLine) bool { return i.level > 0 })
}

var prependsPath = content.Pattern(`\bpath(\.insert\(\s*0\s*,|\[0?:0\]\s*=)`)

// Shadows looks for what outranks each module in its own folder, for what outranks a folder with no __init__.py on the
// way to it, and for its name in the script's folder, which is searched first.
func (Language) Shadows(p lang.Placement) (shadows []lang.Shadow) {
	f, dir := newFinder(p), filepath.Dir(p.Script)
	imports := absoluteImports(p.Sources()...)
	for _, module := range slices.Sorted(maps.Keys(p.Modules)) {
		stem := modulePath(module)
		if stem == "" {
			continue
		}
		rivals := []string{f.find(stem), uncheckedCache(module)}
		for _, found := range imports {
			root, matches := strings.CutSuffix(stem, "/"+strings.ReplaceAll(found.name, ".", "/"))
			if !matches {
				continue
			}
			for above := filepath.Dir(stem); len(above) > len(root)+1; above = filepath.Dir(above) {
				rivals = append(rivals, f.find(above))
			}
			if root != dir && !slices.ContainsFunc(p.Sources(), prependsPath().Match) {
				rivals = append(rivals, f.find(filepath.Join(dir, found.top())))
			}
		}
		for _, rival := range rivals {
			_, passed := p.Modules[rival]
			if shadow := (lang.Shadow{File: rival, Module: module}); rival != "" && !passed &&
				!slices.Contains(shadows, shadow) {
				shadows = append(shadows, shadow)
			}
		}
	}
	return shadows
}

// uncheckedCache finds bytecode that Python never checks against its source. PEP 552 gives such a file the flags 1.
func uncheckedCache(module string) string {
	dir, name := filepath.Split(module)
	stem, isSource := strings.CutSuffix(name, ".py")
	entries, _ := os.ReadDir(filepath.Join(dir, cacheFolder))
	for _, entry := range entries {
		if !isSource || !strings.HasPrefix(entry.Name(), stem+".") {
			continue
		}
		path := filepath.Join(dir, cacheFolder, entry.Name())
		if head := content.Head(path, 8); len(head) == 8 && binary.LittleEndian.Uint32(head[4:]) == 1 {
			return path
		}
	}
	return ""
}

// Installed asks the interpreter where it finds the names that the script imports, and those in the script's folder.
// It imports none of them.
func (Language) Installed(ctx context.Context, p lang.Placement, r *Reading, o Options) (lang.Installed, error) {
	f, dir := newFinder(p), filepath.Dir(p.Script)
	// These flags keep the script's folder off sys.path.
	isolated := slices.ContainsFunc(r.Python.Flags, func(flag string) bool {
		return !strings.ContainsAny(flag[:min(2, len(flag))], "QWX") && strings.ContainsAny(flag, "IP")
	})
	imports := absoluteImports(p.Sources()...)
	beside := map[string]string{}
	entries, _ := os.ReadDir(dir)
	names := []string{filepath.Base(p.Script)}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	for _, name := range names {
		name, _, _ = strings.Cut(name, ".")
		file := f.find(filepath.Join(dir, name))
		if _, passed := p.Modules[file]; file != "" && name != "" && !passed && !isolated {
			beside[name] = file
		}
	}
	added := map[string]string{}
	for _, file := range p.Added {
		if stem := modulePath(file); filepath.Dir(stem) == dir {
			added[filepath.Base(stem)] = file
		}
	}
	asked := slices.AppendSeq(slices.Collect(maps.Keys(beside)), maps.Keys(added))
	for _, found := range imports {
		asked = append(asked, found.top())
	}
	slices.Sort(asked)
	origins, err := askOrigins(ctx, p, o, slices.Compact(asked))
	if err != nil {
		return lang.Installed{}, err
	}
	isInstalled := func(name string) bool {
		return origins[name] != "" || slices.ContainsFunc(r.Python.Library, func(folder string) bool {
			info, err := os.Stat(filepath.Join(folder, name))
			return err == nil && info.IsDir() || f.find(filepath.Join(folder, name)) != ""
		})
	}

	var result lang.Installed
	var reached map[string]bool
	for _, name := range slices.Sorted(maps.Keys(beside)) {
		if origins[name] == builtIn {
			result.Ignored = append(result.Ignored, beside[name])
			continue
		}
		if !isInstalled(name) || slices.Contains(r.Python.Library, dir) {
			continue
		}
		if reached == nil {
			reached = f.reach(imports, r.Python.Library)
		}
		if reached[name] {
			result.Shadows = append(result.Shadows, lang.Shadow{File: beside[name], Module: name})
		}
	}
	maps.DeleteFunc(added, func(name, _ string) bool {
		return origins[name] == builtIn || !isInstalled(name) || slices.Contains(r.Python.Library, dir)
	})
	result.Shadows = append(result.Shadows, shadowsOfNeighbours(p, added, r.Python.Library)...)
	if slices.ContainsFunc(p.Sources(), changesPath().Match) {
		return result, nil // Any name may then be in a folder that the gate does not know.
	}
	for _, found := range imports {
		name := found.top()
		if found.always && !isInstalled(name) && beside[name] == "" && !isOwn(p, name) &&
			!slices.Contains(result.Missing, name) {
			result.Missing = append(result.Missing, name)
		}
	}
	slices.Sort(result.Missing)
	return result, nil
}

// shadowsOfNeighbours finds the neighbours that lead to an installed module whose name a new file would take.
func shadowsOfNeighbours(p lang.Placement, added map[string]string, library []string) (shadows []lang.Shadow) {
	if len(added) == 0 {
		return nil
	}
	// It sees only what is there now, with which the neighbours work.
	f := &finder{listed: map[string][]string{}}
	library = append([]string{filepath.Dir(p.Script)}, library...)
	for _, script := range p.Neighbours {
		reached := f.reach(absoluteImports(content.Head(script, content.MaxBytes)), library)
		for _, name := range slices.Sorted(maps.Keys(added)) {
			if reached[name] {
				shadows = append(shadows, lang.Shadow{File: added[name], Module: name, Script: script})
			}
		}
	}
	return shadows
}

// isOwn reports whether a top-level name may be that of one of the script's own modules.
func isOwn(p lang.Placement, name string) bool {
	for module := range p.Modules {
		isArchive := slices.Contains(archiveSuffixes, filepath.Ext(module))
		if isArchive || strings.Contains(modulePath(module)+"/", "/"+name+"/") {
			return true
		}
	}
	return false
}

// reach returns the top-level names that these imports lead to, through what the library imports as it loads.
func (f *finder) reach(imports []importLine, library []string) map[string]bool {
	reached, read := map[string]bool{}, map[string]bool{}
	var follow func(stem, root string)
	var visit func(found importLine, from, root string)
	follow = func(stem, root string) {
		if len(stem) <= len(root) || read[stem] || !sandbox.Within(stem, root) {
			return
		}
		read[stem] = true
		follow(filepath.Dir(stem), root)
		file := f.find(stem)
		if !strings.HasSuffix(file, ".py") {
			return
		}
		for _, found := range scanImports(content.Head(file, content.MaxBytes)) {
			if !found.deferred {
				visit(found, filepath.Dir(file), root)
			}
		}
	}
	visit = func(found importLine, from, root string) {
		path := strings.ReplaceAll(found.name, ".", "/")
		if found.level > 0 {
			follow(filepath.Join(from, strings.Repeat("../", found.level-1), path), root)
			return
		}
		reached[found.top()] = true
		for _, folder := range library {
			follow(filepath.Join(folder, path), folder)
		}
	}
	for _, found := range imports {
		visit(found, "", "")
	}
	return reached
}

// builtIn is the probe's word for a module that Python has before it searches any folder.
const builtIn = "built-in"

// askOrigins returns, for each top-level name, builtIn, "found" or "".
func askOrigins(ctx context.Context, p lang.Placement, o Options, names []string) (map[string]string, error) {
	origins := map[string]string{}
	if len(names) == 0 {
		return origins, nil
	}
	chooser, err := newChooser(o)
	if err != nil {
		return nil, err
	}
	header, _ := parseShebang(p.Source).throughShell(p.Source)
	chosen, _, err := chooser.choose(ctx, p.Script, header)
	if err != nil {
		return nil, err
	}
	r := newReader(chooser, o)
	defer r.Close()
	probe, err := r.probe(ctx, chosen.program, header.flags(), probeEnv(o.Env))
	if err != nil {
		return nil, err
	}
	answers, err := probe.call("origins", "origins", names...)
	for i := range min(len(names), len(answers)) {
		origins[names[i]] = answers[i]
	}
	return origins, err
}
