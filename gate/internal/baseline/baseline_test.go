package baseline

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gate/gate/gate/internal/redact"
)

func TestAKeptCopy(t *testing.T) {
	dir := t.TempDir()
	put := func(name, text string, mode fs.FileMode) string {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.WriteFile(path, []byte(text), mode), os.Chmod(path, mode)); err != nil {
			t.Fatal(err)
		}
		return path
	}
	script := put("c.py", "password = read_password2()\ntoken = args.token1\n", 0o755)
	modules := map[string]string{
		"lib/m.py": put("m.py", "x = 1\n", 0o644), "login.sh": put("login.sh", "PASSWORD=FAKEpass123\n", 0o600),
		"../above.py": script,
	}
	snapshot, err := Take(script, digestOf(script), modules, &redact.StandIns{})
	folder := filepath.Join(dir, "samples", Folder)
	if err = cmp.Or(err, Replace(folder, folder+".before",
		snapshot.WithDigests(digestOf(script), "old", "", "old"))); err != nil {
		t.Fatal(err)
	}
	kept := Open(filepath.Join(folder, "c.py"))
	if kept == nil || !kept.IsExact() || !slices.Equal(kept.Modules, []string{"lib/m.py"}) || len(kept.Digests) != 2 ||
		!kept.Covers("old") || kept.Covers("other") {
		t.Fatalf("got %+v", kept)
	}
	fileOf := func(name string) string { return modules[name] }
	if !kept.Equals(digestOf(script), fileOf) || kept.Equals("other", fileOf) {
		t.Error("it goes by something other than the script's digest")
	}
	put("m.py", "x = 2\n", 0o644)
	if kept.Equals(digestOf(script), fileOf) {
		t.Error("a changed module makes no difference")
	}
	put("m.py", "login('password=FAKEpass123', 2)\n", 0o644)
	snapshot, err = Take(script, digestOf(script), modules, &redact.StandIns{})
	if err = cmp.Or(err, Replace(folder, folder+".before", snapshot.WithDigests(digestOf(script)))); err != nil {
		t.Fatal(err)
	}
	if !snapshot[1].HadSecret || !kept.Equals(digestOf(script), fileOf) {
		t.Error("a module's made-up secret counts as a change")
	}
	for _, text := range []string{"login('password=FAKEpass123', 3)\n", "login('password=a', 'b', 2)\n", ""} {
		put("m.py", text, 0o644)
		if kept.Equals(digestOf(script), fileOf) {
			t.Errorf("%q counts as the same module", text)
		}
	}
	if Open(script) != nil {
		t.Error("the script itself is taken for a kept copy")
	}
	if _, err := Take(script, "other", nil, &redact.StandIns{}); err == nil {
		t.Error("a script that has changed since it ran was copied")
	}

	for _, line := range []string{"PASSWORD=FAKEpass123", `$token = 'FAKEpass123';`,
		`url = "https://me:FAKEpass123@db/"`} {
		put("c.py", line+"\n", 0o755)
		snapshot, err := Take(script, digestOf(script), nil, &redact.StandIns{})
		if err != nil || !snapshot[0].HadSecret || strings.Contains(string(snapshot[0].Data), "FAKE") {
			t.Errorf("%s gives %q, %v", line, snapshot[0].Data, err)
		}
	}
}
