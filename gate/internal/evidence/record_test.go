package evidence

import (
	"encoding/json"
	"errors"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/verdict"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
	"github.com/gate/gate/subject/lang"
)

// fill gives every field beneath v a value that is not zero. Each string is a distinct path in dir, with a backslash
// and a byte that is not UTF-8, since JSON would damage one that the record forgot to escape.
func fill(v reflect.Value, dir, name string) {
	switch v.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			// A recording is saved as a plan, and never kept as evidence. An earlier run has no earlier ones.
			if field.Type != reflect.TypeFor[*spec.Recording]() && (field.Name != "Earlier" || name == "") {
				fill(value, dir, name+field.Name)
			}
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), dir, name)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fill(v.Index(0), dir, name+"0")
		fill(v.Index(1), dir, name+"1")
	case reflect.String:
		v.SetString(name)
		if v.Type() == reflect.TypeFor[string]() {
			v.SetString(dir + "/\\\xff" + name)
		}
	case reflect.Bool:
		v.SetBool(true)
	default:
		v.Set(reflect.ValueOf(len(name)).Convert(v.Type()))
	}
}

// eachLeaf calls visit with every value beneath v that has no parts.
func eachLeaf(v reflect.Value, name string, visit func(name string, leaf reflect.Value)) {
	switch v.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			eachLeaf(value, strings.TrimPrefix(name+"."+field.Name, "."), visit)
		}
	case reflect.Pointer:
		eachLeaf(v.Elem(), name, visit)
	case reflect.Slice:
		eachLeaf(v.Index(v.Len()-1), name, visit)
	default:
		visit(name, v)
	}
}

func filledRequest(dir string) Request {
	reading := &lang.Reading{
		Path:        dir + "/c.py",
		SHA256:      "digest",
		Interpreter: lang.Interpreter{Path: "/bin/p", Version: "3"},
	}
	request := Request{Leg: "leg", Role: Role{Kind: Own}, Script: Script{Language: subject.Default(), Reading: reading}}
	fill(reflect.ValueOf(&request.Spec).Elem(), dir, "")
	request.Spec.Dir, request.Spec.Collect = dir, nil
	return request
}

// keepAndOpen saves one result as --keep does, and opens the record.
func keepAndOpen(t *testing.T, request Request, result *spec.Result) Source {
	t.Helper()
	dir := t.TempDir()
	keeper, err := NewKeeper(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer keeper.Close()
	v := &verdict.Verdict{Isolation: "full", Subject: verdict.Subject{SHA256: "digest"}}
	if err := errors.Join(keeper.add(request, result), keeper.Save(v, []string{request.Leg})); err != nil {
		t.Fatal(err)
	}
	source, err := Replay(dir, "digest", nil)
	if err != nil {
		t.Fatal(err)
	}
	return source
}

func TestARecordLosesNoFieldOfAResult(t *testing.T) {
	dir := t.TempDir()
	var result spec.Result
	fill(reflect.ValueOf(&result).Elem(), dir, "")
	result.Effects.Connects[0].Endpoint.Kind = spec.EndpointUnix
	// This derives the released strings from the values, as a sandbox does.
	same := func(text string) string { return text }
	for _, run := range []*spec.Result{&result, &result.Earlier[0], &result.Earlier[1]} {
		run.Effects = run.Effects.Rewrite(spec.Rewriter{Path: same, Program: same, Text: same})
	}

	request := filledRequest(dir)
	request.Spec.Given[0].Path = dir // A module that is not given would have to be on the host.
	got, err := keepAndOpen(t, request, &result).Result(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(&result, got); diff != "" {
		t.Errorf("-kept +replayed:\n%s", diff)
	}
}

func TestAChangeToAnyInputMakesARecordStale(t *testing.T) {
	// These say only what to report. Dir may differ, so that a record can be replayed in another checkout.
	notInputs := []string{"Collect", "CollectSuffixes", "CollectWritten", "Watch", "Caches", "Writable", "Dir"}
	// These follow from the account that runs the gate, and from where the checkout is.
	notInputs = append(notInputs, "UserIfPossible", "Reachable", "Parent.Private")
	dir := t.TempDir()
	request := filledRequest(dir)
	sample := request.Spec.Given[1].From
	if err := os.WriteFile(sample, []byte("old"), 0o644); err != nil {
		t.Fatal(err)
	}
	source := keepAndOpen(t, request, &spec.Result{Run: 1})
	isStale := func() bool {
		_, err := source.Result(t.Context(), request)
		stale, ok := errors.AsType[*StaleError](err)
		return ok && stale.Reason == InputsChanged
	}
	if _, err := source.Result(t.Context(), request); err != nil {
		t.Fatalf("with nothing changed: %v", err)
	}

	request.Spec.Collect = []string{dir + "/out"}
	eachLeaf(reflect.ValueOf(&request.Spec).Elem(), "", func(name string, leaf reflect.Value) {
		field, _, _ := strings.Cut(name, ".")
		old := reflect.ValueOf(leaf.Interface())
		leaf.SetZero()
		if field != "Dir" && isStale() == (slices.Contains(notInputs, field) || slices.Contains(notInputs, name)) {
			t.Errorf("after a change to %s, stale is %t", name, isStale())
		}
		leaf.Set(old)
	})
	for name, text := range map[string]*string{
		"the script": &request.Script.Reading.SHA256, "the interpreter": &request.Script.Reading.Interpreter.Version,
	} {
		old := *text
		*text = "other"
		if !isStale() {
			t.Errorf("a change to %s goes unnoticed", name)
		}
		*text = old
	}
	os.Chmod(sample, 0o755)
	if !isStale() {
		t.Error("making a given file executable goes unnoticed")
	}
	os.Chmod(sample, 0o644)
	os.WriteFile(sample, []byte("new"), 0o644)
	if !isStale() {
		t.Error("a change to a given file goes unnoticed")
	}
}

func TestARecordOfTheFirstReleaseGetsItsValuesBack(t *testing.T) {
	const released = `{
		"hindered": [
			"the sandbox hid /dev/sda", "the sandbox blocked a signal to process 7", "the sandbox closed the FIFO /a b",
			"it waited in vain, as the sandbox closed the FIFO /f", "the sandbox ran /bin/su without its setuid rights"],
		"connects": [{"address": "unix:@a"}, {"address": "unix:/s"}, {"address": "listen:[::]:1"}, {"address": "[::1]:2"}],
		"denied": [{"path": "/proc/self/comm"}, {"path": "/proc/sys/a"}]}`
	var stored storedRun
	if err := json.Unmarshal([]byte(released), &stored); err != nil {
		t.Fatal(err)
	}
	stored.upgrade()
	wantObstacles := []spec.Obstacle{
		{Kind: spec.ObstacleHiddenPath, Path: "/dev/sda"}, {Kind: spec.ObstacleBlockedSignal, PID: 7},
		{Kind: spec.ObstacleClosedFIFO, Path: "/a b"}, {Kind: spec.ObstacleAwaitedFIFO, Path: "/f"},
		{Kind: spec.ObstacleSetuid, Path: "/bin/su"},
	}
	wantEndpoints := []spec.Endpoint{
		{Kind: spec.EndpointAbstract, Name: "a"}, {Kind: spec.EndpointUnix, Name: "/s"},
		{Kind: spec.EndpointListener, Name: "[::]:1"}, {Kind: spec.EndpointInternet, Name: "[::1]:2"},
	}
	endpoints := lists.Map(stored.Connects, func(c spec.Connect) spec.Endpoint { return c.Endpoint })
	if !slices.Equal(stored.Obstacles, wantObstacles) || !slices.Equal(endpoints, wantEndpoints) {
		t.Errorf("got %+v and %+v", stored.Obstacles, endpoints)
	}
	if !stored.Denied[0].Own || stored.Denied[1].Own {
		t.Errorf("got %+v", stored.Denied)
	}
}
