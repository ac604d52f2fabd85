package redact

import (
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/cmdline"
)

// This file finds and replaces the secrets in a shell's command line.

// NamedArguments returns, by the place of its word, each value of a command that an option or a name shows to be a
// secret. Any word may be a program, since one may start another.
func NamedArguments(words []string) map[int]string {
	const maxPrograms = 16
	named := map[int]string{}
	for i, word := range words {
		secret := secretArgument(words, i)
		for start := 0; start < min(i, maxPrograms) && secret == ""; start++ {
			secret = programSecret(words[start:], i-start)
		}
		if name, value, sets := strings.Cut(word, "="); secret == "" && sets && IsNamedSecret(name, value) {
			secret = value
		}
		if secret != "" {
			named[i] = secret
		}
	}
	return named
}

// SupplyCommand is Supply for a command line.
func (s *StandIns) SupplyCommand(line string) string {
	return s.Supply(cmdline.Edit(line, func(words []string) []string {
		words = slices.Clone(words)
		for i, secret := range NamedArguments(words) {
			// It may be too short to be looked for. One that the shell expands is only the name of a secret.
			if !strings.HasPrefix(secret, "$") && !strings.HasPrefix(secret, "`") {
				words[i] = strings.TrimSuffix(words[i], secret) + s.Add(secret, true)
			}
		}
		return words
	}))
}
