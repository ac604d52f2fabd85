package variations

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/excerpt"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/subject"
	"github.com/gate/gate/subject/lang"
)

// This file counts the lines of the modules that differ between the two scripts.

// changedModule is one of those. Its source is blank where a definition is not named in any leg so far.
type changedModule struct {
	*Code
	old        *changedModule // the baseline's, if it is the subject's and there is one
	name, path string
	mode       fs.FileMode
	offset     int // is added to its lines, where they stand in one list with the script's
}

const (
	// linesOfOneFile is more than a source has that is small enough to be covered.
	linesOfOneFile = 1 << 23
	// mostModules bounds the copies of one script's modules, which every run is given.
	mostModules = 16
)

func (m *changedModule) report() string { return fmt.Sprint(ReportPath, "-", m.offset/linesOfOneFile) }

func (c *Code) module(name string) *changedModule {
	if i := slices.IndexFunc(c.modules, func(m *changedModule) bool { return m.name == name }); i >= 0 {
		return c.modules[i]
	}
	return nil
}

// split yields the script and each of its changed modules, with its share of some lines.
func (c *Code) split(lines []int) iter.Seq2[*Code, []int] {
	return func(yield func(*Code, []int) bool) {
		for _, part := range append([]*changedModule{{Code: c}}, c.modules...) {
			var own []int
			for _, line := range lines {
				if line/linesOfOneFile == part.offset/linesOfOneFile {
					own = append(own, line-part.offset)
				}
			}
			if !yield(part.Code, own) {
				return
			}
		}
	}
}

// nameOfModule returns a path from the script's folder, by which the modules of the two scripts are paired.
func (s *side) nameOfModule(path string) string {
	name, _ := filepath.Rel(filepath.Dir(sandbox.Resolve(s.Own.Script.Reading.Path)), path)
	return name
}

// coverModules has the changed modules report their lines, unless a script then does otherwise. It replaces the healthy
// runs with ones that have those lines.
func (s *search) coverModules(ctx context.Context, healthy *[2]run) error {
	s.findChangedModules(ctx)
	for i, side := range s.sides {
		if side.counted == nil {
			continue
		}
		var own run
		if err := s.runAll(ctx, s.briefJob(side, &own).reporting(side.covered, side.counted...)); err != nil {
			return err
		}
		// The top of a module runs when it is loaded, so a copy that reports nothing has not been.
		isSilent := func(m *changedModule) bool {
			return !slices.ContainsFunc(own.lines, func(line int) bool { return line/linesOfOneFile == m.offset/linesOfOneFile }) &&
				side.Own.Script.Language.Traits().Name != "shell"
		}
		isFaithful := own.Exit == healthy[i].Exit && side.conduct(variation{}, own.Result).Coped()
		for _, m := range side.counted {
			m.uncounted = m.uncounted || side.covered == nil || !isFaithful || isSilent(m)
		}
		if isFaithful {
			healthy[i] = own
		} else {
			side.counted = nil
		}
	}
	return nil
}

// Uncounted names the changed modules of a script whose lines are not known, and those with changed lines that are left
// out since no code names them.
func (c *Code) Uncounted() (unknown, unnamed []string) {
	for _, m := range c.modules {
		if m.uncounted {
			unknown = append(unknown, m.name)
		} else if len(m.counting().changed) < len(m.changed) {
			unnamed = append(unnamed, m.name)
		}
	}
	return unknown, unnamed
}

// counting returns the module without the changes that have not run and are in a definition that is never named.
func (m *changedModule) counting() *Code {
	lines := excerpt.Lines(string(m.Source))
	return &Code{ran: m.ran, changed: slices.DeleteFunc(slices.Clone(m.changed), func(statement subject.Lines) bool {
		return !m.hasRun(statement) && (statement.First > len(lines) || strings.TrimSpace(lines[statement.First-1]) == "")
	})}
}

// findChangedModules takes a module that only the subject has for one that was empty.
func (s *search) findChangedModules(ctx context.Context) {
	theirs, ours := s.sides[ofBaseline], s.sides[ofSubject]
	var used [2][][]byte
	for at, source := range ours.modules {
		if slices.ContainsFunc(theirs.modules, func(old []byte) bool { return isSameModule(old, source) }) {
			continue
		}
		if used[ofSubject] == nil {
			for i, side := range s.sides {
				used[i] = usedParts(side.modules, [][]byte{side.Code.Source})
			}
		}
		isKnown := ours.Code.module(ours.nameOfModule(ours.paths[at])) != nil
		now, old := ours.count(ctx, at, used[ofSubject][at]), NewCode(nil, nil)
		if i := s.counterpartOf(now.name); i >= 0 {
			now.old = theirs.count(ctx, i, used[ofBaseline][i])
			old = NewCode(theirs.modules[i], now.old.Covered)
		}
		if !isKnown {
			whole := NewCode(source, now.Covered)
			MarkChanges(old, whole, s.setup.IndentationMatters)
			now.changed = whole.changed
			if now.old != nil {
				now.old.changed = old.changed
			}
		}
	}
}

// counterpartOf returns the place of the baseline's module with a name, or -1. If each script has one module whose name
// the other lacks, that has been renamed.
func (s *search) counterpartOf(name string) int {
	var names [2][]string
	for i, side := range s.sides {
		names[i] = lists.Map(side.paths, side.nameOfModule)
	}
	onlyOf := func(i int) []string {
		return slices.DeleteFunc(slices.Clone(names[i]), func(own string) bool { return slices.Contains(names[1-i], own) })
	}
	if gone := onlyOf(ofBaseline); len(gone) == 1 && slices.Equal(onlyOf(ofSubject), []string{name}) {
		name = gone[0]
	}
	return slices.Index(names[ofBaseline], name)
}

// count adds a module to those that report their lines, if it can.
func (s *side) count(ctx context.Context, index int, used []byte) *changedModule {
	path, script := s.paths[index], s.Own.Script
	m := s.Code.module(s.nameOfModule(path))
	if m == nil {
		m = &changedModule{Code: NewCode(used, nil), name: s.nameOfModule(path), path: path}
		s.Code.modules = append(s.Code.modules, m)
		m.offset, m.uncounted = len(s.Code.modules)*linesOfOneFile, true
		// A helper may be in another language, or be compiled.
		language, isShown := subject.Choose(path, lang.Options{})
		isAlike := language.Traits().Name == script.Language.Traits().Name || !isShown && !slices.Contains(s.modules[index], 0)
		if info, err := os.Stat(path); err == nil && isAlike && len(s.Code.modules) <= mostModules {
			if covered, err := subject.Cover(ctx, script.Language, script.Reading, s.modules[index], m.report()); err == nil {
				m.Covered, m.mode, m.uncounted = &covered, info.Mode().Perm(), false
			}
		}
	}
	m.Source = withLinesOf(m.Source, used)
	if m.Covered != nil && !slices.Contains(s.counted, m) {
		s.counted = append(s.counted, m)
	}
	return m
}

// withLinesOf fills the blank lines of a text from another.
func withLinesOf(text, other []byte) []byte {
	lines := slices.Collect(bytes.Lines(text))
	for i, line := range slices.Collect(bytes.Lines(other)) {
		if i == len(lines) {
			lines = append(lines, line)
		} else if len(bytes.TrimSpace(lines[i])) == 0 {
			lines[i] = line
		}
	}
	return bytes.Join(lines, nil)
}
