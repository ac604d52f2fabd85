package adopt

import (
	"os"
	"syscall"
	"testing"
	"time"
)

// passSourcing has src/c.sh pass with a version of its module.
func (h *host) passSourcing(settings string) {
	h.put("src/lib/settings", settings)
	h.rewrite("src/c.sh", sourcing, "lib/settings")
}

// dateAdoption moves the saved verdict of an adoption in time, so that the scripts beside it are older or newer.
func (h *host) dateAdoption(name string, by time.Duration) {
	h.must(os.Chtimes(h.path(name), time.Time{}, time.Now().Add(by)))
}

func TestModulesMustBeThoseThatPassed(t *testing.T) {
	onHosts(t, map[string]func(*host){
		"missing, other, and right": func(h *host) {
			h.passSourcing("N=1")
			h.adopt("prod/c.sh").stops(MissingModule, "lib/settings is missing.*--with-modules")
			h.put("prod/lib/settings", "N=2")
			h.adopt("prod/c.sh").stops(MissingModule, "not what passed.*this host's settings, gate the script with a copy")
			h.adopt("prod/c.sh", force).succeeds()
			h.same(h.text("prod/lib/settings"), "N=2")
			h.verify("prod/c.sh").objects("settings is not what passed")
			h.put("prod/lib/settings", "N=1")
			h.adopt("prod/c.sh", withModules).succeeds()
			h.verify("prod/c.sh").succeeds()
			h.remove("prod/lib/settings")
			h.verify("prod/c.sh").objects("settings is missing")
			h.adopt("prod/c.sh").stops(MissingModule, "settings is missing")
		},
		"the script cannot replace its own": func(h *host) {
			h.put("src/helper.sh", "N=1")
			h.pass("src/c.sh", "helper.sh")
			h.adopt("prod/helper.sh", force).objects("the place of its own module")
		},
		"outside the script's folder, only in a folder that is there": func(h *host) {
			h.put("tree/lib/common.sh", "UP=1")
			h.rewrite("tree/bin/e.sh", "#!/bin/sh\n. \"$(dirname \"$0\")/../lib/common.sh\"\n", "../lib/common.sh")
			h.mkdir("opt/bin")
			h.adopt("opt/bin/e.sh", withModules).stops(DoubtfulModule, "common.sh is where it was, but nothing shows")
			h.mkdir("opt/lib")
			h.adopt("opt/bin/e.sh", withModules).succeeds()
			h.same(h.text("opt/lib/common.sh"), "UP=1")
		},
		"one that is named in full stays": func(h *host) {
			h.put("src/common.sh", "UP=1")
			h.rewrite("src/c.sh", "#!/bin/sh\n. "+h.path("src/common.sh"), "common.sh")
			h.adopt("prod/c.sh", withModules).succeeds()
			h.same(h.names("prod"), []string{"prod/c.sh"})
		},
		"one that no leg loaded": func(h *host) {
			h.put("src/lib/settings", ". \"$(dirname \"$0\")/deeper\"")
			h.put("src/deeper", "")
			h.rewrite("src/c.sh", sourcing)
			h.adopt("prod/c.sh").stops(MissingModule, "can load lib/settings, which no leg did").
				stops(MissingModule, "can load deeper")
			h.copy("src/deeper", "prod/deeper")
			h.put("prod/lib/settings", "other")
			h.adopt("prod/c.sh").stops(MissingModule, "with which it has not run; compare it with `diff ")
			h.remove("src/lib/settings")
			h.adopt("prod/c.sh").stops(MissingModule, "gate it beside a copy")
			h.put("prod/user.sh", sourcing+"#")
			h.adopt("prod/user.sh").warns("gate it beside a copy")
			h.copy("prod/lib/settings", "src/lib/settings")
			h.adopt("prod/c.sh").succeeds()
		},
		"open to the script's readers": func(h *host) {
			h.passSourcing("N=1")
			h.put("prod/lib/settings", "N=1")
			h.chmod("prod/lib/settings", 0o600)
			h.adopt("prod/c.sh").stops(ModuleMode, "settings has mode 0600, so not every account")
			h.chmod("prod/lib/settings", 0o644)
			h.chmod("prod/lib", 0o700)
			h.adopt("prod/c.sh").stops(ModuleMode, "prod/lib has mode 0700")
			// That is no fault if the script is as private, or if the one that it replaces loads the module too.
			h.chmod("prod/c.sh", 0o700)
			h.adopt("prod/c.sh").succeeds()
			h.put("prod/user.sh", sourcing+"#")
			h.adopt("prod/user.sh").succeeds()
		},
		"a secret that was handed to one account": func(h *host) {
			h.need("root")
			h.passSourcing("N=1")
			h.put("prod/lib/settings", "N=1")
			h.chmod("prod/lib/settings", 0o600)
			h.must(os.Chown(h.path("prod/lib/settings"), 65534, 0))
			h.adopt("prod/c.sh").warns("has mode 0600")
		},
	})
}

func TestModulesAreInstalledAsASet(t *testing.T) {
	onHosts(t, map[string]func(*host){
		"and taken back": func(h *host) {
			first := h.tree("prod")
			h.passSourcing("N=1")
			h.chmod("src/lib/settings", 0o666)
			h.same(h.adopt("prod/c.sh", withModules).succeeds().Modules[0].Path, h.path("prod/lib/settings"))
			h.same(h.tree("prod/lib"), map[string]string{"prod/lib": "drwxr-xr-x", "prod/lib/settings": "-rw-r--r-- N=1"})
			h.same(h.adopt("prod/c.sh", withModules).succeeds().Unchanged(), true)
			// A change to a module alone is an adoption, and the module keeps its mode.
			h.chmod("prod/lib/settings", 0o664)
			second := h.tree("prod")
			h.passSourcing("N=2")
			h.adopt("prod/c.sh", withModules).succeeds()
			h.same(h.tree("prod")["prod/lib/settings"], "-rw-rw-r-- N=2")
			h.rollback("prod/c.sh").succeeds()
			h.same(h.tree("prod"), second)
			h.rollback("prod/c.sh").succeeds()
			h.same(h.tree("prod"), first)
		},
		"only the bytes that passed": func(h *host) {
			h.passSourcing("N=1")
			h.put("src/lib/settings", "N=2")
			h.adopt("prod/c.sh", withModules, force).objects("src/lib/settings is not what passed")
			h.remove("src/lib/settings")
			h.adopt("prod/c.sh", withModules, force).objects("src/lib/settings is missing")
		},
		"over nobody's work": func(h *host) {
			h.passSourcing("N=1")
			h.put("prod/lib/settings", "N=0")
			h.adopt("prod/c.sh", withModules).stops(NotInstalled, "the gate did not install it")
			h.adopt("prod/c.sh", withModules, force).succeeds()
			h.put("prod/lib/settings", "N=3")
			h.adopt("prod/c.sh", withModules).stops(Edited, "the module .* was edited since its adoption")
			h.rollback("prod/c.sh", force).objects("settings was changed since its adoption")
			h.put("prod/lib/settings", "N=1")
			h.put(h.kept("prod/c.sh", "0001.1.replaced"), "N=9")
			h.rollback("prod/c.sh", force).fails("is damaged")
			h.put(h.kept("prod/c.sh", "0001.1.replaced"), "N=0")
			h.rollback("prod/c.sh").succeeds()
			h.same(h.text("prod/lib/settings"), "N=0")
		},
		"with the right readers": func(h *host) {
			h.passSourcing("N=1")
			h.chmod("src/lib/settings", 0o640)
			h.adopt("prod/c.sh", withModules).stops(ModuleMode, "would have mode 0640")
			h.chmod("prod/c.sh", 0o750)
			h.chmod("src/lib/settings", 0o600)
			h.adopt("prod/c.sh", withModules).stops(ModuleMode, "would have mode 0600")
			h.chmod("src/lib/settings", 0o644)
			h.chmod("src/lib", 0o750)
			h.adopt("prod/c.sh", withModules).stops(ModuleMode, "src/lib is closed to other accounts")
		},
		"a file is where a folder must be": func(h *host) {
			h.passSourcing("N=1")
			h.put("prod/lib", "")
			h.adopt("prod/c.sh", withModules, force).fails("prod/lib is a file")
		},
		"Python does not take the bytecode of the one before": func(h *host) {
			h.put("prod/disk.py", "UP = 1")
			h.python("-c", "import os, py_compile, time; os.utime('prod/disk.py', (time.time() + 5,) * 2); "+
				"py_compile.compile('prod/disk.py')")
			before := h.stat("prod/disk.py").ModTime()
			h.put("src/disk.py", "UP = 2")
			h.rewrite("src/c.py", "import disk; print(disk.UP)", "disk.py")
			h.adopt("prod/c.py", withModules, force).succeeds()
			h.same(h.stat("prod/disk.py").ModTime().Unix(), before.Unix()+1)
			h.same(h.python("prod/c.py"), "2")
		},
	})
}

func TestFoldersOfModulesIgnoreTheUmask(t *testing.T) {
	h := newHost(t)
	h.passSourcing("N=1")
	defer syscall.Umask(syscall.Umask(0o077))
	h.adopt("prod/c.sh", withModules).succeeds()
	h.same(h.tree("prod/lib"), map[string]string{"prod/lib": "drwxr-xr-x", "prod/lib/settings": "-rw-r--r-- N=1"})
}

func TestAnotherScriptKeepsWhatItLoads(t *testing.T) {
	onHosts(t, map[string]func(*host){
		"one that was adopted": func(h *host) {
			h.passSourcing("N=1")
			h.adopt("prod/c.sh", withModules).succeeds()
			h.adopt("prod/d.sh", withModules).succeeds()
			h.passSourcing("N=2")
			h.adopt("prod/c.sh", withModules).stops(SharedModule, "d.sh also loads .* passed with another version")
			h.rollback("prod/c.sh").succeeds()
			h.same(h.text("prod/c.sh")+h.text("prod/lib/settings"), oldScript+"N=1")
		},
		"nor gets a version with which it has not passed": func(h *host) {
			h.passSourcing("N=1")
			h.put("prod/lib/settings", "N=0")
			h.adopt("prod/c.sh", withModules, force).succeeds()
			h.adopt("prod/d.sh", withModules).succeeds()
			h.rollback("prod/c.sh", force).objects("d.sh was adopted with this version of the module")
			h.rollback("prod/d.sh").succeeds()
			h.rollback("prod/c.sh").succeeds()
			h.same(h.text("prod/lib/settings"), "N=0")
		},
		"one that was never adopted, through another module": func(h *host) {
			h.put("src/helper.py", "from util import W")
			h.put("src/util.py", "W = 2")
			h.rewrite("src/c.py", "import helper", "helper.py", "util.py")
			h.adopt("prod/c.py", withModules).succeeds()
			h.put("prod/other.py", "import helper\nprint(helper.W)")
			h.put("src/util.py", "W = 3")
			h.pass("src/c.py", "helper.py", "util.py")
			h.adopt("prod/c.py", withModules).stops(SharedModule, "other.py also loads .*util.py")
			// A rollback brings back what that script ran with, and leaves a module that it needs.
			h.adopt("prod/c.py", withModules, force).succeeds()
			h.dateAdoption(h.kept("prod/c.py", "0002.verdict.json"), time.Hour)
			h.dateAdoption(h.kept("prod/c.py", "0001.verdict.json"), -time.Hour)
			h.rollback("prod/c.py").succeeds()
			h.rollback("prod/c.py").succeeds()
			h.same(h.names("prod"), []string{"prod/c.sh", "prod/helper.py", "prod/other.py", "prod/util.py"})
			h.same(h.python("prod/other.py"), "2")
		},
		"one that was written for the new version": func(h *host) {
			h.passSourcing("N=1")
			h.put("prod/lib/settings", "N=0")
			h.adopt("prod/c.sh", withModules, force).succeeds()
			h.dateAdoption(h.kept("prod/c.sh", "0001.verdict.json"), -time.Hour)
			h.put("prod/young.sh", sourcing)
			h.rollback("prod/c.sh").objects("young.sh loads the module .* and is newer")
			h.remove("prod/young.sh")
			h.rollback("prod/c.sh").succeeds()
		},
		"the destination is itself a module": func(h *host) {
			h.put("prod/young.sh", "#!/bin/sh\n. \"$(dirname \"$0\")/c.sh\"\n")
			h.adopt("prod/c.sh").stops(SharedModule, "young.sh also loads")
			h.adopt("prod/c.sh", force).succeeds()
			h.pass("prod/young.sh", "c.sh")
			h.adopt("prod/twin.sh").succeeds()
			h.rollback("prod/c.sh").objects("twin.sh was adopted with this version")
		},
		"a module would replace an adopted script": func(h *host) {
			h.mkdir("prod/lib")
			h.adopt("prod/lib/settings").succeeds()
			h.passSourcing("N=1")
			h.adopt("prod/c.sh", withModules).stops(SharedModule, "settings, which was adopted as a script")
		},
		"a backup is no script, and a copy that is named as one is": func(h *host) {
			h.passSourcing("N=1")
			h.adopt("prod/c.sh", withModules).succeeds()
			for _, name := range []string{"c.sh.bak", "c.sh~", "c.sh.old.sh"} {
				h.put("prod/"+name, sourcing)
			}
			h.passSourcing("N=2")
			h.adopt("prod/c.sh", withModules).stops(SharedModule, "c.sh.old.sh also loads")
			h.remove("prod/c.sh.old.sh")
			h.adopt("prod/c.sh", withModules).succeeds()
		},
	})
}

func TestARollbackNeedsTheEarlierScriptsModules(t *testing.T) {
	// adoptTwice copies each version of the module by hand.
	adoptTwice := func(h *host, first, second string) {
		for i, settings := range []string{first, second} {
			h.put("src/lib/settings", settings)
			h.put("prod/lib/settings", settings)
			h.rewrite("src/c.sh", sourcing+"#12"[:i+1], "lib/settings")
			h.adopt("prod/c.sh").succeeds()
		}
	}
	onHosts(t, map[string]func(*host){
		"it stops": func(h *host) {
			adoptTwice(h, "N=1", "N=2")
			h.rollback("prod/c.sh").stops(MissingModule, "the earlier script passed with another version")
			h.same(len(h.rollback("prod/c.sh", force).succeeds().Stops), 1)
			h.same(h.text("prod/c.sh"), sourcing+"#")
		},
		"it warns if both passed with the same": func(h *host) {
			adoptTwice(h, "N=1", "N=1")
			h.put("prod/lib/settings", "N=2")
			h.rollback("prod/c.sh").warns("the earlier script passed with another version")
		},
	})
}

func TestNoFileTakesTheNameOfAModule(t *testing.T) {
	passPython := func(h *host) {
		for _, dir := range []string{"src/", "prod/"} {
			h.put(dir+"util.py", "")
			h.put(dir+"lib/disk.py", "")
		}
		h.rewrite("src/c.py", "import subprocess, time, util, lib.disk\n", "lib/disk.py", "util.py")
	}
	rows := map[string]func(*host){
		"unchecked bytecode": func(h *host) {
			passPython(h)
			h.python("-m", "compileall", "-q", "--invalidation-mode", "unchecked-hash", "prod/util.py")
			h.adopt("prod/c.py").stops(ShadowedModule, "__pycache__/util.*pyc would be loaded")
		},
		"the library's, even if only the library imports it": func(h *host) {
			passPython(h)
			h.put("prod/signal.py", "")
			h.adopt("prod/selectors.py").stops(ShadowedModule, "signal.py would be loaded in place of the module signal").
				stops(ShadowedModule, "give the script another name")
		},
		"an empty folder, a name that is not imported, and a built-in module do no harm": func(h *host) {
			passPython(h)
			h.mkdir("prod/util")
			h.put("prod/smtplib.py", "")
			h.put("prod/time.py", "")
			h.adopt("prod/c.py").succeeds()
			h.python("prod/c.py")
		},
		"a new file hides one from a neighbour": func(h *host) {
			h.put("prod/other.py", "import logging, urllib.request\n")
			h.put("src/http.py", "")
			h.rewrite("src/c.py", "import http\n", "http.py")
			h.adopt("prod/token.py", withModules).
				stops(ShadowedModule, `other.py would load \S*prod/token.py in place of the installed module token`).
				stops(ShadowedModule, `other.py would load \S*prod/http.py in place of the installed module http`)
			h.rewrite("src/c.py", "")
			h.adopt("prod/smtplib.py").succeeds()
			h.python("prod/other.py")
		},
		"in the folders of Perl's use lib": func(h *host) {
			h.need("perl")
			const ownLibrary = "#!/usr/bin/env perl\nuse FindBin;\nuse lib \"$FindBin::Bin/lib\";\n"
			h.put("prod/other.pl", ownLibrary+"use IO::Handle;\n")
			h.put("src/lib/Symbol.pm", "1;")
			h.rewrite("src/c.pl", ownLibrary+"use Symbol;\n", "lib/Symbol.pm")
			h.adopt("prod/c.pl", withModules).stops(ShadowedModule, `other.pl would load \S*prod/lib/Symbol.pm in place`)
			h.put("prod/other.pl", "use IO::Handle;\n")
			h.adopt("prod/c.pl", withModules).succeeds()
		},
	}
	for rival, module := range map[string]string{
		"util/__init__.py": "util.py", "util.abi3.so": "util.py", "lib.py": "lib/disk.py",
	} {
		rows[rival] = func(h *host) {
			passPython(h)
			h.put("prod/"+rival, "")
			h.copy("src/c.py", "prod/c.py")
			want := rival + " would be loaded in place of the module .*prod/" + module
			h.adopt("prod/c.py").stops(ShadowedModule, want)
			h.verify("prod/c.py").objects(want)
		}
	}
	onHosts(t, rows)
}
