package plan

// Vocabulary is what a plan may name. The later stages define those things, so the caller passes them in.
type Vocabulary struct {
	Formats        []string
	TextfileFormat string // the format that `textfile` implies
	// Checks holds the id of every check, and AdjustableChecks those whose severity a plan may set.
	Checks, AdjustableChecks []string
	// BasicFaultKinds are those of FaultKinds for which `faults = true` is shorthand.
	FaultKinds, BasicFaultKinds []string

	// CheckAssertion and CheckOutput say why an expression, or the keys of an output together, make no sense.
	CheckAssertion func(text string) error
	CheckOutput    func(Output) error
}
