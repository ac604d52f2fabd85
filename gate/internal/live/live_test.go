package live

import (
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/gate/gate/census"
	"github.com/gate/gate/gate/plan"
)

func TestPlansThatNameTheSamePathsShareOneCensus(t *testing.T) {
	dir := t.TempDir()
	var moment Moment
	take := func(subject string, live ...string) Snapshot {
		p := plan.Empty(dir).With(plan.Overrides{Subject: dir + subject, Live: live})
		snapshot, err := moment.Take(t.Context(), census.Options{}, p)
		if err != nil {
			t.Fatal(err)
		}
		return snapshot
	}
	a, b, c := take("/a", dir+"/x", dir+"/y"), take("/b", dir+"/y", dir+"/x"), take("/a", dir+"/x")
	if a.named != b.named || a.named == c.named || a.own == b.own || a.own != c.own {
		t.Errorf("got %+v, %+v and %+v", a, b, c)
	}
}

func TestBusyPathsAreListedApartButNeverTheSubject(t *testing.T) {
	dir := t.TempDir()
	p := plan.Empty(dir).With(plan.Overrides{Subject: dir + "/c.log", Live: []string{dir}})
	p.Busy = []string{dir + "/*.log"}
	before, err := new(Moment).Take(t.Context(), census.Options{}, p)
	for _, name := range []string{"/c.log", "/busy.log", "/state", "/journal"} {
		err = errors.Join(err, os.WriteFile(dir+name, nil, 0o644))
	}
	after, failed := new(Moment).Take(t.Context(), census.Options{}, p)
	if err := errors.Join(err, failed); err != nil {
		t.Fatal(err)
	}
	c := Compare(before, after, func(path string) bool { return path == dir+"/journal" })
	if got, want := fmt.Sprint(c.Delta, c.Changes,
		c.Busy), "2 [c.log created state created] [busy.log created]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
