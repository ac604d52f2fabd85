package tomlfile

import "testing"

func TestSetKeysChangesNothingElse(t *testing.T) {
	for _, c := range [][2]string{
		{"", "b = 2\n"},
		{"a = 1", "a = 1\nb = 2\n"},
		{"# top\na = [\n 1, # one\n]\n\n# about t\n[t]\nb = 1\n# end\n",
			"# top\na = [\n 1, # one\n]\nb = 2\n\n# about t\n[t]\nb = 1\n# end\n"},
		{"\ufeff'b'=1 # why\r\n\r\n  [[t]] # x\r\n", "\ufeffb = 2  # why\r\n\r\n  [[t]] # x\r\n"},
		{"b=+2\n", "b=+2\n"},
	} {
		if got, err := SetKeys(c[0], "b = 2\n"); got != c[1] || err != nil {
			t.Errorf("%q gives %q, %v", c[0], got, err)
		}
	}
	if _, err := SetKeys("a = ", "b = 2\n"); err == nil {
		t.Error("a text that is not TOML was changed")
	}
}
