package evidence

import (
	"path/filepath"
	"slices"

	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/internal/lists"
	"github.com/gate/gate/gate/internal/redact"
	"github.com/gate/gate/sandbox"
	"github.com/gate/gate/sandbox/spec"
)

// This file finds the values from private files that a run repeated. They are a part of its evidence, so that a replay
// masks them on a host that lacks those files. The rest of a file's content is never kept.

// maxPrivateBytes bounds what is read of all the private files of one run.
const maxPrivateBytes = 16 << 20

func findRepeated(s *spec.Spec, result *spec.Result) {
	var candidates []spec.PrivateValue
	room := maxPrivateBytes
	for _, path := range result.Effects.Private {
		text := privateText(s.Given, path, min(room, 1<<20))
		room -= len(text)
		for _, v := range redact.InPrivateFile(path, text) {
			candidates = append(candidates, spec.PrivateValue{Path: path, Value: v.Value, Certain: v.Certain})
		}
	}
	if len(candidates) == 0 {
		return
	}
	values := lists.Map(candidates, func(v spec.PrivateValue) string { return v.Value })
	found := redact.Occurring(values, textsOf(result)...)
	seen := map[spec.PrivateValue]bool{}
	for _, v := range candidates {
		if found[v.Value] && !seen[v] && len(seen) < 1000 {
			seen[v], result.Effects.Repeated = true, append(result.Effects.Repeated, v)
		}
	}
}

// privateText returns the start of a file as the leg found it.
func privateText(given []spec.Given, path string, size int) string {
	for _, g := range slices.Backward(given) {
		if rest, inside := sandbox.Relative(path, g.Path); inside && g.From == "" {
			return string(g.Data[:min(len(g.Data), size)])
		} else if inside {
			path = filepath.Join(g.From, rest)
			break
		}
	}
	text, _ := files.Head(path, int64(size))
	return string(text)
}

// textsOf lists all that a verdict could quote of a run.
func textsOf(result *spec.Result) (texts []string) {
	for _, stream := range result.Streams() {
		texts = append(texts, string(stream.Data))
	}
	note := func(text string) string {
		texts = append(texts, text)
		return text
	}
	result.Effects.Rewrite(spec.Rewriter{Path: note, Program: note, Text: note})
	for i := range result.Earlier {
		texts = append(texts, textsOf(&result.Earlier[i])...)
	}
	return texts
}
