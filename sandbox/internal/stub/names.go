package stub

import (
	"net/netip"
	"os"

	"github.com/gate/gate/sandbox/internal/model"
	"github.com/gate/gate/sandbox/internal/stub/dns"
)

func newNames(spec *model.Spec, addresses []model.Address) *dns.Names {
	hosts, _ := os.ReadFile("/etc/hosts")
	resolver, _ := os.ReadFile("/etc/resolv.conf")
	config := dns.Config{Hosts: string(hosts), Resolver: string(resolver), Hostname: spec.Hostname, All: spec.Explore}
	for _, a := range addresses {
		if a.Network != "unix" {
			config.Patterns = append(config.Patterns, a.Host)
		}
	}
	return dns.New(config)
}

// namesOf lists the ways in which a plan may name a destination.
func (n *Network) namesOf(to Destination) (names []model.Address) {
	if to.Path != "" {
		return []model.Address{{Network: "unix", Host: to.Path}}
	}
	for _, host := range n.names.Hosts(to.IP.Addr()) {
		names = append(names, model.Address{Network: to.Network, Host: host, Port: int(to.IP.Port())})
	}
	return names
}

// Name gives a destination as a person would know it, with its name in place of an address that was made up.
func (n *Network) Name(ip netip.AddrPort) string {
	return n.namesOf(Destination{Network: "tcp", IP: ip})[0].String()
}
