package verdict

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gate/gate/gate/files"
)

// ../testdata/stored holds what users of the first release have on disk. It is never regenerated.

func TestStoredVerdictOpensWhole(t *testing.T) {
	const path = "../testdata/stored/verdict-1.json"
	v, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	if want := (Interpreter{v.Python.Path, v.Python.Version, "python"}); v.Interpreter == nil || *v.Interpreter != want {
		t.Errorf("its interpreter is %+v", v.Interpreter)
	}
	v.Interpreter = nil
	again, _ := files.EncodeJSON(v)
	again = bytes.Replace(again, []byte("  \"interpreter\": null,\n"), nil, 1)
	again = bytes.ReplaceAll(again, []byte(",\n        \"requests\": []"), nil)
	if saved, _ := os.ReadFile(path); !bytes.Equal(again, saved) {
		t.Errorf("it reads back as\n%s", again)
	}
}

func fuzzFile(f *testing.F, seed string, try func(t *testing.T, path string)) {
	content, err := os.ReadFile(seed)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(content)
	path := filepath.Join(f.TempDir(), filepath.Base(seed))
	f.Fuzz(func(t *testing.T, content []byte) {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		try(t, path)
	})
}

func FuzzLoad(f *testing.F) {
	f.Add([]byte(`{"schema": "gate.verdict/1", "verdict": "pass", "legs": [null], "checks": [null]}`))
	fuzzFile(f, "../testdata/stored/verdict-1.json", func(t *testing.T, path string) {
		v, err := Load(path)
		if err == nil && v.Verdict == Pass &&
			(v.Counts.Passed+v.Counts.Warned < 2 || v.Counts.Failed+v.Counts.Unknown > 0) {
			t.Errorf("a pass with the counts %+v", v.Counts)
		}
	})
}

func TestAReleasedVerdictGainsTheFieldsThatItHeldAsWords(t *testing.T) {
	const stored = `{"not_proven": ["ptrace was not available: denied writes, programs, connections and imports were not seen"],
	"legs": [{"checks": [
		{"status": "pass", "detail": "valid json (guessed)"},
		{"status": "pass", "detail": "valid json"},
		{"status": "fail", "detail": "not judged, since the leg was stopped"},
		{"status": "unknown", "detail": "not judged, since the leg was stopped"},
		{"status": "unknown", "detail": "not judged, since the leg left no such file"},
		{"status": "unknown", "detail": "not judged, since it is over max_output, 16 MiB"},
		{"status": "unknown", "detail": "not judged, since the output does not parse"},
		{"status": "unknown", "detail": "other words", "not_judged": "stopped"}]}]}`
	var v Verdict
	if err := json.Unmarshal([]byte(stored), &v); err != nil || !v.Untraced {
		t.Fatalf("got %+v, %v", v, err)
	}
	var got []string
	for _, c := range v.Legs[0].Checks {
		got = append(got, c.Guessed+string(c.NotJudged))
	}
	want := []string{"json", "", "", "stopped", "no-file", "over-max-output", "does-not-parse", "stopped"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
