// Package programs sends a command's programs to their stubs, and records those that it runs or cannot find.
package programs
