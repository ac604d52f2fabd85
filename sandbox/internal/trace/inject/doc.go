// Package inject injects the faults that happen in the middle of a run: a kill, a second copy, a full disk.
package inject
