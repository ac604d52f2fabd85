package lang

// Placement is a script and its modules as they would stand once they are installed. They need not be there yet.
// Its paths are absolute, and the script's has no link in it.
type Placement struct {
	Script  string
	Source  []byte
	Modules map[string][]byte // the content of each, by its path
	// Added lists those of the script and its modules that are not there now. Neighbours lists the other scripts in
	// the script's folder and language, for which such a file could hide an installed module.
	Added, Neighbours []string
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
	Script string // the neighbour that would load it, if it is not the script itself
}

// Installed says what would go wrong with the installed modules that a script loads.
type Installed struct {
	Missing []string // the names of those that it always loads, and that the interpreter lacks
	Shadows []Shadow
	// Ignored lists the files beside the script that are never loaded, as the interpreter has such a module built in.
	Ignored []string
}
