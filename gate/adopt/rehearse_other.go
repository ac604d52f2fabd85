//go:build !linux

package adopt

// whyIrremovable knows only Linux's flags.
func whyIrremovable(string) error { return nil }

// sameMount knows only Linux's mounts.
func sameMount(string, string) bool { return true }

// isNoexec knows only Linux's flags.
func isNoexec(string) bool { return false }
