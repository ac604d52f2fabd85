package adopt

import (
	"bytes"
	"path/filepath"
	"slices"

	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/subject"
)

// This file asks whether the file at the destination is one that the script may replace.

func checkReplaced(c *candidate, f *findings) {
	old, last := c.dest.old, c.dest.state.lastAdoption()
	if old == nil {
		if last != nil {
			f.warn("it was removed since its adoption at %s; find out whether that was meant", last.At)
		}
		return
	}
	if old.SHA256 == c.verdict.Subject.SHA256 {
		return
	}
	since, state := c.dest.state.lastStep(), c.dest.state
	switch {
	case since != nil && state.accountsFor(since, old.SHA256):
		checkLastPlan(c, f, since)
	case last != nil:
		stopAtEdit(c, f, "its adoption at "+last.At)
	case since != nil && old.SHA256 != since.Old.digest():
		stopAtEdit(c, f, "its rollback")
	case since != nil && state.wasCompared(since):
	case !c.recording.atDest && !looksLikeScript(old, c.dest.path, c.subject):
		f.stop(NotAScript, "%s is not a script, by its content and its name; check that DEST is the deployed script",
			c.dest.path)
		return
	case len(c.verdict.Subject.ComparedWith) == 0:
		checkRecorded(c, f)
	case !slices.Contains(c.verdict.Subject.ComparedWith, old.SHA256):
		f.stop(NotRecorded, "%s is not the script that was recorded or was the baseline, so it was edited since or is "+
			"another collector; check DEST, compare with `diff %s %s`, and gate the script against DEST as it is now, "+
			"with `gate record` or --baseline", c.dest.path, quote.Shell(c.dest.path), quote.Shell(c.subject))
	}
	checkStartedAlike(c, f)
	checkSignature(f, c.dest.path)
}

func stopAtEdit(c *candidate, f *findings, since string) {
	f.stop(Edited, "%s was edited since %s, and the edit would be lost; compare the two with `diff %s %s`, and gate a "+
		"script that has what you need of it", c.dest.path, since, quote.Shell(c.dest.path), quote.Shell(c.subject))
}

// wasCompared reports whether an adoption's script had been compared with the one that it replaced. If not, its
// rollback may have brought back an edit that was forced out.
func (s *stateFolder) wasCompared(entry *adoptionEntry) bool {
	v := s.verdictOf(entry)
	return v != nil && slices.Contains(v.Subject.ComparedWith, entry.Old.digest())
}

// looksLikeScript reports whether the file at path is of a kind that the script which passed may replace.
func looksLikeScript(old *heldFile, path, passed string) bool {
	extension := filepath.Ext(path)
	switch {
	case subject.HasShebang(old.data), extension != "" && extension == filepath.Ext(passed) && isPacked(old.data):
		return true
	case bytes.IndexByte(old.data, 0) >= 0:
		return false
	case extension == "":
		// A shell runs an executable file that has no shebang, and an empty one holds nothing to lose.
		return old.mode&0o111 != 0 || len(old.data) == 0
	}
	return subject.HasScriptName(path) || extension == filepath.Ext(passed)
}

// isPacked reports whether a file starts as a zip archive or as Python's bytecode does.
func isPacked(data []byte) bool {
	return bytes.HasPrefix(data, []byte("PK\x03\x04")) || len(data) > 4 && string(data[2:4]) == "\r\n"
}

const startByShebang = "have it started by its shebang, with `chmod +x`, or adopt under a new name"

// checkStartedAlike makes sure that whatever starts the old script can start the new one.
func checkStartedAlike(c *candidate, f *findings) {
	old, hasShebang := c.dest.old, subject.HasShebang(c.placed.Source)
	if c.startsItself() && hasShebang {
		return
	}
	if c.startsItself() && bytes.HasPrefix(old.data, []byte("#!")) {
		line, _, _ := bytes.Cut(old.data, []byte("\n"))
		f.stop(CannotStart, "%s starts by itself, and the script has no shebang, so it would not; give the script one, "+
			"as the old one has %s, and gate it again", c.dest.path, quote.Text(string(line)))
		return
	}
	was, shown := languageOf(c.dest.path, old.data)
	if last := c.dest.state.lastVerdict(); last != nil && last.Subject.SHA256 == old.SHA256 {
		was, shown = subject.Named(last.Language()), true
	} else if !shown && c.startsItself() {
		was, shown = subject.Named("shell"), true
	}
	switch {
	case !shown || was == c.language:
	case c.startsItself():
		f.stop(CannotStart, "%s is run as %s, and the script is %s with no shebang; give it one, and gate it again",
			c.dest.path, was.Traits().Name, c.language.Traits().Name)
	default:
		f.stop(CannotStart, "%s is not executable, so whatever starts it names an interpreter for %s, and the script "+
			"is %s; %s", c.dest.path, was.Traits().Name, c.language.Traits().Name, startByShebang)
	}
}

func checkSignature(f *findings, path string) {
	if name := signatureOf(path); name != "" {
		f.stop(Signed, "%s has a signature in %s, which the new file would lack and a rollback does not bring back; "+
			"if this host enforces signatures, be ready to sign the new file with evmctl", path, name)
	}
}

func digestOf(path string) string {
	_, digest, _ := subject.Digest(path)
	return digest
}

// checkRecorded stops at another collector than the recorded one, where the plan does not hold the digest of that.
func checkRecorded(c *candidate, f *findings) {
	recorded := c.recording.script
	// A script that was rewritten where it was recorded says nothing of what is deployed.
	if recorded == "" || recorded == c.subject || c.recording.atDest {
		return
	}
	const advice = "check DEST, or record it and gate the script against that"
	if digestOf(recorded) == "" {
		f.warn("the plan is a recording of %s, which cannot be read here, so nothing shows that DEST is that collector; %s",
			recorded, advice)
		return
	}
	f.stop(NotRecorded, "the plan is a recording of %s, and %s is another script; %s", recorded, c.dest.path, advice)
}

// checkLastPlan warns if the gate last put there a script that was compared with something else, under another plan.
func checkLastPlan(c *candidate, f *findings, last *adoptionEntry) {
	recorded, before, now := c.recording.script, c.dest.state.verdictOf(last), c.verdict
	if before == nil || c.recording.atDest || recorded == c.subject ||
		recorded == "" && len(now.Subject.ComparedWith) == 0 {
		return
	}
	known := slices.Concat(before.Subject.ComparedWith, c.dest.state.history.digests())
	isKnown := func(digest string) bool { return digest == c.dest.old.SHA256 || slices.Contains(known, digest) }
	samePlan := before.Plan != nil && now.Plan != nil && (before.Plan.SHA256 == now.Plan.SHA256 ||
		absolutePath(before, before.Plan.Path) == absolutePath(now, now.Plan.Path))
	if !samePlan && !slices.ContainsFunc(now.Subject.ComparedWith, isKnown) {
		f.warn("the script was compared with one that DEST never held, and the adoption of DEST at %s had another plan; "+
			"check DEST", last.At)
	}
}
