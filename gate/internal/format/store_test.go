package format

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// numbered repeats a line, with a new number each time, until the text has at least this size.
func numbered(line string, size int) string {
	var text strings.Builder
	for i := 0; text.Len() < size; i++ {
		text.WriteString(strings.ReplaceAll(line, "%d", fmt.Sprint(i)))
	}
	return text.String()
}

func TestValuesComeBackAsTheyWereStored(t *testing.T) {
	values := []any{
		nil, true, false, "", "a", strings.Repeat("b", 128), strings.Repeat("c", 2*blockSize), "d",
		0.0, math.Copysign(0, -1), 0.1, -1.0, float64(maxPayload), float64(maxPayload + 1), math.Inf(1), math.NaN(),
	}
	for _, n := range []int64{0, maxPayload / 2, maxPayload/2 + 1, math.MaxInt64} {
		values = append(values, n, -n)
	}
	s := newStore("")
	var refs []ref
	for _, value := range values {
		refs = append(refs, s.putValue(value))
	}
	for i, r := range refs {
		if got, want := render(s.value(r)), render(values[i]); got != want {
			t.Errorf("got %.40s, want %.40s", got, want)
		}
	}
}

func TestALongOutputReadsLikeAShortOne(t *testing.T) {
	for _, c := range []struct{ name, text, padding, has string }{
		{"json", `[{"a": [1, [], {"b": ["c"]}]}, [2.5]]`, " ", "a[].b.0"},
		{"jsonl", `{"a": [1]}` + "\n[]", " ", "a[0]"},
		{"csv", "a,b\n1,\n3,4\n", "\n", "b"},
		{"prometheus", histogram, "\n", `h{job="a"}`},
	} {
		short := mustParse(t, c.name, c.text, Options{})
		long := mustParse(t, c.name, c.text+strings.Repeat(c.padding, maxPlainBytes), Options{})
		if reflect.TypeOf(short.Data) != reflect.TypeFor[[]any]() ||
			reflect.TypeOf(long.Data) != reflect.TypeFor[*List]() {
			t.Errorf("%s: the lists are %T and %T", c.name, short.Data, long.Data)
		}
		if render(long.Data) != render(short.Data) || !long.Has(c.has) || !slices.Equal(keysOf(long), keysOf(short)) ||
			!slices.Equal(long.Required(), short.Required()) {
			t.Errorf("%s: got %s with the keys %q", c.name, render(long.Data), keysOf(long))
		}
	}
}

func TestEveryKeyOfALargeObjectIsFound(t *testing.T) {
	members := numbered(`"k%d": %d, `, 4*blockSize)
	object := mustParse(t, "json", "{"+members+`"": -1}`, Options{}).Data.(*Object)
	for i := range object.Len() - 1 {
		if value, _ := object.Get(fmt.Sprint("k", i)); value != int64(i) {
			t.Fatalf("k%d is %v", i, value)
		}
	}
	if _, found := object.Get(""); !found {
		t.Error("did not find the last key")
	}
	if _, found := object.Get("k"); found {
		t.Error("found a key that is not there")
	}
	rejects(t, "json", Options{}, map[string]string{"{" + members + `"k3": 1}`: `line 1: the key "k3" is repeated`})
}

func TestLines(t *testing.T) {
	for text, want := range map[string]string{"": "[]", "a\r\n\nb": `["a" "" "b"]`, "a\n": `["a"]`} {
		if got := render(Lines(text)); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestFirstRequiredCountsAllTheNames(t *testing.T) {
	document := mustParse(t, "csv", "e,B,d,a,skip,c,b\n", Options{})
	if got := fmt.Sprint(document.FirstRequired(2)); got != "[e B] 7" {
		t.Errorf("FirstRequired gives %s", got)
	}
}

func TestWhatIsTooLargeIsATypedError(t *testing.T) {
	long := strings.Repeat("p", 500)
	document := mustParse(t, "influx", "m,t="+long+" "+numbered("f%d=1,", 3<<19)+"f=1", Options{})
	keysErr := new(Comparison).Documents(document, document)
	_, parseErr := Parse("influx", []byte(strings.Repeat(long, 100)+" "+numbered("f%d=1,", 8000)+"f=1"), Options{})
	for _, err := range []error{keysErr, parseErr} {
		if _, ok := errors.AsType[*TooLargeError](err); !ok {
			t.Errorf("got %v", err)
		}
	}
}
