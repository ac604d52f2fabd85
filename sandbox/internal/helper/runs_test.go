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

	"github.com/gate/gate/sandbox/internal/model"
)

func printed(stdout, stderr string) *model.Result {
	return &model.Result{Stdout: model.Stream{Data: []byte(stdout)}, Stderr: model.Stream{Data: []byte(stderr)}}
}

func TestWhenAnotherRunMayFollow(t *testing.T) {
	zero := model.Spec{Accept: []int{0}, Alarm: "Traceback"}
	daemon := model.Spec{Accept: []int{0}, RunFor: time.Second}
	for name, c := range map[string]struct {
		spec   model.Spec
		result *model.Result
		want   bool
	}{
		"an accepted status":          {zero, printed("", ""), true},
		"another status":              {zero, &model.Result{Exit: 1}, false},
		"a limit":                     {zero, &model.Result{Stopped: model.StopOutput}, false},
		"the alarm on stdout":         {zero, printed("a Traceback", ""), false},
		"the alarm on stderr":         {zero, printed("", "Traceback"), false},
		"a daemon that ends early":    {daemon, &model.Result{}, false},
		"one that ends when asked":    {daemon, &model.Result{Lasted: true, Exit: -1, Signal: syscall.SIGTERM}, true},
		"one that then fails":         {daemon, &model.Result{Lasted: true, Exit: 1}, false},
		"one whose status is moot":    {model.Spec{RunFor: time.Second}, &model.Result{Lasted: true, Exit: 1}, true},
		"one that crashes when asked": {daemon, &model.Result{Lasted: true, Exit: -1, Signal: syscall.SIGSEGV}, false},
	} {
		if got := mayGoOn(&c.spec, c.result); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestWhatIsKeptOfEarlierRuns(t *testing.T) {
	var earlier earlierRuns
	runs := []*model.Result{printed("a MARK 1", "error x\r\nfine\n"), printed("MARK 1", "error x\nMARK 2")}
	for i, result := range runs {
		result.Run = i + 1
		earlier.keepExcerpts(result, "MARK")
		earlier.keepMessages(result, "^error")
	}
	if !slices.Equal(earlier.excerpts, []model.Excerpt{{Run: 1, Text: "MARK 1"}, {Run: 2, Text: "MARK 2"}}) ||
		!slices.Equal(earlier.messages, []model.Excerpt{{Run: 1, Text: "error x"}}) || earlier.overflow {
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
	roomy := model.Limits{Memory: 96 << 20}
	for name, c := range map[string]struct {
		level model.Level
		spec  model.Spec
		want  bool
	}{
		"an ordinary leg":   {model.User, model.Spec{Limits: roomy}, true},
		"no isolation":      {model.None, model.Spec{Limits: roomy}, false},
		"a recording":       {model.Full, model.Spec{Limits: roomy, Record: true}, false},
		"a real connection": {model.Full, model.Spec{Limits: roomy, Connect: []model.Address{{}}}, false},
		"little memory":     {model.Full, model.Spec{Limits: model.Limits{Memory: roomy.Memory - 1}}, false},
	} {
		if got := MayReuse(c.level, &c.spec); got != c.want {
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
