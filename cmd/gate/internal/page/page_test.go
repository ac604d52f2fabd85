package page

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/gate/gate/cmd/gate/internal/report"
	"github.com/gate/gate/fixtures"
	"github.com/gate/gate/gate/verdict"
)

func passing(name string) *verdict.Verdict {
	v := &verdict.Verdict{
		Name: name, Subject: verdict.Subject{Path: "check_disk.sh"}, NotProven: []string{"df was a stub"},
		Checks: []verdict.Check{{ID: "live", Status: verdict.StatusPass}},
		Legs: []verdict.Leg{{
			Name: "default", Exit: new(0),
			Checks: []verdict.Check{{ID: "exit", Status: verdict.StatusPass, Detail: "exit 0"}},
		}},
	}
	v.Recompute()
	return v
}

// failing has a difference, a line that never ran, and faults of many kinds.
func failing(name string) *verdict.Verdict {
	v := passing(name)
	d := verdict.VariationDifference{
		Leg: "default", When: "df says 90% in place of 14%", On: "stdout", Count: 2,
		Inputs: []verdict.Diff{{Name: "df", Lines: []verdict.DiffLine{
			{Old: 1, New: 1, Text: "Filesystem Use%"}, {Old: 2, Text: "/dev/sda1  14%"},
			{New: 2, Text: "/dev/sda1  90%"},
		}}},
		Baseline: verdict.Result{Exit: new(2), Stdout: "DISK CRITICAL"},
		Subject:  verdict.Result{Exit: new(0), Stdout: "DISK OK"},
	}
	v.Variations = &verdict.Variations{Run: 40, Usable: 38, Differences: []verdict.VariationDifference{d}}
	v.Checks = append(v.Checks, verdict.Check{ID: "variations", Status: verdict.StatusFail, Detail: d.String(),
		Hint: "fix the script"})
	v.Coverage = &verdict.Coverage{Changed: 2, Ran: 1, NeverRan: []int{4}}
	v.Change = &verdict.Diff{Name: "old.sh", Lines: []verdict.DiffLine{
		{Old: 3, Text: `if [ "$used" -ge 90 ]; then`},
		{New: 3, Text: `if [ "$used" -ge 900 ]; then`, State: verdict.LineRan},
		{New: 4, Text: "    logger full", State: verdict.LineNeverRan}, {Old: 4, New: 5, Text: "    exit 2"},
	}}
	statuses := []verdict.Status{verdict.StatusPass, verdict.StatusFail, verdict.StatusWarn, verdict.StatusUnknown}
	for i := range 24 {
		f := &verdict.Fault{Input: []string{"df", "lpstat"}[i%2], Kind: fmt.Sprint("kind-", i/2)}
		if statuses[i%4] == verdict.StatusFail {
			f.Cause = verdict.SaysOK
		}
		v.Legs = append(v.Legs, verdict.Leg{
			Name: verdict.Origin{Leg: "default", Program: f.Input, Fault: f.Kind}.Name(), Fault: f,
			Checks: []verdict.Check{{ID: "faults", Status: statuses[i%4], Detail: "it went on",
				Hint: "exit 3\n\taccept = []"}},
		})
	}
	v.Recompute()
	return v
}

func repository(plans, failures int) (all []*verdict.Verdict) {
	for i := range plans {
		name := fmt.Sprintf("collectors/%04d/gate.toml", i)
		if i < plans-failures {
			all = append(all, passing(name))
		} else {
			all = append(all, failing(name))
		}
	}
	return all
}

const hostile = `</pre></title></style>"'><img src=x onerror=alert(1)><script>alert(1)</script>{{.}}` +
	"\x1b[2J\u202e\u2066\xff\r"

// fill puts a text into every string of a value, with one member in each list.
func fill(v reflect.Value, text string) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(text)
	case reflect.Int:
		v.SetInt(2)
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), text)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), text)
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Field(i).CanSet() {
				fill(v.Field(i), text)
			}
		}
	}
}

// hostilePages has each kind of page, with hostile text in every field of its result.
func hostilePages(t *testing.T) map[string]string {
	text := hostile + strings.Repeat("W", 600)
	var v verdict.Verdict
	var suite fixtures.Result
	fill(reflect.ValueOf(&v).Elem(), text)
	fill(reflect.ValueOf(&suite).Elem(), text)
	v.Legs = append(v.Legs, v.Legs[0])
	v.Legs[0].Fault = nil
	suite.Rows = append(suite.Rows, suite.Rows[0])
	suite.Rows[0].Column, suite.Mutation.Mutants[0].Outcome = fixtures.OwnColumn, fixtures.Survived
	ran := v
	ran.Error, ran.Refusal = nil, nil
	return map[string]string{
		"error": rendered(t)(Verdict(&v)), "run": rendered(t)(Verdict(&ran)), "suite": rendered(t)(Suite(&suite)),
		"fleet": rendered(t)(Fleet([]report.Member{{File: text, Verdict: &v}, {File: text, Verdict: &ran}},
			verdict.Error)),
	}
}

func rendered(t testing.TB) func([]byte, error) string {
	return func(page []byte, err error) string {
		t.Helper()
		if err != nil || !IsPage(page) {
			t.Fatalf("no page: %v", err)
		}
		return string(page)
	}
}

func inOrder(t *testing.T, page string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		_, rest, found := strings.Cut(page, part)
		if !found {
			t.Fatalf("the page lacks %q, or has it too early", part)
		}
		page = rest
	}
}

func TestAFailureOpensOnWhatToDoAndMarksWhatChanged(t *testing.T) {
	page := rendered(t)(Verdict(failing("")))
	inOrder(t, page, "<h1>", "fail", "When df says 90%", "the script still says OK", "Do not adopt this script.",
		"fix the script",
		"Usual input", "<mark>14</mark>%", "Varied input", "<mark>90</mark>%",
		"The baseline", "exit <mark>2</mark>", "DISK <mark>CRITICAL</mark>", "The subject", "DISK <mark>OK</mark>",
		"<mark>900</mark>", "</span> ran<", "logger full", "</span> never ran<",
		`class="grid"`, "kind-0", "kind-11", "<code>df</code>", "<code>lpstat</code>", "What is not proven",
		"df was a stub")
	if strings.Contains(page, "<h2>Findings") {
		t.Error("the difference is shown twice")
	}
}

func TestNoPassThatCannotBeAdoptedAdvisesThat(t *testing.T) {
	for want, change := range map[string]func(*verdict.Verdict){
		"<code>gate adopt</code>": func(*verdict.Verdict) {},
		"is partial":              func(v *verdict.Verdict) { v.Partial = true },
		"Nothing has checked":     func(v *verdict.Verdict) { v.Unchecked = true },
		"cannot be adopted yet":   func(v *verdict.Verdict) { v.Legs = nil },
	} {
		v := passing("")
		change(v)
		v.Recompute()
		page := rendered(t)(Verdict(v))
		if !strings.Contains(page, want) ||
			strings.Contains(page, "gate adopt") != strings.Contains(want, "gate adopt") {
			t.Errorf("the page does not advise only %q", want)
		}
	}
}

func TestEveryFieldStaysText(t *testing.T) {
	for name, page := range hostilePages(t) {
		isHidden := func(r rune) bool { return !unicode.IsPrint(r) && r != '\n' }
		if strings.Contains(page, "<img") || strings.Contains(page, "<script") || !utf8.ValidString(page) ||
			strings.ContainsFunc(page, isHidden) {
			t.Errorf("%s: text has got through as markup, or cannot be seen", name)
		}
		inOrder(t, page, "&lt;img src=x", `\x1b[2J\u202e\u2066\xff\r`)
	}
}

func TestAVeryLongTextIsCut(t *testing.T) {
	v := passing("")
	v.Legs[0].Checks[0] = verdict.Check{ID: "exit", Status: verdict.StatusFail, Detail: strings.Repeat("é", 4<<20)}
	v.Recompute()
	if page := rendered(t)(Verdict(v)); len(page) > 64<<10 || strings.Contains(page, `\xc3`) {
		t.Errorf("the page has %d bytes, or half a character", len(page))
	}
}

func TestALargeRepositoryKeepsEveryRowWithFailuresFirst(t *testing.T) {
	page := rendered(t)(Plans(repository(2000, 1500), verdict.Fail))
	inOrder(t, page, "1500 of 2000 plans did not pass", "There is no room", "collectors/0500/", "collectors/1999/",
		"collectors/0000/")
	if rows := strings.Count(page, `</td><th scope="row">`); rows != 2000 || len(page) > 5<<20 {
		t.Errorf("the page has %d rows and %d bytes", rows, len(page))
	}
	ids := map[string]int{}
	for _, id := range regexp.MustCompile(` id="([^"]*)"`).FindAllStringSubmatch(page, -1) {
		ids[id[1]]++
	}
	for _, link := range regexp.MustCompile(`href="#?([^"]*)"`).FindAllStringSubmatch(page, -1) {
		if ids[link[1]] != 1 {
			t.Fatalf("the link to %q has %d targets", link[1], ids[link[1]])
		}
	}
}

func BenchmarkPlans(b *testing.B) {
	for _, failures := range []int{20, 2000} {
		b.Run(fmt.Sprint(failures, "-of-2000-fail"), func(b *testing.B) {
			verdicts, size := repository(2000, failures), 0
			for b.Loop() {
				size = len(rendered(b)(Plans(verdicts, verdict.Fail)))
			}
			b.ReportMetric(float64(size), "page-bytes")
		})
	}
}
