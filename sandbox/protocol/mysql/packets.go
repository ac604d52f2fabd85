package mysql

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
)

// This file reads and writes packets, and the fields in them.

// The capabilities of a client or a server.
const (
	longPassword    = 1 << 0 // MariaDB clears it to say that it has further capabilities
	withDatabase    = 1 << 3
	compress        = 1 << 5
	protocol41      = 1 << 9
	ssl             = 1 << 11
	multiStatements = 1 << 16
	pluginAuth      = 1 << 19
	longAuthData    = 1 << 21
	deprecateEOF    = 1 << 24
	optionalColumns = 1 << 25
	compressZstd    = 1 << 26
	queryAttributes = 1 << 27
	// These are MariaDB's.
	extendedColumns = 1 << (32 + 3)
	cachedColumns   = 1 << (32 + 4)
)

// The first bytes of the commands.
const (
	comQuit         = 1
	comInitDB       = 2
	comQuery        = 3
	comStatistics   = 9
	comPing         = 14
	comPrepare      = 22
	comExecute      = 23
	comLongData     = 24
	comClose        = 25
	comReset        = 26
	comSetOption    = 27
	comResetSession = 31
)

// The first bytes of the replies, and the flags of their status.
const (
	okMark, moreDataMark, fileMark, eofMark, errorMark = 0x00, 0x01, 0xfb, 0xfe, 0xff
	inTransaction, autocommit, moreResults, hasCursor  = 0x01, 0x02, 0x08, 0x40
)

// statistics is the query that stands for the command of that name, which `mysqladmin status` sends.
const statistics = "COM_STATISTICS"

// maxPart is the size of a packet that another continues.
const maxPart = 1<<24 - 1

var errMalformed = errors.New("a packet is too short, or has a wrong length")

// readPacket joins the parts of a long one. It takes no more memory than the bytes that do come.
func readPacket(r io.Reader, limit int) (payload []byte, sequence byte, err error) {
	var all bytes.Buffer
	for size := maxPart; size == maxPart; {
		var header [4]byte
		if _, err := io.ReadFull(r, header[:]); err != nil {
			return nil, 0, io.EOF
		}
		size, sequence = sizeOf(header[:]), header[3]
		if all.Len()+size > limit {
			return nil, 0, errors.New("a packet is too large")
		}
		if _, err := io.CopyN(&all, r, int64(size)); err != nil {
			return nil, 0, io.EOF
		}
	}
	return all.Bytes(), sequence, nil
}

func sizeOf(header []byte) int { return int(binary.LittleEndian.Uint32(header) & maxPart) }

// fields reads a payload from its start. After a read beyond the end it is bad, and gives zeros.
type fields struct {
	rest []byte
	bad  bool
}

func (f *fields) take(size uint64) (taken []byte) {
	if size > uint64(len(f.rest)) {
		f.rest, f.bad = nil, true
		return []byte{}
	}
	taken, f.rest = f.rest[:size:size], f.rest[size:]
	return append([]byte{}, taken...)
}

func (f *fields) number(size uint64) uint64 {
	var whole [8]byte
	copy(whole[:], f.take(size))
	return binary.LittleEndian.Uint64(whole[:])
}

// count reads a number of any length.
func (f *fields) count() uint64 {
	switch first := f.number(1); first {
	case 0xfc:
		return f.number(2)
	case 0xfd:
		return f.number(3)
	case 0xfe:
		return f.number(8)
	default:
		return first
	}
}

func (f *fields) counted() []byte { return f.take(f.count()) }

// terminated reads up to a NUL, or to the end.
func (f *fields) terminated() string {
	var text []byte
	text, f.rest, _ = bytes.Cut(f.rest, []byte{0})
	return string(text)
}

func (f *fields) err() error {
	if f.bad {
		return errMalformed
	}
	return nil
}

func appendNumber(out []byte, number uint64, size int) []byte {
	return binary.LittleEndian.AppendUint64(out, number)[:len(out)+size]
}

func appendCount(out []byte, count uint64) []byte {
	switch {
	case count < fileMark:
		return append(out, byte(count))
	case count < 1<<16:
		return appendNumber(append(out, 0xfc), count, 2)
	case count < 1<<24:
		return appendNumber(append(out, 0xfd), count, 3)
	}
	return appendNumber(append(out, 0xfe), count, 8)
}

func appendCounted(out, data []byte) []byte {
	return append(appendCount(out, uint64(len(data))), data...)
}

// response is a client's answer to the greeting.
type response struct {
	capabilities     uint64
	database, plugin string
	hasPassword      bool
}

// sslRequestSize is that of the start of a response, which a client sends alone to ask for TLS.
const sslRequestSize = 32

func asksForTLS(payload []byte) bool {
	return len(payload) == sslRequestSize && binary.LittleEndian.Uint32(payload)&ssl != 0
}

func readResponse(payload []byte) (r response, err error) {
	f := fields{rest: payload}
	r.capabilities = f.number(4)
	f.take(sslRequestSize - 8)
	if more := f.number(4); r.capabilities&longPassword == 0 {
		r.capabilities |= more << 32
	}
	f.terminated() // the account
	if r.capabilities&longAuthData != 0 {
		r.hasPassword = len(f.counted()) > 1
	} else {
		r.hasPassword = len(f.take(f.number(1))) > 1
	}
	if r.capabilities&withDatabase != 0 {
		r.database = f.terminated()
	}
	if r.capabilities&pluginAuth != 0 {
		r.plugin = f.terminated()
	}
	if r.capabilities&protocol41 == 0 {
		return r, errors.New("the client's protocol is older than that of version 4.1")
	}
	return r, f.err()
}
