package variations

import (
	"strings"
	"testing"
)

// saying returns a plugin with one text for a healthy day and another for a bad one.
func saying(ok, critical string) program {
	return func(data string, status int) (string, int) {
		_, exit := atNinety(data, status)
		return []string{ok, "", critical, "UNKNOWN"}[exit], exit
	}
}

func TestWhatAStatusTextMayChange(t *testing.T) {
	const ok, critical = "OK: 3 disks, all fine|n=1;80;90", "CRITICAL: sda, sdb are full|n=1;80;90"
	for _, c := range []struct{ onOK, onCritical, want string }{
		{"", "", ""},
		{"all fine>well", "are full>have no room", ""},
		{"fine>fine, 2 spare", "full>full, 2 spare", ""},
		{"80;90>80.0;90;0", "80;90>80.0;90;0", ""},
		{"", "sda, sdb>sdb, sda", ""},
		{"", "sdb>sdc", `when ctl says 90% in place of 14%: the baseline gives "CRITICAL: sda, sdb are full" for its text`},
		{"", "full>full, 2 spare", "for its text"},
		{"fine>fine, see the log", ", sdb>", "for its text"},
		{"3>4", "", "when the inputs are the leg's own"},
		{"3 disks, >", "", "when the inputs are the leg's own"},
		{"80>85", "80>85", "the warning threshold of n"},
		{"", ";90>", "the critical threshold of n"},
	} {
		changed := func(text, change string) string {
			from, to, _ := strings.Cut(change, ">")
			return strings.Replace(text, from, to, 1)
		}
		t.Run(c.onOK+" "+c.onCritical, func(t *testing.T) {
			r := rewrite{"nagios", df, "x = 90", saying(ok, critical), saying(changed(ok, c.onOK), changed(critical, c.onCritical))}
			result, _ := r.compare(t, 1)
			wantFirst(t, result.Differences, c.want)
			if isReworded := strings.Contains(c.onOK, "fine") || strings.Contains(c.onOK, "disks"); result.Reworded != isReworded {
				t.Errorf("reworded is %t", result.Reworded)
			}
		})
	}
}

func TestAPlainAlertIsHeldToItsWordsOnlyInAnEdit(t *testing.T) {
	for source, want := range map[string]string{edit("x = 90", "y = 90"): "for its text", "x = 90" + becomes + "y = 90": ""} {
		result, _ := rewrite{"text", df, source, saying("fine", "sda is full"), saying("fine", "sdb is full")}.compare(t, 1)
		wantFirst(t, result.Differences, want)
	}
}

func TestTheLineNumberInAComplaintMayMove(t *testing.T) {
	for place, want := range map[string]string{"/opt/c.pl": "", "/etc/table": "line 7"} {
		dying := func(line string) program { return saying("OK", "CRITICAL: no room at "+place+" line "+line) }
		result, _ := rewrite{"nagios", df, "x = 90", dying("7"), dying("9")}.compare(t, 1)
		wantFirst(t, result.Differences, want)
	}
}
