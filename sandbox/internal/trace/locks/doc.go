// Package locks keeps a command's file locks apart from the host's, or takes them on the host while recording.
package locks
