package spec

import "testing"

func TestParseURL(t *testing.T) {
	for text, want := range map[string]string{
		"HTTP://Api.Test":            "http://api.test/ api.test:80",
		"https://u:p@a.test:443/x#y": "https://a.test/x a.test:443",
		"http://a.test:443?q=1":      "http://a.test:443/?q=1 a.test:443",
		"http://[2001:DB8:0::1]/*":   "http://[2001:db8::1]/* [2001:db8::1]:80",
		"https://*.example.test/a":   "https://*.example.test/a *.example.test:443",
		"http://localhost:*/a":       "http://localhost:*/a localhost:*",
		"http://a.test*":             "http://a.test* a.test*:*",
		"*://a.test/":                "*://a.test/ a.test:*",
		"*/metrics":                  "*/metrics *:*",
	} {
		if normal, at, err := ParseURL(text); normal+" "+at.String() != want || err != nil {
			t.Errorf("%s: got %s %s, %v", text, normal, at, err)
		}
	}
}

func FuzzAddress(f *testing.F) {
	for _, seed := range []string{"a:1", "udp:[::1]:53", "unix:/a", "https://a.test:8/b*", "udp:1", "..:1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		ParseURL(text)
		if a, err := ParseAddress(text); err == nil {
			if again, err := ParseAddress(a.String()); again != a || err != nil {
				t.Errorf("%q is %+v, which reads back as %+v, %v", text, a, again, err)
			}
		}
	})
}
