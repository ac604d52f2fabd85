package stub

import (
	"cmp"
	"encoding/hex"
	"net/netip"
	"os"
	"slices"
	"strings"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/gate/gate/sandbox/internal/model"
)

// This file answers look-ups of names. Each name that the spec covers gets an address that is nobody's: one from
// 198.18.0.0/15, which RFC 2544 reserves for tests, and one from 2001:db8::/32, which RFC 3849 reserves for examples.

// nameTable relates names and addresses.
type nameTable struct {
	byAddress map[netip.Addr][]string
	made      map[string]int      // the number of each name that was given addresses
	lookedUp  map[netip.Addr]bool // the addresses that a real server gave
	search    []string            // the domains that a resolver adds to a name
}

// readNameTable starts from /etc/hosts, since a client finds those names there and asks no server.
func readNameTable() nameTable {
	t := nameTable{byAddress: map[netip.Addr][]string{}, made: map[string]int{},
		lookedUp: map[netip.Addr]bool{}}
	for _, fields := range configLines("/etc/hosts") {
		if ip, err := netip.ParseAddr(fields[0]); err == nil {
			t.byAddress[ip] = append(t.byAddress[ip], fields[1:]...)
		}
	}
	for _, ip := range []netip.Addr{netip.IPv6Loopback(), netip.AddrFrom4([4]byte{127, 0, 0, 1})} {
		t.byAddress[ip] = append(t.byAddress[ip], "localhost")
	}
	for _, fields := range configLines("/etc/resolv.conf") {
		if fields[0] == "search" || fields[0] == "domain" {
			t.search = fields[1:]
		}
	}
	return t
}

func configLines(path string) (lines [][]string) {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(strings.ToLower(string(text))) {
		if line, _, _ = strings.Cut(line, "#"); len(strings.Fields(line)) > 1 {
			lines = append(lines, strings.Fields(line))
		}
	}
	return lines
}

func madeUp(number int) (v4, v6 netip.Addr) {
	high, low := byte(1+number>>7), byte(1+number&127)
	return netip.AddrFrom4([4]byte{198, 19, high, low}),
		netip.AddrFrom16([16]byte{0x20, 0x01, 0x0d, 0xb8, 0x6a, 0x7e, 14: high, 15: low})
}

// addressesOf gives a name its addresses, unless there are too many names.
func (t *nameTable) addressesOf(name string) (v4, v6 netip.Addr, ok bool) {
	number, known := t.made[name]
	if !known {
		if number = len(t.made); number >= maxLogged {
			return v4, v6, false
		}
		t.made[name] = number
	}
	v4, v6 = madeUp(number)
	t.byAddress[v4], t.byAddress[v6] = []string{name}, []string{name}
	return v4, v6, true
}

// stem returns a name without the search domain with which it ends, or "" if it ends in none.
func (t *nameTable) stem(name string) string {
	for _, domain := range t.search {
		if stem, found := strings.CutSuffix(name, "."+strings.TrimSuffix(domain, ".")); found {
			return stem
		}
	}
	return ""
}

// withoutSearches drops the look-ups that a resolver made on its way to another name.
func (t *nameTable) withoutSearches(connects []model.Connect) []model.Connect {
	asked := map[string]bool{}
	for _, c := range connects {
		asked[c.Endpoint.Name] = true
	}
	return slices.DeleteFunc(connects, func(c model.Connect) bool {
		stem := t.stem(c.Endpoint.Name)
		_, answered := t.made[stem]
		return c.Endpoint.Kind == model.EndpointName && (answered || asked[stem])
	})
}

// namesOf lists the ways in which a plan may name a destination.
func (n *Network) namesOf(to Destination) (names []model.Address) {
	if to.Path != "" {
		return []model.Address{{Network: "unix", Host: to.Path}}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	ip := to.IP.Addr()
	hosts := slices.Clone(n.names.byAddress[ip])
	if _, isMadeUp := n.names.made[cmp.Or(hosts...)]; !isMadeUp {
		hosts = slices.Insert(hosts, 0, ip.String())
	}
	for _, host := range hosts {
		names = append(names, model.Address{Network: to.Network, Host: host, Port: int(to.IP.Port())})
	}
	return names
}

// Name gives a destination as a person would know it, with its name in place of an address that was made up.
func (n *Network) Name(ip netip.AddrPort) string {
	return n.namesOf(Destination{Network: "tcp", IP: ip})[0].String()
}

// knowsName reports whether a name is to be given addresses.
func (n *Network) knowsName(name string) bool {
	matches := func(a model.Address) bool { return a.Network != "unix" && matchStars(a.Host, name) }
	return strings.EqualFold(name, n.spec.Hostname) || slices.ContainsFunc(n.spec.Connect, matches) ||
		slices.ContainsFunc(n.spec.HTTP, func(s model.HTTPStub) bool { return matches(s.At) }) ||
		slices.ContainsFunc(n.spec.Sockets, func(s model.SocketStub) bool { return matches(s.At) }) ||
		// The name that the script asked for will follow.
		n.spec.Explore && n.names.stem(name) == ""
}

// answerLookUp returns the reply to a DNS query. If the spec does not know the name, the reply says that there is none.
func (n *Network) answerLookUp(query []byte) (reply []byte, known bool) {
	var message dnsmessage.Message
	if message.Unpack(query) != nil || len(message.Questions) != 1 {
		return nil, false
	}
	question := message.Questions[0]
	name := strings.ToLower(strings.TrimSuffix(question.Name.String(), "."))
	message.Response, message.RecursionAvailable, message.Additionals = true, true, nil
	answer := func(body dnsmessage.ResourceBody) {
		header := dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET}
		message.Answers = []dnsmessage.Resource{{Header: header, Body: body}}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case question.Type == dnsmessage.TypePTR:
		owner, err := dnsmessage.NewName(cmp.Or(n.names.byAddress[reversedAddress(name)]...) + ".")
		if err == nil && owner.Length > 1 {
			answer(&dnsmessage.PTRResource{PTR: owner})
			known = true
		}
	case (question.Type == dnsmessage.TypeA || question.Type == dnsmessage.TypeAAAA) && n.knowsName(name):
		var v4, v6 netip.Addr
		if v4, v6, known = n.names.addressesOf(name); known && question.Type == dnsmessage.TypeA {
			answer(&dnsmessage.AResource{A: v4.As4()})
		} else if known && !strings.EqualFold(name, n.spec.Hostname) {
			answer(&dnsmessage.AAAAResource{AAAA: v6.As16()})
		}
	}
	if !known {
		if message.RCode = dnsmessage.RCodeNameError; !n.spec.HostNetwork {
			n.noteConnect(model.Endpoint{Kind: model.EndpointName, Name: name}, true)
		}
	}
	reply, _ = message.Pack()
	return reply, known
}

// reversedAddress returns the address that a reverse look-up asks about, or the zero value if the name is not that of
// one whole address. RFC 1035 gives the form for IPv4, and RFC 3596 that for IPv6.
func reversedAddress(name string) (ip netip.Addr) {
	reversed := func(text string) []string {
		labels := strings.Split(text, ".")
		slices.Reverse(labels)
		return labels
	}
	if octets, found := strings.CutSuffix(name, ".in-addr.arpa"); found {
		ip, _ = netip.ParseAddr(strings.Join(reversed(octets), "."))
	} else if nibbles, found := strings.CutSuffix(name, ".ip6.arpa"); found {
		labels := reversed(nibbles)
		raw, err := hex.DecodeString(strings.Join(labels, ""))
		if err == nil && len(labels) == 32 && len(raw) == 16 {
			ip = netip.AddrFrom16([16]byte(raw))
		}
	}
	return ip.Unmap()
}

// learnNames notes the addresses in a real server's answer, so that a connection to one can be given its name.
func (n *Network) learnNames(answer []byte) {
	var message dnsmessage.Message
	if message.Unpack(answer) != nil || len(message.Questions) != 1 {
		return
	}
	name := strings.ToLower(strings.TrimSuffix(message.Questions[0].Name.String(), "."))
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, record := range message.Answers {
		var ip netip.Addr
		if a, ok := record.Body.(*dnsmessage.AResource); ok {
			ip = netip.AddrFrom4(a.A)
		} else if a, ok := record.Body.(*dnsmessage.AAAAResource); ok {
			ip = netip.AddrFrom16(a.AAAA)
		}
		for _, name := range []string{name, n.names.stem(name)} {
			if ip.IsValid() && name != "" && len(n.names.byAddress) < maxLogged &&
				!slices.Contains(n.names.byAddress[ip], name) {
				n.names.byAddress[ip], n.names.lookedUp[ip] = append(n.names.byAddress[ip], name), true
			}
		}
	}
}
