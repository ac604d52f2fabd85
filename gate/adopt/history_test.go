package adopt

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gate/gate/gate/verdict"
)

// adoptVersions adopts a new script with each version of its module, which it copies by hand.
func (h *host) adoptVersions(settings ...string) {
	for i, text := range settings {
		h.put("src/lib/settings", text)
		h.put("prod/lib/settings", text)
		h.rewrite("src/c.sh", fmt.Sprint(sourcing, "#", i), "lib/settings")
		h.adopt("prod/c.sh").succeeds()
	}
}

func TestALongHistoryGoesByItsLatestSteps(t *testing.T) {
	onHosts(t, map[string]func(*host){
		"a rollback needs the module of the one just before": func(h *host) {
			h.adoptVersions("N=1", "N=2", "N=3", "N=4")
			for _, i := range []int{2, 1, 0} {
				h.put("wanted", fmt.Sprint("N=", i+1))
				h.rollback("prod/c.sh").stops(MissingModule, "sha256 "+h.digest("wanted")[:16])
				h.copy("wanted", "prod/lib/settings")
				h.rollback("prod/c.sh").succeeds()
				h.same(h.text("prod/c.sh"), fmt.Sprint(sourcing, "#", i))
			}
		},
		"but not if it brings back an edit": func(h *host) {
			h.adoptVersions("N=1")
			h.put("prod/c.sh", sourcing+"# hotfix")
			h.rewrite("src/c.sh", newScript)
			h.adopt("prod/c.sh", force).succeeds()
			h.put("prod/lib/settings", "N=2")
			h.rollback("prod/c.sh").succeeds()
		},
		"it needs the data too": func(h *host) {
			h.put("prod/limit", "7")
			h.v.Subject.Needs = []verdict.Need{{Kind: verdict.NeedBeside, Path: "limit", SHA256: h.digest("prod/limit")}}
			h.adopt("prod/c.sh").succeeds()
			h.rewrite("src/c.sh", newScript+"#")
			h.adopt("prod/c.sh").succeeds()
			h.put("prod/limit", "8")
			h.rollback("prod/c.sh").stops(MissingModule, "another version of .*prod/limit")
		},
		"an earlier version, put back by hand, is an edit": func(h *host) {
			h.adoptVersions("N=1", "N=1", "N=1")
			h.put("prod/c.sh", sourcing+"#0")
			h.adopt("prod/c.sh").stops(Edited, "edited since its adoption")
			h.rollback("prod/c.sh").objects("0003.replaced over it")
		},
		"the format stays new while any adoption has modules": func(h *host) {
			isNew := func() bool { return strings.Contains(h.text(h.kept("prod/c.sh", historyFile)), "gate.state/2") }
			h.adopt("prod/c.sh").succeeds()
			h.same(isNew(), false)
			h.passSourcing("N=1")
			h.adopt("prod/c.sh", withModules).succeeds()
			h.rewrite("src/c.sh", newScript)
			h.adopt("prod/c.sh").succeeds()
			h.same(isNew(), true)
		},
		"a neighbour loads what it last passed with": func(h *host) {
			h.passSourcing("N=1")
			h.adopt("prod/c.sh", withModules).succeeds()
			h.adopt("prod/d.sh").succeeds()
			h.rewrite("src/d.sh", newScript)
			h.adopt("prod/d.sh").succeeds()
			h.passSourcing("N=2")
			h.adopt("prod/c.sh", withModules).succeeds()
		},
		"a module that a neighbour installed is the gate's": func(h *host) {
			h.passSourcing("N=1")
			h.adopt("prod/d.sh", withModules).succeeds()
			h.remove("prod/d.sh")
			h.passSourcing("N=2")
			h.adopt("prod/c.sh", withModules).succeeds()
		},
		"a module that is already back does not stop a rollback": func(h *host) {
			h.passSourcing("N=1")
			h.adopt("prod/c.sh", withModules).succeeds()
			h.passSourcing("N=2")
			h.adopt("prod/c.sh", withModules).succeeds()
			h.put("prod/lib/settings", "N=1")
			h.same(h.rollback("prod/c.sh").succeeds().Unchanged(), true)
			h.rollback("prod/c.sh").succeeds()
			h.same(h.text("prod/c.sh"), oldScript)
		},
		"every folder that was made goes, unless it is in use": func(h *host) {
			h.put("src/a/b/m", "1")
			h.put("src/x/m", "2")
			h.pass("src/c.sh", "a/b/m", "x/m")
			h.adopt("prod/c.sh", withModules).succeeds()
			h.same(h.text("prod/a/b/m")+h.text("prod/x/m"), "12")
			h.put("prod/x/notes.txt", "")
			h.rollback("prod/c.sh").succeeds()
			h.same(h.names("prod"), []string{"prod/c.sh", "prod/x", "prod/x/notes.txt"})
		},
		"an unchanged script is not held against its users": func(h *host) {
			h.passSourcing("N=1")
			h.adopt("prod/c.sh", withModules).succeeds()
			h.passSourcing("N=2")
			h.adopt("prod/c.sh", withModules).succeeds()
			h.rewrite("prod/user.sh", newScript, "c.sh")
			h.adopt("prod/twin.sh").succeeds()
			h.rollback("prod/c.sh").succeeds()
		},
		"a first install that was edited is the user's to remove": func(h *host) {
			h.same(h.adopt("prod/first.sh").succeeds().Kept, "")
			h.put("prod/first.sh", oldScript)
			h.rollback("prod/first.sh").objects("remove the file yourself")
		},
	})
}

func TestAChangeIsDescribed(t *testing.T) {
	onHosts(t, map[string]func(*host){
		"by its lines": func(h *host) {
			h.rewrite("src/c.sh", oldScript+"a\nb\n")
			change := h.adopt("prod/c.sh").succeeds()
			h.same([]any{change.Added, change.Removed, change.Binary}, []any{2, 0, false})
			change = h.rollback("prod/c.sh").succeeds()
			h.same([]any{change.Added, change.Removed, change.Kept},
				[]any{0, 2, h.path(h.kept("prod/c.sh", "0001.withdrawn"))})
		},
		"as binary, if either side is": func(h *host) {
			h.put("prod/c.sh", oldScript+"\x00")
			h.same(h.adopt("prod/c.sh").succeeds().Binary, true)
			h.same(h.rollback("prod/c.sh").succeeds().Binary, true)
		},
		"with the warnings on its modules": func(h *host) {
			h.passSourcing("N=1")
			h.adopt("prod/c.sh", withModules).succeeds()
			h.must(os.Link(h.path("prod/lib/settings"), h.path("hard")))
			h.passSourcing("N=2")
			h.adopt("prod/c.sh", withModules).warns("settings: it has 2 hard links")
		},
		"with a count of the verdict's warnings": func(h *host) {
			h.v.Checks[0].Status, h.v.Legs[0].Checks[0].Status = verdict.StatusWarn, verdict.StatusWarn
			h.adopt("prod/c.sh").warns(`a warning, live: +\(and 1 more\)`)
		},
		"with a count of the missing files": func(h *host) {
			for i := range 40 {
				h.v.Subject.Needs = append(h.v.Subject.Needs,
					verdict.Need{Kind: verdict.NeedGiven, Path: h.path(fmt.Sprint(i))})
			}
			shown := h.adopt("prod/first.sh").warns("more are missing").Warnings
			h.same(strings.Fields(shown[len(shown)-1])[0], fmt.Sprint(40-(len(shown)-1)))
		},
		"and an old file's time is not carried over": func(h *host) {
			for _, by := range []time.Duration{-time.Hour, time.Hour} {
				h.must(os.Chtimes(h.path("prod/c.sh"), time.Time{}, time.Now().Add(by)))
				h.rewrite("src/c.sh", fmt.Sprint(newScript, "#", by))
				h.adopt("prod/c.sh").succeeds()
				h.same(time.Since(h.stat("prod/c.sh").ModTime()).Abs() < 30*time.Minute, true)
			}
		},
	})
}

func TestWhereTheStateIsKeptByDefault(t *testing.T) {
	h := newHost(t)
	t.Setenv("HOME", h.path("home"))
	for i, c := range [][2]string{{h.path("xdg"), "xdg/gate"}, {"relative", "home/.local/state/gate"}} {
		t.Setenv("XDG_STATE_HOME", c[0])
		receipt := h.adopt(fmt.Sprint("prod/", i), func(s *Site) { s.State = "" }).succeeds().Receipt
		h.same(filepath.Dir(filepath.Dir(receipt)), h.path(c[1]))
	}
	// Every release must find the same folder.
	for name, want := range map[string]string{
		"..azAZ09.-": "azAZ09.-", "`{@[:é ": "_______", strings.Repeat("a", 70): strings.Repeat("a", 64),
	} {
		got := stateName("/" + name)
		h.same(got[:len(got)-17], want)
	}
}

func TestWhatTheScriptUsesIsFoundAndOpen(t *testing.T) {
	beside := func(h *host, name string, run bool) {
		h.v.Subject.Needs = []verdict.Need{{Kind: verdict.NeedBeside, Path: name, SHA256: h.digest("src/" + name),
			Run: run}}
	}
	const outside = "#!/bin/sh\n. common.sh\n"
	onHosts(t, map[string]func(*host){
		"a helper that is installed with it": func(h *host) {
			h.put("src/other", "")
			h.put("src/helper", "one")
			h.pass("src/c.sh", "other", "helper")
			beside(h, "helper", true)
			h.adopt("prod/c.sh", withModules).stops(MissingInput, "helper, which is not executable")
			h.chmod("src/helper", 0o755)
			h.adopt("prod/c.sh", withModules).succeeds()
			h.chmod("prod/helper", 0o744)
			h.rewrite("src/c.sh", newScript+"#", "helper")
			h.put("prod/d.sh", oldScript)
			beside(h, "helper", true)
			h.adopt("prod/d.sh").stops(ModuleMode, `chmod a\+rx`)
			h.chmod("prod/helper", 0o644)
			h.adopt("prod/d.sh").stops(MissingInput, "not executable")
		},
		"data that the legs read in that very place may change": func(h *host) {
			h.put("src/limit", "7")
			beside(h, "limit", false)
			h.put("src/limit", "8")
			h.adopt("src/d.sh").succeeds()
			h.v.Run.Host = "db7"
			h.adopt("src/e.sh").stops(OtherInput, "limit is not the file")
		},
		"a helper there may not": func(h *host) {
			h.put("src/helper", "7")
			h.chmod("src/helper", 0o755)
			beside(h, "helper", true)
			h.put("src/helper", "8")
			h.adopt("src/d.sh").stops(MissingModule, "helper is not the file")
		},
		"data that is named in full stays": func(h *host) {
			h.put("src/limit", "7")
			h.rewrite("src/c.sh", newScript+"cat '"+h.path("src/limit")+"'")
			beside(h, "limit", false)
			h.adopt("prod/c.sh").succeeds()
		},
		"private data that an earlier adoption used": func(h *host) {
			h.put("src/limit", "7")
			h.put("prod/limit", "7")
			h.chmod("prod/limit", 0o600)
			beside(h, "limit", false)
			h.adopt("prod/c.sh").stops(ModuleMode, `chmod a\+r `)
			h.adopt("prod/c.sh", force).succeeds()
			h.rewrite("src/c.sh", newScript+"#")
			beside(h, "limit", false)
			h.adopt("prod/c.sh").succeeds()
		},
		"a secret that was handed to a group": func(h *host) {
			h.need("root")
			h.passSourcing("N=1")
			h.put("prod/lib/settings", "N=1")
			h.must(os.Chown(h.path("prod/lib/settings"), 0, 65533))
			h.chmod("prod/lib/settings", 0o600)
			h.adopt("prod/c.sh").stops(ModuleMode, "has mode 0600")
			h.chmod("prod/lib/settings", 0o640)
			h.must(os.Chown(h.path("prod/c.sh"), 0, 65533))
			h.adopt("prod/c.sh").stops(ModuleMode, "has mode 0640")
			h.must(os.Chown(h.path("prod/c.sh"), 0, 0))
			h.adopt("prod/c.sh").warns("has mode 0640")
		},
		"a folder that comes with a module": func(h *host) {
			h.passSourcing("N=1")
			h.v.Subject.Needs = []verdict.Need{{Kind: verdict.NeedFolder, Path: "lib"}}
			h.adopt("prod/c.sh", withModules).succeeds()
		},
		"a program on the plan's PATH, or the script's": func(h *host) {
			needs := []verdict.Need{{Kind: verdict.NeedStubbed, Path: "gate-test-ctl"}}
			h.put("tools/gate-test-ctl", "")
			h.chmod("tools/gate-test-ctl", 0o755)
			h.v.Subject.Needs = needs
			h.under("src/p.toml", fmt.Sprintf("env.HOME = %q", h.path("tools")))
			h.adopt("prod/c.sh").stops(MissingInput, "was a stub")
			h.under("p.toml", fmt.Sprintf("env.PATH = %q", h.path("tools")))
			h.adopt("prod/c.sh").stops(MissingInput, "was a stub")
			h.under("src/p.toml", fmt.Sprintf("env.PATH = %q", "/bin:"+h.path("tools")))
			h.adopt("prod/first.sh").succeeds()
			h.rewrite("src/c.sh", newScript+"PATH="+h.path("tools")+":$PATH\n")
			h.v.Subject.Needs = needs
			h.adopt("prod/c.sh").succeeds()
		},
		"a module in a folder that the plan or the script names": func(h *host) {
			h.put("tree/lib/common.sh", "UP=1")
			h.rewrite("tree/bin/e.sh", outside, "../lib/common.sh")
			h.under("src/p.toml", fmt.Sprintf("env.LIB = %q", h.path("tree/lib")))
			h.adopt("prod/e.sh").warns("in a folder that a variable of the plan names")
			for i, form := range []string{`"%s"`, `'%s'`, `"%s/"`, `'%s/'`, `PATH=%s `} {
				h.rewrite("tree/bin/e.sh", outside+": "+fmt.Sprintf(form, h.path("tree")), "../lib/common.sh")
				h.adopt(fmt.Sprint("prod/", i)).succeeds()
			}
		},
		"a variable is named once": func(h *host) {
			needs := []verdict.Need{{Kind: verdict.NeedVariable, Path: "REGION"}}
			h.v.Subject.Needs = needs
			h.adopt("src/c.sh").succeeds()
			h.adopt("prod/c.sh").warns("REGION")
			h.rewrite("src/c.sh", newScript+"#")
			h.v.Subject.Needs = needs
			h.adopt("prod/c.sh").succeeds()
			h.rewrite("src/c.sh", newScript+"##")
			h.v.Subject.Needs = []verdict.Need{{Kind: verdict.NeedVariable, Path: "ZONE"}}
			h.adopt("prod/c.sh").warns("ZONE")
		},
		"the recorded script did without what is missing": func(h *host) {
			h.under("p.toml", "subject = 'prod/c.sh'\nrecorded = true\n")
			h.v.Subject.Needs = []verdict.Need{
				{Kind: verdict.NeedVariable, Path: "REGION"}, {Kind: verdict.NeedGiven, Path: h.path("given")},
			}
			h.same(len(h.adopt("prod/c.sh").warns("the plan gave").Warnings), 1)
		},
		"links lead two modules to one file": func(h *host) {
			h.put("src/a", "1")
			h.put("src/b", "2")
			h.link("prod/b", "a")
			h.pass("src/c.sh", "a", "b")
			h.adopt("prod/c.sh", withModules, force).objects("two different modules")
			h.put("src/b", "1")
			h.pass("src/c.sh", "a", "b")
			h.same(len(h.adopt("prod/c.sh", withModules).succeeds().Modules), 1)
		},
		"a copy with no extension is a backup only if it is the same": func(h *host) {
			h.passSourcing("N=1")
			h.adopt("prod/job", withModules).succeeds()
			h.passSourcing("N=2")
			h.put("prod/job~", sourcing+"#")
			h.put("prod/job.io", sourcing+"#")
			h.same(len(h.adopt("prod/job", withModules).stops(SharedModule, "job.io also loads").Stops), 1)
			h.put("prod/job.io", sourcing)
			h.adopt("prod/job", withModules).succeeds()
		},
	})
}

func TestTheDestinationIsHeldAgainstThePlan(t *testing.T) {
	// second has a new script pass under a plan, beside a baseline, after an adoption under p.toml.
	second := func(name, text, baseline string, warns bool) func(*host) {
		return func(h *host) {
			h.under("p.toml", "")
			h.v.Subject.ComparedWith = []string{"first", h.digest("prod/c.sh")}
			h.adopt("prod/c.sh").succeeds()
			h.rewrite("src/c.sh", newScript+"#")
			h.under(name, text)
			h.v.Subject.ComparedWith = []string{strings.Replace(baseline, "DEST", h.digest("prod/c.sh"), 1)}
			if change := h.adopt("prod/c.sh"); warns {
				change.warns("had another plan")
			} else {
				change.succeeds()
			}
		}
	}
	onHosts(t, map[string]func(*host){
		"another plan and baseline": second("q.toml", "#", "other", true),
		"the plan was edited":       second("p.toml", "#", "other", false),
		"the plan was moved":        second("q.toml", "", "other", false),
		"the same baseline":         second("q.toml", "#", "first", false),
		"the deployed baseline":     second("q.toml", "#", "DEST", false),
		"the checkout has moved": func(h *host) {
			h.under("p.toml", "")
			h.v.Run.Folder = h.path("gone")
			h.adopt("prod/first.sh").succeeds()
			h.put("p.toml", "#")
			h.adopt("prod/c.sh").warns("p.toml has changed")
		},
		"a plan that is no recording says nothing of it": func(h *host) {
			h.put("prod/other.sh", oldScript+"#")
			h.under("p.toml", "subject = 'prod/other.sh'\n")
			h.adopt("prod/c.sh").succeeds()
		},
		"nor does a script that was rewritten where it was recorded": func(h *host) {
			h.under("p.toml", "subject = 'src/c.sh'\nrecorded = true\n")
			h.adopt("prod/c.sh").succeeds()
		},
		"what may be taken for a script": func(h *host) {
			for name, text := range map[string]string{
				"empty": "", "a.conf": oldScript, "zip.sh": "PK\x03\x04\x00", "code.sh": "ab\r\n\x00", "plain.sh": "ls",
			} {
				h.put("prod/"+name, text)
				if change := h.adopt("prod/"+name, force); change.err != nil || len(change.Stops) > 0 {
					h.Errorf("%s: %v, %+v", name, change.err, change.Stops)
				}
			}
			h.put("prod/a.zip", "PK\x03\x04\x00")
			h.adopt("prod/a.zip").stops(NotAScript, "is not a script")
		},
	})
}
