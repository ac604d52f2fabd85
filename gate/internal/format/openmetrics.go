package format

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

var openMetricsFormat = Format{
	Name: "openmetrics", parse: parseOpenMetrics, certain: isOnlyOpenMetrics, preferred: endsWithEOF,
}

const eofLine = "# EOF"

func endsWithEOF(raw []byte) bool { return bytes.HasSuffix(bytes.TrimSpace(raw), []byte("\n"+eofLine)) }

// isOnlyOpenMetrics leaves to the Prometheus format whatever that can read, since plans rely on that guess.
func isOnlyOpenMetrics(raw []byte) bool {
	if !endsWithEOF(raw) || !hasFamilyComment(raw) {
		return false
	}
	_, err := parseAs(&prometheusFormat, raw, Options{})
	return err != nil
}

// parseOpenMetrics fails what Prometheus rejects or drops, and warns of what only the specification forbids.
func parseOpenMetrics(text string, o Options) (*Document, error) {
	r := openMetricsReader{series: newSeriesList(text), families: &familyTable{}}
	r.families.series = r.series
	if err := r.each(text, r.line); err != nil {
		return nil, err
	}
	if text != "" && !r.ended {
		return nil, atLine(r.number, errors.New(`the output does not end with "# EOF", so Prometheus rejects `+
			"all of it; print that as the last line"))
	}
	r.endHistogram()
	document := r.series.document(r.warnings)
	document.families = r.families
	if o.Textfile {
		asTextfile, err := parsePrometheus(text, o)
		if err != nil {
			return nil, fmt.Errorf("%w (node_exporter reads a .prom file in the prometheus format)", err)
		}
		document.families = asTextfile.families
	}
	return document, nil
}

type openMetricsReader struct {
	lineReader
	series   *seriesList
	families *familyTable
	points   pointLog
	ended    bool

	family    openFamily
	histogram openHistogram
	// metrics holds the identity of each metric of a family whose metrics have several samples.
	metrics    stringSet
	lastMetric int
	lastTime   float64
}

// untimed stands for the time of a sample that has no timestamp.
const untimed = -math.MaxFloat64

// latestLikelyTime is in seconds, and thousands of years away. A larger timestamp is in milliseconds.
const latestLikelyTime = 1e11

func (r *openMetricsReader) line(line string) error {
	switch {
	case r.ended:
		return errors.New(`follows "# EOF", so Prometheus rejects the whole output; print nothing after that line`)
	case line == eofLine:
		r.ended = true
		return nil
	case strings.HasSuffix(line, "\r") && !strings.HasPrefix(line, "# HELP "):
		return errCRLF
	case blank(line):
		return errors.New("is blank, which OpenMetrics does not allow; leave it out")
	case line[0] == '#':
		return r.metadata(line)
	}
	s, err := readOpenSample(line)
	if err != nil {
		return err
	}
	return r.sample(&s)
}

func (r *openMetricsReader) sample(s *openSample) error {
	labels, repeat := r.series.putLabels(s.labels)
	if repeat >= 0 {
		return fmt.Errorf("the label %s is repeated; print it once", excerpt(s.labels[repeat].name))
	}
	if s.find("__name__") >= 0 {
		return errors.New(`the label name "__name__" is reserved for the metric's name; rename the label`)
	}
	if s.quoted {
		r.warnOfQuotes()
	}
	if s.time > latestLikelyTime {
		r.warn("the timestamp is thousands of years away, so Prometheus drops the sample; print seconds, " +
			"not milliseconds")
	}
	suffix := r.enterFamilyOf(s.name)
	r.series.add(r.family.stored, sample{r.series.putString(s.name), labels, r.series.putFloat(s.value)})
	r.checkSample(s, suffix)
	// Prometheus takes le="1" and le="1.0" for one series.
	if at := s.find(r.family.kind.boundLabel()); at >= 0 && r.family.kind.folds() {
		if bound, ok := parsePrometheusFloat(s.labels[at].value); ok {
			s.labels[at].value = strconv.FormatFloat(bound, 'g', -1, 64)
		}
	}
	before, repeated := r.points.add(s.name, s.labels, sighting{s.time, int32(r.number)})
	if repeated && before.time >= s.time && (s.time != untimed || before.time == untimed) {
		return fmt.Errorf("the series %s is repeated from line %d with no later timestamp, so Prometheus drops it; "+
			"tell them apart with a label", printable(s.name+labelIdentity(s.labels)), before.line)
	}
	if repeated && (s.time == untimed || before.time == untimed) {
		r.violates("only one of this sample and that of line %d has a timestamp; give both one", before.line)
	}
	return nil
}

func (r *openMetricsReader) warnOfQuotes() {
	r.warn("has a name in quotes, which only Prometheus 3 reads; use letters, digits and underscores")
}

// metadata reads a HELP, TYPE or UNIT line.
func (r *openMetricsReader) metadata(line string) error {
	keyword, rest, _ := strings.Cut(strings.TrimPrefix(line, "# "), " ")
	position := slices.Index([]string{"HELP", "TYPE", "UNIT"}, keyword)
	if position < 0 {
		return fmt.Errorf("%s is a comment, which OpenMetrics does not allow; "+
			"print only # HELP, # TYPE, # UNIT and # EOF", excerpt(line))
	}
	name, rest, quoted := cutOpenName(rest, true)
	argument, spaced := strings.CutPrefix(rest, " ")
	if name == "" || !spaced {
		return fmt.Errorf("%s is not # %s NAME TEXT; print a valid name, with one space on each side",
			excerpt(line), keyword)
	}
	if quoted {
		r.warnOfQuotes()
	}
	d := r.describe(name, keyword, position)
	switch keyword {
	case "HELP":
		d.help = r.series.putString(argument)
	case "UNIT":
		if argument != "" && !strings.HasSuffix(name, "_"+argument) {
			return fmt.Errorf("the name %s does not end in its unit; add %s to it",
				excerpt(name), excerpt("_"+argument))
		}
		d.unit = r.series.putString(argument)
	default:
		kind := slices.Index(kindNames, argument)
		if argument == "unknown" {
			kind = int(untypedKind)
		} else if kind <= int(untypedKind) {
			return fmt.Errorf("unknown metric type %s; use counter, gauge, histogram, gaugehistogram, summary, info, "+
				"stateset or unknown", excerpt(argument))
		}
		d.kind, d.typed, r.family.kind = familyKind(kind), true, familyKind(kind)
		r.checkClashes()
	}
	if (d.kind == infoKind || d.kind == statesetKind) && d.unit != nullRef && d.unit != emptyStringRef {
		r.violates("a family of the type %s has a unit; leave the UNIT line out", d.kind)
	}
	return nil
}
