package verdict

import (
	"runtime"
	"runtime/debug"
	"sync"
)

// Version is this release's number.
const Version = "0.1.0"

// commit is set by the Makefile, for builds that Go does not stamp.
var commit string

// ThisBuild identifies the running gate.
func ThisBuild() Build { return thisBuild() }

var thisBuild = sync.OnceValue(func() Build {
	source := commit
	if info, ok := debug.ReadBuildInfo(); ok && source == "" {
		source = info.Main.Version
	}
	return Build{Version, source + " " + runtime.Version() + " " + runtime.GOOS + "/" + runtime.GOARCH}
})
