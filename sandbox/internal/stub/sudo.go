package stub

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// This file reads the arguments of sudo as version 1.9 does: with getopt_long(3), and with variables among the options.

// SudoPath is the PATH on which sudo finds a program, as Debian and most other systems set it up.
const SudoPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// SudoCall is what the arguments of sudo ask for.
type SudoCall struct {
	Command  []string // the end of the arguments, which may be empty
	Settings []string // each NAME=VALUE before the command
	Error    string   // why sudo refuses the arguments, if it does

	options  map[byte]string // by the letter of each that was given
	preserve []string        // the names in --preserve-env=
}

const (
	sudoFlags        = "ABbEeHhiKklNnPSsVv"
	sudoValueOptions = "CDgpRrTtUu"
	// sudoHost stands for -h with a value, and sudoModes are the options with which no command is run.
	sudoHost  = '@'
	sudoModes = "ehKlVv"
	sudoUsage = "usage: sudo [options] [VAR=value] [-i | -s] [command [arg ...]]"
)

var sudoLongOptions = map[string]byte{
	"askpass": 'A', "background": 'b', "bell": 'B', "chdir": 'D', "chroot": 'R', "close-from": 'C',
	"command-timeout": 'T', "edit": 'e', "group": 'g', "help": 'h', "host": sudoHost, "list": 'l', "login": 'i',
	"no-update": 'N', "non-interactive": 'n', "other-user": 'U', "preserve-env": 'E', "preserve-groups": 'P',
	"prompt": 'p', "remove-timestamp": 'K', "reset-timestamp": 'k', "role": 'r', "set-home": 'H', "shell": 's',
	"stdin": 'S', "type": 't', "user": 'u', "validate": 'v', "version": 'V',
}

// ParseSudo reads the arguments of sudo, without its own name.
func ParseSudo(args []string) SudoCall {
	c := SudoCall{options: map[byte]string{}}
	for len(args) > 0 && c.Error == "" {
		word := args[0]
		switch {
		case word == "--":
			return c.with(args[1:])
		case strings.HasPrefix(word, "--"):
			args = c.readLong(word[2:], args[1:])
		case strings.HasPrefix(word, "-") && word != "-":
			args = c.readShort(word[1:], args[1:])
		case strings.Index(word, "=") > 0 && word[0] != '/':
			c.Settings, args = append(c.Settings, word), args[1:]
		default:
			return c.with(args)
		}
	}
	return c.with(nil)
}

func takesValue(letter byte) bool {
	return letter == sudoHost || strings.IndexByte(sudoValueOptions, letter) >= 0
}

// readLong accepts any beginning of an option's name that no other shares.
func (c *SudoCall) readLong(word string, rest []string) []string {
	name, value, hasValue := strings.Cut(word, "=")
	var found []string
	for long := range sudoLongOptions {
		if strings.HasPrefix(long, name) {
			found = append(found, long)
		}
	}
	if len(found) != 1 {
		c.Error = fmt.Sprintf("sudo: unrecognized option '--%s'", word)
		if len(found) > 1 {
			c.Error = fmt.Sprintf("sudo: option '--%s' is ambiguous", word)
		}
		return rest
	}
	switch letter := sudoLongOptions[found[0]]; {
	case letter == 'E' && hasValue:
		c.preserve = append(c.preserve, strings.Split(value, ",")...)
	case hasValue && !takesValue(letter):
		c.Error = fmt.Sprintf("sudo: option '--%s' doesn't allow an argument", found[0])
	case hasValue || !takesValue(letter):
		c.set(letter, value)
	case len(rest) == 0:
		c.Error = fmt.Sprintf("sudo: option '--%s' requires an argument", found[0])
	default:
		c.set(letter, rest[0])
		return rest[1:]
	}
	return rest
}

func (c *SudoCall) readShort(letters string, rest []string) []string {
	for i := range len(letters) {
		letter, attached := letters[i], letters[i+1:]
		if letter == 'h' && (attached != "" || i == 0 && len(rest) > 0 && !strings.HasPrefix(rest[0], "-")) {
			letter = sudoHost
		} else if strings.IndexByte(sudoFlags+sudoValueOptions, letter) < 0 {
			c.Error = fmt.Sprintf("sudo: invalid option -- '%c'", letter)
			break
		}
		switch {
		case !takesValue(letter):
			c.set(letter, "")
		case attached != "":
			c.set(letter, attached)
			return rest
		case len(rest) == 0:
			c.Error = fmt.Sprintf("sudo: option requires an argument -- '%c'", letter)
		default:
			c.set(letter, rest[0])
			return rest[1:]
		}
	}
	return rest
}

func (c *SudoCall) set(letter byte, value string) {
	if takesValue(letter) && (c.has(letter) || value == "" && letter != 'p') {
		c.Error = sudoUsage
	}
	c.options[letter] = value
}

func (c SudoCall) has(letter byte) bool {
	_, given := c.options[letter]
	return given
}

// modes returns the letters of the options that were given, among those with which no command is run.
func (c SudoCall) modes() string {
	return string(slices.DeleteFunc([]byte(sudoModes), func(letter byte) bool { return !c.has(letter) }))
}

// with adds the command, and refuses the options that do not go together.
func (c SudoCall) with(command []string) SudoCall {
	c.Command = command
	c.Error = cmp.Or(c.Error, c.conflict())
	return c
}

func (c SudoCall) conflict() string {
	mode, shell := c.modes(), c.has('i') || c.has('s')
	closeFrom, _ := strconv.Atoi(c.options['C'])
	switch {
	case len(mode) > 1:
		return "sudo: Only one of the -e, -h, -i, -K, -l, -s, -v or -V options may be specified"
	case c.has('i') && c.has('s'):
		return "sudo: you may not specify both the -i and -s options"
	case c.has('i') && c.has('E'):
		return "sudo: you may not specify both the -i and -E options"
	case c.has('U') && mode != "l":
		return "sudo: the -U option may only be used with the -l option"
	case c.has(sudoHost) && mode != "l":
		return "sudo: a remote host may only be specified when listing privileges."
	case c.has('C') && closeFrom < 3:
		return "sudo: the argument to -C must be a number greater than or equal to 3"
	case mode != "" && (shell || c.has('b') || c.has('E') || len(c.Settings) > 0),
		mode != "" && mode != "l" && mode != "e" && len(c.Command) > 0,
		mode == "e" && len(c.Command) == 0,
		mode == "" && len(c.Command) == 0 && !shell && !c.has('k'):
		return sudoUsage
	}
	return ""
}

// Runs reports whether sudo runs its command, and does not refuse it or only answer a question.
func (c SudoCall) Runs() bool { return c.Error == "" && c.modes() == "" && len(c.Command) > 0 }

// RunsPlainly reports whether sudo starts the command itself, with no shell, in the same folder, and waits for it.
func (c SudoCall) RunsPlainly() bool {
	return c.Runs() && !slices.ContainsFunc([]byte("bDiRs"), c.has)
}

// User returns the account that the command is to run as, by its name or as # and its id.
func (c SudoCall) User() string { return cmp.Or(c.options['u'], "root") }
