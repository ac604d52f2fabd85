package census

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"
)

func TestTakeRecordsATreeInByteOrder(t *testing.T) {
	tree(t, "live/a/b", "live/a.b", "live/empty/", "live/link -> a", "live/loop -> loop", "outside")
	r := take(t, "live")
	equal(t, listEntries(r), []string{
		"folder live", "folder live/a", "file live/a.b", "file live/a/b",
		"folder live/empty", "symlink live/link", "symlink live/loop",
	})
	equal(t, r.Files(), 4)
	equal(t, r.Bytes(), 16)
	equal(t, listGaps(r), nil)
}

func TestDigestsAcrossReadBoundaries(t *testing.T) {
	tree(t)
	for _, size := range []int{0, 1, readSize - 1, readSize, readSize + 1, 3 * readSize} {
		contents := bytes.Repeat([]byte("0123456"), size)[:size]
		must(t, os.WriteFile("file", contents, 0o644))
		equal(t, take(t, "file").entries[0].digest, sha256.Sum256(contents))
	}
}

func TestRepeatedAndNestedPathsCountOnce(t *testing.T) {
	dir := tree(t, "live/sub/a", "live/link -> ../other", "other/b")
	r := take(t, dir+"/live/sub/a", dir+"/live/", dir+"/live", dir+"/live//sub", dir+"/live/link")
	equal(t, listEntries(r),
		[]string{"folder live", "folder live/link", "file live/link/b", "folder live/sub", "file live/sub/a"})
	equal(t, r.Roots(), []string{dir + "/live", dir + "/live/link", dir + "/live/sub", dir + "/live/sub/a"})
}

func TestPathsThatLeadNowhereAreMissing(t *testing.T) {
	tree(t, "dangling -> nothing", "file", "loop -> loop")
	for _, o := range []Options{{}, {MetadataOnly: true}} {
		r := takeWith(t, o, "absent", "dangling", "file/below", "loop")
		equal(t, listEntries(r), []string{"symlink dangling", "symlink loop"})
		equal(t, listGaps(r), []string{
			"missing absent: no such file or directory",
			"missing dangling: no such file or directory",
			"missing file/below: not a directory",
			"missing loop: too many levels of symbolic links",
		})
	}
}

func TestNoPaths(t *testing.T) {
	r := take(t)
	equal(t, r.Files(), 0)
	equal(t, listChanges(r, r), nil)
}

func TestClosedPathsAreGaps(t *testing.T) {
	tree(t, "live/closed/a", "live/names-only/a", "live/open", "live/secret")
	before := take(t, "live")
	for path, mode := range map[string]os.FileMode{"live/closed": 0, "live/names-only": 0o444, "live/secret": 0} {
		must(t, os.Chmod(path, mode))
		t.Cleanup(func() { must(t, os.Chmod(path, 0o755)) })
	}
	loseRoot(t)

	after := take(t, "live", "live/closed/a")
	equal(t, listGaps(after), []string{
		"unlisted live/closed: permission denied",
		"unreadable live/closed/a: permission denied",
		"unlisted live/names-only: permission denied",
		"unreadable live/secret: permission denied",
	})
	for _, c := range append(Compare(before, after), Compare(after, before)...) {
		if c.Kind != "changed" {
			t.Errorf("%s is called %s, but was only out of sight", c.Path, c.Kind)
		}
	}
	equal(t, len(Compare(before, after)), 3)
}

func TestSpecialFilesAreRecordedUnread(t *testing.T) {
	tree(t, "live/")
	must(t, unix.Mkfifo("live/fifo", 0o644))
	socket, err := net.Listen("unix", "live/socket")
	must(t, err)
	defer socket.Close()

	r := take(t, "live")
	equal(t, listEntries(r), []string{"folder live", "fifo live/fifo", "socket live/socket"})
	equal(t, listGaps(r), nil)
	equal(t, listEntries(take(t, "/dev/zero")), []string{"char-device /dev/zero"})
}

func TestNamesThatAreNotUTF8StayApart(t *testing.T) {
	tree(t, "live/", `live/\xff`, "live/new\nline")
	if err := os.Mkdir("live/\xfe", 0o755); err != nil {
		t.Skipf("this file system takes only UTF-8 names: %v", err)
	}
	must(t, os.WriteFile("live/\xfe/\xff", nil, 0o644))
	must(t, os.Symlink("\xfd", "live/\xff"))
	r, err := ReadJSON(strings.NewReader(encode(t, take(t, "live"))))
	must(t, err)
	equal(t, listEntries(r), []string{
		"folder live", `file live/\xff`, "file live/new\nline", "folder live/\xfe", "file live/\xfe/\xff",
		"symlink live/\xff",
	})
	equal(t, listChanges(r, take(t, "live")), nil)
}

func TestPathsLongerThanPathMax(t *testing.T) {
	dir := tree(t)
	root, err := os.OpenRoot(dir)
	must(t, err)
	defer root.Close()
	deep := strings.Repeat(strings.Repeat("d", 200)+"/", 50)
	must(t, root.MkdirAll(deep, 0o755))
	must(t, root.WriteFile(deep+"file", []byte("deep"), 0o644))

	for _, path := range []string{dir, dir + "/" + deep + "file"} {
		r := take(t, path)
		equal(t, listGaps(r), nil)
		equal(t, r.entries[len(r.entries)-1].digest, sha256.Sum256([]byte("deep")))
	}
	equal(t, take(t, "/"+strings.Repeat("n", 5000)).Gaps()[0].Reason, "file name too long")
}

func TestLongLinkTarget(t *testing.T) {
	target := strings.Repeat("x/", 400)
	tree(t, "live/link -> "+target)
	equal(t, take(t, "live").entries[1].target, target)
}

func TestSparseGiantIsComparedByMetadata(t *testing.T) {
	tree(t, "giant")
	must(t, os.Truncate("giant", hashLimit+1))
	var read int64
	before := takeWith(t, Options{Progress: func(_ int, bytes int64) { read = bytes }}, "giant")
	equal(t, listGaps(before), []string{"unhashed giant: over 1 GiB, so compared by metadata"})
	equal(t, read, 0)

	awaitTick(t)
	must(t, os.Truncate("giant", 2*hashLimit))
	equal(t, listChanges(before, take(t, "giant")), []string{"changed giant bytes mtime_ns ctime_ns"})
}

func TestGrowingFileIsHashedToItsRecordedSize(t *testing.T) {
	tree(t, "log")
	w := worker{walk: &walk{ctx: t.Context(), opener: newOpener()}}
	defer w.opener.close()
	var stat unix.Stat_t
	file, err := w.opener.pin(place{dir: unix.AT_FDCWD, name: "log"}, &stat)
	must(t, err)
	defer file.release()

	must(t, os.Truncate("log", 1<<20))
	e := newEntry("log", &stat)
	must(t, w.hash(e, file))
	equal(t, e.digest, sha256.Sum256([]byte("log")))
}

func TestVanishingFilesAreNoGap(t *testing.T) {
	tree(t, "live/stays")
	ctx, stop := context.WithCancel(t.Context())
	var churning sync.WaitGroup
	defer churning.Wait()
	defer stop()
	churning.Go(func() {
		for ctx.Err() == nil {
			os.MkdirAll("live/folder/below", 0o755)
			os.WriteFile("live/folder/file", []byte("brief"), 0o644)
			os.Symlink("file", "live/folder/link")
			os.RemoveAll("live/folder")
		}
	})
	for range 500 {
		r := take(t, "live")
		equal(t, listGaps(r), nil)
		equal(t, relative(r.entries[len(r.entries)-1].path), "live/stays")
	}
}

func TestRecordDoesNotDependOnWorkers(t *testing.T) {
	var specs []string
	for i := range 300 {
		specs = append(specs, fmt.Sprintf("live/%d/%d/%d", i%7, i%3, i))
	}
	tree(t, specs...)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	alone := take(t, "live")
	equal(t, alone.Files(), 300)
	for _, workers := range []int{2, 5, 32} {
		runtime.GOMAXPROCS(workers)
		equal(t, encode(t, take(t, "live")), encode(t, alone))
	}
}

func TestProgressEndsWithTheTotals(t *testing.T) {
	tree(t, "live/a", "live/b")
	var last [2]int64
	progress := func(files int, bytes int64) { last = [2]int64{int64(files), bytes} }
	takeWith(t, Options{Progress: progress}, "live")
	equal(t, last, [2]int64{2, 12})
	takeWith(t, Options{Progress: progress, MetadataOnly: true}, "live")
	equal(t, last, [2]int64{2, 0})
}

func TestCancelGivesNoRecord(t *testing.T) {
	dir := tree(t)
	for i := range 64 {
		name := fmt.Sprint(i)
		must(t, os.WriteFile(name, nil, 0o644))
		must(t, os.Truncate(name, hashLimit))
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for _, when := range []string{"during", "before"} {
		r, err := Take(ctx, []string{dir}, Options{Progress: func(int, int64) { cancel() }})
		if r != nil || !errors.Is(err, context.Canceled) {
			t.Errorf("cancelled %s the census: got %v, %v", when, r, err)
		}
	}
}
