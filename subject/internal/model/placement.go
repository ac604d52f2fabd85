package model

// Placement is a script and its modules as they would stand once they are installed. They need not be there yet.
// Its paths are absolute, and the script's has no link in it.
type Placement struct {
	Script  string
	Source  []byte
	Modules map[string][]byte // the content of each, by its path
}

// Sources returns the script's source and then those of its modules.
func (p Placement) Sources() [][]byte {
	sources := [][]byte{p.Source}
	for _, source := range p.Modules {
		sources = append(sources, source)
	}
	return sources
}

// Shadow is a file that an interpreter would load in place of a module.
type Shadow struct {
	File   string
	Module string // a path, or the name of an installed module
}

// Installed says what would go wrong with the installed modules that a script loads.
type Installed struct {
	Missing []string // the names of those that it always loads, and that the interpreter lacks
	Shadows []Shadow
	// Ignored lists the files beside the script that are never loaded, as the interpreter has such a module built in.
	Ignored []string
}
