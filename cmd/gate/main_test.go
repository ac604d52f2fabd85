package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// The tests run the real binary, from a folder that any account can reach.
var binDir, gateBinary, python3 string

const nobody = 65534

func TestMain(m *testing.M) {
	syscall.Umask(0o022)
	err := buildTools()
	code := 1
	if err == nil {
		code = m.Run()
	} else {
		fmt.Fprintln(os.Stderr, err)
	}
	os.RemoveAll(binDir)
	os.Exit(code)
}

func builtWithRace() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func buildTools() (err error) {
	if binDir, err = os.MkdirTemp("", "gate-test-bin-"); err != nil {
		return err
	}
	gateBinary = filepath.Join(binDir, "gate")
	build := exec.Command("go", "build", "-o", gateBinary)
	if builtWithRace() {
		build.Args = append(build.Args, "-race")
	} else {
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
	}
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	// The system's Python first: a version manager's is slow to start, and may be closed to other accounts.
	for _, name := range []string{"/usr/bin/python3", "python3"} {
		if output, err := exec.Command(name, "-c", "import sys; print(sys.executable)").Output(); err == nil {
			python3 = strings.TrimSpace(string(output))
			wrapper := fmt.Sprintf("#!/bin/sh\nexec '%s' \"$@\"\n", python3)
			return errors.Join(os.Chmod(binDir, 0o755),
				os.WriteFile(filepath.Join(binDir, "python3"), []byte(wrapper), 0o755))
		}
	}
	return errors.New("the tests need python3")
}

// testEnv is all that a test's gate gets of an environment.
func testEnv(home string) []string {
	return []string{"PATH=" + binDir + ":/usr/local/bin:/usr/bin:/usr/sbin:/bin:/sbin", "HOME=" + home, "LANG=C.UTF-8",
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

// doctorSays is `gate doctor`, for the account that runs the tests.
var doctorSays = sync.OnceValue(func() string {
	output, _ := exec.Command(gateBinary, "doctor").Output()
	return string(output)
})

func hasLevel(level string) bool { return strings.Contains(doctorSays(), "ok    "+level+" ") }

// testingAll is true under `make test-all`.
func testingAll() bool { return os.Getenv("GATE_TEST_ALL") != "" }

func leaveToTestAll(t testing.TB) {
	t.Helper()
	if !testingAll() {
		t.Skip("this slow test is part of make test-all")
	}
}
