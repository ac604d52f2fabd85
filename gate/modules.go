package gate

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/gate/gate/census"
	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/check"
	"github.com/gate/gate/gate/internal/evidence"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/subject"
)

// This file makes sure that the code which a verdict names is the code that ran.

// requireOwnCode rejects a plan that puts something else in the place of a script or of its interpreter.
func requireOwnCode(p *plan.Plan, script evidence.Script, baseline *evidence.Script) error {
	type code struct {
		what  string
		names []string
	}
	var all []code
	add := func(what, path string) {
		if filepath.IsAbs(path) {
			all = append(all, code{what + " " + p.Show(path), append(files.LinkChain(path), path)})
		}
	}
	add("the subject", p.Subject)
	add("the interpreter", script.Reading.Interpreter.Path)
	if baseline != nil {
		add("the baseline", p.Baseline)
		add("the baseline's interpreter", baseline.Reading.Interpreter.Path)
	}
	tried := map[string]bool{}
	replaced := func(path string) string {
		if tried[path] || !filepath.IsAbs(path) {
			return ""
		}
		tried[path] = true
		place := files.FromCommandLine("/", path)
		for _, c := range all {
			// A script may be a folder, so a path inside it replaces a part of it.
			if slices.ContainsFunc(c.names, func(name string) bool {
				return sandbox.Within(name, path) || sandbox.Within(name, place) || sandbox.Within(place, name)
			}) {
				return c.what
			}
		}
		return ""
	}
	const consequence = "so the verdict would be about code that never ran"
	for _, leg := range p.Legs {
		for _, given := range leg.Given {
			if what := replaced(given.Path); what != "" {
				return fmt.Errorf("%s: given %q would replace %s, %s; give only the files that it reads",
					p.Show(p.Path), p.Show(given.Path), what, consequence)
			}
		}
		for _, stub := range leg.Stubs {
			if what := replaced(stub.Program); what != "" {
				return fmt.Errorf("%s: this stub would replace %s, %s; stub only the programs that it calls",
					stub.Where, what, consequence)
			}
		}
	}
	return nil
}

// listImports adds to the verdict the modules that the legs loaded, with the digests that they had then.
func (r *run) listImports() {
	for _, module := range r.findings.Modules {
		shown := r.plan.Show(module.Path)
		if _, now, _ := subject.Digest(module.Path); module.SHA256 == "" || !module.Given && now != module.SHA256 {
			r.addChecks(nil, check.ModuleChanged(shown))
		}
		if module.SHA256 != "" {
			beside, _ := filepath.Rel(r.place.FolderFor(r.plan.Subject, module.Path), module.Path)
			r.verdict.Subject.Imports = append(r.verdict.Subject.Imports,
				verdict.Import{Path: shown, Beside: census.EscapePath(beside), SHA256: module.SHA256})
		}
	}
}
