package check

import (
	"fmt"

	"github.com/gate/gate/gate/internal/quote"
)

// This file makes the checks that are about a run as a whole, or about a leg that has no evidence.

// Launch warns of a reason why the script would not start by itself.
func Launch(problem string) Check { return Check{ID: "launch", Status: Warn, Detail: problem} }

// SandboxLeft reports a sandbox that could not be removed.
func SandboxLeft(trouble string) Check {
	return Check{ID: "sandbox", Status: Unknown, Detail: "a sandbox was left: " + trouble, Hint: "remove it by hand"}
}

// UncalledStub warns of a stub that no leg called.
func UncalledStub(kind, name, where string) Check {
	hint := "see that it has the address that the script uses, and that no stub above it always answers; else remove it"
	if kind == "stub" {
		hint = "if the script names the program by its path, the stub must too; else remove the stub"
	}
	return Check{ID: "stubs", Status: Warn, Where: where, Detail: "no leg called this stub of " + name, Hint: hint}
}

// NoBaseline warns that a recorded leg cannot be varied.
func NoBaseline(leg string) Check {
	return Check{
		ID: "baseline", Status: Warn,
		Detail: fmt.Sprintf("the leg %q has no baseline, so its one set of inputs is all that was compared", leg),
		Hint:   "`gate run TRUSTED_SCRIPT --update` keeps a copy of the script that is deployed now as the baseline",
	}
}

// UnaskedDisk warns of a `disk` that no leg asked about.
func UnaskedDisk(path string) Check {
	return Check{
		ID: "stubs", Status: Warn, Detail: "no leg asked for the size of the disk " + path,
		Hint: "df with no argument, and BusyBox's, ask only about mount points: name the mount that holds it, or stub df",
	}
}

// StaleRecord reports that kept evidence does not fit a leg as it now stands.
func StaleRecord(why error) Check {
	return Check{ID: "replay", Status: Unknown, Detail: why.Error(), Hint: "record it again with --keep"}
}

// ModuleChanged reports a module that is no longer what a leg loaded.
func ModuleChanged(path string) Check {
	return Check{
		ID: "live", Status: Unknown, Hint: "run again, when nothing else is changing it",
		Detail: "the module " + path + " changed during the run, or is too large to hash, so it may not be what ran",
	}
}

// FaultNotTried is the check of a leg that was asked for as a fault, and could not be run as one.
func FaultNotTried(why string) Check {
	return Check{
		ID: "faults", Status: Unknown, Detail: "not tried, since " + why,
		Hint: "`gate run --faults -v` lists the faults that apply to the script as it is now",
	}
}

// UnusedAccept warns of an entry that names no fault.
func UnusedAccept(entry string) Check {
	return Check{
		ID: "faults", Status: Warn, Detail: "`accept` names " + quote.Text(entry) + ", which is no fault of any leg",
		Hint: "remove it, or copy the name from the brackets of a fault leg",
	}
}

// OnlyFailingExits warns of a plan whose ordinary legs each expect nothing but a failing exit code.
func OnlyFailingExits() Check {
	return Check{
		ID: "data", Status: Warn,
		Detail: "each leg expects only a failing exit code, which proves nothing about the data",
		Hint:   "add a leg that gives the script what it needs to succeed; a run without `exit` names what it lacks",
	}
}

// Placeholder reports a part of the plan that still holds a placeholder of a hint.
func Placeholder(what string) Check {
	return Check{
		ID: "inputs", Status: Fail, Detail: what + " still holds the placeholder from a hint",
		Hint: "put there what production really has",
	}
}
