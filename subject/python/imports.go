package python

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gate/gate/subject/internal/content"
)

// This file finds the imports in a source without an interpreter, since the source may be for any version.

// An importLine is one module that a statement names.
type importLine struct {
	name     string // dotted; for `from a import b` there is a line for a, and one for a.b
	level    int    // the number of dots before it
	always   bool   // it is in no block
	deferred bool   // it is in a function, or runs only in the main program
}

func (i importLine) top() string {
	top, _, _ := strings.Cut(i.name, ".")
	return top
}

var (
	importStatement = content.Pattern(`(^|[;:])\s*(?:from[\s]*(\.*)\s*([\pL\w.]*)\s*\b)?import\b([^;]+)`)
	deferringBlock  = content.Pattern(`^\s*((async\s+)?def\s|if\s+(__name__\s*==|(\w+\.)?TYPE_CHECKING\b))`)
	importCall      = content.Pattern(`(?m)^[^#\n]*\b(?:import_module|__import__)\(\s*["']([\w.]+)["']`)
)

func scanImports(source []byte) (imports []importLine) {
	deferredBy := -1 // the indent of the outermost block that defers
	for line := range strings.Lines(logicalLines(source[afterBOM(source):])) {
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		if strings.TrimSpace(line) == "" {
			continue
		}
		if indent <= deferredBy {
			deferredBy = -1
		}
		if deferredBy < 0 && deferringBlock().MatchString(line) {
			deferredBy = indent
		}
		if !strings.Contains(line, "import") {
			continue
		}
		for _, match := range importStatement().FindAllStringSubmatchIndex(line, -1) {
			found := importLine{deferred: deferredBy >= 0}
			found.always = indent == 0 && !strings.Contains(line[:match[3]], ":")
			prefix := ""
			if isFrom := match[4] >= 0; isFrom {
				found.level, found.name = match[5]-match[4], line[match[6]:match[7]]
				if found.name != "" {
					imports = append(imports, found)
					prefix = found.name + "."
				}
			}
			for item := range strings.SplitSeq(strings.Trim(line[match[8]:match[9]], "() \t\r\n"), ",") {
				if words := strings.Fields(item); len(words) > 0 && words[0] != "*" {
					found.name = prefix + words[0]
					imports = append(imports, found)
				}
			}
		}
	}
	for _, match := range importCall().FindAllSubmatch(source, -1) {
		imports = append(imports, importLine{name: string(match[1]), deferred: true})
	}
	return imports
}

// logicalLines drops comments and strings, and joins the lines that brackets or a backslash continue.
func logicalLines(source []byte) string {
	var out strings.Builder
	depth := 0
	for i := 0; i < len(source); i++ {
		switch c := source[i]; {
		case c == '#':
			for i+1 < len(source) && source[i+1] != '\n' {
				i++
			}
		case c == '"' || c == '\'':
			i = stringEnd(source, i)
			out.WriteString(`""`)
		case c == '\\':
			for i+1 < len(source) && source[i] != '\n' {
				i++
			}
			out.WriteByte(' ')
		case c == '\n' && depth > 0:
			out.WriteByte(' ')
		default:
			if strings.IndexByte("([{", c) >= 0 {
				depth++
			} else if strings.IndexByte(")]}", c) >= 0 {
				depth = max(depth-1, 0)
			}
			out.WriteByte(c)
		}
	}
	return out.String()
}

// stringEnd returns the position of the last byte of the string that opens at start.
func stringEnd(source []byte, start int) int {
	quote := source[start : start+1]
	if triple := bytes.Repeat(quote, 3); bytes.HasPrefix(source[start:], triple) {
		quote = triple
	}
	for i := start + len(quote); i < len(source); i++ {
		switch {
		case source[i] == '\\':
			i++
		case bytes.HasPrefix(source[i:], quote):
			return i + len(quote) - 1
		case source[i] == '\n' && len(quote) == 1:
			return i - 1
		}
	}
	return len(source)
}

// changesPath matches code that may add a folder to those in which modules are looked for.
var changesPath = content.Pattern(`(?m)^[^#\n]*\b(sys\.path\b|addsitedir\b|from\s+sys\s+import\b.*\bpath\b)`)

// Loads compares each import, and the packages above it, with the file's path from the script's folder. If the source
// changes sys.path, the path may start in any folder.
func (Language) Loads(script string, source []byte) func(file string) bool {
	var paths, tails []string
	anywhere := changesPath().Match(source)
	for _, found := range scanImports(source) {
		dir := filepath.Join(filepath.Dir(script), strings.Repeat("../", max(found.level-1, 0)))
		tail := ""
		for part := range strings.SplitSeq(found.name, ".") {
			tail += "/" + part
			paths = append(paths, filepath.Join(dir, tail))
			if anywhere && found.level == 0 {
				tails = append(tails, tail)
			}
		}
	}
	return func(file string) bool {
		stem := modulePath(file)
		return stem != "" && (slices.Contains(paths, stem) ||
			slices.ContainsFunc(tails, func(tail string) bool { return strings.HasSuffix(stem, tail) }))
	}
}

// modulePath returns the path under which a file is imported: a/b for both a/b.py and a/b/__init__.py.
// It is "" if the file is not named like a module.
func modulePath(file string) string {
	stem, suffix, _ := strings.Cut(filepath.Base(file), ".")
	switch {
	case suffix != "py" && suffix != "pyc" && !isExtensionSuffix(suffix):
		return ""
	case stem == "__init__":
		return filepath.Dir(file)
	}
	return filepath.Join(filepath.Dir(file), stem)
}

// isExtensionSuffix is true of so, and of a tagged one such as abi3.so.
func isExtensionSuffix(suffix string) bool {
	return suffix == "so" || strings.HasSuffix(suffix, ".so") && strings.Count(suffix, ".") == 1
}
