//go:build !linux

package adopt

// whyIrremovable knows only Linux's flags.
func whyIrremovable(string) error { return nil }
