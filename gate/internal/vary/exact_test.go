package vary

import (
	"slices"
	"testing"

	"github.com/gate/gate/sandbox/spec"
)

func TestExactStubsAreBrokenOneByOneWhateverTheirTemporaryNames(t *testing.T) {
	query := func(text string) spec.Stub {
		return spec.Stub{
			Program: "db", When: "-o *", HasArgs: true, Args: []string{"-o", "<f>"}, HasStdin: true, Stdin: []byte(text),
			Creates: []spec.StubFile{{Path: "<f>", Data: []byte("7")}},
		}
	}
	same := func(text string) string { return text }
	h := &Healthy{Result: &spec.Result{}, Show: same, MaskOwn: same, MaskTheirs: same}
	h.Spec.Stubs = []spec.Stub{query("select a\n"), query("select b\n")}
	for i, stub := range []int{0, 0, 1} {
		args := []string{"-o", "/tmp/" + "xyz"[i:]}
		h.Result.Effects.Calls = append(h.Result.Effects.Calls, spec.Call{Program: "db", Args: args, Stub: stub})
	}
	var names []string
	for _, in := range h.programs() {
		names = append(names, in.name)
		if in.Shared || string(in.data) != "7" {
			t.Errorf("got %+v", in)
		}
	}
	if !slices.Equal(names, []string{"db", "db -o * < select a", "db -o * < select b"}) {
		t.Errorf("got %q", names)
	}
}
