package advice

import (
	"fmt"
	"strings"

	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// describeQuery is describeExchange for a database or an agent of SNMP.
func (a Calls) describeQuery(x spec.Exchange) Unanswered {
	at, _ := spec.ParseAddress(x.Address)
	if at.Network == "unix" {
		at.Host = a.show(at.Host)
	}
	address := spec.DatabaseURL(x.Protocol, at, x.Database)
	table, key, reply := "sql", "query", fmt.Sprintf("columns = [\"name\"]\nrows = [[%q]]", PlaceholderReply)
	switch x.Protocol {
	case spec.Redis:
		table, key, reply = spec.Redis, "command", fmt.Sprintf("reply = %q", PlaceholderReply)
	case spec.SNMP:
		table, key = spec.SNMP, "OID"
	}
	u := Unanswered{
		What: fmt.Sprintf("of %s matches the %s %s", address, key, quote.Text(x.Sent)),
		Stub: "[[" + table + "]]\n" + a.Patterns.address("address", quote.TOML(address)) + a.proxyKey(x.Proxy),
		Miss: sandbox.ExplainExchange(a.Stubs.Sockets, x), place: len(a.Stubs.Programs) + len(a.Stubs.HTTP),
	}
	u.Exact = u.Miss.Stub >= 0 && a.Stubs.Sockets[u.Miss.Stub].Exact
	switch {
	case x.Problem != "":
		u.What, u.Stub = fmt.Sprintf("can answer at %s, since %s", address, quote.Visible(x.Problem)), ""
		u.Hint = "remove any stub for that address, and let it through to a test server with\nconnect = [" +
			quote.TOML(quote.Address(a.Dir, x.Address)) + "]"
	case x.Protocol == spec.SNMP:
		u.Stub += "\nwalk = " + quote.TOML(x.Sent+" = STRING: "+PlaceholderReply) + "  # or walk_file, from `snmpwalk -On`"
	case x.Sent == "":
		u.What, u.Miss.Stub = fmt.Sprintf("answers a login to %s", address), -1
	default:
		line := key + " = " + pattern(strings.ReplaceAll(x.Sent, "*", `\*`))
		a.Patterns[line] = redact.Message
		u.Stub += "\n" + line + "\n" + reply
	}
	return u
}
