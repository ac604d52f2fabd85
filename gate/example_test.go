package gate_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gate/gate/gate"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
)

// The program must have called sandbox.Dispatch, as the package's comment says.
func ExampleRun() {
	dir, _ := os.MkdirTemp("", "example-")
	defer os.RemoveAll(dir)
	os.WriteFile(filepath.Join(dir, "disks.py"), []byte(`print('{"disks": []}')`), 0o644)
	os.WriteFile(filepath.Join(dir, "gate.toml"), []byte(`stdout.assert = 'len(data["disks"]) > 0'`), 0o644)

	// Leave Isolation out to get the strongest level. This script only prints, and the example must run anywhere.
	v := gate.Run(context.Background(), gate.Options{Subject: filepath.Join(dir, "disks.py"), Isolation: spec.None})

	fmt.Println(v.Verdict, v.Exit)
	for _, check := range v.Legs[0].Checks {
		if check.Status == verdict.StatusFail {
			fmt.Println(check.Detail)
		}
	}
	// Output:
	// fail 1
	// len(data["disks"]) > 0, with len(data["disks"]) = 0
}
