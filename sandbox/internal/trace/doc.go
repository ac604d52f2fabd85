// Package trace watches a command's system calls with ptrace and seccomp. It records what the command tried, and blocks
// the calls that could reach the host through a channel that no mount or Landlock rule covers.
//
// This package holds the filter, the loop that waits for stops, and the dispatch. The packages beneath it each handle
// one mechanism, and none of them imports this one.
package trace
