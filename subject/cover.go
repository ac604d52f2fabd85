package subject

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/gate/gate/subject/internal/literal"
	"github.com/gate/gate/subject/lang"
)

// This file holds what guides a search for inputs on which a script behaves in another way.

type (
	// Lines is a stretch of a source's lines.
	Lines = lang.Lines
	// Covered is a copy of a source that reports the lines that it runs.
	Covered = lang.Covered
)

// maxSearchedBytes bounds the work of taking a source apart.
const maxSearchedBytes = 4 << 20

// Coverer is a Language whose scripts can report the lines that they run, with nothing installed.
type Coverer interface {
	// Cover is the function of that name, for a source that was read as r.
	Cover(ctx context.Context, r *lang.Reading, source []byte, report string) (Covered, error)
}

// Cover returns a copy of a source that behaves as it does, and appends to a file which lines it runs. The file must
// exist. Each line is reported before it runs, so none is lost to an exit, an exec or a kill. The source may be that
// of a module of the script, with a file of its own. An error says nothing against the script: the caller does without.
func Cover(ctx context.Context, l Language, r *lang.Reading, source []byte, report string) (Covered, error) {
	coverer, covers := l.(Coverer)
	switch {
	case !covers:
		return Covered{}, errors.New("the gate cannot follow the lines of a script in this language")
	case len(source) > maxSearchedBytes:
		return Covered{}, fmt.Errorf("it is over the limit of %d MiB for following its lines", maxSearchedBytes>>20)
	}
	return coverer.Cover(ctx, r, source, report)
}

// ConstantReader is a Language that knows how its literals are written.
type ConstantReader interface {
	// Constants is the function of that name.
	Constants(source []byte) lang.Constants
}

// Constants returns the values with which a source may compare its inputs, in order and each once. Comments and
// documentation are left out. It starts no process.
func Constants(l Language, source []byte) lang.Constants {
	source = source[:min(len(source), maxSearchedBytes)]
	if reader, reads := l.(ConstantReader); reads {
		return reader.Constants(source)
	}
	var found literal.Set
	found.Program(string(source), literal.Awk)
	return found.Constants
}

// ConstantsOfSettings is Constants for a script's arguments, or the values of its variables.
func ConstantsOfSettings(settings []string) lang.Constants {
	var found literal.Set
	for _, setting := range settings {
		if strings.HasPrefix(setting, "-") {
			found.Option(setting)
			continue
		}
		for item := range strings.SplitSeq(setting, ",") {
			found.Text(item)
		}
	}
	return found.Constants
}
