// Package confine takes rights away from the calling thread, and so from the command that it starts.
package confine
