package adopt

import (
	"os"
	"path/filepath"

	"github.com/gate/gate/census"
	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/subject"
	"github.com/gate/gate/subject/lang"
)

// A review holds a verdict against the place where its script is, or is to be, installed.
type review struct {
	findings
	verdict  *verdict.Verdict
	language subject.Language
	subject  string         // the file that holds the bytes that passed, with no link in its path
	placed   lang.Placement // checkModules adds the modules
	plan     *plan.Plan     // nil unless checkPlan has found one that it can read
	dest     *destination   // nil in Verify
	mode     uint32         // that which the script would have there

	judged []string // the files beside the script of which there is nothing more to say
}

func newReview(v *verdict.Verdict, path, script string, source []byte) (*review, error) {
	real, err := files.FollowLinks(path)
	return &review{
		verdict: v, language: subject.Named(v.Language()), subject: real,
		placed: lang.Placement{Script: script, Source: source, Modules: map[string][]byte{}},
	}, err
}

// replaced returns the file that the script would replace, if there is one.
func (r *review) replaced() *heldFile {
	if r.dest == nil {
		return nil
	}
	return r.dest.old
}

func (r *review) folder() string { return filepath.Dir(r.placed.Script) }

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
