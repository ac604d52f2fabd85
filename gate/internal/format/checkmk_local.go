package format

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// A localCheck is one line of the section local: STATE SERVICE METRICS TEXT.
type localCheck struct {
	state, service, metrics, text string
	interval                      string // that of cached(), if it has one
	padded                        bool   // there are several spaces before its service or its metrics
}

// A localMetric is one name=value of a local check, with the state that its levels give it.
type localMetric struct {
	name  string
	value float64
	state int64
}

// localLine adds a series for the state of the service, and one for each of its metrics.
func (r *checkmkReader) localLine(line string) error {
	// Checkmk splits the line as in any section, and joins the fields again.
	check, err := readLocalCheck(strings.Join(slices.Collect(r.section.fields(line)), " "))
	if err != nil && r.hasHeader && !r.pastHeader {
		r.warn("comes before the first header, so Checkmk ignores it or adds it to another plugin's section; " +
			"print it on stderr")
		return nil
	} else if err != nil {
		return err
	}
	if strings.HasPrefix(check.text, `\n`) {
		return errors.New(`its text starts with \n, which leaves no summary and crashes the check; ` +
			"print a summary before the details")
	}
	if check.interval != "" && strings.Trim(check.interval, "0") == "" {
		r.warn("has a cache interval of 0, by which some versions of Checkmk divide, and lose every local check; " +
			"print the real interval")
	}
	if check.padded {
		r.warn("has several spaces between its fields, which older versions of Checkmk reject; use single spaces")
	}
	if _, added := r.services.add(scoped(r.hostNumber, check.service)); !added {
		r.warn("the service %s is repeated, and Checkmk keeps only the last; give each its own name",
			excerpt(check.service))
	}
	if check.text == "" && (check.metrics == "-" || check.state != "0" && check.state != "P") {
		r.warn("has no text, so Checkmk does not show its state; print some after the metrics")
	}
	service, state := r.series.putString(check.service), int64(0)
	r.series.add(r.local, sample{service, r.hostLabels, nullRef})
	stateCell := r.series.rows.length - 1
	if check.metrics != "-" {
		if state, err = r.addMetrics(check.metrics, service); err != nil {
			return err
		}
	}
	if check.state != "P" {
		state = int64(check.state[0] - '0')
	}
	*r.series.rows.at(stateCell) = r.series.putValue(state)
	return nil
}

func readLocalCheck(line string) (c localCheck, err error) {
	rest := line
	if inside, ok := strings.CutPrefix(line, "cached("); ok {
		times, after, _ := strings.Cut(inside, ")")
		if made, interval, _ := strings.Cut(times, ","); allDigits(made) && allDigits(interval) {
			rest, c.interval = after, interval
		}
	}
	c.state, rest, _ = strings.Cut(strings.TrimLeft(rest, " "), " ")
	if len(c.state) != 1 || !strings.Contains("0123P", c.state) {
		return c, fmt.Errorf("%s is not a local check, which begins with 0, 1, 2, 3 or P and a space; "+
			"print other data under a header such as <<<name>>>", excerpt(line))
	}
	c.padded = strings.HasPrefix(rest, " ")
	rest = strings.TrimLeft(rest, " ")
	end := " "
	if strings.HasPrefix(rest, `"`) || strings.HasPrefix(rest, "'") {
		end, rest = rest[:1]+" ", rest[1:]
	}
	c.service, rest, _ = strings.Cut(rest, end)
	c.padded = c.padded || strings.HasPrefix(rest, " ")
	c.metrics, c.text, _ = strings.Cut(strings.TrimLeft(rest, " "), " ")
	c.text = strings.TrimLeft(c.text, " ")
	if c.service == "" || c.metrics == "" || strings.ContainsAny(c.service, `"'`) {
		return c, fmt.Errorf("%s is not STATE SERVICE METRICS TEXT; use - for no metrics, "+
			"and quotes only around a name with spaces", excerpt(line))
	}
	return c, nil
}

// addMetrics returns the worst state that the levels of the metrics give.
func (r *checkmkReader) addMetrics(metrics string, service ref) (state int64, err error) {
	// The labels refer to strings that are already stored, which saves a copy of the host for each service.
	object := r.series.open()
	object.addKey("service")
	object.add(service)
	if r.host != "" {
		object.addKey("host")
		object.add(r.hostRef)
	}
	labels := object.closeObject()
	for entry := range strings.SplitSeq(metrics, "|") {
		metric, err := r.readMetric(entry)
		if err != nil {
			return 0, err
		}
		r.series.add(r.local, sample{r.series.putString(metric.name), labels, r.series.putFloat(metric.value)})
		state = max(state, metric.state)
	}
	return state, nil
}

// readMetric reads name=value;warn;crit;min;max, where a level is upper or lower:upper.
func (r *checkmkReader) readMetric(entry string) (m localMetric, err error) {
	name, rest, paired := strings.Cut(entry, "=")
	if !paired {
		return m, fmt.Errorf("the metric %s is not name=value; print - if there are no metrics, "+
			"and put a service name with spaces in double quotes", excerpt(entry))
	}
	if name == "" || strings.ContainsAny(name, `:/\`) {
		return m, fmt.Errorf(`the metric name %s is one that Checkmk does not record; use one with no : / or \`,
			excerpt(name))
	}
	value, rest, _ := strings.Cut(rest, ";")
	m = localMetric{name: name, value: r.metricValue(value)}
	for _, state := range []int64{1, 2} {
		var level string
		level, rest, _ = strings.Cut(rest, ";")
		lower, upper, ranged := strings.Cut(level, ":")
		if !ranged {
			lower, upper = "", level
		}
		if low, high := r.level(lower), r.level(upper); m.value < low || m.value >= high {
			m.state = state
		}
	}
	return m, nil
}

// metricValue reads the number that text begins with. Checkmk ignores a unit, and takes anything else for 0.
func (r *checkmkReader) metricValue(text string) float64 {
	if value, ok := pythonFloat(text); ok {
		return value
	}
	length := decimalLength(text)
	value, _ := pythonFloat(text[:length])
	if length == 0 || strings.ContainsAny(text[length:], ",0123456789") {
		r.warn("Checkmk reads the value %s as %v; print a number with a decimal point, and | between metrics",
			excerpt(text), value)
	}
	return value
}

// level returns NaN, which no value crosses, where there is no level.
func (r *checkmkReader) level(text string) float64 {
	if value, ok := pythonFloat(text); ok {
		return value
	}
	if text != "" {
		r.warn("Checkmk ignores the level %s; print a number with no unit, or LOWER:UPPER", excerpt(text))
	}
	return math.NaN()
}
