package check

import (
	"bytes"

	"github.com/gate/gate/gate/internal/ansi"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/subject/lang"
)

func (l Leg) findCrash(output []byte) (lang.Crash, bool) {
	if bytes.IndexByte(output, '\x1b') >= 0 {
		output = ansi.Strip(output)
	}
	return l.Language.FindCrash(output)
}

func (j *judge) checkTraceback() {
	if j.Language.CrashMarker() == "" {
		return
	}
	clean := true
	for _, v := range j.views[:2] {
		if crash, found := j.findCrash(v.data); found {
			clean = false
			j.add("traceback", v.Name, Fail, "%s (%s)", quote.Clip(crash.Message), quote.Clip(crash.Location)).Hint =
				j.adviseOnCrash(crash)
		}
	}
	for _, excerpt := range j.Result.Effects.Excerpts {
		if crash, found := j.findCrash(j.Environment.Decode([]byte(excerpt.Text))); found && clean {
			clean = false
			j.add("traceback", "", Fail, "in run %d of %d: %s (%s)", excerpt.Run, j.Runs, quote.Clip(crash.Message),
				quote.Clip(crash.Location)).Hint = j.adviseOnCrash(crash)
		}
	}
	if clean {
		j.pass("traceback", "", "none")
	}
}
