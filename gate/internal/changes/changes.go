// Package changes works out which plans the changes in a git checkout could affect. Nothing is run, so what a script
// loads is judged by the names that it mentions, and every doubt counts as a yes.
package changes

import (
	"bytes"
	"context"
	"fmt"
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
	folders map[string]bool     // those of the plans and of their scripts
	touched map[string]bool     // each changed file, and the folders above it
	words   map[string]source
}

type source struct {
	words []string
	// dynamic is true if it may load code whose name it does not mention.
	dynamic bool
}

func newRepository(c checkout, plans []Plan) *repository {
	r := &repository{
		checkout: c, known: map[string]bool{}, byName: map[string][]string{}, claimed: map[string]bool{},
		folders: map[string]bool{}, touched: map[string]bool{}, words: map[string]source{},
	}
	for _, p := range plans {
		for _, input := range p.Inputs {
			r.claimed[input] = true
		}
		r.folders[p.Dir] = true
		for _, script := range p.Scripts {
			r.folders[filepath.Dir(script)] = true
		}
	}
	for _, path := range c.changed {
		for dir := range upFrom(path) {
			r.touched[dir] = true
		}
	}
	for _, path := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.files, c.changed)))) {
		for dir := range upFrom(path) {
			r.known[dir] = true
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
		`^\s*(?:\.|source|do|require) +"?\$\{?\w+\}?"?;?\s*(?:done)?$`)
})

func (r *repository) read(path string) source {
	s, known := r.words[path]
	if !known {
		text := subject.Source(path)
		for word := range bytes.FieldsFuncSeq(text, isSeparator) {
			// A default in a shell, as in ${LIB:-common}, puts a dash before the name.
			if name := strings.TrimLeft(string(word), "-"); r.byName[name] != nil {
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
		// git says nothing of a script or a plan that it does not hold.
		real, isOwn := sandbox.Resolve(input), slices.Contains(p.Scripts, input) || slices.Contains(p.Texts, input)
		if isOwn && !r.known[real] ||
			slices.ContainsFunc(append(files.LinkChain(input), input, real),
				func(path string) bool { return r.touched[path] }) {
			return true
		}
	}
	mentioned, dynamic := r.mentioned(p)
	return mentioned || slices.ContainsFunc(r.changed, func(path string) bool { return r.mayUse(p, path, dynamic) })
}

// mentioned follows the names in a plan's files, and in the code that those name, and so on.
func (r *repository) mentioned(p Plan) (changed, dynamic bool) {
	queue, seen := slices.Concat(p.Scripts, p.Texts), map[string]bool{}
	for i := 0; i < len(queue); i++ {
		s := r.read(queue[i])
		dynamic = dynamic || s.dynamic
		for _, word := range s.words {
			if seen[word] {
				continue
			}
			seen[word] = true
			for _, path := range r.nearest(p, r.byName[word]) {
				if r.touched[path] || r.touched[sandbox.Resolve(path)] {
					return true, dynamic
				} else if isCode(path) {
					queue = append(queue, path)
				}
			}
		}
	}
	return false, dynamic
}

// nearest leaves out the files of other collectors that have the same name as one of the plan's own.
func (r *repository) nearest(p Plan, paths []string) []string {
	isOwn := func(path string) bool {
		folder, _ := within(filepath.Dir(path), r.folders)
		return p.has(folder)
	}
	if !slices.ContainsFunc(paths, isOwn) {
		return paths
	}
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		_, ofCollector := within(filepath.Dir(path), r.folders)
		return ofCollector && !isOwn(path)
	})
}

func (p Plan) has(folder string) bool {
	return folder == p.Dir || slices.ContainsFunc(p.Scripts,
		func(script string) bool { return filepath.Dir(script) == folder })
}

// mayUse reports whether a plan could use a changed file without naming it.
func (r *repository) mayUse(p Plan, path string, dynamic bool) bool {
	if isProse(path) || isPlan(path) {
		return false
	} else if dynamic {
		return true
	}
	if _, isAnothers := within(path, r.claimed); isAnothers {
		return false
	}
	folder, ofCollector := within(filepath.Dir(path), r.folders)
	return !ofCollector || p.has(folder)
}
