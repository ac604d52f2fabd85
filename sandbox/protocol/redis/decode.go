package redis

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gate/gate/sandbox/spec"
)

// This file reads the commands of a recorded connection.

type decoder struct {
	database string
	queries  []spec.Query
	refusal  string    // of the last login
	queue    []command // nil unless a transaction is open
	secrets  []string  // the passwords among the server's settings
}

// Decode implements protocol.Decoder. It takes commands on lines for those of Redis if each has a reply of its kind.
func (s *Server) Decode(connection spec.Connection, into *spec.Transcript) bool {
	if len(connection.RoundTrips) == 0 || len(connection.RoundTrips[0].Sent) == 0 || connection.At.Network == "udp" {
		return false
	}
	sent, received := connection.Streams()
	commands, replies := bufio.NewReader(bytes.NewReader(sent)), bufio.NewReader(bytes.NewReader(received))
	d, isRedis := decoder{database: "0"}, startsCommand(sent)
	var logins []spec.Login
	var problem error
	for {
		asked, err := readCommand(commands)
		if err != nil {
			problem = cmp.Or(problem, err)
			break
		}
		if password := asked.password(); password != "" {
			logins = append(logins, spec.Login{At: connection.Service(), Password: password})
		}
		if problem != nil {
			continue // A login may still follow.
		}
		var reply value
		reply, problem = readValue(replies, 0)
		// Other protocols too start a line with a sign.
		isRedis = isRedis || problem == nil && (reply.kind == '$' || asked.name() == "PING" && string(reply.text) == "PONG" ||
			!asked.writes() && strings.ContainsRune(":*_", rune(reply.kind)))
		problem = cmp.Or(problem, d.follow(asked, reply, problem == nil))
	}
	if !isRedis || !startsCommand(sent) && (problem != io.EOF || replies.Buffered() > 0) {
		return false
	}
	for _, password := range d.secrets {
		logins = append(logins, spec.Login{At: connection.Service(), Password: password})
	}
	into.Logins = append(into.Logins, logins...)
	if problem != io.EOF {
		into.AddUnreplayable(connection, fmt.Errorf("its commands of Redis could not be followed: %w", problem))
		return true
	}
	// Drivers ping by themselves, so that needs a stub only if it is all that the script asks.
	isPing := func(q spec.Query) bool { return Normal(q.Text, false) == "PING" && q.Error == "" }
	if rest := slices.DeleteFunc(slices.Clone(d.queries), isPing); len(rest) > 0 {
		d.queries = rest
	}
	if d.refusal != "" || len(d.queries) == 0 {
		d.queries = []spec.Query{{Reply: spec.Reply{Error: d.refusal}}}
	}
	into.AddQueries(connection, spec.Redis, d.queries)
	return true
}

func (d *decoder) follow(asked command, reply value, isWhole bool) error {
	failed := reply.kind == '-'
	switch name := asked.name(); {
	case !isWhole:
	case reply.kind == '>', strings.HasSuffix(name, "SUBSCRIBE"), isOneOf(name, "MONITOR SYNC PSYNC"),
		name == "CLIENT REPLY":
		return errors.New("no stub sends messages unasked, as for a subscription")
	case name == "AUTH", name == "HELLO":
		if asked.password() != "" {
			d.refusal = ""
		}
		// A server that wants no password says so, and serves the client all the same.
		if text := string(reply.text); failed && asked.password() != "" && strings.Contains(text, "invalid") {
			d.refusal = text
		}
	case name == "MULTI":
		d.queue = []command{}
	case name == "EXEC", name == "DISCARD":
		queue := d.queue
		d.queue = nil
		for i, item := range reply.items[:min(len(reply.items), len(queue))] {
			if err := d.follow(queue[i], item, true); err != nil {
				return err
			}
		}
	case d.queue != nil && !failed:
		d.queue = append(d.queue, asked)
	case name == "SELECT" && len(asked) > 1 && !failed:
		d.database = asked[1]
	case !asked.isHousekeeping() || name == "SELECT":
		d.add(asked, asked.shape(reply))
	}
	return nil
}

func (d *decoder) add(asked command, reply value) {
	for i := 0; asked.name() == "CONFIG GET" && i+1 < len(reply.items); i += 2 {
		// So end the names of requirepass, masterauth and tls-key-file-pass.
		if name := string(reply.items[i].text); strings.HasSuffix(name, "pass") || strings.HasSuffix(name, "auth") {
			d.secrets = append(d.secrets, string(reply.items[i+1].text))
		}
	}
	q := spec.Query{Database: d.database, Text: Line(asked), Writes: asked.writes(), Data: reply.text}
	switch reply.kind {
	case '-':
		q.Error, q.Data = cmp.Or(string(reply.text), "ERR"), nil
	case '+':
		q.Form = spec.StatusForm
	case '$':
		q.Form = spec.TextForm
	default:
		q.Data = reply.appendJSON(nil)
	}
	d.queries = append(d.queries, q)
}
