package record

import (
	"fmt"
	"slices"

	"github.com/gate/gate/gate/internal/quote"
)

// This file tells the operator what has been replaced.

// replacedList groups the stand-ins by where their secrets came from. An empty one is a value that had to be saved.
type replacedList struct {
	origins  []string
	standIns map[string][]string
}

func (l *replacedList) add(from, standIn string) {
	if l.standIns == nil {
		l.standIns = map[string][]string{}
	}
	if l.standIns[from] == nil {
		l.origins = append(l.origins, from)
	}
	l.standIns[from] = append(l.standIns[from], standIn)
}

func (l *replacedList) sentences(n *notebook) (sentences []string) {
	for _, from := range l.origins {
		all := l.standIns[from]
		replaced := slices.DeleteFunc(slices.Clone(all), func(standIn string) bool { return standIn == "" })
		if saved := len(all) - len(replaced); saved == 1 {
			n.note("%s is saved as it is, since the replay differs when it is replaced; see that it is no secret", from)
		} else if saved > 1 {
			n.note("%s and %d more are saved as they are, since the replay differs when they are replaced; see that "+
				"they are no secrets", from, saved-1)
		}
		if len(replaced) == 0 {
			continue
		}
		sentence := quote.Clip(string(n.standIns.Answer([]byte(from)))) + ", by " + quote.Clip(replaced[0])
		if len(replaced) > 1 {
			sentence += fmt.Sprintf(", and %d more", len(replaced)-1)
		}
		sentences = append(sentences, sentence)
	}
	return sentences
}
