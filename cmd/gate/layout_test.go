package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// A package may import only those in its own top-level folder, and those in the folders after it in this list.
var layers = []string{"cmd", "fixtures", "gate", "subject", "sandbox", "census"}

func TestImportsRunOnlyDownwards(t *testing.T) {
	const module = "github.com/gate/gate/"
	const template = `{{.ImportPath}} {{join .Imports " "}} {{join .TestImports " "}} {{join .XTestImports " "}}`
	listing, err := exec.Command("go", "list", "-f", template, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	layerOf := func(path string) int {
		top, _, _ := strings.Cut(strings.TrimPrefix(path, module), "/")
		return slices.Index(layers, top)
	}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		if layerOf(paths[0]) < 0 {
			t.Errorf("%s is outside the layout", paths[0])
		}
		for _, imported := range paths[1:] {
			if strings.HasPrefix(imported, module) && layerOf(imported) < layerOf(paths[0]) {
				t.Errorf("%s imports %s", paths[0], imported)
			}
		}
	}
}
