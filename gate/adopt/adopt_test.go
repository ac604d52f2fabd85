package adopt

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/verdict"
)

// sampleState was written by a release of the gate, and must stay readable.
const sampleState = "testdata/state-1"

// siteFromSample is a host on which the sample's adoption took place.
func siteFromSample(t *testing.T) (site Site, folder string) {
	dest, err := files.FollowLinks(filepath.Join(t.TempDir(), "collector.py"))
	site = Site{Dest: dest, State: t.TempDir()}
	folder = filepath.Join(site.State, stateName(dest))
	script, unread := os.ReadFile("testdata/collector.txt")
	if err := errors.Join(err, unread, os.WriteFile(dest, script, 0o755),
		os.CopyFS(folder, os.DirFS(sampleState))); err != nil {
		t.Fatal(err)
	}
	return site, folder
}

func TestStoredStateRollsBack(t *testing.T) {
	site, _ := siteFromSample(t)
	_, err := Rollback(t.Context(), site)
	if text, _ := os.ReadFile(site.Dest); err != nil || string(text) != "print(\"old\")\n" {
		t.Errorf("got %q, %v", text, err)
	}
}

func TestStoredStateWithModulesRollsBack(t *testing.T) {
	const sample = "testdata/state-2"
	prod, err := files.FollowLinks(t.TempDir())
	site := Site{Dest: prod + "/c.py", State: t.TempDir()}
	err = errors.Join(err, os.Mkdir(prod+"/lib", 0o755),
		os.CopyFS(filepath.Join(site.State, stateName(site.Dest)), os.DirFS(sample)))
	for i, name := range []string{"helper.py", "lib/disk.py", "c.py"} {
		text, unread := os.ReadFile(fmt.Sprintf("%s/0001.%d.adopted", sample, i+1))
		err = errors.Join(err, unread, os.WriteFile(filepath.Join(prod, name), text, 0o644))
	}
	if err != nil {
		t.Fatal(err)
	}
	_, err = Rollback(t.Context(), site)
	left, _ := filepath.Glob(prod + "/*")
	if text, _ := os.ReadFile(prod + "/helper.py"); err != nil || string(text) != "print(\"old\")\n" || len(left) != 2 {
		t.Errorf("got %q in %q, %v", text, left, err)
	}
}

func TestStateIsFoundWhereEarlierGatesPutIt(t *testing.T) {
	if got, want := stateName("/usr/local/bin/collector.py"), "collector.py-997668eeb9d62399"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestStateOfALaterFormatIsLeftAlone(t *testing.T) {
	site, folder := siteFromSample(t)
	if err := os.WriteFile(filepath.Join(folder, historyFile), []byte(`{"schema": "gate.state/3", "adoptions": 3}`),
		0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Rollback(t.Context(), site); err == nil ||
		!strings.Contains(err.Error(), "use the gate that wrote it") {
		t.Errorf("got %v", err)
	}
}

func TestAdoptionCutShortAndThenEditedKeepsTheOldAndHasNoReceipt(t *testing.T) {
	site, folder := siteFromSample(t)
	t.Chdir(folder)
	if err := errors.Join(os.Rename(historyFile, pendingFile), os.Rename("0001.receipt.json", pendingReceipt),
		os.WriteFile(site.Dest, nil, 0o755)); err != nil {
		t.Fatal(err)
	}
	_, err := Rollback(t.Context(), site)
	if _, is := errors.AsType[Objection](err); !is || !strings.Contains(err.Error(), "0001.replaced") {
		t.Errorf("got %v", err)
	}
	if kept, _ := filepath.Glob("*"); !slices.Equal(kept, []string{"0001.replaced", "0001.verdict.json", historyFile}) {
		t.Errorf("the state holds %q", kept)
	}
}

func TestStoredReceiptIsWhatWouldBeWrittenToday(t *testing.T) {
	v, err := verdict.Load(sampleState + "/0001.verdict.json")
	history, noHistory := (&stateFolder{dir: sampleState}).read(historyFile)
	stored, noReceipt := os.ReadFile(sampleState + "/0001.receipt.json")
	schema, noSchema := jsonschema.NewCompiler().Compile("../../docs/schema/receipt.json")
	var receipt receiptStatement
	var document any
	if err := errors.Join(err, noHistory, noReceipt, noSchema, json.Unmarshal(stored, &receipt),
		json.Unmarshal(stored, &document)); err != nil {
		t.Fatal(err)
	}
	if err := schema.Validate(document); err != nil {
		t.Error(err)
	}
	digest := func(i int) string { return receipt.Predicate.Configuration[i].Digest["sha256"] }
	today, err := files.EncodeJSON(
		newReceipt(v, digest(2), digest(0), v.Gate, "db1", history.Dest, history.Adoptions[0]))
	if diff := cmp.Diff(string(stored), string(today)); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestReceiptListsAWarnedCheckOnce(t *testing.T) {
	p := receiptPredicate{Result: "PASSED"}
	p.list("leg: ", []verdict.Check{
		{ID: "exit", Status: verdict.StatusPass},
		{ID: "assert", On: "stdout", Status: verdict.StatusWarn},
		{ID: "assert", On: "stdout", Status: verdict.StatusPass},
	})
	want := receiptPredicate{
		Result:      "WARNED",
		PassedTests: []string{"leg: exit"},
		WarnedTests: []string{"leg: assert on stdout"},
	}
	if diff := cmp.Diff(want, p); diff != "" {
		t.Error(diff)
	}
}
