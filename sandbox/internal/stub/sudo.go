package stub

import (
	"slices"
	"strings"
)

// SudoPath is the PATH on which sudo finds a program, as Debian and most other systems set it up.
const SudoPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// These are the options of sudo(8) that take a value, and those with which it only asks about or renews its rights.
const (
	sudoValueOptions = "aCcDgpRrTtUu"
	sudoQueryOptions = "lvKV"
)

var (
	sudoLongValueOptions = []string{
		"--auth-type", "--close-from", "--login-class", "--chdir", "--group", "--host", "--prompt", "--chroot", "--role",
		"--command-timeout", "--type", "--other-user", "--user",
	}
	sudoLongQueryOptions = []string{"--list", "--validate", "--remove-timestamp", "--version"}
)

// SudoCommand returns where, in the arguments of sudo, its own options end. What follows is variables and a command,
// as env takes them. If sudo would run nothing, that is the end of the arguments.
func SudoCommand(args []string) (start int) {
	for ; start < len(args) && strings.HasPrefix(args[start], "-"); start++ {
		option := args[start]
		switch value := strings.IndexAny(option, sudoValueOptions); {
		case option == "--":
			return start + 1
		case slices.Contains(sudoLongQueryOptions, option):
			return len(args)
		case slices.Contains(sudoLongValueOptions, option):
			start++
		case strings.HasPrefix(option, "--"):
		case value < 0 && strings.ContainsAny(option, sudoQueryOptions),
			value >= 0 && strings.ContainsAny(option[:value], sudoQueryOptions):
			return len(args)
		case value == len(option)-1:
			start++
		}
	}
	return min(start, len(args))
}
