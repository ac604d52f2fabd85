package format

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

var checkmkFormat = Format{
	Name: "checkmk", parse: parseCheckmk, allowsStrayBytes: true,
	// A local check is clear from a metric, or from what no sentence starts with. "3 files - done" may be prose.
	certain: startsLike(`^\s*<<<[^\n]*>>>[ \t\r]*(\n|$)|` +
		`^\s*(cached\(\d+,\d+\) *)?[0-3P] +` + localName + ` +[^\s=]+=[-+.\d]|` +
		`^\s*((cached\(\d+,\d+\) *[0-3P]|P) +` + localName + `|[0-3] +"[^"\n]+") +-(\s|$)`),
	possible: startsLike(`^(cached\(\d+,\d+\) )?[0-3P] +` + localName + ` +(-\s|\S+=)`),
	nearly:   `^[0-3] \S+ - .*$`, // It lacks only its newline.
}

// localName matches the name of a local check's service.
const localName = `("[^"\n]+"|'[^'\n]+'|\S+)`

// localSection is the section that holds local checks.
const localSection = "local"

// parseCheckmk reads the output of an agent plugin, a special agent or a local check.
func parseCheckmk(text string, _ Options) (*Document, error) {
	r := checkmkReader{series: newSeriesList(text), hostLabels: emptyObjectRef}
	r.local = r.series.putString(localSection)
	// The agent prints this header before it runs the local checks, which therefore need none.
	r.section = checkmkSection{name: localSection, separator: "\x00"}
	for line := range strings.Lines(text) {
		_, r.hasHeader = cutMarker(strings.TrimRight(line, "\r\n"), 3)
		if r.hasHeader {
			break
		}
	}
	if err := r.each(text, r.line); err != nil {
		return nil, err
	}
	if last := text[strings.LastIndexByte(text, '\n')+1:]; !blank(last) {
		const joined = "has no newline at its end, so the agent joins to it the first line of whatever runs next"
		if !r.hasHeader {
			return nil, atLine(r.number, errors.New(joined+", which is lost; print one"))
		}
		r.warn(joined + "; print one, unless this is a special agent")
	}
	if r.host != "" {
		r.warnAt(r.hostLine, "the data for the host %s is not closed, so the sections of the next plugin go to that "+
			"host too; print <<<<>>>> after it", excerpt(r.host))
	}
	return r.series.document(r.warnings), nil
}

type checkmkReader struct {
	lineReader
	series *seriesList
	// hasHeader is true if the output has a header anywhere, and pastHeader once one has been read.
	hasHeader, pastHeader bool
	// section has no name where lines belong to none.
	section checkmkSection
	local   ref

	// host is the piggybacked host, or "". hostNumber is its position in hosts plus one, or 0.
	host                 string
	hostNumber, hostLine int
	hostLabels, hostRef  ref
	// services is scoped by hostNumber.
	hosts, services stringSet
}

// A checkmkSection is what a header says about the lines after it.
type checkmkSection struct {
	name   string
	stored ref
	// separator is "" for any run of white space.
	separator            string
	nostrip, hasEncoding bool
}

// cutMarker returns what stands between this many angle brackets on each side.
func cutMarker(line string, brackets int) (inside string, ok bool) {
	inside, opened := strings.CutPrefix(line, "<<<<"[:brackets])
	inside, closed := strings.CutSuffix(inside, ">>>>"[:brackets])
	return inside, opened && closed
}

func (r *checkmkReader) line(line string) error {
	line = strings.TrimRight(line, "\r")
	if strings.Trim(line, " \t\r\v\f") == "" {
		return nil
	}
	line = r.decode(line)
	if host, ok := cutMarker(line, 4); ok {
		return r.enterHost(host)
	}
	if header, ok := cutMarker(line, 3); ok {
		return r.enterSection(header)
	}
	if strings.HasPrefix(trimBlanks(line), "<<<") {
		const advice = "%s is not a header, and is read as data; print <<<name>>> alone on its line, with no spaces"
		if r.section.name == "" || r.section.name == localSection {
			return fmt.Errorf(advice, excerpt(line))
		}
		r.warn(advice, excerpt(line))
	}
	switch r.section.name {
	case "":
		r.warn("is in no section, so Checkmk ignores it; print a header such as <<<name>>> before it")
	case localSection:
		return r.localLine(line)
	default:
		fields := r.series.open()
		for field := range r.section.fields(line) {
			fields.add(r.series.putString(field))
		}
		r.series.add(nullRef, sample{r.section.stored, r.hostLabels, fields.closeList()})
	}
	return nil
}

// decode reads a line that is not UTF-8 as Latin-1, which is what Checkmk falls back on.
func (r *checkmkReader) decode(line string) string {
	if utf8.ValidString(line) {
		return line
	}
	if !r.section.hasEncoding {
		r.warn("is not UTF-8, so Checkmk reads it as Latin-1; print UTF-8, or add encoding(NAME) to the header")
	}
	var decoded strings.Builder
	for i := range len(line) {
		decoded.WriteRune(rune(line[i]))
	}
	return decoded.String()
}

func (s *checkmkSection) fields(line string) iter.Seq[string] {
	if s.separator == "" {
		return strings.FieldsFuncSeq(line, isPythonSpace)
	}
	if !s.nostrip {
		line = strings.TrimFunc(line, isPythonSpace)
	}
	return strings.SplitSeq(line, s.separator)
}

// enterHost begins the piggyback data of a host or, for "", ends it.
func (r *checkmkReader) enterHost(host string) error {
	r.section, r.pastHeader = checkmkSection{}, true
	r.host, r.hostLine, r.hostNumber, r.hostLabels = host, r.number, 0, emptyObjectRef
	if host == "" {
		return nil
	}
	if len(host) > maxFileName {
		return fmt.Errorf("the host %s is too long for the folder in which Checkmk keeps its data; shorten it",
			excerpt(host))
	}
	if strings.ContainsFunc(host, func(c rune) bool { return notInSectionName(c) && c != '-' && c != '.' }) {
		r.warn("Checkmk renames or ignores the host %s; use only letters, digits and - _ .", excerpt(host))
	}
	position, _ := r.hosts.add(host)
	r.hostNumber = position + 1
	r.hostLabels, _ = r.series.putLabels([]label{{"host", host}})
	r.hostRef = r.series.object(r.hostLabels).refAt(0)
	return nil
}

func notInSectionName(c rune) bool { return c >= utf8.RuneSelf || !isWordByte(byte(c)) }

// enterSection begins a section or, for a header with no name, ends one.
func (r *checkmkReader) enterSection(header string) error {
	name, options, _ := strings.Cut(header, ":")
	r.section, r.pastHeader = checkmkSection{name: name, stored: r.series.putString(name)}, true
	if strings.ContainsFunc(name, notInSectionName) {
		return fmt.Errorf("the section name %s is not valid, so Checkmk drops the section; "+
			"use letters, digits and underscores", excerpt(name))
	}
	if name == "" || options == "" {
		return nil
	}
	// Checkmk reads only the last option of each name.
	seen := map[string]bool{}
	for _, option := range slices.Backward(strings.Split(options, ":")) {
		name, argument, opened := strings.Cut(option, "(")
		argument, closed := strings.CutSuffix(argument, ")")
		if opened && !closed {
			r.warn("Checkmk ignores the option %s, and older versions drop the section; end it with a parenthesis, "+
				"and put a colon between options", excerpt(option))
			continue
		} else if !opened {
			name = ""
		}
		if seen[name] {
			continue
		}
		seen[name] = true
		if name == "encoding" && !isPythonCodec(argument) {
			return fmt.Errorf("the encoding %s is unknown to Python, so Checkmk cannot parse any of the host's data; "+
				"name one such as utf-8 or cp1252", excerpt(argument))
		}
		if err := r.readOption(option, name, argument); err != nil {
			return fmt.Errorf("the option %s makes Checkmk drop the section; %w", excerpt(option), err)
		}
	}
	return nil
}

func (r *checkmkReader) readOption(option, name, argument string) error {
	switch name {
	case "sep":
		code, ok := pythonInt(argument)
		if !ok || code < 0 || code > unicode.MaxRune {
			return errors.New("give the code of a character, as in sep(59) for a semicolon")
		}
		r.section.separator = string(rune(code))
	case "cached":
		count := 0
		for number := range strings.SplitSeq(argument, ",") {
			if _, ok := pythonInt(number); !ok {
				count = 0
				break
			}
			count++
		}
		if count < 2 {
			return errors.New("write cached(TIME,INTERVAL), in whole seconds")
		}
	case "persist":
		if _, ok := pythonInt(argument); !ok {
			return errors.New("write persist(TIME), in whole seconds")
		}
	case "nostrip":
		r.section.nostrip = true
	case "encoding":
		r.section.hasEncoding = true
	default:
		r.warn("Checkmk ignores the option %s; it knows sep(), cached(), persist(), encoding() and nostrip()",
			excerpt(option))
	}
	return nil
}
