package spec

import "io/fs"

// Stated is a number that may be left out. A pointer would not do, since gob sends one to zero as nil.
type Stated struct {
	Set   bool
	Value int64
}

// State returns a number that is not left out.
func State[T ~int | ~int32 | ~int64 | ~uint16 | ~uint32 | ~uint64](value T) Stated {
	return Stated{true, int64(value)}
}

// Stat holds what stat is to report of a file, where a copy would have something else.
type Stat struct {
	Type                                      fs.FileMode // one of SpecialTypes, or zero
	Group, Size, Blocks, Links, Inode, Device Stated
}

// SpecialTypes holds the types of file that cannot be copied, by their names.
var SpecialTypes = map[string]fs.FileMode{
	"socket": fs.ModeSocket, "fifo": fs.ModeNamedPipe, "block": fs.ModeDevice, "char": fs.ModeDevice | fs.ModeCharDevice,
}
