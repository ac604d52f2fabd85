package redact

import (
	"slices"
	"strings"

	"github.com/gate/gate/sandbox/spec"
)

// This file finds the secrets that only a run shows.

// Seen adds to a leg's inputs what some of its runs read from private files and passed to other programs. If the first
// gave data, what it printed is taken to be meant for publication.
func (in Inputs) Seen(gaveData bool, results ...*spec.Result) Inputs {
	in.Values, in.Args, in.Likely = slices.Clip(in.Values), slices.Clip(in.Args), slices.Clip(in.Likely)
	for _, args := range in.Args {
		for _, a := range ValuesOf("", args) {
			in.Likely = append(in.Likely, OpaqueParts(a.Value)...)
		}
	}
	for i, result := range results {
		if result == nil {
			continue
		}
		effects := result.Effects
		for _, call := range slices.Concat(effects.Calls, effects.Unstarted) {
			in.Args = append(in.Args, append([]string{call.Program}, call.Args...))
			// A report shows the calls that no stub answered, and a token may be written in the script itself.
			if call.Stub < 0 {
				in.Likely = append(in.Likely, slices.DeleteFunc(RandomWords(strings.Join(call.Args, " ")), IsMadeUp)...)
			}
			if call.Miss != nil {
				fed := call.Miss.Same + call.Miss.Got
				found := slices.Concat(RandomWords(fed), Written(fed), InLogin(fed))
				in.Likely = append(in.Likely, slices.DeleteFunc(found, IsMadeUp)...)
			}
		}
		for _, private := range effects.Repeated {
			if private.Certain {
				in.Values = append(in.Values, Secret{Value: private.Value})
			} else {
				in.Likely = append(in.Likely, private.Value)
			}
		}
		if !result.Traced {
			in.Likely = append(in.Likely, opaqueWords(result)...) // It is not known which files were read.
		}
		if i == 0 && gaveData && len(in.Likely) > 0 {
			in.Published = append(in.Published, string(result.Stdout.Data))
		}
		in.Published = append(in.Published, placesIn(effects)...)
	}
	return in
}

// placesIn lists the paths and the addresses that a hint may have to name.
func placesIn(effects spec.Effects) []string {
	places := slices.Concat(effects.Programs, effects.Missing)
	for _, lookup := range effects.Absent {
		places = append(places, lookup.Path)
	}
	for _, write := range effects.Writes {
		places = append(places, write.Path)
	}
	for _, connect := range effects.Connects {
		places = append(places, connect.Address)
	}
	for _, request := range effects.Requests {
		_, rest, _ := strings.Cut(request.URL, "://")
		host, _, _ := strings.Cut(rest, "/")
		places = append(places, host)
	}
	return places
}

// opaqueWords lists those at each end of a run's streams, from where a report quotes.
func opaqueWords(result *spec.Result) (words []string) {
	for _, data := range [][]byte{result.Stdout.Data, result.Stderr.Data} {
		size := min(len(data), MaxSettings)
		for word := range Words(string(data[:size]) + "\n" + string(data[max(size, len(data)-size):])) {
			if IsOpaque(word) {
				words = append(words, word)
			}
		}
	}
	return words
}
