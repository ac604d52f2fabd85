package format

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"
)

var sqliteFormat = Format{
	Name: "sqlite", Journals: []string{walSuffix, "-journal"}, parseBytes: parseSQLite,
	signature: "SQLite format 3\x00",
}

const (
	walSuffix    = "-wal"
	databaseName = "database"
	// maxDatabaseBytes bounds a database and its journals together, whatever a plan's max_output is.
	maxDatabaseBytes = 256 << 20
	storeLess        = "give the leg a smaller database to start from, with `given`"
)

// parseSQLite reads what the next program to open the database would find in it.
func parseSQLite(raw []byte, o Options) (document *Document, err error) {
	size := len(raw)
	for _, journal := range o.Journals {
		size += len(journal)
	}
	if size > maxDatabaseBytes {
		return nil, &TooLargeError{What: "the database and its journals", Limit: maxDatabaseBytes, Advice: storeLess}
	}
	files := &memoryFiles{files: map[string]*memoryFile{}, limit: int64(2*size + 1<<20)}
	files.files[databaseName] = &memoryFile{data: raw, limit: files.limit}
	for suffix, journal := range o.Journals {
		files.files[databaseName+suffix] = &memoryFile{data: journal, limit: files.limit}
	}
	// Several legs may be judged at once, so each file system needs a name of its own.
	name := fmt.Sprintf("%p", files)
	vfs.Register(name, files)
	defer vfs.Unregister(name)
	defer func() {
		// The library panics when it reaches its memory limit, or if a damaged file leads it astray.
		if r := recover(); r != nil {
			cause, isError := r.(error)
			if !isError {
				cause = fmt.Errorf("%v", r)
			}
			err = explainSQLite(cause)
		}
	}()
	if document, err = readDatabase(name, files, size); err != nil {
		return nil, explainSQLite(err)
	}
	return document, nil
}

func readDatabase(fileSystem string, files *memoryFiles, size int) (*Document, error) {
	// UTF-16 text is held twice while it is converted, beside the pages and the schema.
	ctx := sqlite3.WithMaxMemory(context.Background(), int64(128<<20+8*size))
	db, err := sqlite3.OpenContext(ctx, "file:"+databaseName+"?vfs="+fileSystem)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	db.Limit(sqlite3.LIMIT_LENGTH, int(files.limit))
	for _, option := range []sqlite3.DBConfig{sqlite3.DBCONFIG_NO_CKPT_ON_CLOSE, sqlite3.DBCONFIG_DQS_DDL} {
		if _, err := db.Config(option, true); err != nil {
			return nil, err
		}
	}
	// An exclusive lock lets SQLite read a write-ahead log with no shared memory.
	if err := db.Exec("PRAGMA locking_mode = EXCLUSIVE; PRAGMA ignore_check_constraints = ON"); err != nil {
		return nil, err
	}
	if err := checkLength(db, files); err != nil {
		return nil, err
	}
	if err := checkStructure(db); err != nil {
		return nil, err
	}
	return readTables(db, size)
}

// eachRow runs a query, and stops at the first error.
func eachRow(db *sqlite3.Conn, query string, read func(*sqlite3.Stmt) error) error {
	statement, _, err := db.Prepare(query)
	if err != nil {
		return err
	}
	defer statement.Close()
	for statement.Step() {
		if err := read(statement); err != nil {
			return err
		}
	}
	return statement.Err()
}

// checkLength finds a last page that is cut short, which SQLite would fill with zeros.
func checkLength(db *sqlite3.Conn, files *memoryFiles) error {
	return eachRow(db, "SELECT page_count * page_size FROM pragma_page_count(), pragma_page_size()",
		func(row *sqlite3.Stmt) error {
			// A log may hold the pages that the file lacks.
			logged, _ := files.Access(databaseName+walSuffix, vfs.ACCESS_EXISTS)
			if has, needs := len(files.files[databaseName].data), row.ColumnInt(0); has < needs && !logged {
				return fmt.Errorf("the file has %d of its %d bytes", has, needs)
			}
			return nil
		})
}

// checkStructure runs SQLite's own check, unless that needs a function or a collation that only the script has.
// Reading every row then still finds damage to the tables.
func checkStructure(db *sqlite3.Conn) error {
	ownCollation := false
	err := db.CollationNeeded(func(db *sqlite3.Conn, name string) {
		// A scan in stored order compares nothing, so any order will do. A failure shows when the scan is prepared.
		ownCollation = true
		_ = db.CreateCollation(name, bytes.Compare)
	})
	if err != nil {
		return err
	}
	err = eachRow(db, "PRAGMA quick_check(1)", func(row *sqlite3.Stmt) error {
		if result := row.ColumnText(0); result != "ok" && !ownCollation {
			return errors.New(result[strings.LastIndexByte(result, '\n')+1:])
		}
		return nil
	})
	if errors.Is(err, sqlite3.ERROR) || errors.Is(err, sqlite3.TOOBIG) {
		return nil
	}
	return err
}

func explainSQLite(err error) error {
	if _, tooLarge := errors.AsType[*TooLargeError](err); tooLarge {
		return err
	}
	if errors.Is(err, sqlite3.NOTADB) {
		return errors.New("the file does not begin as a SQLite database does; write it with SQLite, and unencrypted")
	}
	return fmt.Errorf("the database is damaged or cut short (%s); write it only through SQLite, "+
		"and copy one with its backup command", printable(err.Error()))
}
