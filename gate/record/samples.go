package record

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gate/gate/gate/plan"
)

// This file decides what goes into a sample, and names it.

// sample returns a file with a name that is safe and not yet taken.
func (d *drafter) sample(name string, data []byte) plan.Sample {
	return plan.Sample{Path: filepath.Join(d.Samples, d.freeName(name)), Data: data}
}

// content puts data in the plan if it fits there, and else in a sample.
func (d *drafter) content(name string, data []byte) *plan.Content {
	if d.fitsInPlan(data) {
		return plan.Text(string(data))
	}
	return &plan.Content{Sample: d.sample(name, data)}
}

// answer is content for what a program or a service gave. It replaces the secrets, and is nil if there is no data.
func (d *drafter) answer(name string, data []byte) *plan.Content {
	if len(data) == 0 {
		return nil
	}
	return d.content(name, d.secrets.Answer(data))
}

func (d *drafter) freeName(name string) string {
	const longest = 80
	name = string(d.secrets.Answer([]byte(name)))
	name = strings.Join(strings.FieldsFunc(name, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '.' && r != '_'
	}), "-")
	extension := filepath.Ext(name)
	if len(extension) > len(".jsonl") || len(extension) < 2 {
		extension = ""
	}
	stem := cmp.Or(strings.Trim(strings.TrimSuffix(name, extension), ".-"), "sample")
	stem = stem[:min(len(stem), longest)]
	name = stem + extension
	// Some file systems do not tell letter cases apart.
	for first := strings.ToLower(name); d.taken[strings.ToLower(name)] > 0; {
		d.taken[first]++
		name = fmt.Sprint(stem, "-", d.taken[first], extension)
	}
	d.taken[strings.ToLower(name)] = 1
	return name
}

// fitsInPlan reports whether a sample reads well inside the plan, and is as private there.
func (d *drafter) fitsInPlan(data []byte) bool {
	const longest = 160
	if d.SharedPlan {
		return len(data) == 0
	}
	return len(data) <= longest && utf8.Valid(data) && !bytes.ContainsFunc(data, func(r rune) bool {
		return !unicode.IsPrint(r) && r != '\n' && r != '\r' && r != '\t'
	})
}
