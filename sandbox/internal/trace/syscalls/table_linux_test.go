package syscalls

import (
	"slices"
	"testing"
)

// A handler that is given no operand would take the working folder for the file.
func TestEachCallThatChangesAFileSaysWhichFile(t *testing.T) {
	changes := []Action{Open, OpenHow, Creat, MakeFolder, MakeNode, Link, Remove, Rename, Truncate, Resize, Metadata}
	for number, call := range Table() {
		switch {
		case slices.Contains(changes, call.Action) && call.File == Operand{}:
			t.Errorf("call %d names no file", number)
		case (call.Action == Link || call.Action == Rename) != (call.To != Operand{}):
			t.Errorf("call %d has the wrong number of paths", number)
		case (call.Action == Open || call.Action == OpenHow) && call.Flags == 0:
			t.Errorf("call %d has no flags", number)
		}
	}
}
