package plan_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/gate/gate/gate/internal/vocabulary"
	"github.com/gate/gate/gate/plan"
)

func TestMistakesInTheCallOfAStub(t *testing.T) {
	for keys, want := range map[string]string{
		`args = [], when = "a"`:           "keep one",
		`args = "a b"`:                    "must be a list",
		`path = "/usr/bin/other"`:         "must end in that name",
		`creates."<out>" = { text = "" }`: "<out> stands for a path in the call",
		`reads.a = {}`:                    `needs "FILE"`,
		`stdin_file = "none"`:             "cannot read",
		`env = { "A=B" = "1" }`:           "cannot be the name",
		`args = [1, "<a>"], reads."<a>".text = "", env = { A = false }, cwd = "."`: "",
	} {
		text := `stub = { program = "db", ` + keys + " }"
		_, err := plan.Parse(filepath.Join(t.TempDir(), "gate.toml"), text, vocabulary.All())
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", keys, err)
		}
	}
}
