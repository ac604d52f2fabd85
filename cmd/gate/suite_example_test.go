package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"github.com/gate/gate/fixtures"
	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/verdict"
)

var updateExample = flag.Bool("update-example", false, "rewrite the committed results of the example")

// TestTheExampleGivesItsCommittedResults makes each result twice, in folders, locales and time zones that differ.
func TestTheExampleGivesItsCommittedResults(t *testing.T) {
	t.Parallel()
	suiteNeedsIsolation(t)
	for command, schema := range map[string]string{"run": "verdict", "suite": "suite"} {
		t.Run(command, func(t *testing.T) {
			if command == "suite" {
				leaveToTestAll(t)
			}
			first := exampleResult(t, command, "a", "1", "LC_ALL=C", "TZ=EAST-13:45")
			second := exampleResult(t, command, "another folder/deep", "5", "LC_ALL=de_DE.ISO-8859-1", "TZ=WEST+11:30")
			wantSameText(t, "the first run", first.json, second.json)
			wantSameText(t, "the first run's JUnit", first.junit, second.junit)
			if err := validate(schema, first.json); err != nil {
				t.Error(err)
			}
			path, got := "testdata/suite_example/verdict.json", withoutTheHost
			if command == "suite" {
				path, got = "testdata/suite_example/suite.txt", summaryOfRows
			}
			if *updateExample {
				fill(t, ".", map[string]string{path: string(got(t, first.json))})
			}
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			wantSameText(t, path+" (if the change is meant: see docs/internals/judging.md)", want,
				got(t, first.json))
		})
	}
}

func wantSameText(t *testing.T, name string, want, got []byte) {
	t.Helper()
	if !bytes.Equal(want, got) {
		t.Errorf("it differs from %s:\n%.6000s", name, udiff.Unified("want", "got", string(want), string(got)))
	}
}

type savedResult struct{ json, junit []byte }

func exampleResult(t *testing.T, command, folder, jobs string, env ...string) savedResult {
	t.Helper()
	top := t.TempDir()
	dir := filepath.Join(top, folder)
	if err := os.CopyFS(dir, os.DirFS("../../fixtures/example")); err != nil {
		t.Fatal(err)
	}
	run := gateInFolder(top, command, "--plan", filepath.Join(folder, "gate.toml"), "-j", jobs, "--reproducible",
		"--json", "result.json", "--junit", "result.xml")
	run.Env = append(run.Env, env...)
	if output, err := run.CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s", err, output)
	}
	var saved savedResult
	saved.json, _ = os.ReadFile(filepath.Join(top, "result.json"))
	saved.junit, _ = os.ReadFile(filepath.Join(top, "result.xml"))
	return saved
}

const leftAside = "(left aside)"

// withoutTheHost blanks a verdict's build, interpreter and isolation.
func withoutTheHost(t *testing.T, text []byte) []byte {
	t.Helper()
	var v verdict.Verdict
	if err := json.Unmarshal(text, &v); err != nil {
		t.Fatal(err)
	}
	v.Gate.Build, v.Python = leftAside, &verdict.Python{Path: leftAside, Version: leftAside}
	v.Isolation, v.NotProven = leftAside, []string{leftAside}
	blanked, err := files.EncodeJSON(v)
	if err != nil {
		t.Fatal(err)
	}
	return blanked
}

// summaryOfRows gives a line for each row of a suite's result, with the checks that did not pass in each leg.
func summaryOfRows(t *testing.T, text []byte) []byte {
	t.Helper()
	suite, err := fixtures.Decode("the result", text)
	if err != nil {
		t.Fatal(err)
	}
	summary := fmt.Appendf(nil, "%s %+v\n", suite.Verdict, suite.Counts)
	for _, row := range suite.Rows {
		summary = fmt.Appendf(summary, "%s: %.12s, matched %t, %s %s\n",
			row.Case, row.Fixture.SHA256, row.Matched, row.Got, row.Reasons)
		for _, leg := range row.Result.Legs {
			var troubles []string
			for _, c := range leg.Checks {
				if c.Status != verdict.StatusPass {
					troubles = append(troubles, c.ID+":"+string(c.Status))
				}
			}
			if len(troubles) > 0 {
				summary = fmt.Appendf(summary, "    %s: %s\n", leg.Name, strings.Join(slices.Compact(troubles), " "))
			}
		}
	}
	return summary
}
