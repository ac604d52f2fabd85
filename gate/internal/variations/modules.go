package variations

import (
	"context"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/subject"
	"github.com/gate/gate/subject/lang"
)

// This file counts the lines of the modules that differ between the two scripts.

// changedModule is one of those. Its source lacks the definitions that its script never names.
type changedModule struct {
	*Code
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
	for _, m := range s.sides[ofSubject].Code.modules {
		if m.uncounted {
			s.result.Uncounted = append(s.result.Uncounted, m.name)
		}
	}
	return nil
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
		name, old := ours.nameOfModule(ours.paths[at]), NewCode(nil, nil)
		isKnown := ours.Code.module(name) != nil
		if i := slices.IndexFunc(theirs.paths, func(path string) bool { return theirs.nameOfModule(path) == name }); i >= 0 {
			old = theirs.count(ctx, i, used[ofBaseline][i])
		}
		if now := ours.count(ctx, at, used[ofSubject][at]); !isKnown {
			MarkChanges(old, now, s.setup.IndentationMatters)
		}
	}
}

// count adds a module to those that report their lines, if it can.
func (s *side) count(ctx context.Context, index int, used []byte) *Code {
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
	if m.Covered != nil && !slices.Contains(s.counted, m) {
		s.counted = append(s.counted, m)
	}
	return m.Code
}
