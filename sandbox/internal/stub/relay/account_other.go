//go:build !linux

package relay

import "github.com/gate/gate/sandbox/spec"

func withAccount(_ *spec.Account, work func() error) error { return work() }
