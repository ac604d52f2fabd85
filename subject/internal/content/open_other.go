//go:build !linux

package content

const noAtime = 0
