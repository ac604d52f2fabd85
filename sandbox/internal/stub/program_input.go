package stub

import (
	"io"
	"time"
)

// inputPause is how long a stub's input may be silent before its writer is taken to be waiting for the answer.
const inputPause = time.Second

// input is the standard input of a stub. It reads no more than it is asked for, since the rest may be the input of a
// loop around the program.
type input struct {
	from    io.Reader
	pending chan chunk // not nil while a read is under way
	data    []byte
	ended   bool
}

type chunk struct {
	data []byte
	err  error
}

// readUntil reads until it has so many bytes, or the input ends, or there is a pause at which enough returns true. It
// reports whether it stopped at a pause.
func (in *input) readUntil(size int, enough func(data []byte) bool) (paused bool) {
	for !in.ended && len(in.data) < size {
		if in.pending == nil {
			pending, buffer := make(chan chunk, 1), make([]byte, min(size-len(in.data), 64<<10))
			in.pending = pending
			go func() {
				read, err := in.from.Read(buffer)
				pending <- chunk{buffer[:read], err}
			}()
		}
		select {
		case next := <-in.pending:
			in.data, in.ended, in.pending = append(in.data, next.data...), next.err != nil, nil
		case <-time.After(inputPause):
			if enough(in.data) {
				return true
			}
		}
	}
	return false
}
