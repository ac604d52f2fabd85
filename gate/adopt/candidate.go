package adopt

import (
	"context"
	"os"
	"path/filepath"

	"github.com/gate/gate/census"
	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/subject"
	"github.com/gate/gate/subject/lang"
)

// A candidate is a script that passed, at the place where it is, or is to be, installed. It holds what the checks
// share, and none of them changes it.
type candidate struct {
	verdict  *verdict.Verdict
	language subject.Language
	subject  string // the file that holds the bytes that passed, with no link in its path
	placed   lang.Placement
	modules  []placedModule
	plan     foundPlan

	// The rest is zero in Verify.
	dest      *destination
	mode      uint32       // that which the script would have there
	install   *moduleSet   // nil unless the modules are to be installed too
	changes   []fileChange // of each file whose content would change
	recording recording
	ask       interpreterQueries
}

// newCandidate describes the script that passed at path, as it would stand at script. Its modules are not yet placed.
func newCandidate(v *verdict.Verdict, path, script string, source []byte) (*candidate, error) {
	real, err := files.FollowLinks(path)
	return &candidate{
		verdict: v, language: subject.Named(v.Language()), subject: real, plan: findPlan(v, path),
		placed: lang.Placement{Script: script, Source: source, Modules: map[string][]byte{}},
	}, err
}

// candidateFor describes an adoption at the destination. An error is beyond forcing.
func (d *destination) candidateFor(ctx context.Context, v *verdict.Verdict, path string, script *heldFile,
	withModules bool) (*candidate, error) {
	c, err := newCandidate(v, path, d.path, script.data)
	if err != nil {
		return nil, err
	}
	c.dest, c.mode, c.recording = d, d.modeFor(script), findRecording(c.plan.plan, d)
	c.ask = interpreterQueries{ctx, d.path}
	if withModules {
		c.install = &moduleSet{from: filepath.Dir(c.subject), due: d.due, digests: map[string]string{d.path: script.SHA256}}
	}
	if err := c.placeModules(); err != nil {
		return nil, err
	}
	c.changes = withoutVoid(c.install.fileChanges(), fileChange{d.path, d.old, script})
	return c, nil
}

func (c *candidate) folder() string { return filepath.Dir(c.placed.Script) }

// replaced returns the file that the script would replace, if there is one.
func (c *candidate) replaced() *heldFile {
	if c.dest == nil {
		return nil
	}
	return c.dest.old
}

// startsItself reports whether the kernel would run the destination, so that its shebang counts.
func (c *candidate) startsItself() bool { return c.mode&0o111 != 0 && !isNoexec(c.folder()) }

// digestAt reads a file as it would be once an interrupted set is finished.
func (c *candidate) digestAt(path string) (string, error) {
	if c.dest != nil {
		real := sandbox.Resolve(path)
		if _, isDue := c.dest.due[real]; isDue {
			file, err := c.dest.due.hold(real)
			return file.content().digest(), err
		}
	}
	_, digest, err := subject.Digest(path)
	return digest, err
}

func madeHere(v *verdict.Verdict) bool {
	host, _ := os.Hostname()
	return v.Run != nil && v.Run.Host == quote.Valid(host)
}

// absolutePath returns a path that a verdict shows. It stays relative if the verdict does not name its folder.
func absolutePath(v *verdict.Verdict, shown string) string {
	if !filepath.IsAbs(shown) && v.Run != nil {
		shown = filepath.Join(v.Run.Folder, shown)
	}
	path, _ := census.UnescapePath(shown)
	return path
}
