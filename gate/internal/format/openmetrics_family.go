package format

import (
	"math"
	"slices"
	"strings"
)

// This file holds the rules of the OpenMetrics specification that Prometheus does not enforce.

// openSuffixes gives the endings that the samples of each kind of family may have.
var openSuffixes = [...][]string{
	untypedKind:        {""},
	gaugeKind:          {""},
	statesetKind:       {""},
	counterKind:        {"_total", "_created"},
	infoKind:           {"_info"},
	summaryKind:        {"", "_sum", "_count", "_created"},
	histogramKind:      {"_bucket", "_sum", "_count", "_created"},
	gaugeHistogramKind: {"_bucket", "_gsum", "_gcount"},
}

// maxExemplarLength is in characters.
const maxExemplarLength = 128

// An openFamily is the family whose lines are being read.
type openFamily struct {
	name     string
	stored   ref
	position int
	kind     familyKind
	// described says which of HELP, TYPE and UNIT have been read.
	described [3]bool
	sampled   bool
}

// An openHistogram is what has been read of one histogram at one time. Its line is 0 if none is being read.
type openHistogram struct {
	line                                  int
	bound, cumulative, count, sum         float64
	hasBucket, hasCount, hasSum, negative bool
}

const forbidden = " (Prometheus accepts this, but OpenMetrics forbids it)"

func (r *openMetricsReader) violates(format string, args ...any) { r.warn(format+forbidden, args...) }

func (r *openMetricsReader) enterFamily(name string) {
	r.endHistogram()
	position, added := r.families.names.add(name)
	if added {
		r.families.descriptions.add(description{})
	} else {
		r.violates("the family %s comes again after another; keep its lines together", excerpt(name))
	}
	r.family = openFamily{
		name: name, stored: r.series.putString(name), position: position,
		kind: r.families.descriptions.at(position).kind,
	}
	if i := strings.LastIndexByte(name, '_'); i > 0 {
		if parent, ok := r.families.lookUp(name[:i]); ok && slices.Contains(openSuffixes[parent.kind], name[i:]) {
			r.violates("%s belongs to the earlier family %s; print it with that, or rename it",
				excerpt(name), excerpt(name[:i]))
		}
	}
}

// checkClashes runs when the type of the family is known.
func (r *openMetricsReader) checkClashes() {
	for _, suffix := range openSuffixes[r.family.kind] {
		if name := r.family.name + suffix; suffix != "" && r.families.names.find(name) >= 0 {
			r.violates("%s came before its family %s; print the TYPE line first, or rename one",
				excerpt(name), excerpt(r.family.name))
		}
	}
}

// describe returns the description that a line of metadata adds to. The position is that of its keyword.
func (r *openMetricsReader) describe(name, keyword string, position int) *description {
	if name != r.family.name {
		r.enterFamily(name)
	}
	if r.family.described[position] || r.family.sampled {
		r.violates("the %s line of %s is repeated or follows a sample; print one, before the samples",
			keyword, excerpt(name))
	}
	r.family.described[position] = true
	return r.families.descriptions.at(r.family.position)
}

// enterFamilyOf makes the family of a sample the current one, and returns the rest of the sample's name.
func (r *openMetricsReader) enterFamilyOf(name string) (suffix string) {
	suffix, related := strings.CutPrefix(name, r.family.name)
	if r.family.name == "" || !related || suffix != "" && !slices.Contains(openSuffixes[r.family.kind], suffix) {
		r.enterFamily(name)
		suffix = ""
	}
	if allowed := openSuffixes[r.family.kind]; !slices.Contains(allowed, suffix) {
		r.violates("the %s %s has a sample of its own name; end the sample's name in %s, and not the family's",
			r.family.kind, excerpt(name), allowed[0])
	}
	r.family.sampled = true
	return suffix
}

func (r *openMetricsReader) checkSample(s *openSample, suffix string) {
	kind := r.family.kind
	isCount := suffix == "_bucket" || suffix == "_count" || suffix == "_gcount"
	switch {
	case isCount && (s.value < 0 || s.value != math.Trunc(s.value) || math.IsInf(s.value, 0)):
		r.violates("the count %v is not a natural number; print an integer", s.value)
	case (suffix == "_total" || suffix == "_sum") && s.value < 0,
		(suffix == "_total" || suffix == "_sum" || suffix == "_gsum") && math.IsNaN(s.value):
		r.violates("the total %s is %v; make it a gauge, or leave it out", excerpt(s.name), s.value)
	case kind == infoKind && s.value != 1:
		r.violates("the value of an info is %v; print 1", s.value)
	case kind == statesetKind && (s.value != 0 && s.value != 1 || s.find(r.family.name) < 0):
		r.violates("is not a state; give it the label %s, and the value 0 or 1", excerpt(r.family.name))
	case kind == summaryKind && suffix == "":
		if quantile := s.bound("quantile"); !(0 <= quantile && quantile <= 1) || s.value < 0 {
			r.violates("is not a quantile; give it a quantile label from 0 to 1, and a value that is not negative")
		}
	}
	if s.hasExemplar && suffix != "_total" && suffix != "_bucket" {
		r.violates("has an exemplar; print those only for a counter's total or a bucket")
	}
	if s.exemplarLength > maxExemplarLength {
		r.violates("the labels of the exemplar have more than %d characters; shorten them", maxExemplarLength)
	}
	if len(openSuffixes[kind]) > 1 {
		r.enterMetric(s)
	}
	if kind == histogramKind || kind == gaugeHistogramKind {
		r.addToHistogram(s, suffix)
	}
}

// bound returns the number in a label, or NaN.
func (s *openSample) bound(name string) float64 {
	if i := s.find(name); i >= 0 {
		if bound, ok := parsePrometheusFloat(s.labels[i].value); ok {
			return bound
		}
	}
	return math.NaN()
}

// enterMetric notes which metric of its family a sample belongs to.
func (r *openMetricsReader) enterMetric(s *openSample) {
	kind := r.family.kind
	labels := slices.DeleteFunc(slices.Clone(s.labels), func(l label) bool {
		return kind.folds() && l.name == kind.boundLabel()
	})
	metric, added := r.metrics.add(scoped(r.family.position, labelIdentity(labels)))
	if !added && metric != r.lastMetric {
		r.violates("comes after a sample with other labels; keep together the samples that share their labels")
	}
	if !added && metric == r.lastMetric && s.time != r.lastTime && (s.time < r.lastTime || r.lastTime == untimed) {
		r.violates("has another timestamp than the rest of its metric; give all its samples the same")
	}
	if metric != r.lastMetric || s.time != r.lastTime {
		r.endHistogram()
	}
	r.lastMetric, r.lastTime = metric, s.time
}

func (r *openMetricsReader) addToHistogram(s *openSample, suffix string) {
	h := &r.histogram
	h.line = r.number
	switch suffix {
	case "_count", "_gcount":
		h.count, h.hasCount = s.value, true
	case "_sum", "_gsum":
		h.sum, h.hasSum = s.value, true
	case "_bucket":
		bound := s.bound("le")
		if math.IsNaN(bound) || math.IsInf(bound, 1) && s.labels[s.find("le")].value != "+Inf" {
			r.violates("the bucket has no valid le label; give it a number, or +Inf")
		} else if h.hasBucket && (bound <= h.bound || s.value < h.cumulative) {
			r.violates("the bucket has a lower bound or count than the one before; sort them, and count cumulatively")
		}
		h.bound, h.cumulative, h.hasBucket, h.negative = bound, s.value, true, h.negative || bound < 0
	}
}

func (r *openMetricsReader) endHistogram() {
	switch h := r.histogram; {
	case h.line == 0:
	case !math.IsInf(h.bound, 1):
		r.warnAt(h.line, `the histogram does not end in a bucket with le="+Inf"; add one`+forbidden)
	case h.hasCount && h.count != h.cumulative:
		r.warnAt(h.line, "the histogram's count differs from its +Inf bucket; print the same number"+forbidden)
	case h.hasCount != h.hasSum:
		r.warnAt(h.line, "the histogram has only one of a sum and a count; print both or neither"+forbidden)
	case h.hasSum && h.negative && r.family.kind == histogramKind:
		r.warnAt(h.line, "the histogram has a sum and a negative bound; leave out its sum and count"+forbidden)
	case h.sum < 0 && !h.negative && r.family.kind == gaugeHistogramKind:
		r.warnAt(h.line, "the histogram has a negative sum and no negative bound; add such a bucket"+forbidden)
	}
	r.histogram = openHistogram{}
}
