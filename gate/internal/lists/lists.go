// Package lists holds what package slices lacks.
package lists

// Map converts each item of a list. The result is never nil, so that JSON shows an empty list as [].
func Map[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}
