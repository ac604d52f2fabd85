package quote

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// Diff is a bounded unified diff in which CRs and odd bytes can be seen.
func Diff(oldName, newName string, old, new []byte) string {
	return boundedDiff(oldName, newName, old, new, 64<<10, maxDiffLines)
}

// MaxLongLines bounds a list that is meant to show every difference.
const MaxLongLines = 10_000

// LongDiff is Diff for a reader who needs every difference.
func LongDiff(oldName, newName string, old, new []byte) string {
	return boundedDiff(oldName, newName, old, new, 1<<20, MaxLongLines)
}

// boundedDiff compares only a window of bytes, from the first difference on.
func boundedDiff(oldName, newName string, old, new []byte, window, maxLines int) string {
	const context = 3
	same := 0
	for same < min(len(old), len(new)) && old[same] == new[same] {
		same++
	}
	start := same
	for range context + 1 {
		start = max(bytes.LastIndexByte(old[:start], '\n'), 0)
	}
	if start > 0 {
		start++
	}
	skipped := bytes.Count(old[:start], []byte("\n"))
	part := func(data []byte) string { return string(data[start:min(len(data), same+window)]) }
	diff := udiff.Unified(oldName, newName, part(old), part(new))
	if last := strings.LastIndex(diff, "\n@@ "); max(len(old), len(new)) > same+window &&
		last > strings.Index(diff, "\n@@ ") {
		diff = diff[:last] // the last hunk is only where the two were cut
	}
	var lines []string
	for line := range strings.Lines(diff) {
		if len(lines) == maxLines {
			lines = append(lines, "...")
			break
		}
		lines = append(lines, Clip(renumber(strings.TrimSuffix(line, "\n"), skipped)))
	}
	if column := same - bytes.LastIndexByte(old[:same], '\n'); column > maxLineBytes {
		_, was := LineAt(old, same)
		_, now := LineAt(new, same)
		lines = append(lines, fmt.Sprintf("around byte %d of that line:", column), "-"+Clip(was), "+"+Clip(now))
	}
	return strings.Join(lines, "\n")
}

func renumber(line string, by int) string {
	fields := strings.Fields(line)
	if by == 0 || !strings.HasPrefix(line, "@@ ") || len(fields) != 4 {
		return line
	}
	for i := 1; i <= 2; i++ {
		start, _, _ := strings.Cut(fields[i][1:], ",")
		number, _ := strconv.Atoi(start)
		fields[i] = strings.Replace(fields[i], start, strconv.Itoa(number+by), 1)
	}
	return strings.Join(fields, " ")
}
