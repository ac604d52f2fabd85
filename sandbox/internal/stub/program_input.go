package stub

import (
	"io"
	"time"
)

// inputPause is how long a stub's input may be silent before its writer is taken to be waiting for the answer.
const inputPause = time.Second

// input is the standard input of a stub.
type input struct {
	chunks chan []byte
	data   []byte
	ended  bool
}

// newInput reads no more than so many bytes, since the rest may be the input of a loop around the program.
func newInput(from io.Reader, most int) *input {
	in := &input{chunks: make(chan []byte)}
	go func() {
		defer close(in.chunks)
		from = io.LimitReader(from, int64(most))
		for {
			chunk := make([]byte, 32<<10)
			size, err := from.Read(chunk)
			in.chunks <- chunk[:size]
			if err != nil {
				return
			}
		}
	}()
	return in
}

// readUntil reads to the end of the input, or to a pause at which there is enough.
func (in *input) readUntil(enough func(data []byte) bool) []byte {
	for !in.ended {
		select {
		case chunk, more := <-in.chunks:
			in.data, in.ended = append(in.data, chunk...), !more
		case <-time.After(inputPause):
			if enough(in.data) {
				return in.data
			}
		}
	}
	return in.data
}
