package record

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox/protocol/rows"
	"github.com/gate/gate/sandbox/protocol/snmp"
	"github.com/gate/gate/sandbox/spec"
)

// This file drafts the stubs of databases and of SNMP.

type databaseStubs struct{ *workspace }

// queries returns those to save. A server that must be let through for real can have no stub.
func (k databaseStubs) queries() []spec.Query {
	return slices.DeleteFunc(slices.Clone(k.transcript.Queries), func(q spec.Query) bool {
		at := q.Connection.Service()
		return slices.ContainsFunc(k.transcript.Raw, func(c spec.Connection) bool { return c.Service() == at })
	})
}

func (k databaseStubs) draft() {
	var named, unnamed []exchange
	var agents []string
	readings, addresses := map[string][][]string{}, map[string]string{}
	for rest := k.queries(); len(rest) > 0; {
		size := 1
		for size < len(rest) && rest[size].Further {
			size++
		}
		results, q := rest[:size], rest[0]
		rest = rest[size:]
		place := fmt.Sprint(q.Connection.Service(), q.Connection.Names, q.Database, q.DefaultDatabase)
		if addresses[place] == "" {
			addresses[place] = spec.DatabaseURL(q.Protocol, k.addressOf(q.Connection), k.databaseOf(q))
		}
		address, pattern := addresses[place], k.queryPattern(q)
		e := exchange{call: address + "\x00" + pattern, took: q.Took, addStub: func() *plan.Answer {
			return lists.Map(results, func(q spec.Query) *plan.Answer { return k.addStub(address, pattern, q) })[0]
		}}
		for _, q := range results {
			e.reply += fmt.Sprintf("%#v %q %q", q.Reply, q.Rows, q.Data)
		}
		switch {
		case q.Protocol == spec.SNMP:
			if readings[address] == nil {
				agents = append(agents, address)
			}
			readings[address] = append(readings[address], q.Rows...)
		case k.databaseOf(q) == "":
			unnamed = append(unnamed, e)
		default:
			named = append(named, e)
		}
	}
	addStubs(append(named, unnamed...)) // A stub that names no database answers for any.
	for _, address := range agents {
		var walk strings.Builder
		for _, row := range snmp.Walk(readings[address]) {
			walk.WriteString(snmp.Line([]string{row[0], row[1], k.cell(row[0], row[2])}))
		}
		content := &plan.Content{Sample: k.sample(address+".walk", []byte(walk.String()))}
		k.leg.Add(spec.SNMP, &plan.QueryDraft{Address: address, Exact: true, Walk: content})
	}
}

// databaseOf leaves out the one that a client chose only by the name of the account, since another may replay the leg.
func (k databaseStubs) databaseOf(q spec.Query) string {
	if q.DefaultDatabase && !strings.Contains(k.addressBook.script+" "+k.given, q.Database) {
		return ""
	}
	return k.pattern(q.Database)
}

var timeOfDay = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\d{4}-\d\d-\d\d[ T]\d\d:\d\d(?::\d\d(?:\.\d+)?)?`)
})

// queryPattern also has a star for each time that the script worked out from its clock.
// In SQL, that star is in quotes, where it stands for one value and nothing more.
func (k databaseStubs) queryPattern(q spec.Query) string {
	parts := strings.Split(maskExactly(q.Text, k.withTimes), "'")
	for i, part := range parts {
		parts[i] = digits().ReplaceAllStringFunc(part, func(number string) string {
			if k.withoutTime(number) != "*" || strings.Contains(k.addressBook.script+" "+k.given, number) {
				return number
			} else if isInQuotes := i%2 == 1; isInQuotes || q.Protocol == spec.Redis {
				return "*"
			}
			return "'*'"
		})
	}
	return timeOfDay().ReplaceAllStringFunc(strings.Join(parts, "'"), func(when string) string {
		if strings.Contains(k.addressBook.script+" "+k.given, when) || strings.HasSuffix(when, "00:00:00") {
			return when
		}
		return "*"
	})
}

// labelled returns a value as a line of settings, in which a secret can be told by its name.
func labelled(key string, value []byte) []byte { return append([]byte(key+": "), value...) }

// cell replaces the secrets in one.
func (k databaseStubs) cell(key, cell string) string {
	value, safeKey := rows.Value(cell), string(k.secrets.Data(labelled(key, nil)))
	k.requireSearchable("a value of "+key, value)
	safe := k.secrets.Data(value)
	if text, isLabelled := strings.CutPrefix(string(k.secrets.Data(labelled(key, safe))), safeKey); isLabelled {
		safe = []byte(text)
	}
	if string(safe) == string(value) {
		return cell
	}
	return rows.Spell(safe)
}

var jsonString = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"(?:[^"\\]|\\.)*"`) })

// withEscapedCells changes each cell in a reply of Redis whose spelling could hide a secret, as hex does.
func withEscapedCells(q spec.Query, change func(cell string) string) []byte {
	if q.Form != spec.JSONForm {
		return q.Data
	}
	return jsonString().ReplaceAllFunc(q.Data, func(quoted []byte) []byte {
		var cell string
		if !slices.Contains(quoted, '\\') || json.Unmarshal(quoted, &cell) != nil {
			return quoted
		}
		return rows.AppendString(nil, change(cell))
	})
}

func (k databaseStubs) addStub(address, pattern string, q spec.Query) *plan.Answer {
	safe := func(text string) string { return strings.ToValidUTF8(string(k.secrets.Data([]byte(text))), "?") }
	q.Data = withEscapedCells(q, func(cell string) string { return k.cell("reply", cell) })
	q.Text, q.Error, q.Data = pattern, safe(q.Error), k.secrets.Data(q.Data)
	q.Columns = lists.Map(q.Columns, func(c spec.Column) spec.Column {
		return spec.Column{Name: safe(c.Name), Type: c.Type}
	})
	q.Rows = lists.Map(q.Rows, func(row []string) (cells []string) {
		for i, cell := range row {
			cells = append(cells, k.cell(rows.Key(q.Columns, row, i), cell))
		}
		return cells
	})
	stub, inPlan := plan.NewQueryDraft(address, q)
	if q.Connection.Service() != q.Connection.At {
		stub.Proxy = k.firstHop(q.Connection).String()
	}
	words := strings.Fields(strings.ReplaceAll(pattern, ".", " "))
	name := cmp.Or(strings.Join(words[:min(len(words), 6)], " "), "login")
	name = name[:min(len(name), 50)]
	for extension, content := range map[string]*plan.Content{".sql": stub.Query, " command.txt": stub.Command,
		" error.txt": stub.Error} {
		if content != nil {
			*content = *k.content(name+extension, content.Data)
		}
	}
	if table := rows.CSV(stub.Columns, q.Rows); len(stub.Columns) > 0 && !k.fitsInPlan(table) {
		stub.Columns, stub.Rows, stub.RowsFile = nil, nil, k.sample(name+".csv", table)
	}
	if !inPlan {
		stub.Reply = &plan.Reply{Content: plan.Content{Sample: k.sample(name+".json", append(q.Data, '\n'))}}
	} else if stub.Reply != nil && stub.Reply.Number == nil {
		stub.Reply.Content = *k.content(name+".txt", q.Data)
	}
	k.leg.Add(q.Protocol, stub)
	return &stub.Answer
}

func (k databaseStubs) searchCalls(s *secretSearch) {
	for _, q := range k.transcript.Queries {
		s.places = append(s.places, q.Database)
		s.inCall(q.Connection.Service().String(), q.Text)
	}
}

// searchAnswers also finds the passwords, since by now the search has read the private files.
func (k databaseStubs) searchAnswers(s *secretSearch) {
	s.inLogins(k.transcript.Logins)
	for _, q := range k.transcript.Queries {
		text := []byte(q.Error + "\n")
		data := withEscapedCells(q, func(cell string) string {
			text = append(append(text, rows.Value(cell)...), '\n')
			if strings.HasPrefix(cell, `\x`) {
				return "" // Its digits only look random.
			}
			return cell
		})
		text = append(append(text, data...), '\n')
		for _, row := range q.Rows {
			if q.Protocol == spec.SNMP {
				text = append(append(text, rows.Value(row[2])...), '\n')
				continue
			}
			for i, cell := range row {
				text = append(append(text, labelled(rows.Key(q.Columns, row, i), rows.Value(cell))...), '\n')
			}
		}
		s.inAnswer(q.Connection.Service().String(), text)
	}
}

// amend must come before that of the sockets, whose stubs the indexes of these count.
func (k databaseStubs) amend(r replayEffects) {
	before := len(k.leg.Sockets)
	for _, list := range []*[]*plan.QueryDraft{&k.leg.SQL, &k.leg.Redis} {
		count := len(*list)
		*list = onlyCalled(*list, r, func(s *plan.QueryDraft) *plan.Answer { return &s.Answer }, func(e spec.Effects) []int {
			return lists.Map(e.Exchanges, func(x spec.Exchange) int { return x.Stub - before })
		})
		before += count
	}
}

func (k databaseStubs) unsafeCalls() (names []string) {
	for _, q := range k.transcript.Queries {
		if q.Writes {
			text := strings.Join(strings.Fields(k.secrets.Request(cmp.Or(q.Text, "a set of SNMP"))), " ")
			names = append(names, quote.Clip(text)+", to "+quote.Clip(q.Connection.Service().String()))
		}
	}
	return names
}
