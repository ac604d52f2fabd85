package main

import (
	"io/fs"
	"os"
	"regexp"
	"sync"

	"github.com/gate/gate/cmd/gate/internal/page"
	"github.com/gate/gate/cmd/gate/internal/report"
	"github.com/gate/gate/fixtures"
	"github.com/gate/gate/gate/files"
)

// content is what a path holds now, which decides whether a result may be saved there.
type content int

const (
	nothing       content = iota // there is no file
	stream                       // it is a descriptor, a FIFO or a character device, which gets one document at the end
	earlierResult                // a verdict, a suite's result, or their JUnit or page
	otherResult                  // what `gate census`, `read`, `scan` or `status` saved
	emptyFile
	otherData // anything else, which is never replaced
)

func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	// `gate test` saves an empty list if it ran no plan.
	ourJSON  = lazyPattern(`^\s*\[?\s*\{\s*"schema":\s*"gate\.(?:verdict|suite)/|^\[\]\s*$`)
	ourJUnit = lazyPattern(`^<\?xml .*\n<testsuites tests="\d+" failures="\d+" errors="\d+">(?:</testsuites>\s*$|` +
		`\s*<testsuite .*\s*<testcase name="(?:the subject is admitted|the suite as a whole|` + report.NoPlanCase + `|` +
		fixtures.Control + `)")`)
	ourOtherJSON = lazyPattern(`^\s*\{\s*"schema":\s*"gate\.(?:census|scan|status)/|` +
		`^\{"path":".*","ok":(?:true|false),"encoding":`)
)

func contentOf(path string) content {
	if path == "" || path == "-" {
		return stream
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nothing
	case info.Mode().Type() == fs.ModeDevice: // a disk
		return otherData
	case !info.Mode().IsRegular(), files.NamesDescriptor(path):
		return stream
	case info.Size() == 0 && !files.IsProgram(path): // A package needs its empty __init__.py.
		return emptyFile
	}
	switch head, _ := files.Head(path, 16<<10); {
	case ourJSON().Match(head), ourJUnit().Match(head), page.IsPage(head):
		return earlierResult
	case ourOtherJSON().Match(head):
		return otherResult
	}
	return otherData
}

// holdsOtherResult reports whether a file is a result, and no page. A page never replaces one, since a verdict can be
// adopted and can give a page, and a page can do neither.
func holdsOtherResult(path string) bool {
	if holds := contentOf(path); holds != earlierResult && holds != otherResult {
		return false
	}
	head, _ := files.Head(path, 16<<10)
	return !page.IsPage(head)
}
