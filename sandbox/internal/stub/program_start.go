package stub

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/gob"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/sandbox/internal/hostfs"
	"github.com/gate/gate/sandbox/spec"
)

// This file tells a stub or a recording how the command started, so that it can see what the command has changed since.

const startFile = "start"

// start is how the command started.
type start struct {
	Env    map[string][sha256.Size]byte // the digest of each value, since the file may be on a disk
	Mirror string                       // the prefix of the copy, if the command sees that in its paths
}

func newStart(env []string, mirror string) start {
	s := start{Env: map[string][sha256.Size]byte{}, Mirror: mirror}
	for name, value := range byName(env) {
		s.Env[name] = sha256.Sum256([]byte(value))
	}
	return s
}

// describe adds to a call what the command has changed in its environment.
func (s start) describe(c *call) {
	c.set, _ = s.changes(c.env)
	c.started = func(name string) bool {
		_, had := s.Env[name]
		return had
	}
}

func (s start) save(scratch string) error {
	var content bytes.Buffer
	return cmp.Or(gob.NewEncoder(&content).Encode(s), os.WriteFile(filepath.Join(scratch, startFile), content.Bytes(), 0o644))
}

func loadStart(scratch string) (s start, err error) {
	content, err := os.ReadFile(filepath.Join(scratch, startFile))
	err = cmp.Or(err, gob.NewDecoder(bytes.NewReader(content)).Decode(&s))
	return s, err
}

// Changes returns the variables that the command has set in an environment, and the names of those that it has removed.
func (h *Held) Changes(env []string) (set []spec.Variable, removed []string) {
	return h.start.changes(byName(env))
}

func byName(env []string) map[string]string {
	values := map[string]string{}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		values[name] = value
	}
	return values
}

// isBookkeeping reports whether a variable is a shell's own, or only finds the program or sets its buffers.
func isBookkeeping(name string) bool {
	return slices.Contains([]string{"", "_", "PWD", "OLDPWD", "SHLVL", "PATH"}, name) ||
		strings.HasPrefix(name, "BASH_FUNC_") || strings.HasPrefix(name, "_STDBUF_")
}

func (s start) changes(env map[string]string) (set []spec.Variable, removed []string) {
	atStart := func(name string) bool { return s.Env[name] == sha256.Sum256([]byte(env[name])) }
	for _, name := range slices.Sorted(maps.Keys(env)) {
		forStdbuf := name == "LD_PRELOAD" && strings.HasSuffix(env[name], "/libstdbuf.so")
		if !isBookkeeping(name) && !forStdbuf && !atStart(name) && !isFromSudo(name, env, atStart) {
			set = append(set, spec.Variable{Name: name, Value: env[name]})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		if _, has := env[name]; !has && !isBookkeeping(name) {
			removed = append(removed, name)
		}
	}
	return set, removed
}

// folder returns the working folder, as the host would name it.
func (s start) folder() string {
	dir, _ := unix.Getwd() // os.Getwd would go by $PWD.
	if rest, inCopy := hostfs.Relative(dir, s.Mirror); inCopy && s.Mirror != "" {
		return "/" + rest
	}
	return dir
}
