// Package quote turns paths, and text that came from a subject, into text that is safe and short enough to show.
package quote

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"unicode"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/gate/gate/census"
	"github.com/gate/gate/gate/internal/ansi"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/sandbox"
)

const (
	maxLineBytes = 300
	// MaxNamed is how many members of a list a message names.
	MaxNamed     = 8
	maxDiffLines = 40
)

// Visible writes control characters and bytes that are not UTF-8 as escapes.
func Visible(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, `\x%02x`, text[0])
		case r == ' ' || r == '\t' || unicode.IsPrint(r):
			out.WriteRune(r)
		default:
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
		text = text[size:]
	}
	return out.String()
}

// Clip shortens a line and makes it Visible.
func Clip(text string) string {
	if len(text) <= maxLineBytes {
		return Visible(text)
	}
	cut := maxLineBytes
	for cut > maxLineBytes-utf8.UTFMax && !utf8.RuneStart(text[cut]) {
		cut--
	}
	return Visible(text[:cut]) + "..."
}

// Text clips a text and puts it in quotes.
func Text(text string) string { return `"` + Clip(text) + `"` }

// Tail returns the end of an output, without colour. That is where its last error is.
func Tail(data []byte) string {
	return strings.TrimSpace(string(ansi.Strip(data[max(len(data)-16<<10, 0):])))
}

// LastLine is the last line of an output that is not blank.
func LastLine(data []byte) string {
	text := Tail(data)
	return Clip(strings.TrimSpace(text[strings.LastIndexByte(text, '\n')+1:]))
}

// Sample describes an output, for a check that expected something else.
func Sample(data []byte) string {
	first, rest, _ := bytes.Cut(data, []byte("\n"))
	switch {
	case len(data) == 0:
		return "it is empty"
	case len(rest) == 0:
		return "it is " + Text(string(first[:min(len(first), 2*maxLineBytes)]))
	}
	return fmt.Sprintf("it has %d lines, and starts %s",
		bytes.Count(bytes.TrimSuffix(data, []byte("\n")), []byte("\n"))+1,
		Text(string(first[:min(len(first), 2*maxLineBytes)])))
}

// LineAt returns the line that holds an offset, and its number.
func LineAt(data []byte, offset int) (number int, line string) {
	start := max(bytes.LastIndexByte(data[:offset], '\n')+1, offset-maxLineBytes/2)
	text, _, _ := bytes.Cut(data[start:min(len(data), start+2*maxLineBytes)], []byte("\n"))
	return bytes.Count(data[:offset], []byte("\n")) + 1, string(text)
}

// Some names the first few of a list.
func Some(names []string) string { return SomeOf(names, len(names)) }

// SomeOf is Some for a list of which only the start is at hand.
func SomeOf(first []string, total int) string {
	shown := lists.Map(first[:min(len(first), MaxNamed)], Clip)
	if more := total - len(shown); more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), more)
	}
	return strings.Join(shown, ", ")
}

// SignalName is a signal's name, such as SIGSEGV.
func SignalName(signal syscall.Signal) string {
	if name := unix.SignalName(signal); name != "" {
		return name
	}
	return fmt.Sprintf("signal %d", signal)
}

// Size writes a number of bytes in the largest unit that divides it.
func Size(bytes int64) string {
	for shift, unit := range []string{"GiB", "MiB", "KiB"} {
		if step := int64(1) << (30 - 10*shift); bytes%step == 0 {
			return fmt.Sprintf("%d %s", bytes/step, unit)
		}
	}
	return fmt.Sprintf("%d bytes", bytes)
}

// Path gives a path as a verdict does: escaped, and relative to dir if it is inside it.
func Path(dir, path string) string {
	if path == dir {
		return "."
	}
	if rest, inside := sandbox.Relative(path, dir); inside && dir != "/" {
		path = rest
	}
	return census.EscapePath(path)
}

// Address is Path for the address of a socket, which may be unix:PATH.
func Address(dir, address string) string {
	if path, isUnix := strings.CutPrefix(address, "unix:"); isUnix {
		return "unix:" + Path(dir, path)
	}
	return census.EscapePath(address)
}

// Valid escapes the bytes that are not UTF-8, which JSON would otherwise lose.
func Valid(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return strings.ReplaceAll(census.EscapePath(text), `\\`, `\`)
}

// Shell quotes a word for a command line, if it needs that.
func Shell(word string) string {
	if word != "" && !strings.ContainsFunc(word, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-./:=,@%+", r)
	}) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
