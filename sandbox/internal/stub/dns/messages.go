package dns

import (
	"cmp"
	"encoding/hex"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/net/dns/dnsmessage"
)

// Answer returns the reply to a query. If the name is not known, the reply says that there is none.
func (n *Names) Answer(query []byte) (reply []byte, known bool) {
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
		owner, err := dnsmessage.NewName(cmp.Or(n.byAddress[reversedAddress(name)]...) + ".")
		if err == nil && owner.Length > 1 {
			answer(&dnsmessage.PTRResource{PTR: owner})
			known = true
		}
	case (question.Type == dnsmessage.TypeA || question.Type == dnsmessage.TypeAAAA) && n.exists(name):
		var v4, v6 netip.Addr
		v4, v6, known = n.addressesOf(name)
		if known && question.Type == dnsmessage.TypeA {
			answer(&dnsmessage.AResource{A: v4.As4()})
		} else if known && !strings.EqualFold(name, n.config.Hostname) {
			answer(&dnsmessage.AAAAResource{AAAA: v6.As16()})
		}
	}
	if !known {
		message.RCode = dnsmessage.RCodeNameError
		if len(n.unknown) < maxUnknown && !slices.Contains(n.unknown, name) {
			n.unknown = append(n.unknown, name)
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

// Learn notes the addresses in a real server's answer, so that a connection to one can be given its name.
func (n *Names) Learn(answer []byte) {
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
		for _, name := range []string{name, n.stem(name)} {
			if ip.IsValid() && name != "" && len(n.byAddress) < maxNames &&
				!slices.Contains(n.byAddress[ip], name) {
				n.byAddress[ip], n.lookedUp[ip] = append(n.byAddress[ip], name), true
			}
		}
	}
}
