//go:build !linux

package budget

import "os"

// host sets no limit away from Linux, where a helper cannot count what its command holds.
type host struct{}

func newHost(string) host { return host{} }

func (host) free([]string) amounts { return amounts{plenty, plenty, plenty} }

func namelessFile() (*os.File, error) { return unlinkedFile() }
