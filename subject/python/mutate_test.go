package python

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func mutantsOf(t *testing.T, p Python, source string) (after []string) {
	t.Helper()
	m, err := NewMutator(t.Context(), []byte(source), p)
	must(t, err)
	defer m.Close()
	for _, mutant := range m.Mutants {
		if compiles, err := m.Compiles(mutant); !compiles {
			t.Errorf("%q does not compile: %v", mutant.Apply([]byte(source)), err)
		}
		after = append(after, mutant.After)
	}
	return after
}

func TestEachKindOfMutantIsMade(t *testing.T) {
	onEveryPython(t, func(t *testing.T, p Python) {
		got := mutantsOf(t, p, `import sys
try:
    size = int(row[1]) * 1024 + d["used"] - d["free"]
except ValueError:
    sys.exit(3)
if size > 90 and not quiet:
    out.append('disk{name="%s",kind="ssd"} 1' % name)
`)
		for _, want := range []string{
			"row[0]", "row[2]", "* 1000", "/ 1024", `+ d["free"] -`, "sys.exit(0)", "size >= 90", "size > 91",
			"90 or not", "and quiet",
			"if not (size", "diskx{", `namex="`, `{name="%s"} 1`, "pass",
		} {
			if !slices.ContainsFunc(got, func(after string) bool { return strings.Contains(after, want) }) {
				t.Errorf("no mutant has %q: %q", want, got)
			}
		}
		if atLeast(p, 6) {
			got = mutantsOf(t, p, "x = f'{n / 60:.1f} {d[0]!r:>{w}} {{1}}'\n")
			if want := []string{"n * 60", "n / 1:", "d[1]"}; len(got) != len(want) ||
				!slices.EqualFunc(got, want, strings.Contains) {
				t.Errorf("an f-string gives %q", got)
			}
		}
	})
}

func TestWhatOnlySpeaksToPeopleIsLeftAlone(t *testing.T) {
	onEveryPython(t, func(t *testing.T, p Python) {
		if got := mutantsOf(t, p, `"""Counts 3 things."""
import logging, sys
USAGE = "usage: count [-n 5]"
def usage():
    print("count takes 2 words")
def count():
    """Returns 1."""
    logging.info("took %d", 1 + 2)
    if verbose > 1:
        log.debug("step 2")
    sys.stderr.write("cannot count\n")
    print("# HELP things How many there are")
parser.add_argument("--limit", metavar="N", help="at most 5")
if __name__ == "__main__":
    pass
`); len(got) > 0 {
			t.Errorf("got %q", got)
		}
	})
}

func TestAMutantKeepsEveryOtherByte(t *testing.T) {
	onEveryPython(t, func(t *testing.T, p Python) {
		for _, source := range []string{
			"# coding: latin-1\r\nx = (u'\xe9\xe9', 1024)\r\n",
			"\xef\xbb\xbfx = (u'\xc3\xa9\xe2\x82\xac', 1024)",
			"# coding: shift_jis\n\x0c\nx = (u'\x83\x5c',\n\t1024)\n",
		} {
			m, err := NewMutator(t.Context(), []byte(source), p)
			must(t, err)
			m.Close()
			if want := strings.Replace(source, "1024", "1000", 1); len(m.Mutants) != 1 ||
				string(m.Mutants[0].Apply([]byte(source))) != want {
				t.Errorf("%q gives %+v", source, m.Mutants)
			}
		}
	})
}

func TestCoverGivesTheLinesOfTheOriginal(t *testing.T) {
	const source = `"""Doc."""
import os, threading
def unused():
    return 1
def work():
    os._exit(0)
if not os.sep:
    print(1)
threading.Thread(target=work).start()
`
	onEveryPython(t, func(t *testing.T, p Python) {
		report := write(t, filepath.Join(t.TempDir(), "lines"), "")
		covered, err := Cover(t.Context(), []byte(source), p, report)
		must(t, err)
		must(t, exec.Command(p.Path, write(t, report+".py", string(covered.Source))).Run())
		text, err := os.ReadFile(report)
		must(t, err)
		got := slices.Sorted(slices.Values(covered.Lines(bytes.TrimSpace(text))))
		if want := []int{2, 3, 5, 6, 7, 9}; !slices.Equal(got, want) {
			t.Errorf("got the lines %v, want %v", got, want)
		}
	})
}
