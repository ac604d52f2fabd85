package census

import (
	"encoding/json"
	"errors"
	"io"
	"math"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"golang.org/x/text/encoding/unicode"
)

// sample is a record as users have stored it. It must stay readable.
func sample(t testing.TB) string {
	t.Helper()
	text, err := os.ReadFile("testdata/version1.json")
	must(t, err)
	return string(text)
}

func decode(t testing.TB, text string) *Record {
	t.Helper()
	r, err := ReadJSON(strings.NewReader(text))
	must(t, err)
	return r
}

func utf16(t testing.TB, order unicode.Endianness, text string) string {
	t.Helper()
	encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	must(t, err)
	return encoded
}

func TestStoredSampleOpens(t *testing.T) {
	r := decode(t, sample(t))
	equal(t, r.Roots(), []string{"/srv/absent", "/srv/live"})
	equal(t, r.Gaps()[1], Gap{"/srv/live/closed", Unlisted, "permission denied"})
	equal(t, r.entries[0].link.target, "releases/7")
	equal(t, r.entries[1].path, "/srv/live/café \xe9\\\x1b")
	equal(t, encode(t, r), sample(t))
}

func TestReadAsUsersSaveIt(t *testing.T) {
	clean := sample(t)
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	var object map[string]json.RawMessage
	must(t, json.Unmarshal([]byte(clean), &object))
	sortedKeys, err := json.Marshal(object)
	must(t, err)

	for name, saved := range map[string]string{
		"BOM":         "\ufeff" + clean,
		"CRLF":        crlf,
		"UTF-16LE":    utf16(t, unicode.LittleEndian, crlf),
		"UTF-16BE":    utf16(t, unicode.BigEndian, clean),
		"sorted keys": string(sortedKeys),
	} {
		t.Run(name, func(t *testing.T) {
			r, err := ReadJSON(iotest.OneByteReader(strings.NewReader(saved)))
			must(t, err)
			equal(t, encode(t, r), clean)
		})
	}
}

// damaged maps a part of the expected error to the text that must cause it.
func damaged(t testing.TB) map[string]string {
	clean := sample(t)
	edit := func(from, to string) string { return strings.Replace(clean, from, to, 1) }
	return map[string]string{
		"not a census record: it is empty":        " \n",
		"not a census record: not JSON":           "VERDICT: PASS",
		"it is not a JSON object":                 "[]",
		`it has no "schema"`:                      `{"name": "x"}`,
		"not a census record, or a damaged one":   `{"files": ["a.js"]}`,
		`its schema is "gate.verdict/1"`:          `{"exit": 0, "schema": "gate.verdict/1"}`,
		`of version "gate.census/2"`:              edit("census/1", "census/2"),
		"not valid JSON":                          edit(`"files": 6,`, `"files": 6,,`),
		"not UTF-8":                               edit("é", "\xe9"),
		"was a second one appended":               clean + clean,
		`the key "files" is repeated`:             edit(`"files": 6,`, `"files": 6, "files": 6,`),
		`unknown key "extra"`:                     edit(`"files"`, `"extra": 1, "files"`),
		`unknown field "inode"`:                   edit(`"mode"`, `"inode": 1, "mode"`),
		`has no "metadata_only"`:                  edit(`"metadata_only": false,`, ""),
		"states 5 files":                          edit(`"files": 6`, `"files": 5`),
		"but lists 6 of 2147483661":               edit(`"bytes": 3`, `"bytes": 4`),
		`"entries": item 6: out of order`:         edit("live/latest", "live/zz"),
		`item 7: out of order or repeated`:        edit("live/queue", "live/secret"),
		`"roots": item 2: out of order`:           edit("/srv/absent", "/srv/zz"),
		`"gaps": not a list`:                      edit(`"gaps": [`, `"gaps": null, "x": [`),
		"not a clean, absolute path":              edit("/srv/absent", "/srv/../absent"),
		"bad escape in path":                      edit(`\\xe9`, `\\q`),
		`no "sha256", and no gap says why`:        edit(`"/srv/live/secret", "kind"`, `"/srv/live/other", "kind"`),
		`unexpected number in "mtime_ns"`:         edit(`"-1500000000"`, "15"),
		"it has a field that its type does not":   edit(`"fifo"`, `"fifo", "bytes": 1`),
		`"kind" is missing or malformed`:          edit(`"missing"`, `"lost"`),
		`queue": "type" is missing or malformed`:  edit(`"fifo"`, `"door"`),
		`"bytes" is missing or malformed`:         edit(`"bytes": 3`, `"bytes": -3`),
		`json": "sha256" is missing or malformed`: edit("ca3d", "ca3d00"),
		`"sha256" is missing or malformed`:        edit("e3b0", "zzzz"),
		`"mtime_ns" is missing or malformed`:      edit("-1500000000", strings.Repeat("9", 29)),
		`"ctime_ns" is missing or malformed`:      edit("1791863252000000001", "noon"),
		`"mode" is missing or malformed`:          edit("2775", "12775"),
		`"owner" is missing or malformed`:         edit("0:50", "root"),
		`"link" is missing or malformed`:          edit(`{"type": "symlink"`, `{"type": "fifo"`),
	}
}

func TestReadSaysWhatIsWrong(t *testing.T) {
	for want, text := range damaged(t) {
		if _, err := ReadJSON(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with: %s", err, want)
		}
	}
}

func TestEveryTruncationIsRefused(t *testing.T) {
	whole := strings.TrimSpace(sample(t))
	for size := 1; size < len(whole); size++ {
		if _, err := ReadJSON(strings.NewReader(whole[:size])); err == nil ||
			!strings.Contains(err.Error(), "cut short") {
			t.Errorf("the first %d bytes: got %v", size, err)
		}
	}
}

func TestInputAndOutputErrorsAreReturned(t *testing.T) {
	broken := errors.New("broken")
	reader, writer := io.Pipe()
	reader.CloseWithError(broken)
	equal(t, errors.Is(decode(t, sample(t)).WriteJSON(writer), broken), true)

	for _, size := range []int{0, 500, len(sample(t))} {
		_, err := ReadJSON(io.MultiReader(strings.NewReader(sample(t)[:size]), iotest.ErrReader(broken)))
		equal(t, errors.Is(err, broken), true)
	}
}

func TestTimestampsOfAnyAge(t *testing.T) {
	for want, stamp := range map[string]timestamp{
		"0":                             {0, 0},
		"-1":                            {-1, 999_999_999},
		"13569465600000000007":          {13569465600, 7},
		"9223372036854775807999999999":  {math.MaxInt64, 999_999_999},
		"-9223372036854775808000000000": {math.MinInt64, 0},
	} {
		equal(t, string(stamp.appendNanos(nil)), want)
		if back, ok := parseNanos(want); back != stamp || !ok {
			t.Errorf("parseNanos(%s) = %v, %v", want, back, ok)
		}
	}
}

func TestTotalSizeDoesNotOverflow(t *testing.T) {
	r := Record{entries: []*entry{{size: math.MaxInt64}, {size: math.MaxInt64}}}
	r.countEntries()
	equal(t, r.Bytes(), math.MaxInt64)
}

func TestRecordsMatchTheSchema(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile("../docs/schema/census.json")
	must(t, err)
	validate := func(text string) error {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		must(t, err)
		return schema.Validate(value)
	}
	must(t, validate(sample(t)))
	for _, want := range []string{`unknown field "inode"`, `unexpected number in "mtime_ns"`, "it has a field that its type does not"} {
		if validate(damaged(t)[want]) == nil {
			t.Errorf("the schema accepts a record with: %s", want)
		}
	}

	tree(t, "live/file", "live/link -> file", "named -> live/file", "dangling -> nothing")
	for _, o := range []Options{{}, {MetadataOnly: true}} {
		for _, paths := range [][]string{nil, {"live", "named", "dangling", "absent", "/dev/null"}} {
			text := encode(t, takeWith(t, o, paths...))
			must(t, validate(text))
			equal(t, encode(t, decode(t, text)), text)
		}
	}
}

func FuzzReadJSON(f *testing.F) {
	f.Add(sample(f))
	f.Add(utf16(f, unicode.LittleEndian, sample(f)))
	f.Add(encode(f, &Record{}))
	for _, text := range damaged(f) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		r, err := ReadJSON(strings.NewReader(text))
		if err != nil {
			return
		}
		written := encode(t, r)
		again := decode(t, written)
		equal(t, encode(t, again), written)
		equal(t, Compare(r, again), nil)
	})
}
