package plan_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gate/gate/gate/internal/vocabulary"
	"github.com/gate/gate/gate/plan"
)

func loadText(t *testing.T, text string) (*plan.Plan, error) {
	path := filepath.Join(t.TempDir(), "p.toml")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return plan.Load(path, vocabulary.All())
}

func TestBadInputsGiveTheirLineAndCause(t *testing.T) {
	for text, want := range map[string]string{
		`http.body = "a"`:                                                        `needs the key "url"`,
		`http.url = "api.test/a"`:                                                "must start with http://",
		`http.url = "http://a.test:0/"`:                                          "the port must be",
		`http.url = "http://é.test/"`:                                            "xn--",
		`http = { url = "*", method = "GET /" }`:                                 "one word",
		`http = { url = "*", status = 99 }`:                                      "from 200 to 599",
		`http = { url = "*", status = 204, body = "a" }`:                         "has no body",
		`http = { url = "*", headers."A B" = "c" }`:                              "name of a header",
		`http = { url = "*", times = 0 }`:                                        "times must be from 1",
		`http = { url = "http://a/", expires = 2030-01-01T00:00:00Z }`:           "needs a url with https",
		`socket.address = "cache"`:                                               "write HOST:PORT",
		`socket.address = "http://a:1"`:                                          "it is a URL",
		`socket = { address = "a:1", when = "" }`:                                "speaks first",
		`socket = { address = "udp:a:1", close = true }`:                         "no connection to close",
		`connect = "*:5432"`:                                                     "whole addresses",
		"connect = 'a:1'\nnetwork = 'host'":                                      "keep one",
		"connect = 'a:80'\nhttp.url = 'http://a/'":                               "both stubbed and in connect",
		"socket.address = 'a:80'\nhttp.url = 'http://a/'":                        "keep one kind",
		`clock = "2027-02-29T00:00:00Z"`:                                         "a real date",
		`clock = 2028-02-29T00:00:00`:                                            "and a zone",
		`clock = "1969-01-01T00:00:00Z"`:                                         "years 1970 to 2200",
		`interval = "5m"`:                                                        "needs runs",
		"interval = '3000d'\nruns = 1000":                                        "after the year",
		`given.a = { text = "", modified = "2028-01-01T00:00:00Z" }`:             "needs `clock`",
		`given.a = { text = "", age = "1s", modified = "2028-01-01T00:00:00Z" }`: "keep one",
		`given.a = { text = "", order = ["b"] }`:                                 "no order",
		`given.a = { folder = true, order = ["b/c"] }`:                           "bare name",
		`given.a = { folder = true, stat.type = "fifo" }`:                        "is a folder",
		`given.a = { text = "", stat.type = "door" }`:                            "socket",
		`given.a = { text = "", stat.block = 1 }`:                                "unknown key",
		`given.a = { text = "", children = false }`:                              "unknown key",
		`given.a = { absent = true, stat.blocks = 1 }`:                           `given "a" needs`,
		`given.a = { writable = true, folder = true }`:                           "no other key",
		`given."/sys/a" = { writable = true }`:                                   "outside /proc",
		`hostname = "a b"`:                                                       "no space",
		`disk."/" = { size = "1GiB" }`:                                           "needs size and free",
		`disk."/" = { size = "1GiB", free = "2GiB" }`:                            "more than its size",
		`disk."/" = { size = 9, free = 0, inodes = 1 }`:                          "go together",
	} {
		if _, err := loadText(t, "\n"+text); err == nil || !strings.Contains(err.Error(), "p.toml:2: ") ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestALegsInputsMergeWithThePlans(t *testing.T) {
	p, err := loadText(t, `connect = "a:1"
http.url = "http://top/"
disk = { "/a" = { size = 1, free = 0 }, "/b" = { size = 2, free = 0 } }
leg = { http.url = "http://own/", connect = [], disk."/b" = { size = 3, free = 1 } }`)
	if err != nil {
		t.Fatal(err)
	}
	leg := p.Legs[0]
	got := fmt.Sprint(leg.HTTP[0].URL, " ", leg.HTTP[1].URL, leg.Connect, leg.Disks, p.Defaults.Disks[1].Size)
	if want := "http://own/ http://top/[] [{/a 1 1 0 0 0} {/b 3 2 1 0 0}] 2"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestAHintsLineCanBeAddedAtTheTopOfADraft(t *testing.T) {
	draft := plan.Draft{LegDraft: plan.LegDraft{Given: []plan.GivenDraft{{Path: "/a", Folder: true}}}}
	if p, err := loadText(t, "given.\"/b\" = { folder = true }\n"+draft.Encode()); err != nil || len(p.Defaults.Given) != 2 {
		t.Errorf("%s gives %v", draft.Encode(), err)
	}
}
