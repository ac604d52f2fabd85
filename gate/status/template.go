package status

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gate/gate/gate/discover"
	"github.com/gate/gate/gate/internal/cmdline"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/gate/plan"
)

// This file compares a leg with a job whose server supplies some of its arguments.

// macro is put in for each of those. It is a plain word to a shell.
const macro = "ARGUMENTOFTHESERVER"

// anyText stands in a pattern for any text, and anyWord for any with no blank.
const anyText, anyWord = '\x00', '\x01'

var macros = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?: *` + macro + `)+ *`) })

// fitsTemplate reports whether some arguments would give the job the command that the leg has.
func fitsTemplate(leg plan.Leg, job discover.Job) bool {
	const maxArguments = 32 // NRPE's, and more than Zabbix has
	filled, err := job.With(slices.Repeat([]string{macro}, maxArguments))
	if err != nil {
		return false
	}
	template := macros().ReplaceAllString(flatten(filled.Leg(), job.Script), string(anyText))
	return overlap(template, redact.ReplaceMadeUp(flatten(leg, job.Script), string(anyWord)))
}

// flatten returns a leg's command line with no quotes, and with single blanks.
func flatten(leg plan.Leg, script string) string {
	line := strings.Join(withoutNumericSecrets(append([]string{script}, leg.Args...)), " ")
	if leg.Command != "" {
		line = cmdline.Edit(leg.Command, withoutNumericSecrets)
	}
	return strings.Join(strings.Fields(strings.NewReplacer(`"`, "", "'", "", `\`, "").Replace(line)), " ")
}

// overlap reports whether some text matches both a pattern with anyText and one with anyWord.
func overlap(template, planned string) bool {
	// reached[j] is true if the template so far can match the first j bytes of the other.
	reached := make([]bool, len(planned)+1)
	reached[0] = true
	for i := 0; ; i++ {
		isAny := i < len(template) && template[i] == anyText
		for j := range len(planned) {
			reached[j+1] = reached[j+1] || reached[j] && (isAny || planned[j] == anyWord)
		}
		if i == len(template) {
			return reached[len(planned)]
		} else if isAny {
			continue
		}
		next := make([]bool, len(reached))
		for j := range len(planned) {
			if reached[j] && planned[j] == template[i] {
				next[j+1] = true
			} else if reached[j] && planned[j] == anyWord && template[i] != ' ' {
				next[j] = true
			}
		}
		reached = next
	}
}
