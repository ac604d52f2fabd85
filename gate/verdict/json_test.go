package verdict

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/sandbox"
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

func TestValuesComeBackFromTheirSavedWording(t *testing.T) {
	checks := []Check{
		{ID: "format", Status: StatusPass, Detail: GuessedDetail("json"), Guessed: "json"},
		{ID: "format", Status: StatusPass, Detail: "valid json"},
		{ID: "exit", Status: StatusFail, Detail: LegStopped.Detail()},
	}
	for reason := LegStopped; reason <= DoesNotParse; reason++ {
		checks = append(checks, Check{Status: StatusUnknown, Detail: reason.Detail() + ", 16 MiB", NotJudged: reason})
	}
	text, _ := files.EncodeJSON(Verdict{Legs: []Leg{{Checks: checks}}, NotProven: []string{sandbox.Untraced}})
	var v Verdict
	if err := json.Unmarshal(text, &v); err != nil || !v.Untraced || !slices.Equal(v.Legs[0].Checks, checks) {
		t.Errorf("got %+v, %v", v, err)
	}
}
