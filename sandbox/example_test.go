package sandbox_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// A program that uses the package starts its main function in the same way.
func TestMain(m *testing.M) {
	if code, handled := sandbox.Dispatch(os.Args); handled {
		os.Exit(code)
	}
	os.Exit(m.Run())
}

func Example() {
	dir, _ := os.MkdirTemp("", "example-")
	defer os.RemoveAll(dir)

	// Use sandbox.Auto for the strongest level. None works on any host, and protects only the working folder.
	pool := sandbox.NewPool(spec.None)
	defer pool.Close()
	box, err := pool.Prepare(context.Background(), spec.Spec{
		Args: []string{"/bin/sh", "-c", "echo up > state; echo done"}, Dir: dir, Umask: 0o022, Timeout: time.Minute,
		Limits: spec.Limits{Output: 1 << 20, Disk: 1 << 20, Memory: 1 << 30, Tasks: 100},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer box.Close()
	result, err := box.Run(context.Background())
	if err != nil {
		log.Fatal(err)
	}

	write := result.Effects.Writes[0]
	_, err = os.Stat(write.Path)
	fmt.Printf("%q\n", result.Stdout.Data)
	fmt.Println(write.Op, filepath.Base(write.Path), "reached the host:", err == nil)
	// Output:
	// "done\n"
	// create state reached the host: false
}
