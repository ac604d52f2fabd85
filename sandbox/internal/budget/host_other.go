//go:build !linux

package budget

// host sets no limit away from Linux, where a helper cannot count what its command holds.
type host struct{}

func newHost(string) host { return host{} }

func (host) free([]string) amounts { return amounts{plenty, plenty, plenty} }
