// Package changes works out which plans the changes in a git checkout could affect. Nothing is run, so what a script
// loads is judged by the names that it mentions, and every doubt counts as a yes.
package changes

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/gate/gate/gate/internal/files"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/subject"
)

// Plan is what is known of a plan's files. Its paths are absolute, and any other is ignored. The zero value is a plan
// that does not load, which is always affected.
type Plan struct {
	Dir     string
	Scripts []string
	Texts   []string // its own files, whose arguments and variables may name others
	Inputs  []string // every file and folder that it names
}

// Affected says of each plan whether it could be. The notes say where git could not tell what has changed.
func Affected(ctx context.Context, plans []Plan, commit string) (affected []bool, notes []string) {
	affected = make([]bool, len(plans))
	byCheckout := map[string][]int{}
	var tops []string
	for i, p := range plans {
		if affected[i] = true; p.Dir != "" {
			top := topOf(p.Dir)
			if byCheckout[top] = append(byCheckout[top], i); len(byCheckout[top]) == 1 {
				tops = append(tops, top)
			}
		}
	}
	for _, top := range tops {
		c, err := openCheckout(ctx, top, commit)
		if err != nil {
			notes = append(notes, fmt.Sprintf("cannot tell what has changed, so every plan there is run: %v", err))
			continue
		}
		r := newRepository(c, plans)
		for _, i := range byCheckout[top] {
			affected[i] = r.affects(plans[i])
		}
	}
	return affected, notes
}

// topOf spares a call of git for each plan.
func topOf(dir string) string {
	for ; dir != "/"; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			break
		}
	}
	return dir
}

// repository indexes a checkout.
type repository struct {
	checkout
	known   map[string]bool     // each of its files, and the folders above them
	byName  map[string][]string // its files, by the words that would name them
	claimed map[string]bool     // the files and folders that some plan names
	folders map[string]bool     // those that belong to one collector: a plan's or a script's, with no other's inside
	unseen  map[string]bool     // the files that git ignores, which may have changed
	touched map[string]bool     // each changed file, and the folders above it
	words   map[string]source

	folderNames map[string]bool
}

type source struct {
	words []string
	// dynamic is true if it may load code whose name it does not mention.
	dynamic bool
}

func newRepository(c checkout, plans []Plan) *repository {
	r := &repository{
		checkout: c, known: map[string]bool{}, byName: map[string][]string{}, claimed: map[string]bool{},
		folders: map[string]bool{}, unseen: map[string]bool{},
		touched: map[string]bool{}, words: map[string]source{}, folderNames: map[string]bool{},
	}
	holdsAPlan := map[string]bool{}
	for _, p := range plans {
		for _, input := range p.Inputs {
			r.claimed[input] = true
		}
		r.folders[p.Dir], holdsAPlan[p.Dir] = true, true
		for _, script := range p.Scripts {
			r.folders[filepath.Dir(script)] = true
		}
	}
	for _, folder := range slices.Collect(maps.Keys(r.folders)) {
		if holdsAPlan[folder] {
			for above := range upFrom(filepath.Dir(folder)) {
				delete(r.folders, above)
			}
		}
	}
	for _, path := range c.ignored {
		r.unseen[path] = true
		r.byName[nameOf(path)] = append(r.byName[nameOf(path)], path)
	}
	for _, path := range c.changed {
		for dir := range upFrom(path) {
			r.touched[dir] = true
		}
	}
	for _, path := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.files, c.changed)))) {
		for dir := range upFrom(path) {
			r.known[dir] = true
			r.folderNames[nameOf(filepath.Dir(dir))] = true
		}
		if name := nameOf(path); name != "" && !isPlan(path) {
			r.byName[name] = append(r.byName[name], path)
		}
	}
	return r
}

// upFrom yields a path, and each folder above it but the root.
func upFrom(path string) func(func(string) bool) {
	return func(yield func(string) bool) {
		for len(path) > 1 && yield(path) {
			path = filepath.Dir(path)
		}
	}
}

func within(path string, set map[string]bool) (string, bool) {
	for dir := range upFrom(path) {
		if set[dir] {
			return dir, true
		}
	}
	return "", false
}

func isPlan(path string) bool { return strings.HasSuffix(strings.ToLower(path), "gate.toml") }

func isSeparator(r rune) bool {
	return r != '_' && r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
}

// nameOf returns the word that a script must hold in order to name a file.
func nameOf(path string) string {
	if name := filepath.Base(path); name == "__init__.py" {
		path = filepath.Dir(path)
	}
	words := strings.FieldsFunc(filepath.Base(path), isSeparator)
	return append(words, "")[0]
}

// isProse reports whether a file is for people or for other tools, so that only a script which names it uses it.
func isProse(path string) bool {
	name := strings.ToLower(filepath.Base(path))
	return slices.Contains([]string{".md", ".rst", ".adoc", ".png", ".svg"}, filepath.Ext(name)) ||
		strings.HasPrefix(name, ".git") || strings.Contains(path, "/.github/") ||
		slices.Contains([]string{"readme", "license", "changelog", "codeowners"}, nameOf(name))
}

func isCode(path string) bool {
	return subject.HasScriptName(path) || filepath.Ext(path) == ".pm" || files.IsProgram(path)
}

var loadsByItself = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)importlib|__import__|pkgutil|runpy|\bexec(?:file)?\(|` +
		`(?:^|[;&|{]|\bdo|\bthen)\s*(?:\.|source|do|require) +"?\$\{?\w+\}?"?\s*(?:[;&|]|$)`)
})

func (r *repository) read(path string) source {
	s, known := r.words[path]
	if !known {
		text := subject.Source(path)
		for word := range bytes.FieldsFuncSeq(text, isSeparator) {
			// A default in a shell, as in ${LIB:-common}, puts a dash before the name.
			if name := strings.TrimLeft(string(word), "-"); r.byName[name] != nil || r.folderNames[name] {
				s.words = append(s.words, name)
			}
		}
		slices.Sort(s.words)
		s.words, s.dynamic = slices.Compact(s.words), loadsByItself().Match(text)
		r.words[path] = s
	}
	return s
}

func (r *repository) affects(p Plan) bool {
	for _, input := range p.Inputs {
		if !filepath.IsAbs(input) {
			continue
		}
		// git says nothing of a file that it does not hold.
		real, isOwn := sandbox.Resolve(input), slices.Contains(p.Scripts, input) || slices.Contains(p.Texts, input)
		_, absent := os.Lstat(real)
		if !r.known[real] && (isOwn || absent == nil && sandbox.Within(real, r.top)) ||
			slices.ContainsFunc(append(files.LinkChain(input), input, real),
				func(path string) bool { return r.touched[path] }) {
			return true
		}
	}
	u := &usage{repository: r, plan: p, names: map[string]bool{}}
	return u.mentionsAChange() || slices.ContainsFunc(r.changed, u.mayUse)
}
