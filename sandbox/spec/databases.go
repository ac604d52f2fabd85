package spec

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"strings"
	"time"
)

// This file holds what the stubs of databases and of SNMP have beyond those of other sockets.

// The values of SocketStub.Protocol. It is empty for a stub that matches bytes.
const (
	Postgres = "postgres"
	MySQL    = "mysql"
	Redis    = "redis"
	SNMP     = "snmp"
)

// Reply is all that such a stub answers with besides its data. The data is in SocketStub.Out, as text or JSON with no
// lengths in it, so that an edit need not know the protocol.
type Reply struct {
	Columns            []Column // for SNMP, the variables of the walk
	Error, Code        string
	Affected, InsertID int64
	// Further is true of a further result of the stub before it. It answers no call by itself.
	Further bool
	// Form says how Redis sends the data.
	Form Form
	// Settings are what the server says of itself at a login.
	Settings []Header
	// RefusesLogin has every login at the stub's address fail, whatever the stub itself answers.
	RefusesLogin bool
}

// Column is one of a query's result, or a variable of SNMP.
type Column struct {
	Name, Type string
	// Fixed is the value of a variable that is not to be varied, and so is not in the stub's data.
	Fixed string
}

// Form is the kind of a reply of Redis.
type Form int

// The forms. Any that is not a single string is JSON.
const (
	JSONForm Form = iota
	TextForm
	StatusForm
)

// Query is one recorded statement or command, and its reply. One with no text is a login or, for SNMP, all that was
// read.
type Query struct {
	Connection         Connection
	Protocol, Database string
	Text               string // with its parameters in their places
	Reply
	Rows   [][]string // the cells, as package rows spells them
	Data   []byte     // for Redis
	Writes bool       // it may have changed something
	Took   time.Duration
	// DefaultDatabase is true if Database is the login's own name, which a client uses if it is given none.
	DefaultDatabase bool
}

// Login is what a recorded client proved that it knows. It has the password, or can tell whether a text is that.
type Login struct {
	At       Address
	Password string
	Is       func(password string) bool
}

var databasePorts = map[string]string{Postgres: "5432", MySQL: "3306", Redis: "6379"}

// DatabaseURL gives the address of a database as a plan does.
func DatabaseURL(protocol string, at Address, database string) string {
	database = strings.ReplaceAll(url.QueryEscape(database), "%2A", "*")
	switch {
	case protocol == SNMP:
		return strings.TrimPrefix(at.String(), "udp:")
	case database == "":
		return protocol + "://" + at.String()
	case at.Network == "unix":
		return protocol + "://" + at.String() + "?database=" + database
	}
	return protocol + "://" + at.String() + "/" + database
}

// ParseDatabaseURL reads what DatabaseURL writes, and the usual ways in which clients name a socket. No error repeats
// the text, which may hold a password.
func ParseDatabaseURL(text string) (protocol string, at Address, database string, err error) {
	scheme, rest, _ := strings.Cut(text, "://")
	protocol = strings.ToLower(scheme)
	protocol = cmp.Or(map[string]string{"postgresql": Postgres, "mariadb": MySQL, "rediss": Redis}[protocol], protocol)
	if databasePorts[protocol] == "" {
		return "", at, "", errors.New("it must start with postgres://, mysql:// or redis://")
	}
	rest, query, _ := strings.Cut(rest, "?")
	host, name, _ := strings.Cut(rest, "/")
	if strings.Index(host, "@") > 0 && !strings.HasPrefix(host, "unix:") {
		return "", at, "", errors.New("any login is accepted, so leave out the account and the password")
	}
	socket, port := "", databasePorts[protocol]
	options, err := url.ParseQuery(query)
	for key := range options {
		switch key {
		case "database", "dbname", "db":
			database = options.Get(key)
		case "host", "socket", "unix_socket":
			socket = options.Get(key)
		case "port":
			port = options.Get(key)
		default:
			err = errors.New("only database, host, port and socket may follow the ?")
		}
	}
	if err != nil {
		return "", at, "", err
	}
	if socket == "" && (host == "" || strings.HasPrefix(host, "unix:")) {
		socket, name = cutSocket(strings.TrimPrefix(rest, "unix:"))
	}
	name, err = url.QueryUnescape(name)
	database = cmp.Or(database, name)
	if socket != "" {
		if protocol == Postgres && !strings.Contains(socket, ".s.PGSQL.") {
			socket = strings.TrimSuffix(socket, "/") + "/.s.PGSQL." + port // Its clients name the folder.
		}
		return protocol, Address{Network: "unix", Host: socket}, database, err
	}
	if own, ownPort, err := net.SplitHostPort(host); err == nil {
		host, port = own, ownPort
	}
	at.Network = "tcp"
	return protocol, at, database, cmp.Or(err, at.set(strings.Trim(host, "[]"), port))
}

// cutSocket parts a path from the name of a database, if that follows what is plainly a socket.
func cutSocket(path string) (socket, database string) {
	end := strings.LastIndexByte(path, '/')
	if end > 0 && (strings.HasSuffix(path[:end], ".sock") || strings.Contains(path[:end], ".s.PGSQL.")) {
		return path[:end], path[end+1:]
	}
	return path, ""
}
