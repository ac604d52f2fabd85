package check

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/gate/gate/gate/internal/ansi"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/subject"
)

func (l Leg) findCrash(output []byte) (subject.Crash, bool) {
	if bytes.IndexByte(output, '\x1b') >= 0 {
		output = ansi.Strip(output)
	}
	return l.Language.FindCrash(output)
}

func (j *judge) checkTraceback() {
	clean := true
	for _, v := range j.views[:2] {
		if crash, found := j.findCrash(v.data); found {
			clean = false
			j.add("traceback", v.Name, Fail, "%s (%s)", quote.Clip(crash.Message), quote.Clip(crash.Location)).Hint =
				j.adviseOnCrash(crash)
		}
	}
	if clean {
		j.pass("traceback", "", "none")
	}
}

func (j *judge) adviseOnCrash(crash subject.Crash) string {
	switch name := crash.Name; {
	case crash.Cause == subject.MissingModule:
		return j.Language.Phrases().InstallModule
	case crash.Cause == subject.MissingFile:
		sameName := func(program string) bool { return filepath.Base(program) == filepath.Base(name) }
		if slices.ContainsFunc(j.Result.Effects.Missing, sameName) {
			return "" // adviseOnMissing names the program.
		}
		return fmt.Sprintf("this host lacks %s: make it, or put a sample in its place with\ngiven.%s = %s",
			quote.Clip(name), quote.TOML(name), quote.TOML("samples/"+filepath.Base(name)))
	case crash.Cause == subject.MissingVariable:
		return fmt.Sprintf("a leg inherits no environment; if that is a variable, add to the plan:\nenv.%s = \"...\"",
			quote.TOML(name))
	case crash.Cause == subject.BadEncoding && j.Environment.Name != "":
		return "print only what any console can show, or set the stream's encoding in the script"
	case crash.Cause == subject.NoPermission:
		return "run the gate as the account that will run the script"
	}
	return "fix the script at that line; `--keep DIR` saves the whole traceback"
}
