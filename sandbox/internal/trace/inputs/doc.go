// Package inputs finds the files and programs from which a command gets its data, and copies them while recording.
package inputs
