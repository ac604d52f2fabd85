package expr

import (
	"strings"
	"testing"
)

func TestALongInputIsReadWithoutACopy(t *testing.T) {
	names := map[string]any{"data": parsed(t, "json", "["+strings.Repeat("1,", 3_000_000)+"2]")}
	for _, source := range []string{"len(data) == 3000001", "data[1:][-1] == 2", "2 in data", "data[:2] == [1, 1]"} {
		if got := compiled(t, source).Eval(names); !got.Holds {
			t.Errorf("%s: got %+v", source, got)
		}
	}
	for _, source := range []string{"list(data)", "data + [1]", "data[::-1]"} {
		if got := compiled(t, source).Eval(names); !got.Exhausted {
			t.Errorf("%s: got %+v, want it to pass its budget", source, got)
		}
	}
}
