package format

import (
	"encoding/binary"
	"strings"
)

const blockSize = 1 << 16

// An arena packs strings into blocks, each string after its length. Reading one back copies nothing.
type arena struct {
	blocks []string
	last   *strings.Builder
}

func (a *arena) put(text string) ref {
	var buffer [binary.MaxVarintLen64]byte
	length := binary.AppendUvarint(buffer[:0], uint64(len(text)))
	if size := len(length) + len(text); a.last == nil || a.last.Len()+size > blockSize {
		a.last = &strings.Builder{}
		// The first block starts small, because most outputs are small.
		a.last.Grow(max(size, min(len(a.blocks), 1)*blockSize))
		a.blocks = append(a.blocks, "")
	}
	block, offset := len(a.blocks)-1, a.last.Len()
	a.last.Write(length)
	a.last.WriteString(text)
	a.blocks[block] = a.last.String()
	return newRef(stringKind, block*blockSize+offset)
}

func (a *arena) text(r ref) string {
	rest := a.blocks[uint(r.payload())/blockSize][uint(r.payload())%blockSize:]
	length := 0
	for i := 0; ; i++ {
		length |= int(rest[i]&0x7f) << (7 * i)
		if rest[i] < 0x80 {
			return rest[i+1 : i+1+length]
		}
	}
}
