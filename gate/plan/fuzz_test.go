package plan_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/gate/gate/gate/internal/vocabulary"
	"github.com/gate/gate/gate/plan"
)

func FuzzLoad(f *testing.F) {
	sample, err := os.ReadFile("../testdata/stored/gate.toml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(sample)
	f.Add([]byte("leg = [[], [1]]\ngiven.a = []\nstub = 1\nfile.a.assert = ['(']\nstdout.matches = '('"))
	f.Add([]byte(`sql = { address = "mysql://a/b", query = "select 1", columns = ["a"], types = ["int"], rows = [[1]] }
redis = { address = "redis://a", command = "GET a", reply = [1, { a = "b" }] }
snmp = { address = "a", walk = ".1.3 = INTEGER: 1" }`))
	placed, path := regexp.MustCompile(`^\S+gate.toml(:\d+)?: `), filepath.Join(f.TempDir(), plan.DefaultName)
	f.Fuzz(func(t *testing.T, content []byte) {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		p, err := plan.Load(path, vocabulary.All())
		if err != nil && !placed.MatchString(err.Error()) {
			t.Errorf("the error does not say where: %v", err)
		}
		if err == nil && len(p.Legs) == 0 {
			t.Error("a plan with no leg")
		}
	})
}
