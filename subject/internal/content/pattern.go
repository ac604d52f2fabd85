package content

import (
	"regexp"
	"sync"
)

// Pattern compiles on first use, because package initialisation runs again in every sandbox's helper.
func Pattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
