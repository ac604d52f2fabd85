package plan_test

import (
	"os/exec"
	"strings"
	"testing"
)

func TestAPlanDependsOnNoLaterStage(t *testing.T) {
	listing, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, later := range strings.Fields("check compare evidence experiment expr format judge redact runner vary") {
		if strings.Contains(string(listing), "/gate/internal/"+later+"\n") {
			t.Errorf("plan imports %s", later)
		}
	}
}
