// Package accounts reads passwd(5) and group(5). Package os/user gives no shell, and reads no other root folder.
package accounts

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// User is an account.
type User struct {
	Name        string
	UID, GID    uint32
	Home, Shell string
}

// Group is a group, with the names of the accounts that have it besides their own.
type Group struct {
	Name    string
	GID     uint32
	Members []string
}

// Table holds the accounts of one host.
type Table struct {
	users  []User
	groups []Group
}

// Host returns the table of this host.
var Host = sync.OnceValue(func() *Table { return Load("/") })

// Load reads the files beneath a root folder. One that cannot be read is taken to be empty.
func Load(root string) *Table {
	t := &Table{}
	for _, f := range entries(filepath.Join(root, "etc/passwd"), 7) {
		t.users = append(t.users, User{f[0], id(f[2]), id(f[3]), f[5], f[6]})
	}
	for _, f := range entries(filepath.Join(root, "etc/group"), 4) {
		t.groups = append(t.groups, Group{f[0], id(f[2]), strings.Split(f[3], ",")})
	}
	return t
}

// entries leaves out a line with no number for its id, which must never be taken for root's.
func entries(path string, count int) (all [][]string) {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if fields := strings.Split(strings.TrimSpace(line), ":"); len(fields) == count && id(fields[2]) != noID {
			all = append(all, fields)
		}
	}
	return all
}

const noID = 1<<32 - 1

func id(text string) uint32 {
	number, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		return noID
	}
	return uint32(number)
}

// User finds an account by its name or its id.
func (t *Table) User(name string) (User, bool) {
	number := id(name)
	for _, u := range t.users {
		if u.Name == name || u.UID == number {
			return u, true
		}
	}
	return User{}, false
}

// Group finds a group by its name or its id.
func (t *Table) Group(name string) (Group, bool) {
	number := id(name)
	for _, g := range t.groups {
		if g.Name == name || g.GID == number {
			return g, true
		}
	}
	return Group{}, false
}

// Memberships lists the groups that name an account as a member.
func (t *Table) Memberships(name string) []Group {
	return slices.DeleteFunc(slices.Clone(t.groups), func(g Group) bool { return !slices.Contains(g.Members, name) })
}

// GroupIDs returns the ids of the named groups that exist or, if none is named, of an account's own. The first is the
// primary one.
func (t *Table) GroupIDs(u User, names []string) (ids []uint32) {
	for _, name := range names {
		if g, found := t.Group(name); found {
			ids = append(ids, g.GID)
		}
	}
	if len(ids) > 0 {
		return ids
	}
	ids = []uint32{u.GID}
	for _, g := range t.Memberships(u.Name) {
		if len(names) == 0 && g.GID != u.GID {
			ids = append(ids, g.GID)
		}
	}
	return ids
}
