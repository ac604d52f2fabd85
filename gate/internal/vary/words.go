package vary

import (
	"fmt"
	"maps"
	"math"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gate/gate/gate/internal/experiment"
	"github.com/gate/gate/gate/internal/sample"
	"github.com/gate/gate/sandbox/spec"
)

// This file holds the variations of what is no number on a scale: states, flags, units, names and rows.

// maxEach bounds the steps of one sort for one input.
const maxEach = 6

var opposites = map[string]string{
	"true": "false", "yes": "no", "on": "off", "up": "down", "enabled": "disabled", "online": "offline", "ok": "error",
}

// opposite returns the other value of a flag, in the same letter case, or "".
func opposite(text string) string {
	for a, b := range opposites {
		for _, spelled := range []func(string) string{strings.ToLower, strings.ToUpper, capitalised} {
			switch text {
			case spelled(a):
				return spelled(b)
			case spelled(b):
				return spelled(a)
			}
		}
	}
	return ""
}

func capitalised(word string) string { return strings.ToUpper(word[:1]) + word[1:] }

// isLiteral reports whether a field is true or false in JSON, where no word can stand.
func isLiteral(f sample.Field) bool {
	return f.Column == 0 && !f.Quoted && !f.Numeric && opposite(f.Text) != ""
}

// findStates returns the fields whose values their source defines. A word counts as one if the code names it or its key,
// or if it is all that an input says. If there is none, any last word of a row may be what the code searches for.
func (s *Space) findStates() (states []field) {
	count := map[*source]int{}
	last := map[*source]field{}
	for at, f := range s.fields {
		fields := at.in.read.Fields
		startsPair := f.Column == 1 && at.at+1 < len(fields) && fields[at.at+1].Group == f.Group &&
			(at.in.read.Format == sample.Pairs || fields[at.at+1].Numeric)
		isUnit := at.at > 0 && fields[at.at-1].Numeric && fields[at.at-1].Group == f.Group && opposite(f.Text) == "" &&
			(len(f.Text) <= longestUnit || f.Column > 0 && strings.HasSuffix(f.Text, "s") && !strings.HasSuffix(f.Text, "ss"))
		isKeyOfNext := at.at+1 < len(fields) && f.Column > 0 && fields[at.at+1].Key == f.Text
		if f.IsKey || startsPair || isUnit || isKeyOfNext || f.Kind != sample.State && f.Kind != sample.Name {
			continue
		}
		last[at.in] = at
		isState := f.Kind == sample.State || len(fields) == 1 || slices.Contains(s.hints.Words, f.Text) ||
			s.mentions(f.Key) && !s.printed[f.Text]
		if isState && count[at.in] < 4*maxEach {
			states = append(states, at)
			count[at.in]++
		}
	}
	for _, in := range s.sources {
		if at, found := last[in]; found && count[in] == 0 {
			states = append(states, at)
		}
	}
	return states
}

func (f field) saying(text string) Step {
	step := f.says(f.get().Text, text)
	for in := f.in; in != nil; in = in.next {
		step.splices = append(step.splices, splice{in, in.read.Set(f.at, text)})
	}
	return step
}

// Flags returns a step for each state, which gives it the opposite value, or else one that no script knows.
func (s *Space) Flags() (steps []Step) {
	for _, at := range s.states {
		f := at.get()
		switch other := opposite(f.Text); {
		case f.Numeric:
			steps = append(steps, at.saying(map[bool]string{true: "1", false: "0"}[f.Value() == 0]))
		case other != "":
			steps = append(steps, at.saying(other))
		case f.Text == strings.ToUpper(f.Text):
			steps = append(steps, at.saying("UNHEARD"))
		default:
			steps = append(steps, at.saying("unheard"))
		}
	}
	return steps
}

// WithWord returns a step for each state that could have a word or a code. The states whose own value the scripts name
// are apart from the others, since a wrong guess at one of those may stop the script before it comes to these.
func (s *Space) WithWord(word string) (named, others []Step) {
	_, notNumber := strconv.ParseUint(word, 10, 16)
	for _, at := range s.states {
		f := at.get()
		fits := f.Numeric == (notNumber == nil) && !isLiteral(f) && f.Text != word &&
			(!strings.ContainsAny(word, " \t") || at.in.read.MayHoldBlank(at.at))
		if fits && slices.Contains(s.hints.Words, f.Text) {
			named = append(named, at.saying(word))
		} else if fits {
			others = append(others, at.saying(word))
		}
	}
	return named, others
}

// stateWord matches what could be the value of a state, as opposed to an option, a path, a format or a sentence.
var stateWord = pattern(`^\pL[\pL\d_.-]*(?:,? [\pL_-]+){0,2}$`)

const longestState = 40

// Words returns those of the scripts that a state could have, and their small whole numbers as codes.
func (s *Space) Words() (words []string) {
	keys := map[string]bool{}
	for at, f := range s.fields {
		keys[f.Key], keys[at.in.source] = true, true
	}
	for _, word := range slices.Concat(s.hints.Words, s.hints.Examples) {
		word = strings.TrimSpace(word)
		if len(word) <= longestState && stateWord().MatchString(word) && !keys[word] {
			words, keys[word] = append(words, word), true
		}
	}
	for _, number := range s.hints.Numbers {
		if number == math.Trunc(number) && number >= 0 && number < 1000 {
			words = append(words, spell(number, 0))
		}
	}
	return words
}

// optionalWord matches what a source may put after a state, such as (auto).
var optionalWord = pattern(`^[(\[]?\pL[\pL\d_-]*[)\]]?$`)

// WithExtraWords returns the steps that put a word which only one script has after a state in a line of text.
func (s *Space) WithExtraWords() (steps []Step) {
	for _, word := range s.hints.Words {
		extra := strings.TrimSpace(word)
		if !s.hints.Changed[word] || !optionalWord().MatchString(extra) {
			continue
		}
		for _, brackets := range []string{"()", "[]"} {
			// A regular expression escapes the brackets that are a part of the text.
			if strings.Contains(s.hints.Code, `\`+brackets[:1]+extra+`\`+brackets[1:]) {
				extra = brackets[:1] + extra + brackets[1:]
			}
		}
		for _, at := range s.states[:min(len(s.states), maxEach/2)] {
			if f := at.get(); f.Column > 0 && !f.Numeric && slices.Contains(s.hints.Words, f.Text) {
				steps = append(steps, at.saying(f.Text+" "+extra))
			}
		}
	}
	return steps
}

// units lists each family from the smallest.
var units = [][]string{
	{"K", "M", "G", "T"}, {"k", "m", "g", "t"}, {"KB", "MB", "GB", "TB"}, {"KiB", "MiB", "GiB", "TiB"},
	{"Ki", "Mi", "Gi", "Ti"}, {"ns", "us", "ms", "s"},
}

// AreOtherScales reports whether two words are different units of one family, as MB and GB are.
func AreOtherScales(a, b string) bool {
	return a != b && slices.ContainsFunc(units, func(family []string) bool {
		return slices.Contains(family, a) && slices.Contains(family, b)
	})
}

// Shapes returns the steps that change a unit, a name, or how many rows there are.
func (s *Space) Shapes() (steps []Step) {
	for _, in := range s.sources {
		if in.prev == nil && in.next == nil {
			steps = slices.Concat(steps, in.otherRows(), in.furtherRows(), in.otherUnits(), s.otherNames(in))
		}
	}
	return steps
}

func (s *source) otherRows() (steps []Step) {
	items := slices.DeleteFunc(s.read.Parts(), func(p sample.Part) bool { return !p.IsItem })
	if len(items) == 0 {
		return nil
	}
	add := func(what string, change sample.Splice) {
		steps = append(steps, Step{Input: s.name, After: what, What: s.name + " has " + what, splices: []splice{{s, change}}})
	}
	last := items[len(items)-1]
	add("one row more", last.Repeat)
	steps[0].edits = askingAboutCopiesOf(last)
	add("one row fewer, its last", last.Remove)
	if len(items) > 1 {
		add("one row fewer, its first", items[0].Remove)
	}
	return steps
}

func (s *source) otherUnits() (steps []Step) {
	for at, f := range s.read.Fields {
		for _, family := range units {
			i := slices.Index(family, f.Unit)
			if i < 0 || f.Column == 0 || len(steps) >= maxEach {
				continue
			}
			for _, unit := range slices.Concat(family[max(i-1, 0):i], family[i+1:min(i+2, len(family))]) {
				steps = append(steps, field{s, at}.says(f.Text+f.Unit, f.Text+unit, splice{s, s.read.SetWhole(at, f.Text+unit)}))
			}
		}
	}
	return steps
}

// otherNames lengthens the names that the output shows, wherever they stand.
func (s *Space) otherNames(in *source) (steps []Step) {
	done := map[string]bool{}
	for at, f := range in.read.Fields {
		place := fmt.Sprint(f.Column, f.IsKey)
		if f.Column == 0 {
			place += f.Label
		}
		isShown := slices.ContainsFunc(slices.Collect(maps.Keys(wordsOf(f.Text))), func(w string) bool { return s.printed[w] })
		if f.Kind != sample.Name || done[place] || len(done) == 2 || !isShown || !in.mayBeAnyName(f) || s.maybeSecret(in, f) {
			continue
		}
		done[place] = true
		suffixes := []string{" x", "-x", "+x", `"x`}
		for _, mark := range s.hints.Marks {
			suffixes = slices.Insert(suffixes, 0, mark+"x")
		}
		for _, suffix := range suffixes {
			step := field{in, at}.says(f.Text, f.Text+suffix)
			for other, g := range s.fields {
				if g.Text == f.Text && other.in.next == nil {
					step.splices = append(step.splices, splice{other.in, other.in.read.Set(other.at, f.Text+suffix)})
				}
			}
			step.edits = []experiment.Edit{experiment.LongerName{Name: f.Text}}
			if suffix[0] != ' ' || in.read.MayHoldBlank(at) {
				steps = append(steps, step)
			}
		}
	}
	return steps
}

// Surroundings returns the steps that change the time zone and the locale, and that run the script on its own state.
func (s *Space) Surroundings() (steps []Step) {
	with := func(name, variable, what string) {
		steps = append(steps, Step{
			Input: name, After: variable, What: what, setting: name,
			edits: []experiment.Edit{experiment.Variables{Changes: []string{variable}}},
		})
	}
	with("the time zone", "TZ=EAST-13:45", "the time zone is 13:45 ahead of UTC")
	with("the time zone", "TZ=WEST+11:30", "the time zone is 11:30 behind UTC")
	if name := commaLocale(); name != "" {
		with("the locale", "LANG="+name, "the locale is "+name+", which has a decimal comma")
	}
	h := s.healthy
	if h.Spec.RunFor > 0 || !slices.ContainsFunc(h.Result.Effects.Uses, func(u spec.Use) bool { return u.Wrote }) {
		return steps
	}
	twice := experiment.Sequence{Sequence: spec.Sequence{Injected: spec.NothingInjected}, Runs: 2}
	risen := experiment.ChangeFirst{Change: everyField{scaledCounts{Times: 1, Over: 2}}}
	for _, in := range s.sources {
		if in.Class == experiment.File && in.prev == nil {
			risen.Files = append(risen.Files, in.File)
		}
	}
	again := func(what string, edits ...experiment.Edit) Step {
		return Step{Input: "state", After: "a second run", What: what, setting: "state", edits: edits}
	}
	return append(steps, again("it runs a second time, on the state that it left", twice),
		again("it runs a second time, after every count has doubled", twice, risen))
}

// commaLocale returns an installed locale that has a decimal comma, or "".
var commaLocale = sync.OnceValue(func() string {
	const most = 20
	listing, _ := exec.Command("/usr/bin/locale", "-a").Output()
	names := slices.DeleteFunc(strings.Fields(string(listing)), func(name string) bool { return !strings.Contains(name, "_") })
	for _, name := range names[:min(len(names), most)] {
		ask := exec.Command("/usr/bin/locale", "decimal_point")
		ask.Env = []string{"LC_ALL=" + name}
		if point, _ := ask.Output(); string(point) == ",\n" {
			return name
		}
	}
	return ""
})
