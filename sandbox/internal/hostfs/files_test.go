package hostfs

import (
	"os"
	"testing"
)

// Systems other than Linux rely on the second way, which works on Linux as well.
func TestANamelessFileLeavesNothingBehind(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	for _, create := range []func(string) (*os.File, error){NamelessFile, unlinkedFile} {
		file, err := create("test")
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		if _, err := file.WriteAt([]byte("data"), 1); err != nil {
			t.Error(err)
		}
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			t.Errorf("%v is left behind", left)
		}
	}
}
