// Package files handles the calls that read, change, list or describe files.
package files
