package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"debug/buildinfo"
	"debug/elf"
	"debug/macho"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/gate/gate/gate/verdict"
)

const checkoutRoot = "../.."

var shippedFiles = []string{
	"bin/gate", "share/man/man1/gate.1", "share/bash-completion/completions/gate",
	"share/zsh/site-functions/_gate", "share/fish/vendor_completions.d/gate.fish", "share/doc/gate/docs/adoption.md",
	"share/doc/gate/docs/internals/adoption.md", "share/doc/gate/NOTICES",
}

func needToShip(t *testing.T, programs ...string) {
	t.Helper()
	leaveToTestAll(t)
	for _, name := range programs {
		if _, err := exec.LookPath(name); err != nil {
			lacking(t, "this machine lacks %s", name)
		}
	}
}

// outputIn runs a command, which must succeed. With a nil env it has the test's own.
func outputIn(t *testing.T, dir string, env []string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, env, &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, output, &stderr)
	}
	return string(output)
}

// doMainJob gates, adopts, verifies and rolls back the example, with nothing of the checkout at hand.
func doMainJob(t *testing.T, binary string) {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir+"/example", os.DirFS(checkoutRoot+"/fixtures/example")); err != nil {
		t.Fatal(err)
	}
	outputIn(t, dir, nil, "mkdir", "live") // The script writes in that, beside itself.
	run := []string{"run", "example/collector.py"}
	if !hasLevel("full") && !hasLevel("user") {
		// The example's plan needs mounts.
		run = []string{"run", "up.py", "--isolation", "none"}
		outputIn(t, dir, nil, "sh", "-c", `echo 'print("{\"up\": 1}")' > up.py; echo 'stdout.require = "up"' > gate.toml`)
	}
	for _, step := range []struct {
		args []string
		want string
	}{
		{[]string{"--version"}, "gate " + verdict.Version + " ("},
		{append(run, "--json", "v.json"), "VERDICT: PASS"},
		{[]string{"adopt", "v.json", run[1], "deployed.py"}, "adopted: "},
		{[]string{"verify", "v.json", "deployed.py"}, "verified: "},
		{[]string{"rollback", "deployed.py"}, "rolled back: "},
	} {
		if got := outputIn(t, dir, testEnv(dir), append([]string{binary}, step.args...)...); !strings.Contains(got,
			step.want) {
			t.Fatalf("gate %q: want %q in\n%s", step.args, step.want, got)
		}
	}
}

func TestMakeInstall(t *testing.T) {
	t.Parallel()
	needToShip(t, "make")
	root := filepath.Join(t.TempDir(), "a root")
	// -o keeps make from building over the binary that other tests are running.
	outputIn(t, checkoutRoot, nil, "make", "install", "-o", gateBinary, "BINARY="+gateBinary, "DESTDIR="+root,
		"PREFIX=/opt/x", "NOTICES="+t.TempDir()+"/NOTICES")
	for _, name := range shippedFiles {
		if info, err := os.Stat(filepath.Join(root, "opt/x", name)); err != nil || info.Size() == 0 ||
			info.Mode()&0o066 != 0o044 {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}
	doMainJob(t, root+"/opt/x/bin/gate")
}

func TestPackages(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		lacking(t, "the packages are made on Linux")
	}
	needToShip(t, "make", "dpkg-deb", "tar", "gzip", "sha256sum", "lintian")
	dist, unpacked := t.TempDir(), t.TempDir()
	command := []string{"make", "dist", "-o", gateBinary, "BINARY=" + gateBinary, "DIST=" + dist,
		"NOTICES=" + t.TempDir() + "/NOTICES"}
	targets := []string{"linux_amd64", "linux_arm64", "darwin_amd64", "darwin_arm64"}
	if os.Getenv("CI") != "true" {
		command, targets = append(command, "TARGETS=linux/"+runtime.GOARCH), []string{"linux_" + runtime.GOARCH}
	}
	outputIn(t, checkoutRoot, nil, command...)

	checked, prefix := outputIn(t, dist, testEnv(dist), "sha256sum", "-c", "SHA256SUMS"), "gate_"+verdict.Version+"_"
	for _, target := range targets {
		packages := []string{prefix + target + ".tar.gz"}
		if arch, linux := strings.CutPrefix(target, "linux_"); linux {
			packages = append(packages, prefix+arch+".deb")
			if got := outputIn(t, dist, nil, "dpkg-deb", "-W", "--showformat=${Package} ${Version} ${Architecture}",
				packages[1]); got != "gate "+verdict.Version+" "+arch {
				t.Errorf("%s calls itself %q", packages[1], got)
			}
		}
		for _, name := range packages {
			if !strings.Contains(checked, name+": OK") {
				t.Errorf("%s has no checksum:\n%s", name, checked)
			}
		}
		files := readTarball(t, filepath.Join(dist, packages[0]))
		for _, name := range shippedFiles {
			if len(files[prefix+target+"/"+name]) == 0 {
				t.Errorf("%s lacks %s", packages[0], name)
			}
		}
		expectNotices(t, files[prefix+target+"/bin/gate"], files[prefix+target+"/share/doc/gate/NOTICES"])
		if got := binaryTarget(files[prefix+target+"/bin/gate"]); got != target {
			t.Errorf("%s holds a binary for %q", packages[0], got)
		}
	}

	outputIn(t, dist, nil, "lintian", "--fail-on", "error,warning", prefix+runtime.GOARCH+".deb")
	outputIn(t, dist, nil, "dpkg-deb", "--raw-extract", prefix+runtime.GOARCH+".deb", unpacked)
	if checked := outputIn(t, unpacked, nil, "md5sum", "-c", "DEBIAN/md5sums"); !strings.Contains(checked,
		"man1/gate.1.gz") ||
		!strings.Contains(checked, "/_gate") {
		t.Errorf("the .deb lacks its manual page or completions:\n%s", checked)
	}
	doMainJob(t, unpacked+"/usr/bin/gate")
	outputIn(t, dist, nil, "tar", "-xzf", prefix+"linux_"+runtime.GOARCH+".tar.gz", "-C", unpacked,
		"--strip-components=1")
	doMainJob(t, unpacked+"/bin/gate")
}

// expectNotices takes the list of modules from the binary itself.
func expectNotices(t *testing.T, binary, notices []byte) {
	info, err := buildinfo.Read(bytes.NewReader(binary))
	if err != nil || len(info.Deps) == 0 {
		t.Fatalf("the binary lists no modules: %v", err)
	}
	names := []string{"Go: LICENSE"}
	for _, module := range info.Deps {
		names = append(names, module.Path+" "+module.Version+": ")
	}
	for _, name := range names {
		if !bytes.Contains(notices, []byte("\n== "+name)) {
			t.Errorf("the notices lack %s", name)
		}
	}
}

func readTarball(t *testing.T, path string) map[string][]byte {
	packed, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	stream, err := gzip.NewReader(bytes.NewReader(packed))
	files := map[string][]byte{}
	for archive := tar.NewReader(stream); err == nil; {
		var header *tar.Header
		if header, err = archive.Next(); err == nil {
			if header.Uid != 0 || header.Mode&0o022 != 0 {
				t.Errorf("%s has owner %d and mode %o", header.Name, header.Uid, header.Mode)
			}
			files[header.Name], err = io.ReadAll(archive)
		}
	}
	if err != io.EOF {
		t.Fatal(err)
	}
	return files
}

func binaryTarget(binary []byte) string {
	if file, err := macho.NewFile(bytes.NewReader(binary)); err == nil {
		return "darwin_" + map[macho.Cpu]string{macho.CpuAmd64: "amd64", macho.CpuArm64: "arm64"}[file.Cpu]
	}
	file, err := elf.NewFile(bytes.NewReader(binary))
	if err != nil {
		return err.Error()
	}
	if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return "a dynamic loader"
	}
	return "linux_" + map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64"}[file.Machine]
}

func TestGoInstallFromAGitURL(t *testing.T) {
	t.Parallel()
	needToShip(t, "git")
	const module = "github.com/gate/gate"
	dir := t.TempDir()
	checkout, err := filepath.Abs(checkoutRoot)
	if err != nil {
		t.Fatal(err)
	}
	// The dependencies come from this machine's module cache, which must hold every go.mod.
	if output, err := exec.Command("go", "mod", "graph").CombinedOutput(); err != nil {
		lacking(t, "the module cache is not whole; run `go mod download`: %s", output)
	}
	cache := strings.TrimSpace(outputIn(t, checkout, nil, "go", "env", "GOMODCACHE"))
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "GIT_") })
	env = append(
		env,
		"GIT_CONFIG_GLOBAL="+dir+"/gitconfig",
		"GIT_CONFIG_NOSYSTEM=1",
		"GIT_ALLOW_PROTOCOL=file",
		"GOPRIVATE="+module,
		"GONOPROXY="+module,
		"GOPROXY=file://"+cache+"/cache/download",
		"GOSUMDB=off",
		"GOTOOLCHAIN=local",
		// With -trimpath, the build cache still serves from another module cache.
		"GOMODCACHE="+dir+"/modules",
		"GOBIN="+dir+"/bin",
		"GOFLAGS=-modcacherw -trimpath",
		"CGO_ENABLED=0",
	)
	// The files as they are now, committed to a repository of the test's own.
	outputIn(t, dir, env, "git", "init", "-q", "--bare", "gate.git")
	for _, args := range [][]string{
		{"config", "--global", "user.name", "test"}, {"config", "--global", "user.email", "test@example.invalid"},
		{"config", "--global", "url.file://" + dir + "/gate.git.insteadOf", "https://" + module},
		{"add", "-A"}, {"commit", "-qm", "test"}, {"tag", "v" + verdict.Version},
	} {
		outputIn(t, checkout, env,
			append([]string{"git", "--git-dir", dir + "/gate.git", "--work-tree", checkout}, args...)...)
	}
	// Go's own version of itself may be one that it downloaded, and GOTOOLCHAIN=local would not find that.
	goBinary := strings.TrimSpace(outputIn(t, checkout, nil, "go", "env", "GOROOT")) + "/bin/go"
	outputIn(t, dir, env, goBinary, "install", module+"/cmd/gate@latest")
	if got := outputIn(t, dir, nil, dir+"/bin/gate", "--version"); !strings.Contains(got, "(v"+verdict.Version+" ") {
		t.Errorf("the build is not named by its tag: %s", got)
	}
	doMainJob(t, dir+"/bin/gate")
}
