package check

import (
	"slices"
	"strings"

	"github.com/gate/gate/gate/internal/format"
	"github.com/gate/gate/sandbox"
)

// This file holds what stable, baseline and faults share, which each compare a leg with another run.

// counterpart is the same output of another run, read in the same format.
func (j *judge) counterpart(v *view, other *sandbox.Result) *view {
	twin := j.viewsOf(other)[slices.Index(j.views, v)]
	if v.Format != "" {
		twin.Format = v.Format
	}
	return twin
}

// identities are what an output holds, without the values. Text has only its lines.
func identities(v *view) (keys []string, ok bool) {
	document, _ := v.parse()
	if document == nil || !v.present() || v.truncated {
		return nil, false
	}
	if keys = document.Keys(); format.Lookup(v.Format).Unstructured {
		keys = strings.Split(strings.TrimSpace(string(v.mask(v.data))), "\n")
	} else if len(v.Ignore) > 0 {
		keys = slices.Clone(keys)
		for i, key := range keys {
			keys[i] = string(v.mask([]byte(key)))
		}
	}
	keys = slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return key == "" || key == maskMark })
	slices.Sort(keys)
	return slices.Compact(keys), true
}

// without returns the members of one sorted list that another lacks.
func without(keys, others []string) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
		_, found := slices.BinarySearch(others, key)
		return found
	})
}
