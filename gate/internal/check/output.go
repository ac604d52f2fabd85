package check

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/ansi"
	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

func (j *judge) checkExists(v *view) {
	if !v.isFile() {
		return
	}
	denied := slices.ContainsFunc(j.Result.Effects.Denied, func(d spec.Denial) bool {
		return d.BySandbox && (sandbox.Within(v.file.Real, d.Path) || filepath.Dir(d.Path) == filepath.Dir(v.file.Real))
	})
	const hint = "see that the leg's args make the script write this path, which starts at the plan's folder"
	switch {
	case v.present():
		j.pass("exists", v.Name, "the leg wrote it")
	case denied:
		j.add("exists", v.Name, Unknown, "the sandbox kept the leg from writing it")
	case v.file.Stale:
		j.add("exists", v.Name, Fail, "run %d of %d did not write it, so it is out of date", j.Result.Run, j.Runs).Hint =
			"look for a lock or a state file that an earlier run left, and that makes the script stop early"
	case !v.file.Exists:
		j.add("exists", v.Name, Fail, "there is no such file").Hint = hint
	case v.file.Problem != "":
		j.add("exists", v.Name, Fail, "%s", v.file.Problem).Hint = hint
	default:
		j.add("exists", v.Name, Fail, "it is there, but the leg did not write it").Hint = hint
	}
}

const seeOutput = "`--keep DIR` saves the whole output"

func (j *judge) checkContains(v *view) {
	for _, text := range v.Contains {
		if bytes.Contains(v.data, []byte(text)) {
			j.pass("contains", v.Name, "has %s", quote.Text(text))
		} else {
			j.add("contains", v.Name, Fail, "expected %s, but %s", quote.Text(text),
				quote.Sample(v.data)).Hint = seeOutput
		}
	}
}

func (j *judge) checkLacks(v *view) {
	for _, text := range v.Lacks {
		if offset := bytes.Index(v.data, []byte(text)); offset < 0 {
			j.pass("lacks", v.Name, "has no %s", quote.Text(text))
		} else {
			number, line := quote.LineAt(v.data, offset)
			j.add("lacks", v.Name, Fail, "expected no %s, but line %d is %s", quote.Text(text), number,
				quote.Text(line)).Hint = seeOutput
		}
	}
}

func (j *judge) checkMatches(v *view) {
	for _, pattern := range v.Matches {
		source := quote.Text(strings.TrimPrefix(pattern.String(), Multiline))
		if pattern.Match(v.data) {
			j.pass("matches", v.Name, "matches %s", source)
		} else {
			j.add("matches", v.Name, Fail, "expected a match for %s, but %s", source,
				quote.Sample(v.data)).Hint = seeOutput
		}
	}
}

func (j *judge) checkGolden(v *view) {
	if v.Golden == "" {
		return
	}
	golden, found := j.Goldens[v.Golden]
	name := j.show(v.Golden)
	want, wantErr := v.mask(golden)
	got, gotErr := v.comparable()
	switch err := cmp.Or(wantErr, gotErr); {
	case err != nil:
		j.cannotCompare("golden", v, err)
	case found && bytes.Equal(want, got):
		j.pass("golden", v.Name, "equals %s", name)
	case j.Update && len(v.data) == 0 && !v.Empty && v.Kind != Stderr:
		j.add("golden", v.Name, Fail, "it is empty, so %s is not rewritten", name).Hint = findSwallowedError
	case j.Update && found:
		j.accept("golden", v, name, quote.LongDiff(name, v.Name, want, got))
	case j.Update:
		j.pass("golden", v.Name, "%s is written, if nothing else in this leg fails", name)
	case !found:
		j.add("golden", v.Name, Fail, "%s cannot be read", name).Hint = "running this script again with `--update` writes it"
	default:
		c := j.add("golden", v.Name, Fail, "differs from %s\n%s", name, quote.Diff(name, v.Name, want, got))
		c.Hint = "if the change is right, running this script again with `--update` rewrites it"
		if !v.changesSeries(golden) {
			c.Hint += "; `ignore` masks values that may vary"
		}
	}
}

// accept passes an output that --update will take as the new standard, and shows what that changes.
func (j *judge) accept(id string, v *view, file, differences string) {
	j.pass(id, v.Name, "--update accepts these differences from %s\n%s", file, differences).Accepted = true
}

// Differs reports whether a golden file needs rewriting to hold this content.
func (c Content) Differs(golden []byte) bool {
	old, oldErr := c.mask(golden)
	now, nowErr := c.mask(c.Data)
	return oldErr != nil || nowErr != nil || !bytes.Equal(old, now)
}

func (j *judge) checkEscapes(v *view) {
	if v.isFile() || j.Environment.Terminal || len(v.data) == 0 {
		return
	}
	finding, found := ansi.Find(v.data)
	if !found {
		j.pass("escapes", v.Name, "none")
		return
	}
	status, what := Warn, "an escape sequence"
	if v.Format != "" && !format.Lookup(v.Format).Unstructured {
		status = Fail
	}
	if finding.Remains {
		what = "the remains of a colour sequence"
	}
	j.add("escapes", v.Name, status, "line %d holds %s, %s, though it is piped", finding.Line, what,
		quote.Text(finding.Text)).Hint =
		"use colour only when the stream is a terminal"
}

func (j *judge) checkMode(v *view) {
	if !v.isFile() {
		return
	}
	document, _ := v.parse()
	mode := fmt.Sprintf("mode %04o", v.file.Mode.Perm())
	switch {
	case v.file.Mode&0o002 != 0:
		j.add("mode", v.Name, Warn, "%s lets anyone write it", mode).Hint = j.Language.Phrases().SetMode
	case v.file.Mode&0o004 == 0 && (document != nil && document.Metrics || v.isTextfile()):
		j.add("mode", v.Name, Warn, "%s keeps an agent of another account from reading these metrics", mode).Hint =
			j.Language.Phrases().PrivateTemporary
	default:
		j.pass("mode", v.Name, "%s", mode)
	}
}
