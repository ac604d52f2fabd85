package check

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gate/gate/subject"
)

func TestFindCrash(t *testing.T) {
	const frames = "Traceback (most recent call last):\n  File \"a.py\", line 3, " +
		"in f\n    x()\n  File \"/usr/lib/python3.11/os.py\", line 9, in g\n"
	type traceback struct{ location, message string }
	leg := Leg{Language: subject.Default()}
	for output, want := range map[string]traceback{
		frames + "KeyError: 'a'\nlater\n":                                {`File "a.py", line 3, in f`, "KeyError: 'a'"},
		"ERROR " + strings.ReplaceAll(frames+"OSError\n", "\n", "\r\n"):  {`File "a.py", line 3, in f`, "OSError"},
		frames + "\x1b[1;35mValueError\x1b[0m: x\n":                      {`File "a.py", line 3, in f`, "ValueError: x"},
		fmt.Sprintf("{\"error\": %q}", frames+"TypeError\n"):             {`File "a.py", line 3, in f`, "TypeError"},
		frames + "First\nTraceback (most recent call last): a mention\n": {`File "a.py", line 3, in f`, "First"},
		"Traceback (most recent call last):":                             {},
	} {
		crash, found := leg.FindCrash([]byte(output))
		if got := (traceback{crash.Location, crash.Message}); got != want || found != (want != traceback{}) {
			t.Errorf("%q gives %+v, %t", output, got, found)
		}
	}
}
