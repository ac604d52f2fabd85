// Package guard refuses the signals, the ioctls and the uses of shared kernel objects that could reach the host.
package guard
