package adopt

import (
	"bytes"
	"path/filepath"
	"slices"

	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/subject"
	"github.com/gate/gate/subject/lang"
)

// This file asks whether the file at the destination is one that the script may replace.

func (r *review) checkReplaced() {
	old, last := r.dest.old, r.dest.state.lastAdoption()
	if old == nil {
		if last != nil {
			r.warn("it was removed since its adoption at %s; find out whether that was meant", last.At)
		}
		return
	}
	if old.SHA256 == r.verdict.Subject.SHA256 {
		return
	}
	since, state := r.dest.state.lastStep(), r.dest.state
	switch {
	case since != nil && state.accountsFor(since, old.SHA256):
		r.checkLastPlan(since)
	case last != nil:
		r.stopAtEdit("its adoption at " + last.At)
	case since != nil && old.SHA256 != since.Old.digest():
		r.stopAtEdit("its rollback")
	case since != nil && r.wasCompared(since):
	case !r.isRecordedScript() && !r.looksLikeScript():
		r.stop(NotAScript, "%s is not a script, by its content and its name; check that DEST is the deployed script",
			r.dest.path)
		return
	case len(r.verdict.Subject.ComparedWith) == 0:
		r.checkRecorded()
	case !slices.Contains(r.verdict.Subject.ComparedWith, old.SHA256):
		r.stop(NotRecorded, "%s is not the script that was recorded or was the baseline, so it was edited since or is "+
			"another collector; check DEST, compare with `diff %s %s`, and gate the script against DEST as it is now, "+
			"with `gate record` or --baseline", r.dest.path, quote.Shell(r.dest.path), quote.Shell(r.subject))
	}
	r.checkStartedAlike()
	r.checkSignature(r.dest.path)
}

func (r *review) stopAtEdit(since string) {
	r.stop(Edited, "%s was edited since %s, and the edit would be lost; compare the two with `diff %s %s`, and gate a "+
		"script that has what you need of it", r.dest.path, since, quote.Shell(r.dest.path), quote.Shell(r.subject))
}

// wasCompared reports whether an adoption's script had been compared with the one that it replaced. If not, its
// rollback may have brought back an edit that was forced out.
func (r *review) wasCompared(entry *adoptionEntry) bool {
	v := r.dest.state.verdictOf(entry)
	return v != nil && slices.Contains(v.Subject.ComparedWith, entry.Old.digest())
}

func (r *review) looksLikeScript() bool {
	old, extension := r.dest.old, filepath.Ext(r.dest.path)
	switch {
	case subject.HasShebang(old.data), extension != "" && extension == filepath.Ext(r.subject) && isPacked(old.data):
		return true
	case bytes.IndexByte(old.data, 0) >= 0:
		return false
	case extension == "":
		// A shell runs an executable file that has no shebang, and an empty one holds nothing to lose.
		return isExecutable(old) || len(old.data) == 0
	}
	return subject.HasScriptName(r.dest.path) || extension == filepath.Ext(r.subject)
}

// isPacked reports whether a file starts as a zip archive or as Python's bytecode does.
func isPacked(data []byte) bool {
	return bytes.HasPrefix(data, []byte("PK\x03\x04")) || len(data) > 4 && string(data[2:4]) == "\r\n"
}

func isExecutable(file *heldFile) bool { return file.mode&0o111 != 0 }

// startsItself reports whether the kernel would run the destination, so that its shebang counts.
func (r *review) startsItself() bool { return r.mode&0o111 != 0 && !isNoexec(r.folder()) }

const startByShebang = "have it started by its shebang, with `chmod +x`, or adopt under a new name"

// checkStartedAlike makes sure that whatever starts the old script can start the new one.
func (r *review) checkStartedAlike() {
	old, hasShebang := r.dest.old, subject.HasShebang(r.placed.Source)
	if r.startsItself() && hasShebang {
		return
	}
	if r.startsItself() && bytes.HasPrefix(old.data, []byte("#!")) {
		line, _, _ := bytes.Cut(old.data, []byte("\n"))
		r.stop(CannotStart, "%s starts by itself, and the script has no shebang, so it would not; give the script one, "+
			"as the old one has %s, and gate it again", r.dest.path, quote.Text(string(line)))
		return
	}
	was, shown := subject.Choose(r.dest.path, lang.Options{Source: append([]byte{}, old.data...)})
	if last := r.lastVerdict(); last != nil && last.Subject.SHA256 == old.SHA256 {
		was, shown = subject.Named(last.Language()), true
	} else if !shown && r.startsItself() {
		was, shown = subject.Named("shell"), true
	}
	switch {
	case !shown || was == r.language:
	case r.startsItself():
		r.stop(CannotStart, "%s is run as %s, and the script is %s with no shebang; give it one, and gate it again",
			r.dest.path, was.Name(), r.language.Name())
	default:
		r.stop(CannotStart, "%s is not executable, so whatever starts it names an interpreter for %s, and the script "+
			"is %s; %s", r.dest.path, was.Name(), r.language.Name(), startByShebang)
	}
}

func (r *review) checkSignature(path string) {
	if name := signatureOf(path); name != "" {
		r.stop(Signed, "%s has a signature in %s, which the new file would lack and a rollback does not bring back; "+
			"if this host enforces signatures, be ready to sign the new file with evmctl", path, name)
	}
}

func (r *review) lastVerdict() *verdict.Verdict {
	return r.dest.state.verdictOf(r.dest.state.lastAdoption())
}

// recordedScript returns the script of which the plan is a recording, or "" if it is none.
func (r *review) recordedScript() string {
	if r.plan == nil || r.plan.Subject == "" ||
		!slices.ContainsFunc(r.plan.Legs, func(leg plan.Leg) bool { return leg.Recorded }) {
		return ""
	}
	return sandbox.Resolve(r.plan.Subject)
}

// isRecordedScript reports whether the destination is the recorded script, or holds bytes that that one has or had.
func (r *review) isRecordedScript() bool {
	recorded := r.recordedScript()
	if recorded == "" || r.replaced() == nil {
		return false
	}
	digests := []string{digestOf(recorded), digestOf(r.plan.Baseline)}
	other := &stateFolder{dir: filepath.Join(r.dest.state.root, stateName(recorded))}
	if history, _ := other.read(historyFile); history != nil {
		for _, entry := range history.Adoptions {
			digests = append(digests, entry.Old.digest(), entry.New.SHA256)
		}
	}
	return recorded == r.dest.path || slices.Contains(digests, r.dest.old.SHA256)
}

func digestOf(path string) string {
	_, digest, _ := subject.Digest(path)
	return digest
}

// checkRecorded stops at another collector than the recorded one, where the plan does not hold the digest of that.
func (r *review) checkRecorded() {
	recorded := r.recordedScript()
	// A script that was rewritten where it was recorded says nothing of what is deployed.
	if recorded == "" || recorded == r.subject || r.isRecordedScript() {
		return
	}
	const advice = "check DEST, or record it and gate the script against that"
	if digestOf(recorded) == "" {
		r.warn("the plan is a recording of %s, which cannot be read here, so nothing shows that DEST is that collector; %s",
			recorded, advice)
		return
	}
	r.stop(NotRecorded, "the plan is a recording of %s, and %s is another script; %s", recorded, r.dest.path, advice)
}

// checkLastPlan warns if the gate last put there a script that was compared with something else, under another plan.
func (r *review) checkLastPlan(last *adoptionEntry) {
	recorded, before, now := r.recordedScript(), r.dest.state.verdictOf(last), r.verdict
	if before == nil || r.isRecordedScript() || recorded == r.subject ||
		recorded == "" && len(now.Subject.ComparedWith) == 0 {
		return
	}
	known := slices.Clone(before.Subject.ComparedWith)
	for _, entry := range r.dest.state.history.Adoptions {
		known = append(known, entry.Old.digest(), entry.New.SHA256)
	}
	isKnown := func(digest string) bool { return digest == r.dest.old.SHA256 || slices.Contains(known, digest) }
	samePlan := before.Plan != nil && now.Plan != nil && (before.Plan.SHA256 == now.Plan.SHA256 ||
		absolutePath(before, before.Plan.Path) == absolutePath(now, now.Plan.Path))
	if !samePlan && !slices.ContainsFunc(now.Subject.ComparedWith, isKnown) {
		r.warn("the script was compared with one that DEST never held, and the adoption of DEST at %s had another plan; "+
			"check DEST", last.At)
	}
}
