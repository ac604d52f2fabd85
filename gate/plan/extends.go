package plan

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/tomlfile"
	"github.com/gate/gate/sandbox"
)

// Extended is a file from whose keys a plan starts.
type Extended struct{ Path, SHA256 string }

// layer is the plan's own file, or one that it extends.
type layer struct {
	*tomlfile.File
	dir, path string // absolute
}

const maxLayers = 32

// layersOf follows `extends`, and returns the files with the plan's own last.
func layersOf(path string, file *tomlfile.File) (layers []layer, err error) {
	var chain []string
	for {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		dir := sandbox.Resolve(filepath.Dir(absolute))
		layers = slices.Insert(layers, 0, layer{file, dir, filepath.Join(dir, filepath.Base(absolute))})
		chain = append(chain, path)
		extends := file.Root.Get("extends")
		if !extends.Present() {
			return layers, nil
		}
		next := files.Absolute(dir, extends.Name())
		if here, err := os.Getwd(); err == nil && !filepath.IsAbs(path) {
			path, _ = filepath.Rel(sandbox.Resolve(here), next)
		} else {
			path = next
		}
		switch info, err := os.Stat(next); {
		case err != nil || !info.Mode().IsRegular():
			extends.Fail("cannot read %q, which extends names: %v; paths start at this file's folder", extends.Raw(),
				files.Cause(cmp.Or(err, errors.New("it is not a file"))))
		case slices.ContainsFunc(layers, func(l layer) bool { return sandbox.Resolve(l.path) == sandbox.Resolve(next) }):
			extends.Fail("extends makes a cycle: %s; remove it from one of them", strings.Join(append(chain, path), " -> "))
		case len(layers) == maxLayers:
			extends.Fail("extends leads through more than %d files", maxLayers)
		default:
			if file, err = tomlfile.LoadUpTo(path, LatestVersion); err != nil {
				return nil, err
			}
			continue
		}
		return nil, file.Failure()
	}
}

// enter makes a file the one whose paths and lines are meant.
func (r *reader) enter(l layer) *reader {
	name, _ := filepath.Rel(r.home, l.path)
	r.dir, r.name = l.dir, quote.Valid(name)
	return r
}
