// Package modules records the files that a command loads as code.
package modules
