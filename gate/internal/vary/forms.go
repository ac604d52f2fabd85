package vary

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/sample"
)

// This file holds the kinds in which an input has its usual data in another form, or lacks a part of it.

// spliced returns the trial in which the sample of an input is changed.
func (in *input) spliced(what string, splices ...sample.Splice) Trial {
	change := replaced{map[string]string{string(in.data): string(in.sample().Apply(splices...))}}
	return in.try(what, experiment.Reply{Change: change, Valid: true})
}

// exponent is for a source that prints all the digits of a fraction, and so may print a small one with an exponent.
func exponent(in *input) []Trial {
	const manyDecimals = 4
	var splices []sample.Splice
	for i, f := range in.fields() {
		isBare := in.sample().Format == sample.JSON && !f.Quoted
		if decimals := decimalsOf(f.Text); f.Kind == sample.Measure && f.Value() != 0 && !in.isKernels() &&
			(decimals >= manyDecimals || decimals > 0 && isBare) {
			splices = append(splices, in.sample().Set(i, strconv.FormatFloat(f.Value(), 'e', -1, 64)))
		}
	}
	if len(splices) == 0 {
		return nil
	}
	return []Trial{in.spliced("wrote its fractions with an exponent, as in "+strings.TrimSpace(splices[0].Text), splices...)}
}

// extraColumn is for a file with long rows of counters, to which new kernels add, and for a table whose columns have names.
func extraColumn(in *input) []Trial {
	fields := in.fields()
	const many = 10
	isOpenEnded := len(fields) > 0 && (fields[0].Kind == sample.Heading || in.Class == experiment.File && fields[len(fields)-1].Column >= many)
	if splices := in.sample().AddColumn(); isOpenEnded && len(splices) > 0 && len(in.File.Then) == 0 {
		return []Trial{in.spliced("had one more column at the end, as a later version may", splices...)}
	}
	return nil
}

func reordered(in *input) []Trial {
	if splices, first, second := in.sample().SwapColumns(); len(splices) > 0 && in.fields() != nil && !in.isKernels() {
		return []Trial{in.spliced(fmt.Sprintf("had the columns %s and %s in the other order", quote.Clip(first),
			quote.Clip(second)), splices...)}
	}
	return nil
}

func otherExit(in *input) (trials []Trial) {
	if in.Class != experiment.Program || in.failed || in.summary || len(in.data) == 0 {
		return nil
	}
	for _, status := range []int{1, 2} {
		trials = append(trials, in.try(fmt.Sprintf("printed the usual, and exited %d", status), experiment.Reply{Status: status}))
	}
	return trials
}

// notAvailable is for the measurements of a program or a service, which may not know one.
func notAvailable(in *input) (trials []Trial) {
	done := map[string]bool{}
	for i, f := range in.fields() {
		place := fmt.Sprint(f.Column, f.Key)
		if !f.Kind.IsQuantity() || done[place] || in.Class == experiment.File || in.sample().Format == sample.JSON && !f.Quoted ||
			in.sample().Format == sample.Pairs && !holdsWord(in.Source, f.Key) || len(trials) == maxEach {
			continue
		}
		done[place] = true
		text := "N/A"
		if f.Quoted {
			text = `"N/A"`
		}
		trials = append(trials, in.spliced("gave N/A for "+quote.Clip(f.Label), in.sample().SetWhole(i, text)))
	}
	return trials
}

// leftOut is for each line or key that the code names.
func leftOut(in *input) (trials []Trial) {
	if len(in.fields()) < 2 {
		return nil
	}
	done := map[string]bool{"": true}
	parts := in.sample().Parts()
	for _, part := range parts {
		if !part.IsItem && len(parts) > 1 && !done[part.Name] && len(trials) < 2*maxEach && holdsWord(in.Source, part.Name) {
			done[part.Name] = true
			trials = append(trials, in.spliced("left out "+quote.Clip(part.Name), part.Remove))
		}
	}
	return trials
}
