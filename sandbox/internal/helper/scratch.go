package helper

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/internal/rootfs"
	"github.com/gate/gate/sandbox/internal/stub"
	"github.com/gate/gate/sandbox/internal/trace/supply"
	"github.com/gate/gate/sandbox/spec"
)

// prepareScratch fills the scratch folder, and writes the sandbox's paths into the spec.
func prepareScratch(s *spec.Spec, level spec.Level, space rootfs.Workspace) error {
	at := space.Places()
	tmp := filepath.Join(at.Scratch, "tmp")
	if err := os.MkdirAll(tmp, 0o755); err != nil {
		return err
	}
	if err := rootfs.Chown(tmp, s.User); err != nil {
		return err
	}
	if s.Dir == "" {
		s.Dir = tmp
	}
	if _, set := spec.Getenv(s, "TMPDIR"); !set && !s.Record {
		s.Env = append(s.Env, "TMPDIR="+tmp)
	}
	if _, set := spec.Getenv(s, "NODE_EXTRA_CA_CERTS"); !set && s.UsesTLS() {
		// Node.js carries its CA certificates within itself, and reads a file only if it is told to.
		s.Env = append(s.Env, "NODE_EXTRA_CA_CERTS=/etc/ssl/certs/ca-certificates.crt")
	}
	if err := placeLaterContents(s.Given, at.Scratch); err != nil {
		return err
	}
	if s.Hostname != "" {
		if err := os.WriteFile(filepath.Join(at.Scratch, supply.HostnameFile), []byte(s.Hostname+"\n"),
			0o644); err != nil {
			return err
		}
	}
	if s.Script == "" {
		return nil
	}
	script := scriptPath(s, level, space)
	// A script may look for files beside itself, so a link that is already there is better than a new one.
	beside := filepath.Join(filepath.Dir(script), s.As)
	if s.As != "" && hostfs.Resolve(beside) == hostfs.Resolve(script) {
		script = beside
	} else if s.As != "" {
		link := filepath.Join(at.Scratch, "as", s.As)
		if err := errors.Join(os.Mkdir(filepath.Dir(link), 0o755), os.Symlink(script, link)); err != nil {
			return err
		}
		script = link
	}
	for i, arg := range s.Args {
		s.Args[i] = strings.ReplaceAll(arg, spec.ScriptPath, script)
	}
	return nil
}

// preparePrograms puts the stubs on PATH. It returns nil if the spec has none, and is no recording.
func preparePrograms(s *spec.Spec, space rootfs.Workspace) (*stub.Held, error) {
	if !s.HasTools() {
		return nil, nil
	}
	at := space.Places()
	path, _ := spec.Getenv(s, "PATH")
	s.Env = slices.DeleteFunc(s.Env, func(v string) bool { return strings.HasPrefix(v, "PATH=") })
	s.Env = append(s.Env, strings.TrimSuffix("PATH="+filepath.Join(at.Tools, "bin")+":"+path, ":"))
	if _, isShadow := space.(*rootfs.Shadow); isShadow {
		at.Mirror = "" // The tracer hides it.
	}
	return stub.PreparePrograms(s, at.Tools, at.Scratch, at.Mirror)
}

// placeLaterContents saves each of a given file's later contents where the tracer looks for it.
func placeLaterContents(all []spec.Given, scratch string) (err error) {
	for i, given := range all {
		if len(given.First) > 0 {
			file := supply.LaterContent(scratch, i, supply.FirstContent)
			err = errors.Join(err, os.WriteFile(file, given.First, 0o444))
		}
		for j, content := range given.Then {
			err = errors.Join(err, os.WriteFile(supply.LaterContent(scratch, i, j), content, 0o444))
		}
	}
	return err
}

// scriptPath returns where the command finds the script. It keeps the script's own name where it can, since a script
// may read it.
func scriptPath(spec *spec.Spec, level spec.Level, space rootfs.Workspace) string {
	named := spec.Script
	if _, isShadow := space.(*rootfs.Shadow); isShadow || !level.UsesCopy() {
		return named
	}
	target := space.Inside(hostfs.Resolve(named))
	if path := space.Inside(hostfs.ResolveParent(named)); hostfs.Resolve(path) == target {
		return path
	}
	if spec.As == "" {
		spec.As = filepath.Base(named)
	}
	return target
}
