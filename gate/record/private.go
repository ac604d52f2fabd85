package record

import (
	"bytes"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/compression"
	"github.com/gate/gate/sandbox/spec"
)

// This file decides which files that not everyone can read are copied, and keeps the secrets of other processes out.

// privateFiles holds what the search for secrets has decided about such files.
type privateFiles struct {
	*realRun
	secrets    *redact.StandIns
	copies     map[string][]byte   // of files of settings, with made-up values
	released   map[string]bool     // the files that are copied as the public ones are
	certain    map[string][]string // by path, the passwords in such a file, or in a command line
	usedValues map[string]bool     // whether the replay needs each value of another process's variables
}

func newPrivateFiles(run *realRun, secrets *redact.StandIns) *privateFiles {
	return &privateFiles{
		realRun: run, secrets: secrets, copies: map[string][]byte{}, released: map[string]bool{},
		certain: map[string][]string{}, usedValues: map[string]bool{},
	}
}

// isLeftOut reports whether a file is private, and has no copy either.
func (p *privateFiles) isLeftOut(input spec.Input) bool {
	return p.copies[input.Path] == nil && p.isPrivate(input)
}

// isPrivate reports whether a file is kept out of a recording because other accounts cannot read it. A closed
// folder that also holds the plan or the script does not count, since the samples will be as closed as it is.
func (p *privateFiles) isPrivate(input spec.Input) bool {
	if input.Kind != spec.InputRead || p.released[input.Path] {
		return false
	}
	if _, isListed := slices.BinarySearch(p.Result.Effects.Private, input.Path); !isListed || input.Mode&0o004 == 0 {
		return input.Mode&0o004 == 0 || isOfProcess(input.Path, "environ")
	}
	for dir := filepath.Dir(input.Path); !sandbox.Within(p.Plan.Dir, dir) &&
		!sandbox.Within(p.Plan.Subject, dir); dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && info.Mode()&0o001 == 0 {
			return true
		}
	}
	return false
}

// contentsOf returns each content that a file had.
func contentsOf(input spec.Input) [][]byte { return append([][]byte{input.Data}, input.Then...) }

func isOfProcess(path, name string) bool { return filepath.Base(path) == name && processOf(path) != "" }

func (p *privateFiles) isIncluded(path string) bool {
	return slices.ContainsFunc(p.Include, func(dir string) bool { return sandbox.Within(sandbox.Resolve(path), dir) })
}

// release reports whether a private file is to be copied as a public one is, with only its possible secrets replaced.
func (s *secretSearch) release(input spec.Input) bool {
	text, from := compression.Text(input.Data), "a value in "+s.named(input.Path)
	if isOfProcess(input.Path, "environ") {
		s.inEnviron(input)
		s.private.released[input.Path] = true
		return true
	}
	// Munin's library makes each state file as mkstemp does, so its mode does not say that it holds a secret.
	isIncluded := s.private.isIncluded(input.Path) ||
		s.written[input.Path] && s.isAgentsState(sandbox.Resolve(input.Path))
	if !isIncluded && !s.written[input.Path] && !isCounters(input) {
		return false
	}
	const munin = "%MUNIN-STATE" // It starts the first line of such a file, and its version follows.
	var certain, opaque, all []string
	for _, v := range redact.InPrivateFile(input.Path, text) {
		all = append(all, v.Value)
		if v.Certain {
			certain = append(certain, v.Value)
		} else if redact.IsOpaque(v.Value) && !strings.HasPrefix(v.Value, munin) {
			opaque = append(opaque, v.Value)
		}
	}
	_, _, isSettings := redact.Settings(text)
	switch holdsSecret := len(certain)+len(opaque) > 0 || len(redact.Occurring(all, s.calls...)) > 0; {
	case isCounters(input):
		opaque = nil // The kernel's names mix letters and digits. Its random words are found as any file's are.
	case !isIncluded && (holdsSecret || !s.holdsOnlyKnownWords(text)):
		return false
	case isSettings && holdsSecret && !s.Declined[precaution{File: input.Path}]:
		return false // It gets a copy in which every value is made up.
	}
	s.add(suspect{from: from, named: true, private: true}, certain...)
	s.add(suspect{from: from, random: true}, opaque...)
	s.private.released[input.Path], s.private.certain[input.Path] = true, certain
	return true
}

// isCounters reports whether a file of the kernel's is closed only so as not to help an attacker, as /proc/slabinfo is.
// The others hold memory, tables of the firmware's, or a key that their name tells of.
func isCounters(input spec.Input) bool {
	names := strings.FieldsFunc(input.Path, func(r rune) bool { return !unicode.IsLetter(r) })
	isSecret := func(name string) bool {
		return redact.IsSecretName(strings.TrimSuffix(name, "s")) || redact.IsSecretName(name)
	}
	isText := func(data []byte) bool { return utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 }
	return isKernels(input.Path) && !slices.ContainsFunc(names, isSecret) && isText(input.Data) &&
		!sandbox.Within(input.Path, "/sys/firmware") && !isOfProcess(input.Path, "mem") &&
		!slices.ContainsFunc(input.Then, func(data []byte) bool { return !isText(data) })
}

// holdsOnlyKnownWords reports whether a script's state has nothing but numbers, names, and words that are saved
// anyway.
func (s *secretSearch) holdsOnlyKnownWords(text string) bool {
	words := func(text string) iter.Seq[string] {
		return strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) })
	}
	if s.knownWords == nil {
		s.knownWords = map[string]bool{}
		texts := append(slices.Clip(s.code), string(s.Result.Stdout.Data))
		for _, input := range s.recording.Inputs {
			texts = append(texts, input.Path)
			if !s.private.isPrivate(input) && !s.private.released[input.Path] {
				texts = append(texts, string(input.Data))
			}
		}
		for _, text := range texts {
			for word := range words(text) {
				s.knownWords[word] = true
			}
		}
	}
	// The name of a setting is no secret, even in a file that holds one.
	_, settings, _ := redact.Settings(text)
	names := map[string]bool{}
	for _, setting := range settings {
		for word := range words(setting.Name) {
			names[word] = true
		}
	}
	for word := range words(text) {
		if !s.knownWords[word] && !names[word] {
			return false
		}
	}
	return utf8.ValidString(text) && !strings.Contains(text, "\x00")
}

// inEnviron finds which of a process's variables the replay needs: those whose value the script names, prints, opens or
// passes on.
func (s *secretSearch) inEnviron(input spec.Input) {
	texts := slices.Concat(s.code, s.calls, []string{string(s.Result.Stdout.Data)})
	for _, file := range s.Result.Files {
		texts = append(texts, string(file.Data))
	}
	for _, data := range contentsOf(input) {
		for entry := range strings.SplitSeq(string(data), "\x00") {
			name, value, _ := strings.Cut(entry, "=")
			found := suspect{from: "a variable of another process", private: true}
			if redact.IsNamedSecret(name, value) {
				s.add(suspect{from: found.from, named: true, private: true}, value)
			}
			if _, known := s.private.usedValues[value]; known {
				continue
			}
			s.add(suspect{from: found.from, named: true, private: true}, redact.Written(value)...)
			s.private.usedValues[value] = s.private.hasInputIn(value) ||
				slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, value) })
			if s.private.usedValues[value] {
				s.add(found, redact.OpaqueParts(value)...)
				s.supplies = append(s.supplies, value)
			}
		}
	}
}

func (p *privateFiles) hasInputIn(dir string) bool {
	inputs := p.Result.Recording.Inputs
	i, _ := slices.BinarySearchFunc(inputs, dir, func(in spec.Input, dir string) int {
		return strings.Compare(in.Path, dir)
	})
	return filepath.IsAbs(dir) && i < len(inputs) && strings.HasPrefix(inputs[i].Path, dir)
}

// inCommandLine looks at the arguments of another process.
func (s *secretSearch) inCommandLine(input spec.Input) {
	const from = "an argument of another process"
	for _, data := range contentsOf(input) {
		// A process that sets its title may put all its words into one argument.
		words := strings.FieldsFunc(string(data), func(r rune) bool { return r == 0 || unicode.IsSpace(r) })
		if len(words) == 0 {
			continue
		}
		s.add(suspect{from: from, named: true}, redact.Written(strings.Join(words, " "))...)
		for _, a := range redact.ValuesOf(words[0], words[1:]) {
			if a.Named {
				s.add(suspect{from: from, named: true}, a.Value)
				s.private.certain[input.Path] = append(s.private.certain[input.Path], a.Value)
			} else if redact.IsOpaque(a.Value) {
				s.add(suspect{from: from, random: true}, a.Value)
			}
		}
	}
}

// fileContent returns what is saved of a content that a file had.
func (p *privateFiles) fileContent(input spec.Input, data []byte) []byte {
	switch {
	case p.copies[input.Path] != nil:
		return p.copies[input.Path]
	case isOfProcess(input.Path, "environ"):
		entries := strings.Split(string(data), "\x00")
		for i, entry := range entries {
			switch name, value, isVariable := strings.Cut(entry, "="); {
			case !isVariable:
				entries[i] = ""
			case p.usedValues[value]:
				entries[i] = name + "=" + p.secrets.Supply(value)
			default:
				entries[i] = name + "=madeup"
			}
		}
		data = []byte(strings.Join(entries, "\x00"))
	case isOfProcess(input.Path, "cmdline"):
		words := strings.Split(string(p.secrets.Answer(data)), "\x00")
		data = []byte(strings.Join(append(words[:1:1], p.secrets.Arguments(words[0], words[1:])...), "\x00"))
	}
	return compression.Edit(data, func(plain []byte) []byte {
		plain = p.secrets.Data(plain)
		// Data may pass over a password that could be an ordinary word, unless it is written in one of the usual ways.
		for _, secret := range p.certain[input.Path] {
			if len(secret) >= shortestSecret {
				plain = bytes.ReplaceAll(plain, []byte(secret), []byte(p.secrets.Add(secret, false)))
			}
		}
		return plain
	})
}

// shortestSecret is the length below which a value would be found inside too many other words.
const shortestSecret = 4
