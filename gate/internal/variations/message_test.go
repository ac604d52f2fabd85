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
	// The words of the new text stand in the subject's code, unless the change starts with an exclamation mark.
	for _, c := range []struct {
		onOK, onCritical, want string
		reworded               bool
	}{
		{"", "", "", false},
		{"all fine>well", "sdb are full>and others have no room", "", true},
		{"fine>fine, 2 spare", "!full>full, sdc too", "", true},
		{"", "are full>have no room", "", true},
		{"80;90>0:80.0;90;0", "80;90>80.0;90;0", "", false},
		{"", "!sda, sdb>sdb; sda", "", false},
		{"", "!sdb>sdc", `when ctl says 90% in place of 14%: the baseline gives "CRITICAL: sda, sdb are full" for its text`, false},
		{"!fine>fine, but full", "", "when the inputs are the leg's own", false},
		{"3>-3", "", "when the inputs are the leg's own", false},
		{"3>4", "", "when the inputs are the leg's own", false},
		{"3 disks, >", "", "when the inputs are the leg's own", false},
		{"80>80:", "80>80:", "the warning threshold of n", false},
		{"", ";90>", "the critical threshold of n", false},
	} {
		var before, after string
		changed := func(text, change string) string {
			from, to, _ := strings.Cut(strings.TrimPrefix(change, "!"), ">")
			if !strings.HasPrefix(change, "!") {
				before, after = before+" "+from, after+" "+to
			}
			return strings.Replace(text, from, to, 1)
		}
		t.Run(c.onOK+" "+c.onCritical, func(t *testing.T) {
			now := saying(changed(ok, c.onOK), changed(critical, c.onCritical))
			result, _ := rewrite{"nagios", df, edit("x = 90 #"+before, "x = 90 #"+after), saying(ok, critical), now}.compare(t, 1)
			wantFirst(t, result.Differences, c.want)
			if (result.Reworded != nil) != c.reworded {
				t.Errorf("reworded is %v", result.Reworded)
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

func TestARewordingIsShownWithBothTexts(t *testing.T) {
	source := edit("x = 90 # full", "x = 90 # crowded")
	result, _ := rewrite{"nagios", df, source, saying("OK", "CRITICAL: full"), saying("OK", "CRITICAL: crowded")}.compare(t, 1)
	wantFirst(t, result.Reworded, `the baseline gives "CRITICAL: full" for its text; the subject gives "CRITICAL: crowded"`)
}

func TestAnEditMayNotDropASentenceOfABadDay(t *testing.T) {
	const warning = "no more room is left"
	for source, want := range map[string]string{
		edit("x = 90 # "+warning, "x = 90"): "for its text", "x = 90 # " + warning + becomes + "y = 90": "",
	} {
		result, _ := rewrite{"nagios", df, source, saying("OK", "CRITICAL: "+warning), saying("OK", "CRITICAL")}.compare(t, 1)
		wantFirst(t, result.Differences, want)
	}
}

func TestANumberInAStatusMustKeepItsUnit(t *testing.T) {
	for now, want := range map[string]string{"10GB free": "for its text", "10 MiB left": "", "0.01 GB free": ""} {
		source := edit("x = 90 # 10 MB free", "x = 90 # "+now)
		result, _ := rewrite{"nagios", df, source, saying("OK", "CRITICAL: 10 MB free"), saying("OK", "CRITICAL: "+now)}.compare(t, 1)
		wantFirst(t, result.Differences, want)
	}
}
