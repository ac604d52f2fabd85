package environment

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// This file applies the settings of systemd.exec(5) that change what a script can do.

// Unit holds settings of a service, by systemd's own names.
type Unit map[string][]string

// The settings.
const (
	ProtectSystem     = "ProtectSystem"
	ProtectHome       = "ProtectHome"
	PrivateTmp        = "PrivateTmp"
	ReadOnlyPaths     = "ReadOnlyPaths"
	ReadWritePaths    = "ReadWritePaths"
	InaccessiblePaths = "InaccessiblePaths"
	IgnoreSIGPIPE     = "IgnoreSIGPIPE"
	UMask             = "UMask"
	StandardInput     = "StandardInput"
	StandardOutput    = "StandardOutput"
	StandardError     = "StandardError"
)

// Choices holds the values of each setting that takes one word. The first is that of a unit which does not have it.
var Choices = map[string][]string{
	ProtectSystem: {"no", "yes", "full", "strict"}, ProtectHome: {"no", "yes", "read-only", "tmpfs"},
	PrivateTmp: {"no", "yes"}, IgnoreSIGPIPE: {"yes", "no"},
	StandardInput: {"inherit", "null"}, StandardOutput: {"journal", "file"}, StandardError: {"inherit", "journal"},
}

// Folders holds the settings that have systemd make a writable folder: where it does so, and the variable that names
// it.
var Folders = map[string]struct{ Beneath, Variable string }{
	"StateDirectory": {"/var/lib", "STATE_DIRECTORY"}, "CacheDirectory": {"/var/cache", "CACHE_DIRECTORY"},
	"LogsDirectory": {"/var/log", "LOGS_DIRECTORY"}, "RuntimeDirectory": {"/run", "RUNTIME_DIRECTORY"},
}

// PathLists are the settings that take absolute paths.
var PathLists = []string{ReadOnlyPaths, ReadWritePaths, InaccessiblePaths}

// UnitKeys returns the name of every setting.
func UnitKeys() []string {
	return slices.Concat(slices.Sorted(maps.Keys(Choices)), PathLists, slices.Sorted(maps.Keys(Folders)),
		[]string{UMask})
}

// CheckSetting says what is wrong with one value of a setting, if anything is.
func CheckSetting(key, value string) error {
	_, isFolder := Folders[key]
	mask, err := strconv.ParseUint(value, 8, 32)
	switch choices, isChoice := Choices[key]; {
	case isChoice && !slices.Contains(choices, value):
		return fmt.Errorf("%s must be one of %s", key, strings.Join(choices, ", "))
	case isFolder && !filepath.IsLocal(value):
		return fmt.Errorf("%s takes names beneath %s, with no slash before them", key, Folders[key].Beneath)
	case slices.Contains(PathLists, key) && !filepath.IsAbs(value):
		return fmt.Errorf("%s takes absolute paths", key)
	case key == UMask && (err != nil || mask > 0o777):
		return fmt.Errorf(`%s must be octal digits in quotes, as in "0027"`, key)
	}
	return nil
}

// With returns the settings with others in the place of their namesakes.
func (u Unit) With(others Unit) Unit {
	all := Unit{}
	maps.Copy(all, u)
	maps.Copy(all, others)
	return all
}

// Value returns that of a setting which takes one word, or "".
func (u Unit) Value(key string) string { return strings.Join(u[key], "") }

var homeFolders = []string{"/home", "/root", "/run/user"}

// Closed lists the paths that the settings make read-only or hide, each with the setting that does so.
func (u Unit) Closed() map[string]string {
	closed := map[string]string{}
	add := func(key string, paths ...string) {
		for _, path := range paths {
			closed[sandbox.Resolve(path)] = key
		}
	}
	system := []string{"/usr", "/boot", "/efi"}
	add(ProtectSystem, map[string][]string{
		"yes": system, "full": append(system, "/etc"), "strict": {"/"},
	}[u.Value(ProtectSystem)]...)
	if value := u.Value(ProtectHome); value != "" && value != "no" {
		add(ProtectHome, homeFolders...)
	}
	add(ReadOnlyPaths, u[ReadOnlyPaths]...)
	add(InaccessiblePaths, u[InaccessiblePaths]...)
	return closed
}

// Hidden lists the paths that cannot even be read.
func (u Unit) Hidden() []string {
	if value := u.Value(ProtectHome); value == "yes" || value == "tmpfs" {
		return slices.Concat(homeFolders, u[InaccessiblePaths])
	}
	return u[InaccessiblePaths]
}

var temporaryFolders = []string{"/tmp", "/var/tmp"}

// privateFolders lists the temporary folders that a leg gets empty. That takes a mount, and a leg that is not in one.
func (u Unit) privateFolders(stated Stated) []string {
	if u.Value(PrivateTmp) != "yes" || stated.Level.UsesCopy() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(temporaryFolders), func(dir string) bool {
		return slices.ContainsFunc(stated.Needs, func(path string) bool {
			return path != "" && sandbox.Within(sandbox.Resolve(path), sandbox.Resolve(dir))
		})
	})
}

// ownFolders lists the folders that systemd makes, and the variables that name them.
func (u Unit) ownFolders() (folders, variables []string) {
	for _, key := range slices.Sorted(maps.Keys(Folders)) {
		var paths []string
		for _, name := range u[key] {
			paths = append(paths, filepath.Join(Folders[key].Beneath, name))
		}
		if len(paths) > 0 {
			folders = append(folders, paths...)
			variables = append(variables, Folders[key].Variable+"="+strings.Join(paths, ":"))
		}
	}
	return folders, variables
}

// Protection returns the folders in which the settings deny writes.
func (u Unit) Protection() (p spec.Protection) {
	p.ReadOnly = slices.Sorted(maps.Keys(u.Closed()))
	if len(p.ReadOnly) == 0 {
		return p
	}
	open, _ := u.ownFolders()
	if u.Value(PrivateTmp) == "yes" {
		open = append(open, temporaryFolders...)
	}
	for _, path := range slices.Concat(open, u[ReadWritePaths]) {
		p.ReadWrite = append(p.ReadWrite, sandbox.Resolve(path))
	}
	return p
}

// changeStreams applies the settings of the streams and of SIGPIPE.
func (u Unit) changeStreams(p spec.Parent) spec.Parent {
	if value := u.Value(IgnoreSIGPIPE); value != "" {
		p.IgnoresPipe = value == "yes"
	}
	if u.Value(StandardOutput) == "file" {
		p.Stdout, p.Stderr, p.Private, p.Joined = spec.DeletedFile, spec.DeletedFile, true, true
	}
	if u.Value(StandardError) == "journal" {
		p.Stderr, p.Joined = spec.Socket, false
	}
	return p
}
