package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

var prometheusFormat = Format{
	Name: "prometheus", parse: parsePrometheus, extensions: []string{".prom"},
	certain: hasFamilyComment, possible: always,
}

var familyComment = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^# (HELP [a-zA-Z_:"]|TYPE \S+ [a-z]+\s*$)`)
})

func hasFamilyComment(raw []byte) bool {
	for line := range bytes.Lines(raw) {
		if line[0] == '#' && familyComment().Match(line) {
			return true
		}
	}
	return false
}

// IsTextfile reports whether node_exporter's textfile collector would read a file of this name.
func IsTextfile(path string) bool { return strings.HasSuffix(path, ".prom") }

// parsePrometheus reads the text twice. expfmt is the judge of syntax, but it folds histograms,
// loses the order of lines and accepts repeated series, so the samples are read here.
func parsePrometheus(text string, o Options) (*Document, error) {
	reader := prometheusReader{series: newSeriesList(), firstLine: map[[2]string]int{}, textfile: o.Textfile}
	end := 0
	var fault error
	for line := range strings.Lines(text) {
		fault = reader.line(line)
		// expfmt explains bad syntax best, so it gets to see such a line.
		if fault == nil || fault == errMalformed {
			end += len(line)
		}
		if fault != nil {
			break
		}
	}
	reader.firstLine = nil
	families, err := readFamilies(text[:end])
	if err != nil {
		return nil, err
	}
	if fault != nil {
		return nil, atLine(reader.number, fault)
	}

	series := reader.series
	for _, name := range series.names.order {
		if cut := strings.LastIndexByte(name, '_'); cut > 0 && families[name] == nil {
			// Having no family of its own, it is the _bucket, _sum or _count of one.
			series.answerTo(name[:cut], series.byName[name]...)
		}
	}
	return series.document(), nil
}

func readFamilies(text string) (families map[string]*dto.MetricFamily, err error) {
	source := &lineFeeder{rest: text}
	defer func() {
		// It writes to a nil map when a histogram's name stands in braces, away from its TYPE line.
		if recover() != nil {
			err = atLine(source.lines, errors.New("the reference parser crashes on this line; keep a family's lines together, under its TYPE line"))
		}
	}()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err = parser.TextToMetricFamilies(source)
	if syntax, ok := errors.AsType[expfmt.ParseError](err); ok {
		err = errors.New(printable(syntax.Msg))
	}
	if err != nil {
		return nil, atLine(source.lines, err)
	}
	return families, nil
}

// A lineFeeder never reads past a newline, so it knows the line of a failure that names none.
type lineFeeder struct {
	rest    string
	lines   int
	midLine bool
}

func (f *lineFeeder) Read(p []byte) (int, error) {
	piece := f.rest[:min(len(p), len(f.rest))]
	if i := strings.IndexByte(piece, '\n'); i >= 0 {
		piece = piece[:i+1]
	}
	if f.rest == "" {
		return 0, io.EOF
	}
	if !f.midLine {
		f.lines++
	}
	f.rest, f.midLine = f.rest[len(piece):], !strings.HasSuffix(piece, "\n")
	return copy(p, piece), nil
}

type prometheusReader struct {
	series    *seriesList
	textfile  bool
	number    int
	firstLine map[[2]string]int // of each name and label identity
	selector  selector
}

func (r *prometheusReader) line(line string) error {
	r.number++
	line, ended := strings.CutSuffix(trimBlanks(line), "\n")
	isComment := strings.HasPrefix(line, "#")
	switch {
	case line == "":
		return nil
	case strings.HasSuffix(line, "\r") && (!isComment || strings.HasPrefix(trimBlanks(line[1:]), "TYPE ")):
		return errCRLF
	case !ended:
		return errors.New("the last line must end with a newline")
	case isComment:
		return nil
	}
	return r.sample(line)
}

func (r *prometheusReader) sample(line string) error {
	rest, err := r.selector.read(line)
	if err != nil {
		return err
	}
	name := r.selector.name
	number, timestamp := cutWord(trimBlanks(rest))
	value, err := strconv.ParseFloat(number, 64)
	if err != nil || name == "" {
		return errMalformed
	}
	if strings.TrimRight(line, " \t") != line {
		return errors.New("ends in a space, which is read as the start of a timestamp")
	}
	if r.textfile && allDigits(strings.TrimPrefix(timestamp, "-")) {
		return errors.New("has a timestamp, so node_exporter's textfile collector would skip the whole file")
	}
	labels, repeat := r.series.objects.object(r.selector.labels, r.selector.values)
	if labels == nil {
		return fmt.Errorf("the label %s is repeated", excerpt(r.selector.labels[repeat]))
	}
	identity := [2]string{name, labelIdentity(labels)}
	if first, repeated := r.firstLine[identity]; repeated {
		return fmt.Errorf("the series %s is repeated from line %d", printable(name+identity[1]), first)
	}
	r.firstLine[identity] = r.number
	r.series.add(name, labels, value)
	return nil
}
