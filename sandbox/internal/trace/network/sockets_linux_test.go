package network

import (
	"net/netip"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/trace/tracetest"
	"github.com/gate/gate/sandbox/spec"
)

func TestWhereAnAddressLeadsWithNoStubs(t *testing.T) {
	loopback := internetAddress(netip.MustParseAddrPort("127.0.0.1:9"), false)
	for name, c := range map[string]struct {
		level       spec.Level
		hostNetwork bool
		number      int
		address     []byte
		want        syscall.Errno
	}{
		"connect":               {spec.Landlock, false, unix.SYS_CONNECT, loopback, unix.ENETUNREACH},
		"bind":                  {spec.Landlock, false, unix.SYS_BIND, loopback, unix.EACCES},
		"an abstract socket":    {spec.Full, false, unix.SYS_CONNECT, unixAddress("\x00name"), unix.ECONNREFUSED},
		"on the host's network": {spec.Landlock, true, unix.SYS_CONNECT, loopback, 0},
		"with no protection":    {spec.None, false, unix.SYS_CONNECT, loopback, 0},
	} {
		r := tracetest.New(t, c.level, spec.Spec{HostNetwork: c.hostNetwork})
		call := r.Call(c.number, -1, c.address, len(c.address))
		NewSockets(r.Env, nil, nil, nil, nil, nil).OnSocket(call)
		if call.Errno() != c.want || len(r.Seen.Connects.Members) != 1 {
			t.Errorf("%s: got %v and %v", name, call.Errno(), r.Seen.Connects.Members)
		}
		for connect := range r.Seen.Connects.Members {
			if connect.Blocked != (c.want != 0) {
				t.Errorf("%s: recorded %+v", name, connect)
			}
		}
	}
}

func TestAnAddressIsReadAsItWasWritten(t *testing.T) {
	for _, c := range []struct {
		address string
		inIPv6  bool
	}{{"127.0.0.1:80", false}, {"127.0.0.1:80", true}, {"[::1]:65535", true}} {
		raw := internetAddress(netip.MustParseAddrPort(c.address), c.inIPv6)
		if got, inIPv6, ok := parseInternetAddress(raw); !ok || got.String() != c.address || inIPv6 != c.inIPv6 {
			t.Errorf("%+v: got %v, %t, %t", c, got, inIPv6, ok)
		}
		if _, _, ok := parseInternetAddress(raw[:7]); ok {
			t.Errorf("%+v: a part of it was accepted", c)
		}
	}
}
