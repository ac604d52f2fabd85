package advice

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gate/gate/sandbox"
)

// This file holds the lists of words and names on which hints go.

// libraryLookups are parts of the paths that the C library and its like look for as a matter of course.
var libraryLookups = []string{
	"/etc/ld.so", "/glibc-hwcaps", "/gconv", "/locale", "/zoneinfo", "/etc/localtime", "/nscd/", "/systemd/userdb",
	"/proc/sys/crypto/", "/selinux", "/etc/ssl/", "/lib/ssl/", "/etc/pki/", "/etc/gai.conf", "/etc/host.conf", "/.netrc",
	"/_netrc", "/mime.types", "/terminfo", "/.terminfo",
}

var processFiles = []string{"cmdline", "comm", "environ", "exe", "fd", "fdinfo", "io", "limits", "maps", "smaps", "status"}

var topFolders = strings.Fields("bin boot dev etc home lib opt proc root run srv sys tmp usr var")

// LooksLikeSettings reports whether a path is of a kind that a script can often do without.
func LooksLikeSettings(path string) bool {
	return slices.Contains([]string{".conf", ".cfg", ".cnf", ".ini", ".toml", ".yaml", ".yml"}, filepath.Ext(path)) ||
		strings.Contains(path, "/.") || sandbox.Within(path, "/etc")
}

// hasWords finds words only where they stand alone: a metric named open_connections is no complaint.
func hasWords(text, words string) bool {
	inWord := func(i int) bool {
		return i >= 0 && i < len(text) &&
			(text[i] == '_' || 'a' <= text[i] && text[i] <= 'z' || '0' <= text[i] && text[i] <= '9')
	}
	for from := 0; words != ""; {
		i := strings.Index(text[from:], words)
		if i < 0 {
			break
		}
		start, end := from+i, from+i+len(words)
		if !(inWord(start-1) && inWord(start)) && !(inWord(end-1) && inWord(end)) {
			return true
		}
		from = start + 1
	}
	return false
}

// ownPath matches a path in a sandbox's own folders: its temporary one, and that of the stubs.
var ownPath = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(/tmp/\.gate|/dev/\.gate|/[^\s=]*/gate-sandbox-\w+/own)(/[^\s'",;]*|$)`)
})

// withoutOwnPaths puts a star for each. They mean nothing to the operator, and the next run has others.
func withoutOwnPaths(text string) string { return ownPath().ReplaceAllString(text, "*") }

// IsOwnPath reports whether a path is in those folders, or is the name that a shell gives to one of its pipes.
func IsOwnPath(path string) bool {
	return ownPath().MatchString(path) || strings.HasPrefix(path, "/dev/fd/")
}
