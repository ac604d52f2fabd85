package fault

import "testing"

func TestAListNamesAFaultByItsKindAndItsInputOrSource(t *testing.T) {
	f := &Fault{Input: "ctl list", Source: "ctl", Kind: &Kind{Name: "silent"}}
	for entry, want := range map[string]bool{
		"ctl list silent":  true,
		"ctl silent":       true,
		"ctl list failing": false,
		"ctl failing":      false,
		"ctl show silent":  false,
		"ctl2 silent":      false,
		"ct silent":        false,
		"ctl":              false,
	} {
		if got := f.IsIn([]string{"other garbled", entry}); got != want {
			t.Errorf("%q names %q: %v, want %v", entry, f.Name(), got, want)
		}
	}
}
