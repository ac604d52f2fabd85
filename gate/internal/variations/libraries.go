package variations

import (
	"bytes"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gate/gate/gate/internal/redact"
)

// This file leaves out the parts of a shared library that neither script uses. Their constants say nothing about the
// inputs, and would take most of the variations.

var (
	// definition matches the first line of a function or a class, in any of the languages.
	definition = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:(?:async def|def|class|sub|function) +(\w+)|(\w+) *\(\))`)
	})
	// notACall matches a comment, and a list of names such as Perl exports.
	notACall = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^\s*#.*|\bqw\([^)]*\)`) })
)

// section is a definition, or the code between two of them, which has no name.
type section struct {
	name   string
	text   []byte
	isUsed bool
}

// manyDefinitions is how many make a library. A script's own few functions are likelier to be called by a name that it
// works out, and their constants cost little.
const manyDefinitions = 20

// sectionsOf ends a definition at the next line that is not indented.
func sectionsOf(source []byte) (all []*section) {
	isDecorated := false // A decorator may register it, so it counts as code outside the definitions.
	for line := range bytes.Lines(source) {
		match := definition().FindSubmatch(line)
		if match != nil && isDecorated {
			match, isDecorated = nil, false
		}
		isDecorated = isDecorated || line[0] == '@'
		if match != nil {
			all = append(all, &section{name: string(match[1]) + string(match[2])})
		} else if len(all) == 0 || all[len(all)-1].name != "" && !bytes.ContainsAny(line[:1], " \t\r\n#{})") {
			all = append(all, &section{})
		}
		last := all[len(all)-1]
		last.text = append(last.text, line...)
	}
	return all
}

// usedParts returns each library with blank lines in place of the definitions that are never named: not by the callers,
// not by the code outside its definitions, and not by a definition that is.
func usedParts(libraries, callers [][]byte) (used [][]byte) {
	sections, byName, waiting := make([][]*section, len(libraries)), map[string][]*section{}, slices.Clone(callers)
	for i, library := range libraries {
		sections[i] = sectionsOf(library)
		for _, s := range sections[i] {
			byName[s.name] = append(byName[s.name], s)
		}
	}
	if len(byName) <= manyDefinitions {
		return libraries
	}
	use := func(name string) {
		for _, s := range byName[name] {
			s.isUsed, waiting = true, append(waiting, s.text)
		}
		delete(byName, name)
	}
	use("")
	for i := 0; i < len(waiting); i++ {
		for _, name := range identifier().FindAll(notACall().ReplaceAll(waiting[i], nil), -1) {
			use(string(name))
			if len(name) > 2 && name[0] != '_' && name[len(name)-1] == '_' { // The rest of it is worked out.
				for _, other := range slices.Sorted(maps.Keys(byName)) {
					if strings.HasPrefix(other, string(name)) {
						use(other)
					}
				}
			}
		}
	}
	for _, all := range sections {
		var text []byte
		for _, s := range all {
			if s.isUsed {
				text = append(text, s.text...)
			} else {
				text = append(text, bytes.Repeat([]byte("\n"), bytes.Count(s.text, []byte("\n")))...)
			}
		}
		used = append(used, text)
	}
	return used
}

// textsOf returns the code of each script, which starts with its own source. A module that only one has is kept whole.
func textsOf(sides [2]*side) (texts [2][][]byte) {
	var shared [][]byte
	for i, s := range sides {
		texts[i] = [][]byte{s.Code.Source}
		for _, module := range s.modules {
			if !slices.ContainsFunc(sides[1-i].modules, func(other []byte) bool { return isSameModule(module, other) }) {
				texts[i] = append(texts[i], module)
			} else if i == ofBaseline {
				shared = append(shared, module)
			}
		}
	}
	shared = usedParts(shared, slices.Concat(texts[:]...))
	return [2][][]byte{append(texts[0], shared...), append(texts[1], shared...)}
}

// isSameModule allows for the made-up secrets in a baseline's copy.
func isSameModule(a, b []byte) bool {
	return bytes.Equal(a, b) || redact.StandsFor(string(a), string(b)) || redact.StandsFor(string(b), string(a))
}
