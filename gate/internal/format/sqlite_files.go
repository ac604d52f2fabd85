package format

import (
	"io"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"
)

// memoryFiles is the only file system that SQLite is given. It holds copies of a database and its journals, so that
// SQLite can recover them as after a crash, and never reaches a file of the host.
type memoryFiles struct {
	files map[string]*memoryFile
	// limit bounds the size of each file, since a damaged journal may ask for any size.
	limit int64
}

func (m *memoryFiles) Open(name string, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	if m.files[name] == nil {
		if flags&vfs.OPEN_CREATE == 0 {
			return nil, flags, sqlite3.CANTOPEN
		}
		m.files[name] = &memoryFile{limit: m.limit}
	}
	return m.files[name], flags, nil
}

func (m *memoryFiles) Delete(name string, _ bool) error {
	delete(m.files, name)
	return nil
}

func (m *memoryFiles) Access(name string, _ vfs.AccessFlag) (bool, error) {
	return m.files[name] != nil && len(m.files[name].data) > 0, nil
}

func (m *memoryFiles) FullPathname(name string) (string, error) { return name, nil }

// A memoryFile has one user, so it needs no locks.
type memoryFile struct {
	data  []byte
	limit int64
	// owned is false while data is still the caller's, which must not change.
	owned bool
}

func (f *memoryFile) ReadAt(p []byte, offset int64) (int, error) {
	n := copy(p, f.data[min(offset, int64(len(f.data))):])
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (f *memoryFile) WriteAt(p []byte, offset int64) (int, error) {
	if err := f.Truncate(max(offset+int64(len(p)), int64(len(f.data)))); err != nil {
		return 0, err
	}
	return copy(f.data[offset:], p), nil
}

func (f *memoryFile) Truncate(size int64) error {
	if size > f.limit {
		return sqlite3.CORRUPT
	}
	if !f.owned {
		f.data, f.owned = append([]byte(nil), f.data...), true
	}
	kept := min(size, int64(len(f.data)))
	f.data = append(f.data[:kept], make([]byte, size-kept)...)
	return nil
}

func (f *memoryFile) Size() (int64, error)                          { return int64(len(f.data)), nil }
func (*memoryFile) Close() error                                    { return nil }
func (*memoryFile) Sync(vfs.SyncFlag) error                         { return nil }
func (*memoryFile) Lock(vfs.LockLevel) error                        { return nil }
func (*memoryFile) Unlock(vfs.LockLevel) error                      { return nil }
func (*memoryFile) CheckReservedLock() (bool, error)                { return false, nil }
func (*memoryFile) SectorSize() int                                 { return 0 }
func (*memoryFile) DeviceCharacteristics() vfs.DeviceCharacteristic { return 0 }
