package format

import (
	"fmt"
	"iter"
	"strings"
)

// An Outline is the part of a document that must agree with a script's other outputs: the fields that a Munin config
// declares, and the kinds of value that a fetch gives them. It does not keep its document in memory.
type Outline struct {
	config bool
	// graphs names the multigraph sections. The first, "", is what comes before any.
	graphs stringSet
	// names is scoped by graph, and gives positions in fields.
	names  stringSet
	fields column[outlineField]
}

type outlineField struct {
	// These are the lines of the first value, the first that is not an integer, and the first with a minus sign.
	// Each is 0 if there is no such value.
	valueLine, fractionLine, negativeLine int32

	declared, hasUntimedValue bool
	kind                      rrdType
}

// Problem is a value that does not agree with the config.
type Problem struct {
	// Line is in the output that holds the value.
	Line int
	// Text gives the cause and what to do.
	Text string
	// Warning is true if the value may be stored all the same.
	Warning bool
}

func (p Problem) Error() string { return fmt.Sprintf("line %d: %s", p.Line, p.Text) }

// IsConfig reports whether the output describes its fields, as Munin's `config` does. It is false for nil.
func (o *Outline) IsConfig() bool { return o != nil && o.config }

// Check returns at most ten problems that the values of fetch have with config, failures first. It returns none
// if config is not a config, or if fetch is nil or is itself a config, which Parse has checked.
func (o *Outline) Check(fetch *Outline) []Problem {
	if !o.IsConfig() || fetch == nil || fetch.config {
		return nil
	}
	var failures, warnings []Problem
	for problem := range o.problems(fetch) {
		if !problem.Warning {
			failures = append(failures, problem)
		} else if len(warnings) < maxFindings {
			warnings = append(warnings, problem)
		}
		if len(failures) == maxFindings {
			break
		}
	}
	return append(failures, warnings[:min(len(warnings), maxFindings-len(failures))]...)
}

// field returns a field, which it creates if it is new.
func (o *Outline) field(graph int, name string) (position int, field *outlineField) {
	position, added := o.names.add(scoped(graph, storedName(name)))
	if added {
		o.fields.add(outlineField{})
	}
	return position, o.fields.at(position)
}

func (f *outlineField) noteValue(line int, text string) {
	note := func(first *int32, applies bool) {
		if applies && *first == 0 {
			*first = int32(line)
		}
	}
	digits, negative := strings.CutPrefix(text, "-")
	note(&f.valueLine, true)
	note(&f.fractionLine, !strings.HasPrefix(text, "U") && !allDigits(digits))
	note(&f.negativeLine, negative)
}

func (o *Outline) describe(field int) string {
	graph, name := unscoped(o.names.at(field))
	if graph == 0 {
		return "the field " + excerpt(name)
	}
	return fmt.Sprintf("the field %s of the graph %s", excerpt(name), excerpt(o.graphs.at(graph)))
}

// declaration returns the config of a field, or nil.
func (o *Outline) declaration(graph int, name string) *outlineField {
	if i := o.names.find(scoped(graph, name)); graph >= 0 && i >= 0 && o.fields.at(i).declared {
		return o.fields.at(i)
	}
	return nil
}

// problems compares the values of fetch with the config o. The two are the same for a dirtyconfig.
func (o *Outline) problems(fetch *Outline) iter.Seq[Problem] {
	return func(yield func(Problem) bool) {
		var inSections *stringSet
		for i := range fetch.fields.length {
			values := fetch.fields.at(i)
			if values.valueLine == 0 {
				continue
			}
			graph, name := unscoped(fetch.names.at(i))
			declared := o.declaration(o.graphs.find(fetch.graphs.at(graph)), name)
			line, advice, warning := values.valueLine, "", false
			if declared == nil && graph == 0 && inSections == nil {
				inSections = o.fieldsOfTopGraphs()
			}
			switch {
			case declared != nil:
				line, advice = values.disagreement(declared.kind)
			case o == fetch:
				advice, warning = "has a value and no config, so the master logs an error; give it a label", true
			case graph == 0 && inSections.find(name) >= 0,
				isTopGraph(fetch.graphs.at(graph)) && o.declaration(0, name) != nil:
				// What comes before any multigraph line belongs to the graph that has the plugin's installed name.
				advice, warning = "is in another section in the config, so the master drops its value unless the "+
					"plugin is named after that graph; print the same multigraph line in both", true
			default:
				advice = "is not in the config, so the master drops its value; give it a label there"
			}
			if advice != "" && !yield(Problem{int(line), fetch.describe(i) + " " + advice, warning}) {
				return
			}
		}
	}
}

func isTopGraph(name string) bool { return name != "" && !strings.Contains(name, ".") }

func (o *Outline) fieldsOfTopGraphs() *stringSet {
	names := &stringSet{}
	for i := range o.fields.length {
		if graph, name := unscoped(o.names.at(i)); o.fields.at(i).declared && isTopGraph(o.graphs.at(graph)) {
			names.add(name)
		}
	}
	return names
}

// disagreement returns the first value that RRDtool rejects for a field of this type. The advice is "" for none.
func (f *outlineField) disagreement(kind rrdType) (line int32, advice string) {
	switch {
	case (kind == counterType || kind == deriveType) && f.fractionLine != 0:
		return f.fractionLine, "is a " + rrdTypes[kind] + ", so RRDtool stores nothing for a value with a point, " +
			"an exponent or a plus sign; print an integer"
	case kind == counterType && f.negativeLine != 0:
		return f.negativeLine, "is a COUNTER, so RRDtool stores nothing for a negative value; print U, or use DERIVE"
	}
	return 0, ""
}
