package mysql

import (
	"bytes"
	"cmp"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gate/gate/sandbox/protocol"
	"github.com/gate/gate/sandbox/protocol/rows"
	"github.com/gate/gate/sandbox/spec"
)

// This file reads the queries of a recorded connection. A server answers commands in their order.

// greets recognises a server's first packet, which may be a refusal.
func greets(start []byte) bool {
	const version, shortest = 10, 4 + 32
	if len(start) < 8 || start[3] != 0 || sizeOf(start) > len(start)-4 {
		return false
	}
	return start[4] == version && len(start) > shortest && '0' <= start[5] && start[5] <= '9' ||
		start[4] == errorMark && sizeOf(start) == len(start)-4
}

// Open acts at the start of a connection that is being recorded. It reports whether the client is to start again, as it
// does once it has asked for TLS.
func Open(o protocol.Opening) (again bool) {
	if !greets(o.Server.Pending) {
		return false
	}
	greeting := o.Server.Take(4 + sizeOf(o.Server.Pending))
	// The client is told of no compression, so that its packets can be read.
	const idAndNonce = 1 + 4 + 9
	if at := 4 + bytes.IndexByte(greeting[4:], 0) + idAndNonce; at+6 < len(greeting) && greeting[4] != errorMark {
		greeting[at] &^= compress
		greeting[at+6] &^= compressZstd >> 24
	}
	o.Keep(greeting, false)
	o.Client.Conn.Write(greeting)
	if len(o.Server.Pending) > 0 || greeting[4] == errorMark || !o.Client.Await(4, o.Ended) ||
		sizeOf(o.Client.Pending) != sslRequestSize ||
		!o.Client.Await(4+sslRequestSize, o.Ended) || !asksForTLS(o.Client.Pending[4:][:sslRequestSize]) {
		return false
	}
	o.Server.Conn.Write(o.Client.Take(4 + sslRequestSize))
	return true
}

type decoder struct {
	client, server *bytes.Reader
	capabilities   uint64
	database       string
	queries        []spec.Query
	statements     map[uint64]*statement
	// nonces holds what the server asked to have signed in the login, and proofs all that the client sent in it.
	nonces, proofs [][]byte
	hasPassword    bool
}

// Decode implements protocol.Decoder.
func (s *Server) Decode(connection spec.Connection, into *spec.Transcript) bool {
	if len(connection.RoundTrips) == 0 || len(connection.RoundTrips[0].Sent) > 0 ||
		!greets(connection.RoundTrips[0].Reply) {
		return false
	}
	sent, received := connection.Streams()
	d := &decoder{client: bytes.NewReader(sent), server: bytes.NewReader(received), statements: map[uint64]*statement{}}
	err := d.logIn()
	for err == nil {
		var payload []byte
		var sequence byte
		payload, sequence, err = readPacket(d.client, spec.MaxRecordedBytes)
		if err == nil && sequence > 0 && len(payload) < maxPart {
			d.proofs = append(d.proofs, payload)
		} else if err == nil {
			err = d.follow(&fields{rest: payload})
		}
	}
	if d.hasPassword || len(d.proofs) > 1 {
		into.Logins = append(into.Logins, spec.Login{At: connection.Service(), Is: d.isPassword})
	}
	if err != io.EOF {
		into.AddUnreplayable(connection, fmt.Errorf("its packets of MySQL could not be followed: %w", err))
	} else {
		into.AddQueries(connection, spec.MySQL, d.queries)
	}
	return true
}

// isPassword knows the native method, caching SHA-2, and those that send the password as it is.
func (d *decoder) isPassword(password string) bool {
	return slices.ContainsFunc(d.proofs, func(sent []byte) bool {
		return string(sent) == password+"\x00" || slices.ContainsFunc(d.nonces, func(nonce []byte) bool {
			native, caching := sha1.Sum([]byte(password)), sha256.Sum256([]byte(password))
			storedNative, storedCaching := sha1.Sum(native[:]), sha256.Sum256(caching[:])
			first, second := sha1.Sum(slices.Concat(nonce, storedNative[:])),
				sha256.Sum256(slices.Concat(storedCaching[:], nonce))
			subtle.XORBytes(native[:], native[:], first[:])
			subtle.XORBytes(caching[:], caching[:], second[:])
			return bytes.Contains(sent, native[:]) || bytes.Contains(sent, caching[:])
		})
	})
}

// next returns a packet of the server's that is not empty. It skips MariaDB's reports of progress.
func (d *decoder) next() ([]byte, error) {
	for {
		payload, _, err := readPacket(d.server, spec.MaxRecordedBytes)
		if err == nil && len(payload) == 0 {
			err = errMalformed
		}
		if err != nil || !bytes.HasPrefix(payload, []byte{errorMark, 0xff, 0xff}) {
			return payload, err
		}
	}
}

func (d *decoder) logIn() error {
	const nonceSize = 20
	greeting, err := d.next()
	if err != nil {
		return err
	} else if greeting[0] == errorMark {
		d.queries = []spec.Query{{Reply: readError(greeting)}}
		return io.EOF
	}
	f := fields{rest: greeting[1:]}
	version, _, nonce, _ := f.terminated(), f.take(4), f.take(8), f.take(1)
	offered, _ := f.number(2), f.take(3)
	offered |= f.number(2) << 16
	f.take(7)
	offered |= f.number(4) << 32
	d.nonces = append(d.nonces, append(nonce, f.take(nonceSize-8)...))
	d.queries = []spec.Query{{Reply: spec.Reply{Settings: []spec.Header{{Name: VersionSetting, Value: version}}}}}
	payload, _, err := readPacket(d.client, spec.MaxRecordedBytes)
	r, wrong := readResponse(payload)
	d.capabilities, d.database, d.proofs = r.capabilities&offered, r.database, [][]byte{payload}
	d.hasPassword = r.hasPassword
	if r.capabilities&(compress|compressZstd)&offered != 0 {
		wrong = errors.New("they are compressed")
	}
	for err = cmp.Or(err, wrong); err == nil; {
		payload, err = d.next()
		switch {
		case err != nil, payload[0] == okMark:
			return err
		case payload[0] == errorMark:
			refusal := readError(payload)
			d.queries[0].Error, d.queries[0].Code = refusal.Error, refusal.Code
			return nil // The rest of the client's packets are still its proofs.
		case payload[0] == eofMark: // The server asks for another method.
			f = fields{rest: payload[1:]}
			f.terminated()
			d.nonces = append(d.nonces[:1], f.take(nonceSize))
		}
	}
	return err
}

func (d *decoder) follow(f *fields) (err error) {
	switch command := f.number(1); command {
	case comQuit:
		return io.EOF
	case comPing, comReset, comResetSession, comSetOption:
		_, err = d.next()
	case comInitDB:
		return d.results(useStatement(f.rest), nil)
	case comStatistics:
		text, err := d.next()
		if err == nil {
			reply := spec.Reply{Columns: []spec.Column{{Name: "statistics", Type: "varchar"}}}
			d.queries = append(d.queries, spec.Query{Text: statistics, Reply: reply, Rows: [][]string{{rows.Spell(text)}}})
		}
		return err
	case comQuery:
		if d.capabilities&queryAttributes != 0 {
			count, _ := f.count(), f.count()
			new(statement).literals(f, count, true)
		}
		return cmp.Or(f.err(), d.results(string(f.rest), nil))
	case comPrepare:
		return d.prepare(newStatement(f.rest))
	case comClose:
	case comLongData, comExecute:
		s := d.statements[f.number(4)]
		if s == nil {
			return errors.New("a statement is used that was not prepared")
		} else if command == comLongData {
			s.addLongData(f)
			return nil
		}
		text, err := s.bind(f, d.capabilities)
		return cmp.Or(err, d.results(text, s))
	default:
		return fmt.Errorf("no stub answers the command %d", command)
	}
	return err
}

func (d *decoder) prepare(s *statement) error {
	payload, err := d.next()
	if err != nil {
		return err
	} else if payload[0] == errorMark {
		d.queries = append(d.queries, dialect.Recorded(s.text, []spec.Query{{Reply: readError(payload)}}, &d.database)...)
		return nil
	}
	f := fields{rest: payload[1:]}
	id, columns, parameters := f.number(4), f.number(2), f.number(2)
	const latest = 1<<32 - 1 // MariaDB's clients may send this id before they know the real one.
	d.statements[id], d.statements[latest], s.count = s, s, int(parameters)
	_, err = d.columns(parameters, parameters > 0)
	if err == nil {
		s.columns, err = d.columns(columns, columns > 0)
	}
	return cmp.Or(f.err(), err)
}

// columns reads some definitions, and what ends them if anything does.
func (d *decoder) columns(count uint64, hasEnd bool) (columns []spec.Column, err error) {
	for range count {
		payload, err := d.next()
		column, wrong := readColumn(payload, d.capabilities)
		if err != nil || wrong != nil {
			return nil, cmp.Or(err, wrong)
		}
		columns = append(columns, column)
	}
	if !hasEnd || d.capabilities&deprecateEOF != 0 {
		return columns, nil
	}
	end, err := d.next()
	if len(end) > 3 && end[3]&hasCursor != 0 {
		err = errCursor
	}
	return columns, err
}

var errCursor = errors.New("no stub answers for a cursor on the server")

// results reads all those of a query. The statement is nil unless that was prepared.
func (d *decoder) results(text string, s *statement) error {
	var results []spec.Query
	for status := uint64(moreResults); status&moreResults != 0; {
		var q spec.Query
		last, err := d.next()
		if err == nil && last[0] == fileMark {
			err = errors.New("no stub answers LOAD DATA LOCAL")
		} else if err == nil && last[0] != okMark && last[0] != errorMark {
			last, err = d.rows(&q, last, s)
		}
		if err != nil {
			return err
		}
		switch f := (fields{rest: last[1:]}); {
		case last[0] == errorMark:
			q, status = spec.Query{Reply: readError(last)}, 0
		case last[0] == eofMark && d.capabilities&deprecateEOF == 0:
			status = f.number(4) >> 16
		default:
			q.Affected, q.InsertID, status = int64(f.count()), int64(f.count()), f.number(2)
		}
		if status&hasCursor != 0 {
			return errCursor
		}
		results = append(results, q)
	}
	d.queries = append(d.queries, dialect.Recorded(text, results, &d.database)...)
	return nil
}

// rows reads a result after its first packet, and returns its last.
func (d *decoder) rows(q *spec.Query, first []byte, s *statement) (last []byte, err error) {
	f := fields{rest: first}
	count := f.count()
	if d.capabilities&(cachedColumns|optionalColumns) != 0 && f.number(1) == 0 && s != nil {
		_, err = d.columns(0, true)
		q.Columns = slices.Clone(s.columns)
	} else {
		q.Columns, err = d.columns(count, true)
	}
	if s != nil {
		s.columns = slices.Clone(q.Columns)
	}
	var types []fieldType
	for _, column := range q.Columns {
		types = append(types, typeNamed(column.Type))
	}
	for err == nil {
		last, err = d.next()
		if err != nil || last[0] == errorMark || last[0] == eofMark && len(last) < maxPart {
			break
		}
		var row []string
		row, err = readRow(last, types, s != nil)
		for i, cell := range row {
			if cell == rows.Null { // An outer join or a sum can bring one to such a column.
				q.Columns[i].Type = strings.TrimSuffix(q.Columns[i].Type, rows.NotNull)
			}
		}
		q.Rows = append(q.Rows, row)
	}
	return last, err
}

func readRow(payload []byte, types []fieldType, isBinary bool) ([]string, error) {
	f, row := fields{rest: payload}, make([]string, len(types))
	var nulls []byte
	if isBinary {
		nulls = f.take(uint64(1 + (len(types)+nullsOffset+7)/8))
	}
	for i := 0; i < len(types) && !f.bad; i++ {
		switch {
		case isBinary && nulls[1+(i+nullsOffset)/8]>>((i+nullsOffset)%8)&1 != 0:
			row[i] = rows.Null
		case isBinary:
			row[i] = rows.Spell(types[i].readBinary(&f))
		case len(f.rest) > 0 && f.rest[0] == fileMark:
			row[i], f.rest = rows.Null, f.rest[1:]
		default:
			row[i] = rows.Spell(f.counted())
		}
	}
	f.bad = f.bad || len(f.rest) > 0
	return row, f.err()
}
