package generic

import (
	"bytes"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gate/gate/subject/internal/content"
	"github.com/gate/gate/subject/internal/shebang"
)

// This file searches a script's text. What it finds only guides hints, plans and stubs, so it needs no parser.

const maxFound = 1000

var (
	pathAssignment = content.Pattern(`\bPATH["']?\}?\s*\.?=\s*["']?([^\s"';]+)`)
	absolutePath   = content.Pattern(`(?:^|[\s"'=<(])(/[\w.+@-]+(?:/[\w.+@-]+)+)`)
)

// Matches returns each distinct text that the first group of a pattern matches outside the lines that are comments.
func Matches(source []byte, pattern *regexp.Regexp) (found []string) {
	for line := range bytes.Lines(source) {
		if bytes.HasPrefix(bytes.TrimLeft(line, " \t"), []byte("#")) {
			continue
		}
		for _, match := range pattern.FindAllSubmatch(line, maxFound) {
			if text := string(match[1]); !slices.Contains(found, text) {
				found = append(found, text)
				if len(found) == maxFound {
					return found
				}
			}
		}
	}
	return found
}

// SearchPath lists the absolute folders that a source puts on PATH.
func SearchPath(source []byte) (folders []string) {
	if !bytes.Contains(source, []byte("PATH")) {
		return nil
	}
	for _, value := range Matches(source, pathAssignment()) {
		for _, folder := range filepath.SplitList(value) {
			if filepath.IsAbs(folder) && !strings.ContainsAny(folder, "$`") {
				folders = append(folders, filepath.Clean(folder))
			}
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

func pathsIn(source []byte) []string {
	return slices.Sorted(slices.Values(Matches(source, absolutePath())))
}

// InsertLines puts code after the shebang of a source, or else at its start.
func InsertLines(source []byte, code string) []byte {
	start := len(source) - len(bytes.TrimPrefix(source, []byte(shebang.BOM)))
	if shebang.Parse(source).Present {
		first, rest, _ := bytes.Cut(source, []byte("\n"))
		return slices.Concat(first, []byte("\n"+code+"\n"), rest)
	}
	return slices.Concat(source[:start], []byte(code+"\n"), source[start:])
}
