package plan

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/tomlfile"
)

// readOutputs merges a table's outputs, key by key, into a copy of the defaults.
func (r *reader) readOutputs(t *tomlfile.Table, defaults []Output) []Output {
	outputs := slices.Clone(defaults)
	merge := func(v tomlfile.Value, kind OutputKind, path string) {
		if !v.Present() {
			return
		}
		i := slices.IndexFunc(outputs, func(o Output) bool { return o.Kind == kind && o.Path == path })
		if i < 0 {
			i, outputs = len(outputs), append(outputs, Output{Kind: kind, Name: v.Key(), Path: path})
			if path != "" {
				outputs[i].Name = quote.Path(r.home, path)
			}
		}
		r.readOutput(v.Table(), &outputs[i])
	}
	merge(t.Get("stdout"), Stdout, "")
	merge(t.Get("stderr"), Stderr, "")
	for _, entry := range t.Get("file").Table().Entries() {
		if entry.Key() == "" || strings.Contains(entry.Key(), "\x00") {
			entry.Fail(`a file output needs a path, as in [file."out/data.json"]`)
		}
		merge(entry, File, files.Absolute(r.dir, entry.Key()))
	}
	return outputs
}

func (r *reader) readOutput(t *tomlfile.Table, o *Output) {
	set(&o.Contains, t.Get("contains"), listOf(nonEmptyText))
	set(&o.Lacks, t.Get("lacks"), listOf(nonEmptyText))
	set(&o.Matches, t.Get("matches"), listOf(pattern))
	set(&o.Ignore, t.Get("ignore"), listOf(pattern))
	set(&o.Golden, t.Get("golden"), r.path)
	set(&o.SameAs, t.Get("same_as"), r.path)
	set(&o.Varies, t.Get("varies"), listOf(nonEmptyText))
	set(&o.Exact, t.Get("exact"), tomlfile.Value.Bool)
	set(&o.Shuffled, t.Get("shuffled"), listOf(oneOf(Lines, Fields, Words)))
	if within := t.Get("within"); within.Present() {
		o.Within = readRanges(within, o.Varies)
	}
	set(&o.Format, t.Get("format"), oneOf(r.words.Formats...))
	set(&o.Require, t.Get("require"), listOf(nonEmptyText))
	set(&o.Empty, t.Get("empty"), tomlfile.Value.Bool)
	set(&o.Columns, t.Get("columns"), listOf(tomlfile.Value.Name))
	set(&o.Asserts, t.Get("assert"), listOf(r.assertion))
	set(&o.Stable, t.Get("stable"), tomlfile.Value.Bool)
	set(&o.Textfile, t.Get("textfile"), tomlfile.Value.Bool)
	if o.Textfile && o.Format == "" {
		o.Format = r.words.TextfileFormat
	}
}

func readRanges(list tomlfile.Value, varies []string) []Range {
	varies = slices.Sorted(slices.Values(varies))
	name := func(v tomlfile.Value) string {
		if _, found := slices.BinarySearch(varies, v.Text()); !found {
			v.Fail("within names %q, which is not in varies; write it in the same way in both", v.Text())
		}
		return v.Text()
	}
	number := func(v tomlfile.Value) float64 {
		whole, isWhole := v.Raw().(int64)
		fraction, isFraction := v.Raw().(float64)
		if v.Present() && !isWhole && !isFraction {
			v.Fail("%s must be a number, with no quotes", v.Key())
		}
		return float64(whole) + fraction
	}
	return tomlfile.Each(list, func(v tomlfile.Value) Range {
		t := v.Table()
		r := Range{tomlfile.Each(t.Need("names"), name), number(t.Need("min")), number(t.Need("max"))}
		if !(r.Min <= r.Max) {
			v.Fail("min must not be above max")
		}
		return r
	})
}

// pattern compiles with ^ and $ matching at each line, since outputs are made of lines.
func pattern(v tomlfile.Value) *regexp.Regexp {
	compiled, err := regexp.Compile(Multiline + nonEmptyText(v))
	if err != nil {
		v.Fail("%s: %s; the syntax is RE2's, with no look-around and no back-references",
			v.Key(), strings.Replace(err.Error(), Multiline, "", 1))
	}
	return compiled
}

func (r *reader) assertion(v tomlfile.Value) Assertion {
	if err := r.words.CheckAssertion(v.Text()); err != nil {
		v.Fail("assert: %v", err)
	}
	return Assertion{Text: v.Text(), Where: r.where(v)}
}
