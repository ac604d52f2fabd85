// Package redact takes out of a verdict's text what must not be saved: secrets, and the place of the plan's folder.
package redact

import (
	"bytes"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/subject"
)

const (
	// minValue is the shortest value of a variable that is masked. Shorter ones turn up by chance.
	minValue = 6
	// minSecret is the same for a value that is known to be a password.
	minSecret = 4
	// secretPiece is how much of a longer value is enough to know it by, as a quote may cut it anywhere.
	secretPiece = 10
	// hidden stands for a secret that has no variable's name. In a stub's `when` it matches the secret.
	hidden = "***"
)

// secrecy says how far a value is kept out of a verdict. Masking a value spoils the paths and the advice that hold it,
// so only the likelier secrets are masked there.
type secrecy int

const (
	inQuotes   secrecy = iota // masked in what is quoted from the subject
	inHints                   // masked in hints too
	everywhere                // masked in paths and arguments too
)

// Inputs are what a leg is given that may be secret.
type Inputs struct {
	Variables map[string]string // those of `env` and `pass_env`
	Passed    []string          // the names in `pass_env`
	Args      [][]string        // the arguments of the subject, and each program that it called with its own
	Values    []Secret          // those in its given files, and in the private files that it read
	// Likely are values that may be secrets by where they came from. They are masked unless Published holds them.
	Likely []string
	// Published is the leg's data, and the paths and the addresses that it used.
	Published []string
	// Paths are those of the subject and of the plan, which a verdict always shows.
	Paths []string
}

// Redactor removes the plan's folder from a text, and masks secrets. It does not change once it is made.
type Redactor struct {
	folders  []string
	shown    string           // the paths that are never masked
	pieces   map[string]piece // each stretch of each value
	sizes    []int
	patterns map[string]Pattern
	stars    bool // every mask is stars, and none is a variable's name
}

type piece struct {
	mask    string
	secrecy secrecy
}

// New returns a Redactor for a plan's folder and the inputs of some legs.
func New(language subject.Language, dir string, each ...Inputs) *Redactor {
	r := &Redactor{pieces: map[string]piece{}}
	if dir != "/" && dir != "" {
		r.folders = subject.CrashReaderOf(language).Spellings(dir + "/")
	}
	for _, inputs := range each {
		r.shown += strings.Join(inputs.Paths, "\x00")
	}
	known := map[[2]string]bool{}
	for _, inputs := range each {
		for _, name := range slices.Sorted(maps.Keys(inputs.Variables)) {
			if value := inputs.Variables[name]; !known[[2]string{name, value}] {
				known[[2]string{name, value}] = true
				r.learnVariable(name, value, slices.Contains(inputs.Passed, name))
			}
		}
		for _, secret := range inputs.Values {
			if key := [2]string{"", secret.Value}; !known[key] {
				known[key] = true
				r.learn(secret.Value, piece{hidden, everywhere}, minSecret)
			}
		}
		published := Occurring(inputs.Likely, inputs.Published...)
		for _, value := range inputs.Likely {
			switch {
			case published[value] && !IsRandom(value):
			case IsRandom(value):
				r.learn(value, piece{hidden, everywhere}, minValue)
			case IsOpaque(value):
				r.learnWhole(value, piece{hidden, everywhere})
			default:
				r.learnWhole(value, piece{hidden, inQuotes})
			}
		}
		for _, args := range inputs.Args {
			for i, arg := range args {
				if secret := secretIn(args, i); secret != "" {
					r.learn(secret, piece{hidden, everywhere}, minSecret)
				}
				r.learnEmbedded(arg)
			}
		}
	}
	return r
}

func (r *Redactor) learnVariable(name, value string, passed bool) {
	level, shortest := inHints, minValue
	switch {
	case isPath(value):
		level = inQuotes
	case isSecretName(name):
		level, shortest = everywhere, minSecret
	case passed:
		level = everywhere
	}
	r.learnEmbedded(value)
	for line := range strings.Lines(value) {
		r.learn(strings.TrimSpace(line), piece{"$" + name, level}, shortest)
	}
}

// isPath tells a path from a key in base64, which may also start with a slash.
func isPath(value string) bool {
	top, _, _ := strings.Cut(strings.TrimPrefix(value, "/"), "/")
	return strings.HasPrefix(value, "./") || strings.HasPrefix(value, "~/") ||
		strings.HasPrefix(value, "/") && len(top) < 16 && (top == strings.ToLower(top) || top == "Users")
}

// learnEmbedded learns the passwords inside a URL or a connection string, which a script may print on their own.
func (r *Redactor) learnEmbedded(text string) {
	for _, secret := range Written(text) {
		r.learn(secret, piece{hidden, everywhere}, minSecret)
		if decoded, err := url.PathUnescape(secret); err == nil {
			r.learn(decoded, piece{hidden, everywhere}, minSecret)
		}
	}
}

// learn learns a value in each of its spellings, and each stretch of those.
func (r *Redactor) learn(value string, p piece, shortest int) {
	if len(value) >= shortest {
		r.learnStretches(value, p, secretPiece)
	}
}

// learnWhole is for a value of which a stretch may be an ordinary word, as in connection_pool1.
func (r *Redactor) learnWhole(value string, p piece) {
	const stretch = 32 // It bounds the number of sizes that are looked for.
	if len(value) >= minValue {
		r.learnStretches(value, p, stretch)
	}
}

func (r *Redactor) learnStretches(value string, p piece, longest int) {
	all := spellings(value)
	if p.secrecy == everywhere {
		all = append(all, encodings(value)...)
	}
	for _, spelling := range all {
		spelling = quote.Visible(spelling)
		size := min(len(spelling), longest)
		if isPath(value) {
			size = len(spelling) // pieces of a PATH are in every other path
		}
		if !slices.Contains(r.sizes, size) {
			r.sizes = append(r.sizes, size)
		}
		for start := 0; start+size <= len(spelling); start++ {
			if text := spelling[start : start+size]; r.pieces[text].secrecy <= p.secrecy &&
				!strings.Contains(r.shown, text) {
				r.pieces[text] = p
			}
		}
	}
}

// mask replaces the known values of at least some secrecy, and whatever is written as a secret is.
func (r *Redactor) mask(text string, least secrecy) string {
	var out strings.Builder
	maskedTo, spans := 0, findSecrets(text)
	for i := range len(text) {
		cover := func(end int, mask string) {
			if i >= maskedTo && r.stars {
				out.WriteString(hidden)
			} else if i >= maskedTo {
				out.WriteString(mask)
			}
			maskedTo = max(maskedTo, end)
		}
		for _, size := range r.sizes {
			if p, found := r.pieces[text[i:min(i+size, len(text))]]; found && i+size <= len(text) && p.secrecy >= least {
				cover(i+size, p.mask)
			}
		}
		for ; len(spans) > 0 && spans[0][0] == i; spans = spans[1:] {
			cover(spans[0][1], hidden)
		}
		if i >= maskedTo {
			out.WriteByte(text[i])
		}
	}
	return out.String()
}

// Quote redacts text that came from the subject.
func (r *Redactor) Quote(text string) string { return r.withoutFolder(r.mask(text, inQuotes)) }

// Name redacts text of the plan's that becomes a part of a name.
func (r *Redactor) Name(text string) string { return r.withoutFolder(r.path(text)) }

func (r *Redactor) withoutFolder(text string) string {
	for _, prefix := range r.folders {
		text = strings.ReplaceAll(strings.ReplaceAll(text, prefix, ""), quote.Visible(prefix), "")
	}
	return text
}

// Stream removes the plan's folder from raw output, or a traceback would differ from checkout to checkout.
func (r *Redactor) Stream(data []byte) []byte {
	for _, prefix := range r.folders {
		if bytes.Contains(data, []byte(prefix)) {
			data = bytes.ReplaceAll(data, []byte(prefix), nil)
		}
	}
	return data
}
