package helper

import (
	"bytes"
	"fmt"
	"os"
	"reflect"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/gate/gate/sandbox/spec"
)

func printed(stdout, stderr string) *spec.Result {
	return &spec.Result{Stdout: spec.Stream{Data: []byte(stdout)}, Stderr: spec.Stream{Data: []byte(stderr)}}
}

func TestWhenAnotherRunMayFollow(t *testing.T) {
	zero := spec.Spec{Accept: []int{0}, Alarm: "Traceback"}
	daemon := spec.Spec{Accept: []int{0}, RunFor: time.Second}
	for name, c := range map[string]struct {
		s      spec.Spec
		result *spec.Result
		want   bool
	}{
		"an accepted status":          {zero, printed("", ""), true},
		"another status":              {zero, &spec.Result{Exit: 1}, false},
		"a limit":                     {zero, &spec.Result{Stopped: spec.StopOutput}, false},
		"the alarm on stdout":         {zero, printed("a Traceback", ""), false},
		"the alarm on stderr":         {zero, printed("", "Traceback"), false},
		"a daemon that ends early":    {daemon, &spec.Result{}, false},
		"one that ends when asked":    {daemon, &spec.Result{Lasted: true, Exit: -1, Signal: syscall.SIGTERM}, true},
		"one that then fails":         {daemon, &spec.Result{Lasted: true, Exit: 1}, false},
		"one whose status is moot":    {spec.Spec{RunFor: time.Second}, &spec.Result{Lasted: true, Exit: 1}, true},
		"one that crashes when asked": {daemon, &spec.Result{Lasted: true, Exit: -1, Signal: syscall.SIGSEGV}, false},
	} {
		if got := mayGoOn(&c.s, c.result); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestWhatIsKeptOfEarlierRuns(t *testing.T) {
	var earlier earlierRuns
	runs := []*spec.Result{printed("a MARK 1", "error x\r\nfine\n"), printed("MARK 1", "error x\nMARK 2")}
	for i, result := range runs {
		result.Run = i + 1
		earlier.keepExcerpts(result, "MARK")
		earlier.keepMessages(result, "^error")
	}
	if !slices.Equal(earlier.excerpts, []spec.Excerpt{{Run: 1, Text: "MARK 1"}, {Run: 2, Text: "MARK 2"}}) ||
		!slices.Equal(earlier.messages, []spec.Excerpt{{Run: 1, Text: "error x"}}) || earlier.overflow {
		t.Errorf("got %+v", earlier)
	}
	for i := range maxExcerpts {
		earlier.keepExcerpts(printed(fmt.Sprint("MARK", i), ""), "MARK")
	}
	if len(earlier.excerpts) != maxExcerpts || !earlier.overflow {
		t.Errorf("got %d excerpts, and overflow is %v", len(earlier.excerpts), earlier.overflow)
	}
}

func TestAStreamIsCutOnlyPastItsLimit(t *testing.T) {
	const limit = 10_000
	for _, size := range []int{0, limit - 1, limit, limit + 1, 10 * limit} {
		got := readBounded(bytes.NewReader(make([]byte, size)), limit)
		if len(got.Data) != min(size, limit) || got.Truncated != (size > limit) {
			t.Errorf("of %d bytes, got %d, and truncated is %v", size, len(got.Data), got.Truncated)
		}
	}
}

func TestWhenAHelperMayBeReused(t *testing.T) {
	roomy := spec.Limits{Memory: 96 << 20}
	for name, c := range map[string]struct {
		level spec.Level
		s     spec.Spec
		want  bool
	}{
		"an ordinary leg":   {spec.User, spec.Spec{Limits: roomy}, true},
		"no isolation":      {spec.None, spec.Spec{Limits: roomy}, false},
		"a recording":       {spec.Full, spec.Spec{Limits: roomy, Record: true}, false},
		"a real connection": {spec.Full, spec.Spec{Limits: roomy, Connect: []spec.Address{{}}}, false},
		"little memory":     {spec.Full, spec.Spec{Limits: spec.Limits{Memory: roomy.Memory - 1}}, false},
	} {
		if got := MayReuse(c.level, &c.s); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestAReplyArrivesWholeAfterItsNotices(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	ours, theirs := NewConn(reader), NewConn(writer)
	defer ours.Close()
	notices := ""
	ours.OnIdle, ours.OnEnded = func() { notices += "idle " }, func() { notices += "ended" }
	for _, r := range []reply{{Idle: true}, {Ended: true}, {Result: printed("\xff out", "err")}} {
		theirs.sendReply(r)
	}
	theirs.Close()
	got, err := ours.receiveReply()
	if err != nil || notices != "idle ended" || !reflect.DeepEqual(got.Result, printed("\xff out", "err")) {
		t.Errorf("got %+v and %v, after %q", got.Result, err, notices)
	}
	if ours.AwaitRemoval(time.Minute) {
		t.Error("a helper that has gone is taken to be ready")
	}
}
