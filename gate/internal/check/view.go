package check

import (
	"bytes"
	"errors"
	"slices"

	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/sandbox/spec"
)

// view is one output of one run, as its checks see it.
type view struct {
	Output
	data      []byte
	truncated bool
	file      spec.File
	written   bool // for a file, whether this run wrote it
	guessed   bool
	exit      *int

	parsed   bool
	document *format.Document
	parseErr error
}

// viewsOf returns stdout, stderr, and then the leg's files.
func (l Leg) viewsOf(result *spec.Result) []*view {
	views := []*view{{Output: Output{Kind: Stdout, Name: "stdout"}}, {Output: Output{Kind: Stderr, Name: "stderr"}}}
	for _, output := range l.Outputs {
		if output.Kind == File {
			views = append(views, fileView(output, result))
		} else {
			views[output.Kind].Output = output
		}
	}
	for i, stream := range []spec.Stream{result.Stdout, result.Stderr} {
		// No check passes on a stream that was cut, so no screen is rebuilt from it.
		views[i].data, views[i].truncated = stream.Data, stream.Truncated
		if !stream.Truncated {
			views[i].data = l.Environment.Decode(stream.Data)
		}
	}
	stdout := views[0]
	if result.Lasted {
		stdout.data = stdout.data[:bytes.LastIndexByte(stdout.data, '\n')+1]
	} else if result.Exit >= 0 {
		stdout.exit = &result.Exit
	}
	if stdout.Format == "" && !stdout.truncated {
		stdout.Format = format.Guess(stdout.data)
		stdout.guessed = stdout.Format != ""
	}
	return views
}

func fileView(output Output, result *spec.Result) *view {
	v := &view{Output: output}
	if i := slices.IndexFunc(result.Files, func(f spec.File) bool { return f.Path == output.Path }); i >= 0 {
		v.file = result.Files[i]
	}
	v.data, v.truncated = v.file.Data, v.file.Truncated
	v.written = wasWritten(result, v.file.Real) && !v.file.Stale
	if v.isDatabase() {
		v.readDatabase(result)
	}
	return v
}

func changesContent(w spec.Write) bool { return w.Op != spec.OpMetadata && !w.Undone }

func (v *view) isFile() bool { return v.Kind == File }

// present reports whether there is an output to judge.
func (v *view) present() bool {
	return !v.isFile() || v.file.Exists && v.file.Problem == "" && v.written
}

// parse returns nil for an output with no format.
func (v *view) parse() (*format.Document, error) {
	if !v.parsed && v.Format != "" {
		v.parsed = true
		v.document, v.parseErr = format.Parse(v.Format, v.data, format.Options{
			Columns: v.Columns, Exit: v.exit, Textfile: v.isTextfile(),
		})
	}
	return v.document, v.parseErr
}

// errAllMasked means that a comparison would pass whatever the script printed.
var errAllMasked = errors.New("`ignore` masks all of it")

// comparable is mask for the output that is being judged, of which something must be left.
func (v *view) comparable() ([]byte, error) {
	masked, err := v.mask(v.data)
	if err != nil || len(v.Ignore) == 0 || isBlank(v.data) {
		return masked, err
	}
	for piece := range bytes.SplitSeq(masked, []byte(ignoredMark)) {
		if !isBlank(piece) {
			return masked, nil
		}
	}
	// Patterns such as [0-9]+ mask all of a bare number, yet still tell it from an error message.
	if other, err := v.mask([]byte("Any other text.")); err == nil &&
		len(bytes.ReplaceAll(other, []byte(ignoredMark), nil)) > 0 {
		return masked, nil
	}
	return nil, errAllMasked
}

func isBlank(data []byte) bool { return len(bytes.TrimSpace(data)) == 0 }

// Content is an output as it is compared, by name.
type Content struct {
	Output
	Data []byte
}

// Contents returns the outputs of a run that are there and whole.
func (l Leg) Contents(result *spec.Result) []Content {
	var contents []Content
	for _, v := range l.viewsOf(result) {
		if v.present() && !v.truncated {
			contents = append(contents, Content{v.Output, v.data})
		}
	}
	return contents
}

// reportsStatus reports whether the output is a status line, whose exit code is part of the data.
func (v *view) reportsStatus() bool { return format.Lookup(v.Format).StatusExits != nil }
