package ansi

import "bytes"

// A Finding is a place where output holds terminal codes.
type Finding struct {
	Line    int    // counted from 1
	Text    string // the sequence or its remains, raw: quote it before showing it
	Remains bool   // there is no ESC, only what a bad stripper left
}

const maxFindingText = 64

// Find returns the first ESC byte in b, or the first remains of a colour
// sequence, such as "[0m" or "0;1m". Text that reads as a duration, as in
// "up 5m" or "rate(x[30m])", is given the benefit of the doubt.
func Find(b []byte) (f Finding, found bool) {
	firstESC := bytes.IndexByte(b, esc)
	plain := b
	if firstESC >= 0 {
		plain = b[:firstESC]
	}
	start, text := findRemains(plain)
	switch {
	case text != nil:
		f.Remains = true
	case firstESC >= 0:
		start, text = firstESC, sequenceAt(b[firstESC:])
	default:
		return Finding{}, false
	}
	f.Line = 1 + bytes.Count(b[:start], []byte{'\n'})
	f.Text = string(text[:min(len(text), maxFindingText)])
	return f, true
}

// findRemains looks back from each "m", never further than the one before.
func findRemains(b []byte) (start int, text []byte) {
	for end := 0; ; {
		m := bytes.IndexByte(b[end:], 'm')
		if m < 0 {
			return 0, nil
		}
		m += end
		end = m + 1
		for start = m; start > 0 && (isDigit(b[start-1]) || b[start-1] == ';'); {
			start--
		}
		var buffer [maxCodes]int
		codes, ok := parseCodes(buffer[:0], b[start:m])
		if !ok || !isColourSequence(codes) || continuesAsUnit(b[end:]) {
			continue
		}
		before := byte('\n')
		if start > 0 {
			before = b[start-1]
		}
		if before == '[' && isBracketedRemains(codes, b[end:]) {
			return start - 1, b[start-1 : end]
		}
		if before != '[' && isBareRemains(before, codes, b[end:]) {
			return start, b[start:end]
		}
	}
}

const maxCodes = 16

// parseCodes appends the numbers in text, such as "1;31", to codes.
func parseCodes(codes []int, text []byte) (_ []int, ok bool) {
	code, digits := 0, 0
	for _, c := range text {
		switch {
		case c != ';' && digits < 3:
			code, digits = code*10+int(c-'0'), digits+1
		case c == ';' && digits > 0 && len(codes) < maxCodes-1:
			codes, code, digits = append(codes, code), 0, 0
		default:
			return nil, false
		}
	}
	return append(codes, code), digits > 0
}

// isColourSequence reports whether all of codes are styles that programs use.
func isColourSequence(codes []int) bool {
	for len(codes) > 0 {
		code, taken := codes[0], max(1, extendedColourLength(codes))
		isStyle := code <= 9 || 21 <= code && code <= 29 || code == 39 || code == 49
		if taken == 1 && !isStyle && !isColour(code) {
			return false
		}
		codes = codes[taken:]
	}
	return true
}

func isColour(code int) bool {
	row := code / 10
	return (row == 3 || row == 4 || row == 9 || row == 10) && code%10 <= 7
}

// extendedColourLength measures a leading "38;5;N" or "38;2;R;G;B".
func extendedColourLength(codes []int) int {
	switch {
	case codes[0] != 38 && codes[0] != 48:
		return 0
	case len(codes) >= 3 && codes[1] == 5:
		return 3
	case len(codes) >= 5 && codes[1] == 2:
		return 5
	}
	return 0
}

// continuesAsUnit reports whether the "m" before rest is the start of a longer
// unit, as in "1ms", or of a longer duration, as in "1m30s".
func continuesAsUnit(rest []byte) bool {
	const longest = len("illiseconds")
	rest = rest[:min(len(rest), longest+1)]
	if seconds := bytes.TrimLeft(rest, "0123456789."); len(seconds) < len(rest) {
		return len(seconds) > 0 && seconds[0] == 's'
	}
	letters := 0
	for letters < len(rest) && isLetter(rest[letters]) {
		letters++
	}
	switch string(rest[:letters]) {
	case "s", "sec", "secs", "illis", "illiseconds", "in", "ins", "inute", "inutes", "o", "onth", "onths",
		"m", "i", "ph", "l", "g", "b", "B", "ib", "bit", "bps", "bar", "hz", "V", "A", "W", "Ah", "Wh":
		return true
	}
	return false
}

// isBracketedRemains judges "[" codes "m" by what follows. A colour sequence
// never closes its bracket, and real text does.
func isBracketedRemains(codes []int, rest []byte) bool {
	if len(codes) == 1 && codes[0] != 0 {
		if codes[0] != 1 && codes[0] != 39 && !isColour(codes[0]) {
			return false
		}
		if len(rest) > 0 && oneOf(rest[0], ",:") {
			return false // an interval such as "[30m, 1h)"
		}
	}
	// Stopping at the next bracket keeps the whole search linear.
	for _, c := range rest {
		if c == ']' || c == '[' || c == '\n' || c == '"' {
			return c != ']'
		}
	}
	return true
}

// isBareRemains judges codes that have lost their bracket too. Lists with
// semicolons are common in perfdata and CSV, so only the usual pairings count,
// and only where they are not a field of such a list.
func isBareRemains(before byte, codes []int, rest []byte) bool {
	if len(codes) < 2 {
		return false
	}
	// Not black, nor a background: "30m" and "45m" are everyday durations.
	isInk := func(code int) bool { return 31 <= code && code <= 37 || 91 <= code && code <= 97 }
	first, last := codes[0], codes[len(codes)-1]
	usual := first == 0 && last == 1 || first <= 1 && isInk(last) || isInk(first) && last == 1 ||
		extendedColourLength(codes) > 0 || first <= 1 && extendedColourLength(codes[1:]) > 0
	switch {
	case !usual, len(rest) > 0 && rest[0] == ';':
		return false
	case before <= ' ' || before > del || oneOf(before, `"'>]|`):
		return true
	}
	// Joined to what precedes it, as in "eth0;1m", it must run into a word too.
	return len(rest) > 0 && isLetter(rest[0])
}
