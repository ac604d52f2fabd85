package match

import "testing"

func TestAStarMatchesAnything(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"*", ""}: true, {"", ""}: true, {"", "a"}: false, {"-a *", "-a /dev/sda"}: true, {"-a *", "-b -a x"}: false,
		{"a*b*c", "a-c-b-c"}: true, {"a*a", "a"}: false, {"?", "a"}: false, {"*b", "ba"}: false,
	} {
		if Stars(pair[0], pair[1]) != want {
			t.Errorf("Stars%q is not %t", pair, want)
		}
	}
}
