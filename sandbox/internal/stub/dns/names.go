// Package dns answers look-ups of names, and says which names an address stands for. Each name that the spec covers
// gets an address that is nobody's: one from 198.18.0.0/15, which RFC 2544 reserves for tests, and one from
// 2001:db8::/32, which RFC 3849 reserves for examples.
package dns

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/gate/gate/sandbox/internal/match"
)

const (
	// maxNames bounds the names that are given addresses, and the addresses that are learned.
	maxNames = 10_000
	// maxUnknown bounds the failed look-ups that are reported.
	maxUnknown = 900
)

// Config says which names exist.
type Config struct {
	// Hosts and Resolver are the texts of /etc/hosts and /etc/resolv.conf. A client finds the names of the first there,
	// and asks no server.
	Hosts, Resolver string
	Patterns        []string // the names that are given addresses, with * matching anything
	Hostname        string   // the machine's own name, which gets an IPv4 address only
	All             bool     // every name is given addresses
}

// Names relates names and addresses. It is safe for concurrent use.
type Names struct {
	config Config
	search []string // the domains that a resolver adds to a name

	mu        sync.Mutex
	byAddress map[netip.Addr][]string
	made      map[string]int      // the number of each name that was given addresses
	lookedUp  map[netip.Addr]bool // the addresses that a real server gave
	unknown   []string            // the names that were asked for in vain
}

// New returns the names of one sandbox.
func New(config Config) *Names {
	n := &Names{
		config: config, byAddress: map[netip.Addr][]string{}, made: map[string]int{}, lookedUp: map[netip.Addr]bool{},
	}
	for _, fields := range configLines(config.Hosts) {
		if ip, err := netip.ParseAddr(fields[0]); err == nil {
			n.byAddress[ip] = append(n.byAddress[ip], fields[1:]...)
		}
	}
	for _, ip := range []netip.Addr{netip.IPv6Loopback(), netip.AddrFrom4([4]byte{127, 0, 0, 1})} {
		n.byAddress[ip] = append(n.byAddress[ip], "localhost")
	}
	for _, fields := range configLines(config.Resolver) {
		if fields[0] == "search" || fields[0] == "domain" {
			n.search = fields[1:]
		}
	}
	return n
}

func configLines(text string) (lines [][]string) {
	for line := range strings.Lines(strings.ToLower(text)) {
		line, _, _ = strings.Cut(line, "#")
		if fields := strings.Fields(line); len(fields) > 1 {
			lines = append(lines, fields)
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
func (n *Names) addressesOf(name string) (v4, v6 netip.Addr, ok bool) {
	number, known := n.made[name]
	if !known {
		number = len(n.made)
		if number >= maxNames {
			return v4, v6, false
		}
		n.made[name] = number
	}
	v4, v6 = madeUp(number)
	n.byAddress[v4], n.byAddress[v6] = []string{name}, []string{name}
	return v4, v6, true
}

// stem returns a name without the search domain with which it ends, or "" if it ends in none.
func (n *Names) stem(name string) string {
	for _, domain := range n.search {
		if stem, found := strings.CutSuffix(name, "."+strings.TrimSuffix(domain, ".")); found {
			return stem
		}
	}
	return ""
}

// exists reports whether a name is to be given addresses.
func (n *Names) exists(name string) bool {
	if name == "" { // The root has none.
		return false
	}
	return strings.EqualFold(name, n.config.Hostname) ||
		slices.ContainsFunc(n.config.Patterns, func(pattern string) bool { return match.Stars(pattern, name) }) ||
		// After a name with a search domain, the one that the script asked for will follow.
		n.config.All && n.stem(name) == ""
}

// Hosts lists the ways in which a plan may name an address. The first is the one to report. An address that was made up
// is known only by its name.
func (n *Names) Hosts(ip netip.Addr) []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	hosts := slices.Clone(n.byAddress[ip])
	if _, isMadeUp := n.made[cmp.Or(hosts...)]; !isMadeUp {
		hosts = slices.Insert(hosts, 0, ip.String())
	}
	return hosts
}

// LookedUp reports whether a real name server gave an address.
func (n *Names) LookedUp(ip netip.Addr) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.lookedUp[ip]
}

// Unknown lists the names that were asked for in vain, without those that a resolver tried on its way to another.
func (n *Names) Unknown() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	unknown := slices.DeleteFunc(slices.Clone(n.unknown), func(name string) bool {
		stem := n.stem(name)
		_, answered := n.made[stem]
		return stem != "" && (answered || slices.Contains(n.unknown, stem))
	})
	if root := slices.Index(unknown, ""); root >= 0 {
		unknown[root] = "."
	}
	return unknown
}
