// Package supply gives a command what its spec states of the host and of the given files.
package supply
