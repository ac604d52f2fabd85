package lang

import (
	"fmt"
	"slices"
	"testing"
)

func TestAShebangChangesTheEnvironment(t *testing.T) {
	outer := []string{"A=1", "AB=2", "HOME=/h"}
	for want, r := range map[string]Reading{
		"[A=1 AB=2 HOME=/h] /start":       {},
		"[AB=2 HOME=/h] /start/in":        {Env: []string{"A"}, Folder: "in"},
		"[AB=2 HOME=/h A=2 B=1/] /h/data": {Env: []string{"A=2", "B=${A}/${UNSET}"}, Folder: "${HOME}/./data"},
		"[B=/h] /":                        {Env: []string{"B=${HOME}"}, ClearsEnv: true, Folder: ".."},
	} {
		if got := fmt.Sprint(r.Environment(outer), " ", r.WorkingFolder("/start", outer)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	// To os/exec, nil would mean the gate's own environment.
	if (&Reading{ClearsEnv: true}).Environment(outer) == nil {
		t.Error("a cleared environment is nil")
	}
}

func TestReachStopsShortOfTheRoot(t *testing.T) {
	for climb, want := range []string{"/a/b/c", "/a/b", "/a", "/a"} {
		if got := (&Reading{Climb: climb}).Reach("/a/b/c"); got != want {
			t.Errorf("%d: got %s", climb, got)
		}
	}
}

func TestSourcesStartWithTheScript(t *testing.T) {
	p := Placement{Source: []byte("script"), Modules: map[string][]byte{"/m": []byte("module")}}
	if got := fmt.Sprintf("%s", p.Sources()); got != "[script module]" {
		t.Errorf("got %s", got)
	}
}

type closeCounter int

func (c *closeCounter) Close() { *c++ }

func TestASpareIsLentOrClosedOnce(t *testing.T) {
	var s Spares
	closed := make([]closeCounter, maxSpares+1)
	for i := range closed {
		KeepSpare(&s, fmt.Sprint(i), &closed[i])
	}
	if closed[0] != 1 || TakeSpare(&s, "0") != nil {
		t.Error("the oldest is still kept")
	}
	if TakeSpare(&s, "5") != &closed[5] || TakeSpare(&s, "5") != nil {
		t.Error("one was not lent exactly once")
	}
	s.Close()
	s.Close()
	want := slices.Repeat([]closeCounter{1}, len(closed))
	want[5] = 0
	if !slices.Equal(closed, want) {
		t.Errorf("got %v", closed)
	}
}
