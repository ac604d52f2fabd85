package dns

import (
	"net/netip"
	"strings"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
)

func message(t *testing.T, name string, kind dnsmessage.Type, answers ...dnsmessage.Resource) []byte {
	question := dnsmessage.Question{Name: dnsmessage.MustNewName(name + "."), Type: kind, Class: dnsmessage.ClassINET}
	packed, err := (&dnsmessage.Message{Questions: []dnsmessage.Question{question}, Answers: answers}).Pack()
	if err != nil {
		t.Fatal(err)
	}
	return packed
}

func ask(t *testing.T, names *Names, name string, kind dnsmessage.Type) string {
	packed, known := names.Answer(message(t, name, kind))
	var reply dnsmessage.Message
	if err := reply.Unpack(packed); err != nil || known != (reply.RCode == dnsmessage.RCodeSuccess) {
		t.Fatalf("%s: known is %v, with the reply %v and the error %v", name, known, reply, err)
	}
	if !known {
		return "unknown"
	}
	for _, answer := range reply.Answers {
		switch body := answer.Body.(type) {
		case *dnsmessage.AResource:
			return netip.AddrFrom4(body.A).String()
		case *dnsmessage.AAAAResource:
			return netip.AddrFrom16(body.AAAA).String()
		case *dnsmessage.PTRResource:
			return body.PTR.String()
		}
	}
	return "no address"
}

func TestAnswers(t *testing.T) {
	names := New(Config{Hosts: "192.0.2.1 Files # old\n", Patterns: []string{"*.test"}, Hostname: "Own"})
	for _, c := range []struct {
		name string
		kind dnsmessage.Type
		want string
	}{
		{"a.test", dnsmessage.TypeA, "198.19.1.1"},
		{"b.test", dnsmessage.TypeA, "198.19.1.2"},
		{"A.TEST", dnsmessage.TypeAAAA, "2001:db8:6a7e::101"},
		{"a.test", dnsmessage.TypeMX, "unknown"},
		{"a.example", dnsmessage.TypeA, "unknown"},
		{"own", dnsmessage.TypeA, "198.19.1.3"},
		{"own", dnsmessage.TypeAAAA, "no address"},
		{"2.1.19.198.in-addr.arpa", dnsmessage.TypePTR, "b.test."},
		{"1.2.0.192.in-addr.arpa", dnsmessage.TypePTR, "files."},
		{"2.0.192.in-addr.arpa", dnsmessage.TypePTR, "unknown"},
		{"1" + strings.Repeat(".0", 31) + ".ip6.arpa", dnsmessage.TypePTR, "localhost."},
	} {
		if got := ask(t, names, c.name, c.kind); got != c.want {
			t.Errorf("%s %v: got %s, want %s", c.name, c.kind, got, c.want)
		}
	}
	if reply, known := names.Answer([]byte("junk")); reply != nil || known {
		t.Errorf("a malformed query got %q", reply)
	}
}

func TestTheNamesOfAnAddress(t *testing.T) {
	names := New(Config{Hosts: "192.0.2.1 a b # c\n", Resolver: "search lan\n", Patterns: []string{"made"}})
	ask(t, names, "made", dnsmessage.TypeA)
	names.Learn(message(t, "db.lan", dnsmessage.TypeA, dnsmessage.Resource{
		Header: dnsmessage.ResourceHeader{Name: dnsmessage.MustNewName("db.lan."), Class: dnsmessage.ClassINET},
		Body:   &dnsmessage.AResource{A: [4]byte{192, 0, 2, 2}},
	}))
	for address, want := range map[string]string{
		"192.0.2.1": "192.0.2.1 a b", "192.0.2.2": "192.0.2.2 db.lan db", "192.0.2.3": "192.0.2.3",
		"198.19.1.1": "made", "::1": "::1 localhost",
	} {
		ip := netip.MustParseAddr(address)
		got, lookedUp := strings.Join(names.Hosts(ip), " "), names.LookedUp(ip)
		if got != want || lookedUp != (address == "192.0.2.2") {
			t.Errorf("%s: got %q and %v, want %q", address, got, lookedUp, want)
		}
	}
}

func TestAResolversSearchIsNotReported(t *testing.T) {
	for _, c := range []struct {
		all         bool
		asked, want string
	}{
		{false, "db.lan db", ""},
		{false, "web.lan web web", "web"},
		{false, "web.lan", "web.lan"},
		{false, ". web", ". web"},
		{true, "web.lan web", ""},
		{true, "web.lan", "web.lan"},
	} {
		names := New(Config{Resolver: "search lan.\n", Patterns: []string{"db"}, All: c.all})
		for name := range strings.FieldsSeq(c.asked) {
			ask(t, names, strings.TrimSuffix(name, "."), dnsmessage.TypeA)
		}
		if got := strings.Join(names.Unknown(), " "); got != c.want {
			t.Errorf("got %q for %+v", got, c)
		}
	}
}
