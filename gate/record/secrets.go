package record

import (
	"bytes"
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/gate/gate/gate/internal/cmdline"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/sandbox/compression"
	"github.com/gate/gate/sandbox/spec"
	"github.com/gate/gate/subject"
)

// This file decides what a recording must not hold. A secret is known by where it came from: a private file, the
// operator's environment, a login, or an argument. A value that only may be one is replaced as a precaution, which is
// declined if the replay then differs.

// maxPrecautions bounds the values that are replaced only because they look random.
const maxPrecautions = 10_000

// suspect is a value that may be a secret.
type suspect struct {
	value, from string
	named       bool // its name or its place shows that it is a password or a token
	random      bool // nothing but its shape speaks against it
	private     bool // it comes from a private file or from the operator's environment
}

func valuesOf(suspects []suspect) []string {
	return lists.Map(suspects, func(found suspect) string { return found.value })
}

// secretSearch collects the suspects of one recording, and the texts that tell which of them are public.
type secretSearch struct {
	*workspace
	suspects    []suspect
	index       map[string]int
	knownWords  map[string]bool // those of the script, its output and its public files
	inFiles     map[string]bool // the values of private files
	code        []string        // the script and its modules, which the replay does not get from the recording
	privateCode []string        // modules that hold only settings, and that others cannot read
	outputs     []string
	places      []string // the paths and the hosts that it used
	answers     []string // from programs, services and files that anyone can read
	calls       []string
	supplies    []string // the variables, the arguments and the private files that the recording holds
}

func (s *secretSearch) add(found suspect, values ...string) {
	for _, found.value = range values {
		i, known := s.index[found.value]
		switch {
		case found.value == "":
		case known:
			old := &s.suspects[i]
			if found.private && !old.private {
				old.from = found.from
			}
			old.named, old.private = old.named || found.named, old.private || found.private
		case !found.random || len(s.suspects) < maxPrecautions:
			s.index[found.value], s.suspects = len(s.suspects), append(s.suspects, found)
		}
	}
}

// replaceSecrets chooses the stand-ins, before any of the leg is written.
func replaceSecrets(w *workspace, sources []source) {
	s := &secretSearch{workspace: w, index: map[string]int{}, inFiles: map[string]bool{}}
	s.notePublic()
	s.inVariables()
	s.inArguments()
	s.inCommand()
	for _, source := range sources {
		source.searchCalls(s)
	}
	copied := s.inPrivateFiles()
	for _, source := range sources {
		source.searchAnswers(s)
	}
	s.inPublicFiles()
	// What is left may be a signature, or a secret that the script has encoded.
	for _, call := range s.calls {
		s.add(suspect{from: "a value in a call", random: true}, redact.RandomWords(call)...)
	}
	s.inSpareVariables()
	s.choose()
	for _, input := range copied {
		w.private.copies[input.Path] = s.copyOf(input)
	}
}

func (s *secretSearch) inVariables() {
	for _, name := range s.Passed {
		value, from := s.Env[name], "the variable "+name
		named, parts := redact.Written(value), redact.PartsOf(value)
		if s.Job != nil && !s.Job.Private[name] || s.Job != nil && (isLocale(name) || slices.Contains(legsOwn, name)) {
			// It stands in a file that anyone can read, or says only how the job is run.
			parts = slices.DeleteFunc(redact.OpaqueParts(value), func(string) bool { return isLocale(name) })
		}
		if redact.IsNamedSecret(name, value) {
			named, parts = []string{value}, nil
		}
		s.add(suspect{from: from, named: true, private: true}, named...)
		s.add(suspect{from: from, private: true}, parts...)
		if len(named) == 0 && len(redact.OpaqueParts(value)) == 0 || s.precautions.takes(precaution{Variable: name}) {
			s.supplies = append(s.supplies, value)
		}
	}
}

func (s *secretSearch) inArguments() {
	args := s.Plan.Legs[0].Args
	s.supplies = append(s.supplies, args...)
	for _, a := range redact.ValuesOf("", args) {
		from := "an argument"
		if a.Option != "" {
			from = "the argument of " + a.Option
		}
		if a.Named {
			s.add(suspect{from: from, named: true}, a.Value)
			continue
		}
		s.add(suspect{from: from, named: true}, redact.Written(a.Option+"="+a.Value)...)
		// A plain word is a mode, such as config, unless it turns up in a login, or follows a letter that says nothing.
		// Nobody has looked at those of a job, so any may be a password, but for the questions that Munin asks.
		isUnseen := s.Job != nil && s.Job.Agent != "munin"
		s.add(suspect{from: from}, slices.DeleteFunc(redact.PartsOf(a.Value), func(part string) bool {
			return !isUnseen && len(a.Option) != len("-p") && !redact.IsOpaque(part)
		})...)
	}
}

// inCommand searches what a job's command line holds besides the script's arguments, and the input that it is given.
func (s *secretSearch) inCommand() {
	leg := s.Plan.Legs[0]
	if leg.Command == "" && s.Job == nil {
		return
	}
	const from = "a value in the job's command"
	s.supplies = append(s.supplies, leg.Command, string(leg.Stdin))
	isLiteral := func(values []string) []string {
		return slices.DeleteFunc(values, func(value string) bool {
			return strings.ContainsAny(value[:min(1, len(value))], "$`")
		})
	}
	s.add(suspect{from: from, named: true}, isLiteral(redact.Written(leg.Command+"\n"+string(leg.Stdin)))...)
	for _, words := range cmdline.Commands(leg.Command) {
		s.add(suspect{from: from, named: true}, isLiteral(slices.Sorted(maps.Values(redact.NamedArguments(words))))...)
		for _, a := range redact.ValuesOf("", words) {
			parts := redact.OpaqueParts(a.Value)
			// It may be on its way to the script's input, or be a variable's value.
			if slices.Contains([]string{"echo", "printf", "<<<"}, words[0]) || a.Option != "" && a.Option[0] != '-' {
				parts = redact.PartsOf(a.Value)
			}
			s.add(suspect{from: from}, isLiteral(parts)...)
		}
	}
	line, _ := cmdline.Parse(leg.Command, nil)
	for _, call := range line.Calls {
		if call.Program == leg.Call.Program || subject.IsTextTool(call.Program) {
			continue
		}
		for _, a := range redact.ValuesOf(call.Program, call.Args) {
			if !strings.Contains(a.Value, cmdline.Unknown) {
				s.add(suspect{from: from}, redact.PartsOf(a.Value)...)
			}
		}
	}
	for line := range strings.Lines(string(leg.Stdin)) {
		s.add(suspect{from: "the job's input", private: true}, redact.PartsOf(strings.TrimSpace(line))...)
	}
}

// inPrivateFiles returns the files of settings that are to be copied, with made-up values.
func (s *secretSearch) inPrivateFiles() (copied []spec.Input) {
	code := []string{s.Reading.Path}
	for _, module := range s.modules() {
		code = append(code, module.Path)
	}
	for _, path := range code {
		text := string(subject.Source(path))
		info, err := os.Stat(path)
		if err == nil && info.Mode()&0o004 == 0 {
			s.inPrivateFile(path, text)
			if _, _, isSettings := redact.Settings(text); isSettings {
				s.privateCode = append(s.privateCode, text)
				continue
			}
		}
		s.code = append(s.code, text)
	}
	for _, input := range s.recording.Inputs {
		if !s.private.isPrivate(input) || slices.Contains(code, input.Path) || s.release(input) {
			continue
		}
		holdsSecret := s.inPrivateFile(input.Path, compression.Text(input.Data))
		if _, _, isSettings := redact.Settings(string(input.Data)); isSettings && holdsSecret && !isKernels(input.Path) &&
			s.precautions.takes(precaution{File: input.Path}) {
			copied, s.supplies = append(copied, input), append(s.supplies, string(input.Data))
		}
	}
	return copied
}

// inPrivateFile reports whether the file holds what could be a token, or a value that the script passed on.
func (s *secretSearch) inPrivateFile(path, text string) (holdsSecret bool) {
	var values []string
	for _, v := range redact.InPrivateFile(path, text) {
		from := cmp.Or(v.Name, "a value") + " in " + s.named(path)
		// A report could not warn of so short or so common a password, but a sample can do without it.
		v.Certain = v.Certain || redact.IsNamedSecret(v.Name, v.Value) && !isKeyword(v.Value) &&
			strings.ContainsFunc(v.Value, unicode.IsLetter) && redact.HasWord(v.Value, s.outputs...)
		s.add(suspect{from: from, named: v.Certain, private: true}, v.Value)
		s.inFiles[v.Value] = true
		holdsSecret, values = holdsSecret || v.Certain || redact.IsOpaque(v.Value), append(values, v.Value)
	}
	return holdsSecret || len(redact.Occurring(values, s.calls...)) > 0
}

// inCall searches a text that the script sent to a program or a service.
func (s *secretSearch) inCall(to, text string) {
	if _, layers, err := compression.Open([]byte(text)); err != nil || len(layers) > 0 {
		// No star can stand for a secret within such a call.
		s.refuseUnsearchable("what the script sent to "+to, "it is compressed", sendItPlain)
	}
	s.calls = append(s.calls, text)
	s.add(suspect{from: "a login to " + to, named: true}, redact.Written(text)...)
	s.add(suspect{from: "a login to " + to}, redact.InLogin(text)...)
}

// inAnswer searches what a program, a service or a file gave.
func (s *secretSearch) inAnswer(from string, data []byte) {
	text := compression.Text(data)
	s.answers = append(s.answers, text)
	s.add(suspect{from: "a value from " + from}, redact.NamedIn(text)...)
	s.add(suspect{from: "a value from " + from, random: true}, redact.RandomWords(text)...)
}

func (s *secretSearch) inPublicFiles() {
	for _, input := range s.recording.Inputs {
		// The kernel's masks and addresses only look random.
		fromKernel := isKernels(input.Path) && filepath.Base(input.Path) != "cmdline" &&
			!s.private.released[input.Path] || isOfProcess(input.Path, "environ")
		if input.Kind == spec.InputRead && !s.private.isPrivate(input) && !fromKernel && !isCertificates(input.Data) {
			for _, data := range contentsOf(input) {
				s.inAnswer(s.named(input.Path), data)
			}
		}
		if isOfProcess(input.Path, "cmdline") {
			s.inCommandLine(input)
		}
	}
}

// isCertificates reports whether a file holds certificates and no key. They are public, and nothing in them can change.
func isCertificates(data []byte) bool {
	return bytes.Contains(data, []byte("-----BEGIN CERTIFICATE-----")) && !bytes.Contains(data, []byte("PRIVATE KEY-----"))
}

func (s *secretSearch) notePublic() {
	s.outputs = append(s.outputs, compression.Text(s.Result.Stdout.Data))
	for _, file := range s.Result.Files {
		if file.Mode&0o004 != 0 {
			s.outputs = append(s.outputs, compression.Text(file.Data))
		}
	}
	s.places = append(s.writtenPaths(), s.Plan.Subject, s.Plan.Dir)
	for _, input := range s.recording.Inputs {
		s.places = append(s.places, input.Path)
		for _, entry := range input.Entries {
			s.places = append(s.places, entry.Name)
		}
	}
	for _, run := range s.recording.Runs {
		s.places = append(s.places, run.Path)
	}
	for _, connection := range s.recording.Connections {
		s.places = append(append(s.places, connection.At.String(), connection.Service().String()), connection.Names...)
	}
	for _, disk := range s.recording.Disks {
		s.places = append(s.places, disk.Path)
	}
}

// shortened returns how the words of some texts start. An id is often shown, or passed on, by its first few characters.
func shortened(texts []string, longest int) map[string]bool {
	starts := map[string]bool{}
	for _, text := range texts {
		for word := range redact.Words(text) {
			if len(word) >= shortID && len(word) <= longest {
				starts[word[:shortID]] = true
			}
		}
	}
	return starts
}

const shortID = 8

// choose gives a stand-in to each suspect that is not public.
func (s *secretSearch) choose() {
	values := valuesOf(s.suspects)
	in := func(texts []string) map[string]bool { return redact.Occurring(values, texts...) }
	inCode, inPrivateCode, inOutput, inPlace := in(s.code), in(s.privateCode), in(s.outputs), in(s.places)
	inAnswer, inCall, inSupply := in(s.answers), in(s.calls), in(s.supplies)
	shortIDs := shortened(slices.Concat(s.outputs, s.calls), 15)
	var list replacedList
	for _, found := range s.suspects {
		value, opaque := found.value, redact.IsOpaque(found.value)
		// One that is too short to be looked for is still replaced where it is supplied.
		isSupplied := inSupply[value] || inAnswer[value] || len(value) < 4 && found.private
		isPublic := inCode[value] || inPlace[value] || inAnswer[value] && inSupply[value] && !opaque ||
			inOutput[value] && !(found.private && redact.IsRandom(value) && inSupply[value]) ||
			found.random && !found.private && len(value) >= shortID && shortIDs[value[:shortID]]
		switch {
		case found.named:
		case isPublic:
			continue
		case found.private && !opaque && !isSupplied:
			// A star in its place would let a rewrite ask for anything there, such as another database.
			continue
		case found.private && (opaque || s.inFiles[value]): // Its file or its variable has a precaution of its own.
		case !s.precautions.takes(precaution{Value: value, Random: found.random}):
			list.add(found.from, "")
			continue
		}
		exact := isSupplied && inCall[value] && !inCode[value] && !inPrivateCode[value] &&
			s.precautions.takes(precaution{Exact: true})
		if standIn := s.secrets.Add(value, exact); isSupplied || inOutput[value] {
			list.add(found.from, standIn)
		} else if inCall[value] {
			list.add(found.from, "*")
		}
		if found.named && (inOutput[value] || inAnswer[value]) && !s.replaceAsWord(value, inSupply[value]) {
			list.add(found.from, "")
		}
	}
	s.replaced = list.sentences(s.notebook)
}

// replaceAsWord takes a password that looks like an ordinary word or number out of the data too. It reports false if
// the replay has shown that the same word is needed there.
func (s *secretSearch) replaceAsWord(value string, isSupplied bool) bool {
	inAnswer := func() bool { return redact.HasWord(value, s.answers...) }
	if redact.IsDistinct(value) || isKeyword(value) || !inAnswer() && !redact.HasWord(value, s.outputs...) {
		return true
	}
	// The word may stay only if it cannot have come from the secret: the code or a path has it too, or the script prints
	// it although the replay gives it a made-up password.
	mayBeChance := redact.HasWord(value, slices.Concat(s.code, s.places)...) || isSupplied && !inAnswer()
	if mayBeChance && !s.precautions.takes(precaution{Word: value}) {
		return false
	}
	s.secrets.ReplaceInData(value)
	return true
}

// isKeyword reports whether a value is one of JSON's. A setting with such a value, as use_password, is only a switch.
func isKeyword(value string) bool {
	return slices.Contains([]string{"true", "false", "null"}, strings.ToLower(value))
}

// copyOf returns a file of settings without its comments, and with a made-up value for each that is not public.
func (s *secretSearch) copyOf(input spec.Input) []byte {
	bare, settings, _ := redact.Settings(string(input.Data))
	var out strings.Builder
	from := 0
	for _, setting := range settings {
		value := bare[setting.Start:setting.End]
		if redact.IsNamedSecret(setting.Name, value) {
			s.secrets.Add(value, false)
		}
		out.WriteString(bare[from:setting.Start] + s.secrets.Supply(value))
		from = setting.End
	}
	return s.secrets.Answer([]byte(out.String() + bare[from:]))
}

// inSpareVariables looks for those that the leg does not keep, since a program may have repeated one.
func (s *secretSearch) inSpareVariables() {
	const shortest = 6
	var found []suspect
	for _, name := range slices.Sorted(maps.Keys(s.Spare)) {
		value := s.Spare[name]
		named := redact.Written(value)
		if redact.IsNamedSecret(name, value) {
			named = []string{value}
		}
		for _, part := range slices.Concat(named, redact.RandomWords(value)) {
			if len(part) >= shortest {
				isNamed := slices.Contains(named, part)
				found = append(found, suspect{value: part, from: "a variable of yours", named: isNamed})
			}
		}
	}
	occurring := redact.Occurring(valuesOf(found), slices.Concat(s.calls, s.answers, s.outputs)...)
	for _, one := range found {
		if occurring[one.value] {
			s.add(one, one.value)
		}
	}
}
