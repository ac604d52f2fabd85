package format

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

var prometheusFormat = Format{
	Name: "prometheus", parse: parsePrometheus, extensions: []string{".prom"},
	certain: hasFamilyComment, possible: always,
	nearly: `^(?:[\w:]+ \S+\n)*[\w:.-]+\{[\w.-]+=.*\} \S+`,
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

// parsePrometheus accepts the syntax that expfmt does, and a fuzz test holds it to that. It cannot use expfmt, which
// folds histograms, loses the order of lines, accepts repeated series, and takes hundreds of bytes for each sample.
func parsePrometheus(text string, o Options) (*Document, error) {
	r := prometheusReader{series: newSeriesList(text), families: &familyTable{}, textfile: o.Textfile}
	r.sampled.texts, r.memberNames.texts = &r.series.arena, &r.series.arena
	for line := range strings.Lines(text) {
		r.number++
		if err := r.line(line); err != nil {
			return nil, atLine(r.number, explainMalformed(line, err))
		}
	}
	document := r.series.document(r.warnings)
	document.families, r.families.series = r.families, r.series
	return document, nil
}

// explainMalformed lets expfmt describe a short line with bad syntax, since it does that best.
func explainMalformed(line string, err error) (explained error) {
	explained = err
	if err != errMalformed || len(line) > 4096 {
		return err
	}
	// expfmt panics on some malformed lines, and then the first error stands.
	defer func() { _ = recover() }()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	_, err = parser.TextToMetricFamilies(strings.NewReader(line))
	if syntax, ok := errors.AsType[expfmt.ParseError](err); ok {
		return errors.New(printable(syntax.Msg))
	}
	return explained
}

type prometheusReader struct {
	lineReader
	series   *seriesList
	families *familyTable
	textfile bool
	selector selector

	// sampled names the families that have a sample, and memberNames their _bucket, _sum and _count series.
	sampled, memberNames stringSet
	// identities holds the name and labels of each series, and firstLines says where each was found.
	identities stringSet
	firstLines column[int32]
	// lastKind is the kind of the family that was last named, and foldedBefore is true once expfmt would have
	// begun a sample of a histogram or summary.
	lastKind     familyKind
	foldedBefore bool
}

func (r *prometheusReader) line(line string) error {
	line, ended := strings.CutSuffix(trimBlanks(line), "\n")
	comment, isComment := strings.CutPrefix(line, "#")
	switch {
	case line == "":
		return nil
	case strings.HasSuffix(line, "\r") && (!isComment || strings.HasPrefix(trimBlanks(comment), "TYPE ")):
		return errCRLF
	case !ended:
		return errors.New("the last line must end with a newline")
	case isComment:
		return r.comment(trimBlanks(comment))
	}
	return r.sample(line)
}

// textfileFault is an error for the textfile collector, and a warning where the consumer is not known.
func (r *prometheusReader) textfileFault(format string, args ...any) error {
	if r.textfile {
		return fmt.Errorf(format, args...)
	}
	r.warn(format, args...)
	return nil
}

func (r *prometheusReader) warnOfQuotes() {
	r.warn("has a name in quotes or braces, so node_exporter 1.5 and Prometheus 2 reject the whole output; " +
		"use letters, digits and underscores")
}

func (r *prometheusReader) sample(line string) error {
	value, err := r.readSample(line)
	if err != nil {
		return err
	}
	name, labels := r.selector.name, r.selector.labels
	stored, repeat := r.series.putLabels(labels)
	if repeat >= 0 {
		return fmt.Errorf("the label %s is repeated", excerpt(labels[repeat].name))
	}
	if err := r.checkLabelNames(labels); err != nil {
		return err
	}
	family, kind := r.resolve(name)
	position, added := r.sampled.add(family)
	if added {
		if err := r.checkFamilyName(family, kind); err != nil {
			return err
		}
	}
	row, groupName := sample{r.sampled.ref(position), stored, r.series.putFloat(value)}, nullRef
	if name != family {
		member, _ := r.memberNames.add(name)
		row.name, groupName = r.memberNames.ref(member), row.name
	}
	if err := r.checkBraces(line, kind); err != nil {
		return err
	}
	if kind.folds() {
		if name, labels, err = r.fold(family, kind, value); err != nil {
			return err
		}
	}
	identity := name + labelIdentity(labels)
	if first, added := r.identities.add(identity); !added {
		return fmt.Errorf("the series %s is repeated from line %d", printable(identity), *r.firstLines.at(first))
	}
	r.firstLines.add(int32(r.number))
	r.series.add(groupName, row)
	return nil
}

// readSample checks the syntax of a line, and leaves its name and labels in r.selector.
func (r *prometheusReader) readSample(line string) (value float64, err error) {
	rest, err := r.selector.read(line)
	if err != nil {
		return 0, err
	}
	number, timestamp := cutWord(trimBlanks(rest))
	value, ok := parsePrometheusFloat(number)
	if !ok || r.selector.name == "" || r.selector.badName || strings.HasPrefix(line, `""`) {
		return 0, errMalformed
	}
	if strings.TrimRight(line, " \t") != line {
		return 0, errors.New("ends in a space, which is read as the start of a timestamp")
	}
	if r.selector.quoted {
		r.warnOfQuotes()
	}
	if timestamp == "" {
		return value, nil
	}
	switch _, err := strconv.ParseInt(timestamp, 10, 64); {
	case err != nil:
		return 0, errMalformed
	case r.textfile:
		return 0, errors.New("has a timestamp, so node_exporter's textfile collector would skip the whole file; " +
			"leave it out")
	case timestamp[0] == '+':
		r.warn("the timestamp has a plus sign, which not every consumer reads; leave the sign out")
	}
	return value, nil
}

func parsePrometheusFloat(text string) (value float64, ok bool) {
	value, err := strconv.ParseFloat(text, 64)
	return value, err == nil && !strings.ContainsAny(text, "pP_")
}

func (r *prometheusReader) checkLabelNames(labels []label) error {
	for _, l := range labels {
		if l.name == "__name__" {
			return errors.New(`the label name "__name__" is reserved for the metric's name; rename the label`)
		}
		if strings.HasPrefix(l.name, "__") {
			return r.textfileFault("the label %s begins with __, which is reserved and crashes node_exporter's "+
				"textfile collector; rename it", excerpt(l.name))
		}
	}
	return nil
}

// checkBraces follows a fault of expfmt. If the name stands in braces, it prepares for the labels of the family
// that came before, and so may write those of a histogram or summary to a nil map.
func (r *prometheusReader) checkBraces(line string, kind familyKind) error {
	if line[0] != '{' {
		r.lastKind = kind
	}
	r.foldedBefore, r.lastKind = r.foldedBefore || r.lastKind.folds(), kind
	if r.foldedBefore || !kind.folds() {
		return nil
	}
	for _, l := range r.selector.labels {
		if l.name != kind.boundLabel() {
			return errors.New("the reference parser crashes on this line; " +
				"keep a family's lines together, under its TYPE line")
		}
	}
	return nil
}
