package adopt

import (
	"os"
	"testing"
	"time"

	"github.com/gate/gate/gate/verdict"
)

// needsBeside has the script use a file beside itself, as that is in src now.
func (h *host) needsBeside(name string) {
	h.v.Subject.Needs = []verdict.Need{{Kind: verdict.NeedBeside, Path: name, SHA256: h.digest("src/" + name)}}
}

func TestWhereThePlanOfAVerdictIsLookedFor(t *testing.T) {
	onHosts(t, map[string]func(*host){
		"where it was, for a script that is elsewhere": func(h *host) {
			h.under("p.toml", "")
			h.v.Subject.Path = h.path("src/c.sh")
			h.put("p.toml", "#")
			h.adopt("prod/c.sh").warns("p.toml has changed")
		},
		"but not from another host": func(h *host) {
			h.under("p.toml", "")
			h.v.Subject.Path, h.v.Run.Host = h.path("src/c.sh"), "db7"
			h.put("p.toml", "#")
			h.verify("src/c.sh").succeeds()
		},
		"on which it need not be": func(h *host) {
			h.under("p.toml", "")
			h.v.Run.Host = "db7"
			h.remove("p.toml")
			h.verify("src/c.sh").succeeds()
		},
		"nor in a checkout that is gone": func(h *host) {
			h.under("p.toml", "")
			h.v.Run.Folder = h.path("gone")
			h.remove("p.toml")
			h.verify("src/c.sh").succeeds()
		},
		"by its path, if the verdict names no folder": func(h *host) {
			h.under("p.toml", "")
			h.v.Run, h.v.Subject.Path, h.v.Plan.Path = nil, "other.sh", h.path("p.toml")
			h.put("p.toml", "#")
			h.verify("src/c.sh").warns("p.toml has changed")
		},
		"with what it extends beside it": func(h *host) {
			h.under("src/p.toml", "")
			h.put("base.toml", "#")
			h.v.Extends = []verdict.PlanFile{{Path: "../base.toml", SHA256: h.digest("base.toml")}}
			h.adopt("prod/c.sh").succeeds()
		},
	})
}

func TestWhatIsKnownOfTheReplacedScript(t *testing.T) {
	const recordingOfC = "subject = 'prod/c.sh'\nrecorded = true\n"
	onHosts(t, map[string]func(*host){
		"its name may show a script": func(h *host) {
			h.put("prod/other.pl", "print 1")
			h.same(h.adopt("prod/other.pl").stops(CannotStart, "names an interpreter for perl").Stops[0].Cause, CannotStart)
		},
		"or be like the new one's": func(h *host) {
			h.rewrite("src/c.job", newScript)
			h.put("prod/c.job", "echo")
			h.adopt("prod/c.job").succeeds()
		},
		"a binary is none, whatever its name": func(h *host) {
			h.rewrite("src/c", newScript)
			h.put("prod/zip", "PK\x03\x04\x00")
			h.adopt("prod/zip").stops(NotAScript, "is not a script")
			h.pass("src/c.sh")
			h.put("prod/elf.sh", "\x7fELF\x00\x00")
			h.adopt("prod/elf.sh").stops(NotAScript, "is not a script")
		},
		"with no sign of a language, any may follow": func(h *host) {
			h.put("prod/job", "")
			h.rewrite("src/c.py", "#!/usr/bin/env python3\n")
			h.adopt("prod/job").succeeds()
		},
		"the language of an edit is its own": func(h *host) {
			h.chmod("prod/c.sh", 0o644)
			h.adopt("prod/c.sh").succeeds()
			h.put("prod/c.sh", "#!/usr/bin/env python3\n")
			h.adopt("prod/c.sh").stops(CannotStart, "names an interpreter for python")
		},
		"one in the same dialect starts alike": func(h *host) {
			h.put("prod/c.py", "#!/usr/bin/env python3\n")
			h.rewrite("src/c.py", "#!/usr/bin/env python3\n#")
			h.adopt("prod/c.py").succeeds()
		},
		"with no shebang, its interpreter is only a guess": func(h *host) {
			h.need("bash")
			h.put("prod/plain.sh", "echo")
			h.rewrite("src/c.sh", "#!/usr/bin/env bash\n")
			if change := h.adopt("prod/plain.sh"); change.err != nil || len(change.Warnings) > 0 {
				change.warns("may name") // Where sh is bash, there is nothing to say.
			}
		},
		"a recording of another script warns after an adoption too": func(h *host) {
			h.put("prod/d.sh", oldScript+"#")
			h.adopt("prod/d.sh").succeeds()
			h.rewrite("src/c.sh", newScript+"#")
			h.under("p.toml", recordingOfC)
			h.adopt("prod/d.sh").warns("had another plan")
		},
		"but not a recording of this one, or of the rewrite": func(h *host) {
			h.adopt("prod/c.sh").succeeds()
			for _, text := range []string{recordingOfC, "subject = 'src/c.sh'\nrecorded = true\n"} {
				h.rewrite("src/c.sh", newScript+"#"+text[11:14])
				h.under(text[11:14]+".toml", text)
				h.adopt("prod/c.sh").succeeds()
			}
		},
		"a recording may be installed anew": func(h *host) {
			h.under("p.toml", recordingOfC)
			h.adopt("prod/first.sh").succeeds()
		},
		"a lost verdict stops nothing": func(h *host) {
			h.adopt("prod/d.sh").succeeds()
			h.remove(h.kept("prod/d.sh", "0001.verdict.json"))
			h.adopt("prod/c.sh").succeeds()
			h.remove(h.kept("prod/c.sh", "0001.verdict.json"))
			h.rewrite("src/c.sh", newScript+"#")
			h.v.Subject.ComparedWith = []string{"another"}
			h.adopt("prod/c.sh").succeeds()
			h.rollback("prod/c.sh").succeeds()
			h.rollback("prod/c.sh").succeeds()
			h.adopt("prod/c.sh").stops(NotRecorded, "not the script that was recorded")
		},
	})
}

func TestTheInterpreterOfAVerdict(t *testing.T) {
	python := func(h *host, source string) {
		h.rewrite("src/c.py", source)
		h.v.Interpreter.Version = "2.7.18"
	}
	onHosts(t, map[string]func(*host){
		"Python 2 is another dialect": func(h *host) {
			python(h, "#!/usr/bin/env python3\n")
			h.adopt("prod/c.py").stops(CannotStart, `\(2.7.18\).*or change its shebang`)
		},
		"unless it passed on a Python 3 too": func(h *host) {
			python(h, "#!/usr/bin/env python3\n")
			h.v.Pythons = []verdict.Python{{Path: "/opt/python3", Version: "3.0.1"}}
			h.adopt("prod/c.py").warns("another interpreter")
		},
		"or has no shebang": func(h *host) {
			python(h, "print(1)\n")
			h.adopt("prod/c.py").warns("another interpreter.*--python")
		},
		"it names none": func(h *host) {
			h.rewrite("src/c.py", "#!/usr/bin/env python3\n")
			h.v.Interpreter = nil
			h.adopt("prod/c.py").warns("names no interpreter")
		},
		"a doubt stops unless the legs had that very one": func(h *host) {
			h.rewrite("src/c.sh", newScript+"exit\n)))\n")
			h.v.Interpreter.Version = "0.1"
			h.adopt("prod/c.sh").stops(CannotStart, "rejects it")
		},
	})
}

func TestFilesBesideTheScriptAtTheEdges(t *testing.T) {
	onHosts(t, map[string]func(*host){
		"one that the plan gave may hold anything, now and after a rollback": func(h *host) {
			h.put("prod/limit", "8")
			h.v.Subject.Needs = []verdict.Need{{Kind: verdict.NeedBeside, Path: "limit"}}
			h.adopt("prod/c.sh").succeeds()
			h.rewrite("src/c.sh", newScript+"#")
			h.adopt("prod/c.sh").succeeds()
			h.rollback("prod/c.sh").succeeds()
		},
		"the advice compares it with the one that passed": func(h *host) {
			h.put("src/limit", "7")
			h.put("prod/limit", "8")
			h.needsBeside("limit")
			h.adopt("prod/c.sh").stops(OtherInput, "diff .*prod/limit .*src/limit")
			h.copy("src/c.sh", "moved/c.sh")
			h.script = "moved/c.sh"
			h.adopt("prod/c.sh").stops(OtherInput, "diff .*prod/limit .*src/limit")
		},
		"one in a folder that is named in full stays, and a rollback does without": func(h *host) {
			h.put("src/limit", "7")
			h.rewrite("src/c.sh", newScript+"cd '"+h.path("src")+"'")
			h.needsBeside("limit")
			h.adopt("prod/c.sh").succeeds()
			h.rewrite("src/c.sh", newScript)
			h.adopt("prod/c.sh").succeeds()
			h.rollback("prod/c.sh").succeeds()
		},
		"a private one that the old script names": func(h *host) {
			h.put("src/limit", "7")
			h.put("prod/limit", "7")
			h.chmod("prod/limit", 0o600)
			h.needsBeside("limit")
			h.adopt("prod/first.sh").stops(ModuleMode, "has mode 0600")
			h.put("prod/c.sh", oldScript+"cat limit")
			h.adopt("prod/c.sh").succeeds()
		},
		"one of root's, or of the script's owner, is not given away": func(h *host) {
			h.need("root")
			h.passSourcing("N=1")
			h.put("prod/lib/settings", "N=1")
			h.chmod("prod/lib/settings", 0o600)
			h.must(os.Chown(h.path("prod/c.sh"), 65534, 0))
			h.adopt("prod/c.sh").stops(ModuleMode, "has mode 0600")
			h.must(os.Chown(h.path("prod/lib/settings"), 65534, 0))
			h.adopt("prod/c.sh").stops(ModuleMode, "has mode 0600")
		},
		"a module that is also read need not be executable": func(h *host) {
			h.passSourcing("N=1")
			h.put("prod/lib/settings", "N=1")
			h.needsBeside("lib/settings")
			h.adopt("prod/c.sh").succeeds()
		},
		"a private module may leave a private folder": func(h *host) {
			h.passSourcing("N=1")
			h.chmod("prod/c.sh", 0o700)
			h.chmod("src/lib/settings", 0o600)
			h.chmod("src/lib", 0o700)
			h.adopt("prod/c.sh", withModules).succeeds()
		},
		"a variable is nothing to verify": func(h *host) {
			h.v.Subject.Needs = []verdict.Need{{Kind: verdict.NeedVariable, Path: "REGION"}}
			h.verify("src/c.sh").succeeds()
		},
		"a new module that is gone already does not stop a rollback": func(h *host) {
			h.passSourcing("N=1")
			h.adopt("prod/c.sh", withModules).succeeds()
			h.remove("prod/lib/settings")
			h.rollback("prod/c.sh").succeeds()
			h.same(h.text("prod/c.sh"), oldScript)
		},
	})
}

func TestWhichNeighboursShareAModule(t *testing.T) {
	secondVersion := func(h *host) {
		h.passSourcing("N=1")
		h.adopt("prod/c.sh", withModules).succeeds()
		h.passSourcing("N=2")
	}
	const plainUser = ". \"$(dirname \"$0\")/lib/settings\"\n"
	onHosts(t, map[string]func(*host){
		"a library that shows no language, but not a document": func(h *host) {
			secondVersion(h)
			h.put("prod/notes.txt", plainUser)
			h.put("prod/common", plainUser)
			h.same(len(h.adopt("prod/c.sh", withModules).stops(SharedModule, "common also loads").Stops), 1)
		},
		"an edited backup of a script is no user": func(h *host) {
			secondVersion(h)
			h.put("prod/c.sh.bak", sourcing+"#")
			h.adopt("prod/c.sh", withModules).succeeds()
		},
		"a copy under a longer name is one": func(h *host) {
			secondVersion(h)
			h.put("prod/job", sourcing)
			h.put("prod/job2", sourcing)
			h.adopt("prod/c.sh", withModules).stops(SharedModule, "job2 also loads")
		},
		"each adopted one is named, once": func(h *host) {
			h.passSourcing("N=1")
			for _, name := range []string{"prod/c.sh", "prod/d.sh", "prod/e.sh"} {
				h.adopt(name, withModules).succeeds()
			}
			h.passSourcing("N=2")
			h.same(len(h.adopt("prod/c.sh", withModules).stops(SharedModule, "d.sh also loads").Stops), 2)
		},
		"one that has passed with the new version agrees": func(h *host) {
			secondVersion(h)
			h.adopt("prod/d.sh", force).succeeds()
			h.adopt("prod/c.sh", withModules).succeeds()
		},
		"one that passed with the old version lets it come back": func(h *host) {
			h.passSourcing("N=1")
			h.adopt("prod/c.sh", withModules).succeeds()
			h.adopt("prod/d.sh").succeeds()
			h.passSourcing("N=2")
			h.adopt("prod/c.sh", withModules, force).succeeds()
			h.dateAdoption(h.kept("prod/c.sh", "0002.verdict.json"), time.Hour)
			h.rollback("prod/c.sh").succeeds()
		},
	})
}
