package generic

import "github.com/gate/gate/subject/lang"

// This file says that nothing which an unknown interpreter prints can be read.

// CrashMarker is empty.
func (Language) CrashMarker() string { return "" }

// Diagnose recognises no line.
func (Language) Diagnose(string, []string) (lang.Diagnostic, bool) { return lang.Diagnostic{}, false }

// WhyNoProgram takes any name for a program's.
func (Language) WhyNoProgram(string) string { return "" }

// FindCrash finds none.
func (Language) FindCrash([]byte) (lang.Crash, bool) { return lang.Crash{}, false }

// IsCrashMessage recognises no line.
func (Language) IsCrashMessage(string) bool { return false }

// ScriptStarted is true, since nothing shows that it did not.
func (Language) ScriptStarted([]byte) bool { return true }

// IsLogicError is false, so the sandbox may always be the cause.
func (Language) IsLogicError(string) bool { return false }

// IsOwnLookup recognises no path.
func (Language) IsOwnLookup(string) bool { return false }

// Spellings gives a path as it is.
func (Language) Spellings(path string) []string { return []string{path} }
