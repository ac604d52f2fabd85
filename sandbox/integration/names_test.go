//go:build linux

package integration

import "testing"

func TestEveryAddressThatIsHandedOutHasAName(t *testing.T) {
	atLevels(t, confinedLevels, func(s *site) {
		s.table("http = { url = 'https://api.example.test/*', body = 'ok' }",
			legRow{name: "both families", code: `
for family in socket.AF_INET, socket.AF_INET6:
    address = socket.getaddrinfo("api.example.test", 443, family)[0][4]
    same(socket.gethostbyaddr(address[0])[0], "api.example.test")
    same(socket.getnameinfo(address, socket.NI_NAMEREQD)[0], "api.example.test")
same(socket.getfqdn("api.example.test"), "api.example.test")
import urllib.request; same(urllib.request.urlopen("https://api.example.test/").read(), b"ok")`},
			legRow{
				name: "another address", code: `socket.getfqdn("2001:db8::99")`,
				want: "unknown", check: "network unknown ip6.arpa",
			})
	})
}
