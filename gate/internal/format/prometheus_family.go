package format

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A familyKind is the argument of a TYPE line, as a position in kindNames.
type familyKind uint8

const (
	untypedKind familyKind = iota
	summaryKind
	histogramKind
	gaugeHistogramKind
	counterKind
	gaugeKind
	// Only OpenMetrics has the kinds from here on.
	infoKind
	statesetKind
)

var kindNames = []string{"untyped", "summary", "histogram", "gaugehistogram", "counter", "gauge", "info", "stateset"}

func (k familyKind) String() string { return kindNames[k] }

// folds reports whether consumers fold several lines of such a family into one metric.
func (k familyKind) folds() bool { return summaryKind <= k && k <= gaugeHistogramKind }

// suffixes lists the endings that make a name a part of such a family.
func (k familyKind) suffixes() []string {
	switch {
	case k == summaryKind:
		return memberSuffixes[:2]
	case k.folds():
		return memberSuffixes
	}
	return nil
}

var memberSuffixes = []string{"_sum", "_count", "_bucket"}

func (k familyKind) boundLabel() string {
	if k == summaryKind {
		return "quantile"
	}
	return "le"
}

// A familyTable holds the families that a HELP or TYPE line names.
type familyTable struct {
	names        stringSet
	descriptions column[description]
	series       *seriesList
}

type description struct {
	// help is nullRef if there is no HELP line, and unit if there is no UNIT line, which only OpenMetrics has.
	help, unit ref
	kind       familyKind
	typed      bool
}

func (t *familyTable) lookUp(name string) (d description, ok bool) {
	if i := t.names.find(name); i >= 0 {
		return *t.descriptions.at(i), true
	}
	return description{}, false
}

func cutSuffix(name string) (stem, suffix string) {
	if i := strings.LastIndexByte(name, '_'); i > 0 && slices.Contains(memberSuffixes, name[i:]) {
		return name[:i], name[i:]
	}
	return name, ""
}

// resolve returns the family that a name belongs to at this point of the output.
func (r *prometheusReader) resolve(name string) (family string, kind familyKind) {
	own, described := r.families.lookUp(name)
	if stem, suffix := cutSuffix(name); suffix != "" && !described && r.sampled.find(name) < 0 {
		if parent, _ := r.families.lookUp(stem); slices.Contains(parent.kind.suffixes(), suffix) {
			return stem, parent.kind
		}
	}
	return name, own.kind
}

// comment reads what follows a #.
func (r *prometheusReader) comment(text string) error {
	keyword, text := cutWord(text)
	if keyword != "HELP" && keyword != "TYPE" {
		return nil
	}
	name, rest, err := r.cutCommentName(text)
	if err != nil || rest == "" {
		return err
	}
	argument := trimBlanks(rest)
	if name == "" || argument == rest {
		return errMalformed
	}
	family, kind := r.resolve(name)
	position, added := r.families.names.add(family)
	if added {
		r.families.descriptions.add(description{})
	}
	r.lastKind = kind
	switch d := r.families.descriptions.at(position); {
	case argument == "":
		return nil
	case keyword == "HELP":
		return r.help(family, d, argument)
	default:
		return r.kind(family, d, argument)
	}
}

func (r *prometheusReader) cutCommentName(text string) (name, rest string, err error) {
	if skipDigits(text, 0) > 0 {
		return "", "", errMalformed
	}
	end := bareNameLength(text)
	if !strings.HasPrefix(text[end:], `"`) {
		return text[:end], text[end:], nil
	}
	r.warnOfQuotes()
	name, rest, err = cutQuoted(text[end:])
	return text[:end] + name, rest, err
}

func (r *prometheusReader) help(family string, d *description, text string) error {
	if d.help != nullRef {
		return fmt.Errorf("second HELP line for metric name %s; print one for each family", excerpt(family))
	}
	for rest := text; strings.Contains(rest, `\`); rest = rest[1:] {
		_, rest, _ = strings.Cut(rest, `\`)
		if rest == "" || !strings.Contains(`\n"`, rest[:1]) {
			return errors.New(`invalid escape sequence in the HELP text; write a backslash as \\`)
		}
		if rest[0] == '"' {
			r.warn(`the HELP text holds \", so node_exporter 1.5 rejects the whole output; leave the backslash out`)
		}
	}
	d.help = r.series.putString(text)
	return nil
}

func (r *prometheusReader) kind(family string, d *description, text string) error {
	if d.typed || r.sampled.find(family) >= 0 {
		return fmt.Errorf("second TYPE line for metric name %s, or TYPE reported after samples; "+
			"print one, before the family's samples", excerpt(family))
	}
	i := slices.IndexFunc(kindNames[:infoKind], func(name string) bool { return strings.EqualFold(name, text) })
	if strings.EqualFold(text, "gauge_histogram") {
		i = int(gaugeHistogramKind)
	}
	if i < 0 {
		return fmt.Errorf("unknown metric type %s; use counter, gauge, histogram, summary or untyped", excerpt(text))
	}
	d.kind, d.typed, r.lastKind = familyKind(i), true, familyKind(i)
	const advice = "the type %s is not part of the text format, and node_exporter cannot serve it; use histogram"
	if strings.EqualFold(text, gaugeHistogramKind.String()) {
		return r.textfileFault(advice, text)
	}
	if d.kind == gaugeHistogramKind {
		// With this spelling, node_exporter 1.5 serves the parts as untyped families.
		r.warn(advice, text)
	}
	return nil
}

// fold checks the sample in r.selector as a part of a histogram or summary. It returns the name and labels that
// the sample has after a consumer has folded the family and written it out again.
func (r *prometheusReader) fold(family string, kind familyKind, value float64) (string, []label, error) {
	name, labels, boundLabel := r.selector.name, r.selector.labels, kind.boundLabel()
	suffix := name[len(family):]
	at := slices.IndexFunc(labels, func(l label) bool { return l.name == boundLabel })
	bound := math.NaN()
	if at >= 0 {
		var ok bool
		if bound, ok = parsePrometheusFloat(labels[at].value); !ok {
			return "", nil, fmt.Errorf("expected float as value for '%s' label, got %s",
				boundLabel, excerpt(labels[at].value))
		}
	}
	switch isTotal := suffix == "_sum" || suffix == "_count"; {
	case isTotal && at >= 0:
		r.warn("%s has the label %s, which node_exporter drops there; leave it out", excerpt(name), boundLabel)
		labels = slices.Delete(labels, at, at+1)
	case isTotal:
	case math.IsNaN(bound):
		return "", nil, fmt.Errorf("%s is part of a %s but has no number as its %s label, so its value is dropped; "+
			"add the label, or make the family a gauge", excerpt(name), kind, boundLabel)
	default:
		// Adding zero turns -0 into 0.
		labels[at].value = strconv.FormatFloat(bound+0, 'g', -1, 64)
		if kind != summaryKind && suffix == "" {
			name, suffix = name+"_bucket", "_bucket"
			r.warn("node_exporter serves this sample as %s; give it that name", excerpt(name))
		}
	}
	if suffix == "_count" || suffix == "_bucket" {
		return name, labels, r.checkCount(kind, value)
	}
	return name, labels, nil
}

func (r *prometheusReader) checkCount(kind familyKind, value float64) error {
	if value < 0 && kind != summaryKind {
		return fmt.Errorf("%v is a negative count for a histogram; print a number of observations", value)
	}
	if value < 0 || value != math.Trunc(value) || value >= 1<<64 {
		r.warn("the count %v is not a natural number, so node_exporter serves another value; print an integer", value)
	}
	return nil
}

// checkFamilyName runs at the first sample of a family.
func (r *prometheusReader) checkFamilyName(family string, kind familyKind) error {
	other := suffixClash(family, kind, func(name string) (familyKind, bool) {
		d, _ := r.families.lookUp(name)
		return d.kind, r.sampled.find(name) >= 0
	})
	if other != "" {
		return r.textfileFault("the families %s and %s give series of one name, so node_exporter drops one of them; "+
			"print the TYPE line before all the samples, or rename one", excerpt(other), excerpt(family))
	}
	if r.textfile {
		return r.checkExporterFamily(family)
	}
	return nil
}

// suffixClash returns a family that cannot be served beside this one, such as h_sum beside the histogram h, or "".
func suffixClash(family string, kind familyKind, lookUp func(name string) (familyKind, bool)) string {
	for _, suffix := range kind.suffixes() {
		if _, ok := lookUp(family + suffix); ok {
			return family + suffix
		}
	}
	if stem, suffix := cutSuffix(family); suffix != "" {
		if parent, ok := lookUp(stem); ok && slices.Contains(parent.suffixes(), suffix) {
			return stem
		}
	}
	return ""
}
