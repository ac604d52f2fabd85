// Package process finds and signals processes through /proc, in ways that cannot reach a process that has merely been
// given the id of one that ended.
package process
