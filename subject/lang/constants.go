package lang

// Constants are the values with which a source may compare its inputs.
type Constants struct {
	// Numbers holds its literals, their products such as 24*60*60, and those within its strings and its awk programs.
	Numbers []float64
	// Words holds its short strings, and the plain parts of its patterns.
	Words []string
	// Patterns holds its regular expressions, in Perl's syntax.
	Patterns []string
}
