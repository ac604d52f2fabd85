//go:build !stress

package stress

import (
	"os/exec"
	"strings"
	"testing"
)

func TestTheLoadRefusesToRunHere(t *testing.T) {
	// No test is selected, so that nothing would happen if it did not refuse.
	output, err := exec.Command("go", "test", "-tags", "stress", "-count", "1", "-run", "^$", ".").CombinedOutput()
	if err == nil || !strings.Contains(string(output), "only in the virtual machine") {
		t.Errorf("%v: %s", err, output)
	}
}
