package variations

import (
	"strings"
	"testing"

	"github.com/gate/gate/subject"
)

func TestAGuardIsFollowedToItsPattern(t *testing.T) {
	lines := []string{
		`reboot = re.compile("needs a reboot")`,
		`other = re.compile("something else")`,
		`if "full" in text:`,
		`    warn()`,
		`found = reboot.match(text)`,
		`if found:`,
		`    alert()`,
	}
	c := NewCode([]byte(strings.Join(lines, "\n")+"\n"), &subject.Covered{})
	for i, line := range lines {
		c.Covered.Statements = append(c.Covered.Statements, subject.Lines{First: i + 1, Last: i + 1})
		c.ran[i+1] = line[0] != ' '
	}
	c.changed = c.Covered.Statements[6:]
	want := strings.Join([]string{lines[5], lines[4], lines[0], lines[2], ""}, "\n")
	if got := string(c.guards()); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if got := string(c.guards(3)); got != lines[2]+"\n" {
		t.Errorf("after line 3 comes\n%s", got)
	}
	if got := string(c.statementsAt([]int{5})); got != lines[4]+"\n"+lines[0]+"\n" {
		t.Errorf("line 5 takes in\n%s", got)
	}
}
