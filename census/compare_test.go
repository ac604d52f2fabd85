package census

import (
	"errors"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func relink(target, link string) error {
	return errors.Join(os.Remove(link), os.Symlink(target, link))
}

func rewriteAndRestoreMtime(path string, contents ...string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	for _, text := range contents {
		err = errors.Join(err, os.WriteFile(path, []byte(text), 0))
	}
	return errors.Join(err, os.Chtimes(path, time.Time{}, info.ModTime()))
}

func TestCompare(t *testing.T) {
	for _, test := range []struct {
		name string
		act  func() error
		want []string
	}{
		{"a read", func() error { _, err := os.ReadFile("live/file"); return err }, nil},
		{"a file that came and went", func() error {
			return errors.Join(os.WriteFile("live/brief", nil, 0o644), os.Remove("live/brief"))
		}, nil},
		{"a write behind a link that is not named", func() error { return os.WriteFile("outside", nil, 0) }, nil},
		{"a write", func() error { return os.WriteFile("live/file", []byte("new"), 0) },
			[]string{"changed live/file bytes sha256 mtime_ns ctime_ns"}},
		{"size and mtime restored", func() error { return rewriteAndRestoreMtime("live/file", "LIVE/FILE") },
			[]string{"changed live/file sha256 ctime_ns"}},
		{"contents and mtime restored", func() error { return rewriteAndRestoreMtime("live/file", "x", "live/file") },
			[]string{"changed live/file ctime_ns"}},
		{"a file's mode", func() error { return os.Chmod("live/file", 0o600) },
			[]string{"changed live/file ctime_ns mode"}},
		{"a folder's sticky bit", func() error { return os.Chmod("live/sub", 0o755|os.ModeSticky) },
			[]string{"changed live/sub mode"}},
		{"a renamed folder", func() error { return os.Rename("live/sub", "live/zed") },
			[]string{"removed live/sub", "removed live/sub/a", "created live/zed", "created live/zed/a"}},
		{"a file turned folder",
			func() error { return errors.Join(os.Remove("live/file"), os.Mkdir("live/file", 0o755)) },
			[]string{"changed live/file type"}},
		{"a link retargeted", func() error { return relink("file", "live/link") },
			[]string{"changed live/link mtime_ns ctime_ns target"}},
		{"a write behind a named link", func() error { return os.WriteFile("real/b", []byte("REAL/B"), 0) },
			[]string{"changed named/b sha256 mtime_ns ctime_ns"}},
		{"a named link respelt", func() error { return relink("./real", "named") },
			[]string{"changed named mtime_ns ctime_ns target"}},
		{"a named link replaced by its folder",
			func() error { return errors.Join(os.Remove("named"), os.Rename("real", "named")) },
			[]string{"changed named type"}},
		{"a named link left dangling", func() error { return os.RemoveAll("real") },
			[]string{"changed named type", "removed named/b"}},
		{"a missing path made", func() error { return os.WriteFile("absent", nil, 0o644) },
			[]string{"created absent"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			tree(t, "live/file", "live/sub/a", "live/link -> ../outside", "outside", "real/b", "named -> real")
			before := take(t, "live", "named", "absent")
			awaitTick(t)
			must(t, test.act())
			equal(t, listChanges(before, take(t, before.Roots()...)), test.want)
		})
	}
}

func TestCompareOwners(t *testing.T) {
	tree(t, "live/by-group/", "live/by-user/")
	before := take(t, "live")
	if err := errors.Join(os.Chown("live/by-user", 4321, -1), os.Chown("live/by-group", -1, 4321)); err != nil {
		t.Skipf("giving a folder away needs root: %v", err)
	}
	equal(t, listChanges(before, take(t, "live")),
		[]string{"changed live/by-group owner", "changed live/by-user owner"})
}

func TestWriteThroughMmapIsCaught(t *testing.T) {
	tree(t, "file")
	file, err := os.OpenFile("file", os.O_RDWR, 0)
	must(t, err)
	defer file.Close()
	page, err := unix.Mmap(int(file.Fd()), 0, 4, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	must(t, err)
	defer unix.Munmap(page)

	page[0] = 'm' // only the first write to a page moves the time stamps
	before := take(t, "file")
	page[0] = 'p'
	changes := Compare(before, take(t, "file"))
	if len(changes) != 1 || changes[0].Fields[0] != "sha256" {
		t.Errorf("got %v, want a change of sha256", changes)
	}
}

func TestMetadataOnlyLeavesDigestsOut(t *testing.T) {
	tree(t, "live/file", "live/link -> file", "named -> live")
	cheap := Options{MetadataOnly: true}
	full := take(t, "live", "named")
	equal(t, listChanges(full, takeWith(t, cheap, "live", "named")), nil)
	equal(t, listChanges(takeWith(t, cheap, "live", "named"), full), nil)

	awaitTick(t)
	must(t, rewriteAndRestoreMtime("live/file", "LIVE/FILE"))
	equal(t, listChanges(full, takeWith(t, cheap, "live", "named")),
		[]string{"changed live/file ctime_ns", "changed named/file ctime_ns"})
}

func TestBlindSpotsCoverOnlyWhatIsBelow(t *testing.T) {
	for path, want := range map[string]bool{"/a/b": true, "/a/b/c/d": true, "/a/bc": false, "/a": false, "/": false} {
		equal(t, blindSpots{"/a/b": true}.cover(path), want)
		equal(t, blindSpots{"/": true}.cover(path), true)
	}
}
