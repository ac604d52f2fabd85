// Package procfs shows a command the host's /proc and /dev in place of the sandbox's.
package procfs
