package plan

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/tomlfile"
	"github.com/gate/gate/sandbox/protocol/mysql"
	"github.com/gate/gate/sandbox/protocol/postgres"
	"github.com/gate/gate/sandbox/protocol/redis"
	"github.com/gate/gate/sandbox/protocol/rows"
	"github.com/gate/gate/sandbox/protocol/snmp"
	"github.com/gate/gate/sandbox/protocol/sql"
	"github.com/gate/gate/sandbox/spec"
)

// This file reads an [[sql]], a [[redis]] and an [[snmp]]. Each becomes the stub of a socket that has a protocol.

// TableOf returns the name of the tables that hold the stubs of a protocol.
func TableOf(protocol string) string {
	switch protocol {
	case "":
		return "socket"
	case spec.Postgres, spec.MySQL:
		return "sql"
	}
	return protocol
}

// readDatabase reads the keys that [[sql]] and [[redis]] share. The key is that of what the client asks.
func (r *reader) readDatabase(t *tomlfile.Table, key, example string) spec.SocketStub {
	stub := spec.SocketStub{Delay: t.Get("delay").Duration(), Times: times(t), Proxy: r.proxy(t)}
	address := t.Need("address")
	var err error
	stub.Protocol, stub.At, stub.Database, err = spec.ParseDatabaseURL(address.Name())
	if err != nil && address.Present() {
		address.Fail("address must be like %q: %v", example, err)
	} else if TableOf(stub.Protocol) != t.Key() && address.Present() {
		address.Fail("that address belongs in [[%s]]; here it must be like %q", TableOf(stub.Protocol), example)
	}
	if stub.At.Network == "unix" && !strings.HasPrefix(stub.At.Host, "@") {
		stub.At.Host = files.Absolute(r.dir, stub.At.Host)
	}
	text, asks := r.textOrFile(t, key)
	stub.When = strings.TrimSpace(string(text))
	if asks && stub.When == "" {
		t.Get(key).Fail("%s cannot be empty; leave it out for a stub of the login", key)
	}
	stub.Exact = t.Get("exact").Bool()
	if stub.Exact {
		stub.When = strings.ReplaceAll(stub.When, "*", `\*`)
	}
	message, fails := r.textOrFile(t, "error")
	stub.Error = strings.TrimRight(string(message), "\n")
	if fails && (stub.Error == "" || strings.Contains(stub.Error, "\x00")) {
		t.Get("error").Fail("error must be the server's message, with no NUL")
	}
	return stub
}

// rejectKeys fails at the first of some keys that is there.
func rejectKeys(t *tomlfile.Table, why string, keys ...string) {
	for _, key := range keys {
		if v := t.Get(key); v.Present() {
			v.Fail("%s %s; remove one of them", key, why)
		}
	}
}

// readAllSQL also checks each further result against the stub before it.
func (r *reader) readAllSQL(list tomlfile.Value) (all []SocketStub) {
	var types postgres.Types
	for i, v := range list.List() {
		stub := r.readSQL(v.Table(), &types)
		if stub.Further && (i == 0 || all[i-1].At != stub.At || all[i-1].When != stub.When || stub.Times > 0) {
			v.Fail("a further result must follow a stub with the same address and query, and has no times of its own")
		}
		all = append(all, SocketStub{stub, r.place(v)})
	}
	return all
}

func (r *reader) readSQL(t *tomlfile.Table, types *postgres.Types) spec.SocketStub {
	const most = 1<<63 - 1
	stub := r.readDatabase(t, "query", "postgres://db1:5432/app")
	stub.Affected, stub.InsertID = int64(t.Get("affected").Int(0, most)), int64(t.Get("insert_id").Int(0, most))
	stub.Further, stub.Settings = t.Get("further").Bool(), headerTable(t.Get("settings"))
	set(&stub.Code, t.Get("code"), scalar)
	form, example := `^[0-9A-Z]{5}$`, "42501"
	if stub.Protocol == spec.MySQL {
		form, example = `^\d{1,5}(?: \([0-9A-Z]{5}\))?$`, "1142 (42000)"
		if slices.ContainsFunc(stub.Settings, func(h spec.Header) bool { return h.Name != mysql.VersionSetting }) {
			t.Get("settings").Fail("the only setting of MySQL is %s", mysql.VersionSetting)
		}
	} else {
		rejectKeys(t, "is for an address of MySQL", "insert_id")
	}
	if code := t.Get("code"); code.Present() && (stub.Error == "" || !regexp.MustCompile(form).MatchString(stub.Code)) {
		code.Fail("code goes with error, and must be like %q", example)
	}
	results := []string{"columns", "types", "rows", "rows_file", "affected", "insert_id"}
	switch {
	case stub.When == "":
		rejectKeys(t, "needs a query, and a stub with none stands for the login", append(results, "further")...)
	case stub.Error != "":
		rejectKeys(t, "cannot go with error", append(results, "settings")...)
	default:
		rejectKeys(t, "is for the login, and so cannot go with query", "settings")
		cells := r.readRows(t, &stub, func(name string) bool {
			if stub.Protocol == spec.MySQL {
				return mysql.IsType(name)
			}
			_, known := types.OID(name)
			return known
		})
		// Nothing shows that a query with one row could have another, unless it groups.
		if len(stub.Columns) > 0 {
			alone := len(cells) == 1 && !sql.Dialect(stub.Protocol).OutlineOf(stub.When, 0).Grouped
			stub.Out = rows.JSON(stub.Columns, cells, alone)
		}
	}
	return stub
}

// readRows sets the stub's columns, and returns its cells.
func (r *reader) readRows(t *tomlfile.Table, stub *spec.SocketStub, isType func(string) bool) (cells [][]string) {
	names, inline, file := tomlfile.Each(t.Get("columns"), tomlfile.Value.Word), t.Get("rows"), t.Get("rows_file")
	// guesses holds the type that the values of each column suggest, and fail reports on a row.
	guesses := map[int]string{}
	fail := func(row int, err error) { inline.List()[row].Fail("rows: %v", err) }
	if file.Present() {
		rejectKeys(t, "cannot go with rows_file", "rows")
		var lines []int
		cells, lines = r.readCSV(file)
		if len(cells) > 0 && (len(names) == 0 || slices.Equal(names, cells[0])) {
			names, cells, lines = cells[0], cells[1:], lines[1:]
		}
		fail = func(row int, err error) { file.Fail("rows_file %q, line %d: %v", file.Raw(), lines[row], err) }
	}
	for _, row := range inline.List() {
		cells = append(cells, nil)
		for i, v := range row.List() {
			cell, guess := cellOf(v, stub.Protocol)
			if cell != rows.Null && guesses[i] != "text" && guess != "" {
				guesses[i] = guess
			}
			cells[len(cells)-1] = append(cells[len(cells)-1], cell)
		}
	}
	types := tomlfile.Each(t.Get("types"), tomlfile.Value.Name)
	if len(names) == 0 && (inline.Present() || file.Present()) {
		t.Fail("rows need the key columns, or headings in the first line of rows_file")
		return nil
	} else if t.Get("types").Present() && len(types) != len(names) {
		t.Get("types").Fail("types has %d items, and there are %d columns", len(types), len(names))
		return nil
	}
	if n := slices.IndexFunc(cells, func(row []string) bool { return len(row) != len(names) }); n >= 0 {
		fail(n, fmt.Errorf("the row has %d values, and there are %d columns", len(cells[n]), len(names)))
		return nil
	}
	for i, name := range names {
		column := spec.Column{Name: name, Type: guesses[i]}
		if len(types) > 0 {
			column.Type = strings.ToLower(types[i])
		} else if column.Type == "" {
			column.Type = guessType(cells, i, stub.Protocol)
		}
		if !isType(column.Type) {
			t.Get("types").Fail("%q is not a type of that server, as bigint, text and timestamp are", column.Type)
		}
		for n, row := range cells {
			if row[i] == "" && rows.Check(column, "") != nil { // Other programs write NULL so.
				row[i] = rows.Null
			}
			if err := rows.Check(column, row[i]); err != nil {
				fail(n, err)
				return nil
			}
		}
		stub.Columns = append(stub.Columns, column)
	}
	return cells
}

func (r *reader) readCSV(file tomlfile.Value) (cells [][]string, lines []int) {
	in := csv.NewReader(bytes.NewReader(bytes.TrimPrefix(r.content(file), []byte("\ufeff"))))
	in.FieldsPerRecord = -1
	for {
		row, err := in.Read()
		if err == io.EOF {
			return cells, lines
		} else if err != nil {
			file.Fail("rows_file %q is not CSV: %v", file.Raw(), err)
			return nil, nil
		}
		for i, cell := range row {
			if strings.ToValidUTF8(cell, "") != cell {
				row[i] = rows.Hex([]byte(cell))
			}
		}
		line, _ := in.FieldPos(0)
		cells, lines = append(cells, row), append(lines, line)
	}
}

// cellOf also returns the type of the value, if its text would suggest another.
func cellOf(v tomlfile.Value, protocol string) (cell, typeName string) {
	switch value := v.Raw().(type) {
	case int64:
		return fmt.Sprint(value), ""
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64), floatType(protocol)
	case bool:
		if protocol == spec.MySQL {
			return map[bool]string{false: "0", true: "1"}[value], ""
		}
		return rows.CellOf(value), "bool"
	}
	return v.Text(), "text"
}

func floatType(protocol string) string {
	if protocol == spec.MySQL {
		return "double"
	}
	return "float8"
}

func guessType(cells [][]string, column int, protocol string) string {
	guess := "text"
	for _, row := range cells {
		switch _, err := strconv.ParseInt(row[column], 10, 64); {
		case row[column] == rows.Null, row[column] == "":
		case !rows.IsNumber(row[column]):
			return "text"
		case err != nil:
			guess = floatType(protocol)
		case guess == "text":
			guess = "bigint"
		}
	}
	return guess
}

func (r *reader) readRedis(v tomlfile.Value) SocketStub {
	t := v.Table()
	stub := r.readDatabase(t, "command", "redis://cache1:6379/0")
	if stub.When != "" && len(redis.Words(stub.When)[0]) == 0 {
		t.Get("command").Fail("command must start with the name of one")
	}
	keys := []string{"reply", "reply_file", "status"}
	switch reply, file, status := t.Get("reply"), t.Get("reply_file"), t.Get("status"); {
	case stub.When == "":
		rejectKeys(t, "needs a command, and a stub with none stands for the login", keys...)
	case stub.Error != "":
		rejectKeys(t, "cannot go with error", keys...)
	case status.Present():
		rejectKeys(t, "cannot go with status", keys[:2]...)
		stub.Form, stub.Out = spec.StatusForm, []byte(status.Text())
	case file.Present():
		rejectKeys(t, "cannot go with reply_file", "reply")
		stub.Out = r.content(file)
		if !strings.HasSuffix(file.Name(), ".json") {
			stub.Form = spec.TextForm
		} else if err := json.Unmarshal(stub.Out, new(json.RawMessage)); err != nil {
			file.Fail("reply_file %q is not JSON, as its name says: %v", file.Raw(), err)
		}
	default:
		if text, isText := reply.Raw().(string); isText {
			stub.Form, stub.Out = spec.TextForm, []byte(text)
		} else {
			stub.Out = []byte(jsonOf(reply))
		}
	}
	return SocketStub{stub, r.place(v)}
}

func jsonOf(v tomlfile.Value) string {
	switch value := v.Raw().(type) {
	case nil:
		return "null"
	case int64, bool:
		return fmt.Sprint(value)
	case float64:
		return string(rows.AppendCell(nil, strconv.FormatFloat(value, 'f', -1, 64), "text")) // Redis sends it as a string.
	case []any:
		return "[" + strings.Join(lists.Map(v.List(), jsonOf), ",") + "]"
	case map[string]any:
		member := func(v tomlfile.Value) string { return string(rows.AppendString(nil, v.Key())) + ":" + jsonOf(v) }
		return "{" + strings.Join(lists.Map(v.Table().Entries(), member), ",") + "}"
	}
	return string(rows.AppendCell(nil, v.Text(), "text"))
}

func (r *reader) readSNMP(v tomlfile.Value) SocketStub {
	t := v.Table()
	stub := spec.SocketStub{Protocol: spec.SNMP, Delay: t.Get("delay").Duration(), Exact: t.Get("exact").Bool()}
	address := t.Need("address")
	text := strings.TrimPrefix(address.Name(), "udp:")
	var err error
	stub.At, err = spec.ParseAddress("udp:" + text)
	if err != nil || stub.At.Network != "udp" {
		stub.At, err = spec.ParseAddress("udp:" + text + ":161")
	}
	if err != nil && address.Present() {
		address.Fail(`address must be HOST or HOST:PORT, with no community, as in "switch1:161"`)
	}
	walk, present := r.textOrFile(t, "walk")
	stub.Columns, stub.Out, err = snmp.ReadWalk(string(walk))
	switch file := t.Get("walk_file"); {
	case !present:
		t.Fail("snmp needs the key walk_file or walk, with lines as `snmpwalk -On` prints them")
	case err != nil && file.Present():
		file.Fail("walk_file %q, %v", file.Raw(), err)
	case err != nil:
		t.Get("walk").Fail("walk, %v", err)
	}
	return SocketStub{stub, r.place(v)}
}
