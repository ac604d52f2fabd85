package main

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"github.com/gate/gate/fixtures"
	"github.com/gate/gate/gate"
)

// content is what a path holds now, which decides whether a result may be saved there.
type content int

const (
	nothing       content = iota // there is no file
	stream                       // it is stdout, a FIFO or a device, which gets one document at the end
	earlierResult                // a verdict, a suite's result, or their JUnit
	otherResult                  // what `gate census` or `gate read` saved
	emptyFile
	otherData
	program // a script, a module, a plan, or the record of an adoption or of kept evidence
)

func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	schemaField = lazyPattern(`^\s*\[?\s*\{\s*"(?:schema|_type)":\s*"(?:gate\.|https://in-toto\.io/)(\w+)/`)
	readResults = lazyPattern(`^\{"path":".*","ok":(true|false),"encoding":`)
	ourJUnit    = lazyPattern(`^<\?xml .*\n<testsuites(?s:.*)<testcase name="(the subject is admitted|the suite as a whole|` +
		fixtures.Control + `)"`)
	// A script or a plan may have any name, and a script needs no shebang.
	codeLine = lazyPattern(`(?m)^\s*(import \w|from [\w.]+ import |def \w+\(|class \w+[(:]|print[( ]|\[\[\w+\]\]|[\w."-]+ *= *\S)`)
)

func contentOf(path string) content {
	if path == "" || path == "-" || slices.Contains([]string{"/dev", "/dev/fd", "/proc/self/fd"}, filepath.Dir(path)) {
		return stream
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nothing
	case !info.Mode().IsRegular():
		return stream
	}
	head, _ := gate.ReadHead(path, 16<<10)
	if match := schemaField().FindSubmatch(head); match != nil {
		switch string(match[1]) {
		case "verdict", "suite":
			return earlierResult
		case "census":
			return otherResult
		}
		return program
	}
	switch isDocument := bytes.IndexAny(bytes.TrimSpace(head), "{<") == 0; {
	case ourJUnit().Match(head), bytes.Contains(head, []byte("<testsuites")) && !bytes.Contains(head, []byte("<testcase")):
		return earlierResult
	case readResults().Match(head):
		return otherResult
	case gate.IsProgram(path), !isDocument && codeLine().Match(head):
		return program
	case info.Size() == 0:
		return emptyFile
	}
	return otherData
}
