package effects

import (
	"testing"

	"github.com/gate/gate/sandbox/spec"
)

func TestAFullSetOverflowsOnlyWithANewMember(t *testing.T) {
	var set BoundedSet[int]
	for i := range MaxListed {
		set.Add(i)
	}
	for _, c := range []struct {
		member   int
		overflow bool
	}{{0, false}, {-1, true}} {
		set.Add(c.member)
		if set.overflow != c.overflow || len(set.Members) != MaxListed {
			t.Errorf("%+v: got %t with %d members", c, set.overflow, len(set.Members))
		}
	}
}

func TestWhichPathsBelongToACache(t *testing.T) {
	r := NewRecorder([]spec.Cache{{Folder: "__pycache__", Extension: ".pyc"}})
	for path, want := range map[string]bool{
		"/a/__pycache__": true, "/a/__pycache__/m.pyc.123": true, "/a/__pycache__/state": false, "/a/m.pyc": false,
	} {
		if r.IsCache(path) != want {
			t.Errorf("%s: want %t", path, want)
		}
	}
}
