package format

import (
	"bytes"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gate/gate/gate/internal/lists"
)

// table lists every format. To add one, define its Format in a file of its own and list it here.
// Guess and Recognise try the formats in this order.
var table = []*Format{
	&textFormat,
	&jsonFormat,
	&jsonLinesFormat,
	&checkmkFormat,
	&openMetricsFormat,
	&prometheusFormat,
	&nagiosFormat,
	&muninFormat,
	&influxFormat,
	&graphiteFormat,
	&openTSDBFormat,
	&csvFormat,
	&sqliteFormat,
}

// Format describes one format, so that no other package needs to know a format by its name.
type Format struct {
	// Name is the value of a plan's `format`.
	Name string
	// Unstructured is true if the output is only text, which holds no names and may hold any bytes.
	Unstructured bool
	// TakesColumns is true if a plan's `columns` applies.
	TakesColumns bool
	// StatusExits lists the exit codes that report a state and not a failure, if the format has such codes.
	StatusExits []int
	// ConfigArgument is the argument with which the consumer asks a script to describe its fields, if it does.
	ConfigArgument string
	// Journals lists the suffixes of the files that hold a part of the content. It is nil unless this is a database.
	Journals []string

	parse func(text string, o Options) (*Document, error)
	// parseBytes takes the place of parse in a format that is not text.
	parseBytes func(raw []byte, o Options) (*Document, error)
	// A byte order mark is skipped with allowsBOM, is left to parse with keepsBOM, and is otherwise an error.
	allowsBOM, keepsBOM bool
	// allowsStrayBytes is true if the consumer reads bytes that are not UTF-8.
	allowsStrayBytes bool
	extensions       []string
	// signature is how every file in a binary format begins.
	signature string
	// preferred reports whether a starter plan should name this format, if it parses, although Guess gives another.
	preferred func(raw []byte) bool
	// certain reports whether output is clearly meant to be in this format, even if it has a fault.
	certain func(raw []byte) bool
	// possible reports whether output should count as this format if it also parses.
	possible func(raw []byte) bool
	// nearly matches the start of output that is probably meant to be in this format, although it does not parse.
	nearly string
}

func always([]byte) bool { return true }

// startsLike returns a test of the start of an output. It compiles late, since every sandbox starts this program.
func startsLike(pattern string) func([]byte) bool {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
	return func(raw []byte) bool { return compiled().Match(raw[:min(len(raw), 4096)]) }
}

// Names returns the name of every format.
func Names() []string { return lists.Map(table, func(f *Format) string { return f.Name }) }

// Lookup returns the named format, or the zero Format if there is none.
func Lookup(name string) Format { return find(func(f *Format) bool { return f.Name == name }) }

func find(matches func(*Format) bool) Format {
	if i := slices.IndexFunc(table, matches); i >= 0 {
		return *table[i]
	}
	return Format{}
}

// OfFile returns the name of the format that a file's extension implies, or "".
func OfFile(path string) string {
	extension := strings.ToLower(filepath.Ext(path))
	return find(func(f *Format) bool { return slices.Contains(f.extensions, extension) }).Name
}

// Extensions lists, in lower case, the ends of the file names that imply a format.
func Extensions() (all []string) {
	for _, f := range table {
		all = append(all, f.extensions...)
	}
	return all
}

// Guess names the format that raw clearly is, or returns "". It looks past faults such as a BOM or
// a NaN, so that Parse gets to report them.
func Guess(raw []byte) string {
	raw = bytes.TrimPrefix(raw, []byte(bom))
	return find(func(f *Format) bool { return f.certain != nil && f.certain(raw) }).Name
}

// Recognise accepts weaker signs than Guess does, for a starter plan that a person will review. The path is empty
// for a stream. A clear sign, a near miss or a file's extension gives a name even if the document does not parse.
func Recognise(path string, raw []byte) (name string, document *Document) {
	name = OfFile(path)
	if name == "" && path != "" {
		name = find(func(f *Format) bool { return f.signature != "" && bytes.HasPrefix(raw, []byte(f.signature)) }).Name
	}
	if name == "" {
		name, document = firstThatParses(raw, func(f *Format) func([]byte) bool { return f.preferred })
		if name != "" {
			return name, document
		}
		name = Guess(raw)
	}
	if name != "" {
		document, _ = Parse(name, raw, Options{})
		return name, document
	}
	name, document = firstThatParses(raw, func(f *Format) func([]byte) bool { return f.possible })
	if name != "" {
		return name, document
	}
	for _, f := range table {
		if f.nearly != "" && regexp.MustCompile(f.nearly).Match(raw) {
			return f.Name, nil
		}
	}
	return "", nil
}

// firstThatParses returns the first format whose sign raw shows, and in which it holds data.
func firstThatParses(raw []byte, signOf func(*Format) func([]byte) bool) (string, *Document) {
	for _, f := range table {
		if shows := signOf(f); shows == nil || !shows(raw) {
			continue
		}
		if document, err := parseAs(f, raw, Options{}); err == nil && !document.Empty {
			return f.Name, document
		}
	}
	return "", nil
}

// ExpectedExits is a plan's `exit`, or else the default for the format of stdout.
func ExpectedExits(stated []int, stdoutFormat string) []int {
	if stated != nil {
		return stated
	}
	if exits := Lookup(stdoutFormat).StatusExits; exits != nil {
		return exits
	}
	return []int{0}
}
