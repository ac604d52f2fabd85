package perl

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/subject/generic"
	"github.com/gate/gate/subject/internal/content"
	"github.com/gate/gate/subject/lang"
)

var (
	notCode = content.Pattern(`(?ms)^=[a-z].*?(^=cut\b|\z)|^__(END|DATA)__\b.*|(^|[ \t])#[^\n]*`)
	// The first group is empty for a `use` that starts a line, and ends as a statement does.
	namedModule = content.Pattern(`(?m)(^|[\s;{("']+?)(use|require)[ \t]+([A-Za-z]\w*(?:::\w+)*)([^;\n]*;)?`)
	parentList  = content.Pattern(`\buse\s+(?:parent|base)\b([^;]*)`)
	packageName = content.Pattern(`[A-Z]\w*(::\w+)*`)
	namedFile   = content.Pattern(`\b(?:require|do)\b[^;{"'\n]*["']([^"'\n]+)["']`)
	changesINC  = content.Pattern(`\buse\s+(lib|FindBin::libs|local::lib)\b|@INC\b`)
	ownLibrary  = content.Pattern(`\buse\s+lib\b[^;]*?\$(?:FindBin::)?(?:Real)?Bin\b(?:\s*\.\s*["'])?([\w./-]*)`)
	hereDoc     = content.Pattern(`<<~?["']?([A-Za-z_]\w*)["']?`)
)

// code returns a source without its comments, its documentation and its here-documents.
func code(source []byte) string {
	var kept strings.Builder
	text, end := notCode().ReplaceAllString(string(source), ""), ""
	for line := range strings.Lines(text) {
		if end != "" {
			if strings.TrimSpace(line) == end {
				end = ""
			}
			continue
		}
		kept.WriteString(line)
		if match := hereDoc().FindStringSubmatch(line); match != nil && strings.Count(text, match[1]) > 1 {
			end = match[1]
		}
	}
	return kept.String()
}

// modulesNamed maps each module that the code names to whether it is loaded whatever happens.
func modulesNamed(code string) map[string]bool {
	names := map[string]bool{}
	for _, match := range namedModule().FindAllStringSubmatch(code, -1) {
		if isVersion := strings.HasPrefix(match[3], "v5"); !isVersion {
			always := strings.Trim(match[1], "\r\n") == "" && match[2] == "use" && match[4] != ""
			names[match[3]] = names[match[3]] || always
		}
	}
	for _, match := range parentList().FindAllStringSubmatch(code, -1) {
		for _, name := range packageName().FindAllString(match[1], -1) {
			if _, known := names[name]; !known {
				names[name] = false
			}
		}
	}
	return names
}

func fileOf(name string) string { return "/" + strings.ReplaceAll(name, "::", "/") + ".pm" }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Loads reads the operands of `use`, `require` and `do`. A module may be in any folder, as PERL5LIB may name it.
func (Language) Loads(_ string, source []byte) func(file string) bool {
	text := code(source)
	var paths []string
	for name := range modulesNamed(text) {
		paths = append(paths, "."+fileOf(name))
	}
	for _, match := range namedFile().FindAllStringSubmatch(text, -1) {
		path := match[1]
		if strings.HasPrefix(path, "/") && strings.Contains(strings.TrimSuffix(match[0], path), ". ") {
			path = "." + path // It is joined to a folder that is worked out.
		}
		paths = append(paths, path)
	}
	return func(file string) bool {
		return slices.ContainsFunc(paths, func(path string) bool { return generic.NamesFile(path, file) })
	}
}

// Shadows looks for a .pmc, which Perl prefers to the .pm beside it whatever their dates.
func (Language) Shadows(p lang.Placement) (shadows []lang.Shadow) {
	for _, module := range slices.Sorted(maps.Keys(p.Modules)) {
		if _, passed := p.Modules[module+"c"]; strings.HasSuffix(module, ".pm") && !passed && exists(module+"c") {
			shadows = append(shadows, lang.Shadow{File: module + "c", Module: module})
		}
	}
	return shadows
}

// Installed looks in @INC, and in the folders that `use lib` names from the script's own, which come before it.
func (Language) Installed(_ context.Context, p lang.Placement, r *lang.Reading,
	_ lang.Options) (result lang.Installed, _ error) {
	text := strings.Join(allCode(p), "\n")
	names := modulesNamed(text)
	for _, name := range slices.Sorted(maps.Keys(names)) {
		file := fileOf(name)
		isOwn := slices.ContainsFunc(slices.Collect(maps.Keys(p.Modules)), func(module string) bool {
			return strings.HasSuffix(module, file)
		})
		if isOwn || len(r.Interpreter.Library) == 0 {
			continue
		}
		if !slices.ContainsFunc(r.Interpreter.Library, func(dir string) bool { return exists(dir + file) }) {
			if names[name] && !changesINC().MatchString(text) {
				result.Missing = append(result.Missing, name)
			}
			continue
		}
		for _, match := range ownLibrary().FindAllStringSubmatch(text, -1) {
			if rival := filepath.Join(filepath.Dir(p.Script), match[1], file); exists(rival) {
				result.Shadows = append(result.Shadows, lang.Shadow{File: rival, Module: name})
			}
		}
	}
	for _, script := range p.Neighbours {
		result.Shadows = append(result.Shadows, shadowsOfNeighbour(script, p.Added, r.Interpreter.Library)...)
	}
	return result, nil
}

// shadowsOfNeighbour finds the new files that a script's `use lib` would put before an installed module that it needs.
func shadowsOfNeighbour(script string, added, library []string) (shadows []lang.Shadow) {
	text := code(content.Head(script, content.MaxBytes))
	rivals := map[string]string{}
	for _, match := range ownLibrary().FindAllStringSubmatch(text, -1) {
		for _, path := range added {
			file, beneath := strings.CutPrefix(path, filepath.Join(filepath.Dir(script), match[1])+"/")
			if beneath && slices.ContainsFunc(library, func(dir string) bool { return exists(dir + "/" + file) }) {
				rivals["/"+file] = path
			}
		}
	}
	seen := map[string]bool{}
	for pending := []string{text}; len(pending) > 0 && len(rivals) > 0; pending = pending[1:] {
		for _, name := range slices.Sorted(maps.Keys(modulesNamed(pending[0]))) {
			file := fileOf(name)
			if seen[file] {
				continue
			}
			seen[file] = true
			if rival := rivals[file]; rival != "" {
				shadows = append(shadows, lang.Shadow{File: rival, Module: name, Script: script})
			} else if i := slices.IndexFunc(library, func(dir string) bool { return exists(dir + file) }); i >= 0 {
				pending = append(pending, code(content.Head(library[i]+file, content.MaxBytes)))
			}
		}
	}
	return shadows
}

func allCode(p lang.Placement) (texts []string) {
	for _, source := range p.Sources() {
		texts = append(texts, code(source))
	}
	return texts
}
