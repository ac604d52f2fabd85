package format

import (
	"strings"
)

var nagiosFormat = Format{
	Name: "nagios", StatusExits: []int{0, 1, 2}, parse: parseNagios, allowsBOM: true, certain: startsWithStatus,
	// The status word is only a custom. Nagios goes by the exit code.
	possible: startsLike(`^[^|\n]+\|[ \t]*('[^'\n]+'|[^\s'=|]+)=[-+.\dU]`),
}

// maxPluginOutput is MAX_PLUGIN_OUTPUT_LENGTH of Nagios Core. Naemon and Icinga 2 have no such limit.
const maxPluginOutput = 8192

func parseNagios(text string, o Options) (*Document, error) {
	r := nagiosReader{series: newSeriesList(text), exit: o.Exit}
	if err := r.each(text, r.line); err != nil {
		return nil, err
	}
	document := r.series.document(r.warnings)
	summary, _, _ := strings.Cut(text, "|")
	document.Empty = document.Empty && blank(summary)
	return document, nil
}

type nagiosReader struct {
	lineReader
	series *seriesList
	exit   *int
	// offset is where the next line begins.
	offset int
	// hasStatus is true after the status line, and inPerfdata after a | in the long text.
	hasStatus, inPerfdata bool
}

func (r *nagiosReader) line(line string) error {
	r.offset += len(line) + 1
	text, perfdata, piped := strings.Cut(line, "|")
	switch {
	case blank(line):
		if !r.hasStatus {
			r.warn("is blank, so Nagios Core shows no status text, though Naemon does; print the status first")
		}
		return nil
	case !r.hasStatus:
		r.hasStatus = true
		if err := r.checkStatus(text); err != nil {
			return err
		}
	case !r.inPerfdata:
		r.inPerfdata = piped
	case piped && !isQuotedPipe(text, line):
		r.warn("has performance data after a further |, which only Icinga 2 reads; " +
			"for Nagios and Naemon, put all of it after one |")
	case startsAsPerfdata(line):
		perfdata = line
	default:
		r.warn("is text after the performance data, which only Icinga 2 reads as text; " +
			"for Nagios and Naemon, print it before the |")
	}
	return readPerfdata(perfdata, r.add)
}

func startsAsPerfdata(line string) bool {
	_, _, ok := cutPerfLabel(strings.TrimSpace(line))
	return ok
}

// isQuotedPipe reports whether the first | of line, which follows before, is part of a quoted label.
func isQuotedPipe(before, line string) bool {
	return strings.Count(before, "'")%2 == 1 && readPerfdata(line, func(string, string, any, int) {}) == nil
}

func (r *nagiosReader) add(label, measure string, value any, following int) {
	if end := r.offset - 1 - following; end > maxPluginOutput {
		r.warn("performance data goes past byte 8192, where Nagios Core may cut the output; " +
			"print less, or put it on the first line")
	}
	name := r.series.putString(label)
	r.series.add(nullRef, sample{name, emptyObjectRef, r.series.putValue(value)})
	if measure != "" {
		r.series.units.add(unit{name, r.series.putString(measure)})
	}
}
