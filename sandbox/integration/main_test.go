//go:build linux

// Package integration tests the sandbox against the real kernel, at each level, as root and as an unprivileged user.
// It drives the built binary, so that it also shows what an operator would be told. Run it with -count=1,
// since the test cache cannot see that the binary has changed.
package integration

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const nobody = 65534

// The binary is in a folder that any account can reach.
var binDir, gateBinary, python3 string

func TestMain(m *testing.M) {
	if path := os.Getenv("GATE_TEST_PRINT"); path != "" { // A leg runs this program as a static one.
		text, _ := os.ReadFile(path)
		os.Stdout.Write(text)
		syscall.Exit(0)
	}
	syscall.Umask(0o022)
	if !testingAll() {
		// Tests often wait for a leg that sleeps or yields. The flag -parallel still overrides this.
		flag.Set("test.parallel", strconv.Itoa(2*runtime.GOMAXPROCS(0)))
	}
	code := 1
	if err := setUp(); err != nil {
		fmt.Fprintln(os.Stderr, err)
	} else {
		code = m.Run()
	}
	os.RemoveAll(binDir)
	os.Exit(code)
}

func setUp() (err error) {
	// The system's Python is preferred: a version manager's is slow to start, and may be closed to other accounts.
	python, err := exec.Command("sh", "-c",
		`PATH=/usr/bin:$PATH python3 -c 'import sys; print(sys.executable)'`).Output()
	python3 = strings.TrimSpace(string(python))
	if err != nil {
		return fmt.Errorf("the tests need python3: %w", err)
	}
	if binDir, err = os.MkdirTemp("", "gate-test-bin-"); err != nil {
		return err
	}
	gateBinary = filepath.Join(binDir, "gate")
	if built := os.Getenv("GATE_TEST_BINARY"); built != "" { // Another host has no Go.
		return errors.Join(exec.Command("cp", built, gateBinary).Run(), os.Chmod(binDir, 0o755))
	}
	// The build inherits CGO_ENABLED and GOFLAGS, through which the Makefile asks for the race detector.
	if output, err := exec.Command("go", "build", "-o", gateBinary, "../../cmd/gate").CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return os.Chmod(binDir, 0o755)
}

func testEnv(home string) []string {
	return []string{"PATH=/usr/local/bin:/usr/bin:/usr/sbin:/bin:/sbin", "HOME=" + home, "LANG=C.UTF-8",
		"GORACE=atexit_sleep_ms=0"}
}

// lacking skips a test that needs more than this machine has, except in CI, which must have it.
func lacking(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

var verdictSchema = sync.OnceValue(func() *jsonschema.Schema {
	return jsonschema.NewCompiler().MustCompile("../../docs/schema/verdict.json")
})

func validateVerdict(document []byte) error {
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(document))
	if err != nil {
		return err
	}
	return verdictSchema().Validate(value)
}

// verdict holds the parts of the JSON that these tests look at.
type verdict struct {
	Subject            struct{ Imports []struct{ Path string } }
	Verdict, Isolation string
	Exit               int
	Python             *struct{ Path string }
	Error, Refusal     *struct{ Message string }
	Checks             []check
	Legs               []struct {
		Status string
		Checks []check
		Stdout struct {
			Bytes     int
			Truncated bool
		}
		Effects struct {
			Writes            []struct{ Path, Op string }
			Denied            []struct{ Path, Op, Errno string }
			Programs, Missing []string
			Requests          []struct {
				Method, URL string
				Status      int
			}
			Connects []struct {
				Address string
				Blocked bool
			}
		}
	}
	Live struct {
		Delta   int
		Changes []liveChange
	}
	Sandboxes struct{ Created, Left int }
	NotProven []string `json:"not_proven"`
}

type check struct{ ID, Status, Detail, Hint string }

type liveChange struct{ Path string }
