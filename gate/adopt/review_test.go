package adopt

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/gate/gate/gate/verdict"
)

func TestOnlyAWholePassIsTaken(t *testing.T) {
	rows := map[string]func(*host){}
	for name, c := range map[string]struct {
		spoil func(*verdict.Verdict)
		want  string
	}{
		"a forged pass": {func(v *verdict.Verdict) {
			v.Verdict, v.Legs[0].Checks[0].Status = verdict.Pass, verdict.StatusFail
		}, `the verdict is "fail"`},
		"an unknown check": {func(v *verdict.Verdict) { v.Checks[0].Status = verdict.StatusUnknown }, `"inconclusive"`},
		"a refusal":        {func(v *verdict.Verdict) { v.Refusal = &verdict.Refusal{} }, `"refused"`},
		"no legs":          {func(v *verdict.Verdict) { v.Legs = nil }, "lacks its evidence"},
		"no checks":        {func(v *verdict.Verdict) { v.Legs[0].Checks = nil }, "lacks its evidence"},
		"no live check":    {func(v *verdict.Verdict) { v.Checks = nil }, "lacks its evidence"},
		"partial":          {func(v *verdict.Verdict) { v.Partial = true }, "is partial"},
		"replayed":         {func(v *verdict.Verdict) { v.Recorded = true }, "recorded evidence"},
		"another last byte": {func(v *verdict.Verdict) {
			v.Subject.SHA256 = v.Subject.SHA256[:63] + "x"
		}, "not what passed"},
		"two versions of a module": {func(v *verdict.Verdict) {
			v.Subject.Imports = []verdict.Import{{Path: "m", Beside: "m", SHA256: "1"}, {Path: "m", Beside: "m", SHA256: "2"}}
		}, "different versions of the module"},
		"a module's absolute place": {func(v *verdict.Verdict) {
			v.Subject.Imports = []verdict.Import{{Path: "m", Beside: "/m"}}
		}, "not a path from the script's folder"},
	} {
		rows[name] = func(h *host) {
			c.spoil(h.v)
			h.adopt("prod/c.sh", force).objects(c.want)
			h.verify("src/c.sh").objects(c.want)
		}
	}
	onHosts(t, rows)
}

func TestWhatCannotBeJudgedIsAnError(t *testing.T) {
	h := newHost(t)
	h.must(syscall.Mkfifo(h.path("fifo"), 0o644))
	h.link("loop", "loop")
	for dest, want := range map[string]string{
		"prod": "is a folder; name the file in it", "nowhere/c.sh": "make the folder first",
		"fifo": "not a regular file", "loop": "check the path",
	} {
		h.adopt(dest, force).fails(want)
	}
	for state, want := range map[string]string{"prod": "where the script stands", "src/c.sh": "not a directory"} {
		h.adopt("prod/c.sh", func(s *Site) { s.State = h.path(state) }).fails(want)
	}
	h.verify("missing").fails("cannot read")
	h.verify("fifo").fails("cannot read")
	for script, want := range map[string]string{
		"missing": "no such file", "src": "not a regular", "fifo": "not a regular",
	} {
		h.script = script
		h.adopt("prod/c.sh").fails(want)
	}
}

func TestWeakEvidenceWarns(t *testing.T) {
	rows := map[string]func(*host){}
	for want, weaken := range map[string]func(*host){
		`weak isolation \(none\)`:       func(h *host) { h.v.Isolation = "none" },
		`weak isolation \(landlock\)`:   func(h *host) { h.v.Isolation = "landlock" },
		"came from the host db7":        func(h *host) { h.v.Run.Host = "db7" },
		"came from another gate, 0.0.1": func(h *host) { h.v.Gate.Version = "0.0.1" },
		`another interpreter.*\(0.1\)`:  func(h *host) { h.v.Interpreter.Version = "0.1" },
		"with a warning, live: a; ": func(h *host) {
			h.v.Checks[0].Status, h.v.Checks[0].Detail = verdict.StatusWarn, "a\nb"
		},
		"with a warning, default: exit": func(h *host) { h.v.Legs[0].Checks[0].Status = verdict.StatusWarn },
		"made with no plan":             func(h *host) { h.put("src/gate.toml", "") },
		"it has 2 hard links":           func(h *host) { h.must(os.Link(h.path("prod/c.sh"), h.path("hard"))) },
		"p.toml has changed since the run, so": func(h *host) {
			h.under("p.toml", "")
			h.put("p.toml", "#")
		},
		"as it is gone": func(h *host) {
			h.under("p.toml", "")
			h.remove("p.toml")
		},
		"base.toml, which the plan extends, has changed": func(h *host) {
			h.under("p.toml", "")
			h.put("base.toml", "")
			h.v.Extends = []verdict.PlanFile{{Path: "base.toml", SHA256: h.digest("src/c.sh")}}
		},
		"removed since its adoption": func(h *host) {
			h.adopt("prod/c.sh").succeeds()
			h.remove("prod/c.sh")
		},
	} {
		rows[want] = func(h *host) {
			weaken(h)
			h.adopt("prod/c.sh", strict, force).objects("under --strict")
			h.same(len(h.adopt("prod/c.sh").warns(want).Warnings), 1)
			h.same(h.text("prod/c.sh"), newScript)
		}
	}
	onHosts(t, rows)
}

func TestMissingEvidenceStops(t *testing.T) {
	onHosts(t, map[string]func(*host){
		"the user level is enough": func(h *host) {
			h.v.Isolation = "user"
			h.under("p.toml", "")
			h.adopt("prod/c.sh", strict).succeeds()
		},
		"no tracer": func(h *host) {
			h.v.Untraced = true
			h.adopt("prod/c.sh").stops(Untraced, "imports could not be seen")
			h.verify("src/c.sh").warns("imports could not be seen")
		},
		"no data": func(h *host) {
			h.v.NoData = true
			h.adopt("prod/c.sh").stops(NoData, "no leg printed")
			h.adopt("src/c.sh").stops(NoData, "no leg printed")
		},
		"unchecked data, unless it is deployed already": func(h *host) {
			h.v.Unchecked = true
			h.adopt("prod/c.sh").stops(NoData, "checked no data")
			h.verify("src/c.sh").warns("checked no data")
			h.same(h.adopt("src/c.sh").succeeds().Unchanged(), true)
		},
	})
}

func TestWhatMayBeReplaced(t *testing.T) {
	const recordingOfC = "subject = 'prod/c.sh'\nrecorded = true\n"
	onHosts(t, map[string]func(*host){
		"no other kind of file": func(h *host) {
			for name, text := range map[string]string{"tool": "\x7fELF\x00", "t.sh": "\x00", "a.conf": "k=v", "hosts": "k"} {
				h.put("prod/"+name, text)
				h.adopt("prod/"+name).stops(NotAScript, name+" is not a script")
			}
			h.chmod("prod/a.conf", 0o755)
			h.adopt("prod/a.conf").stops(NotAScript, "is not a script")
			h.chmod("prod/hosts", 0o755)
			h.adopt("prod/hosts").succeeds()
		},
		"no edit of the same size": func(h *host) {
			h.adopt("prod/c.sh").succeeds()
			h.put("prod/c.sh", "#!/bin/sh\necho a 2\n")
			h.adopt("prod/c.sh").stops(Edited, "edited since its adoption.*`diff ")
			h.adopt("prod/c.sh", force).succeeds()
			h.same(h.text(h.kept("prod/c.sh", "0002.replaced")), "#!/bin/sh\necho a 2\n")
		},
		"no edit after a rollback, until that has passed": func(h *host) {
			h.adopt("prod/c.sh").succeeds()
			h.rollback("prod/c.sh").succeeds()
			h.put("prod/c.sh", oldScript+"# hotfix\n")
			h.adopt("prod/c.sh").stops(Edited, "edited since its rollback")
			h.pass("prod/c.sh")
			h.same(h.adopt("prod/c.sh").succeeds().Unchanged(), true)
			h.pass("src/c.sh")
			h.put("prod/c.sh", oldScript+"# HOTFIX\n")
			h.adopt("prod/c.sh").stops(Edited, "edited since its rollback")
			h.put("prod/c.sh", oldScript+"# hotfix\n")
			h.adopt("prod/c.sh").succeeds()
		},
		"only what the script was compared with": func(h *host) {
			h.v.Subject.ComparedWith = []string{h.digest("prod/c.sh")}
			h.put("prod/other.sh", oldScript+"#")
			h.adopt("prod/other.sh").stops(NotRecorded, "not the script that was recorded")
			h.adopt("prod/other.sh", force).succeeds()
			h.rollback("prod/other.sh").succeeds()
			h.adopt("prod/other.sh").stops(NotRecorded, "not the script that was recorded")
			h.adopt("prod/c.sh").succeeds()
			h.rollback("prod/c.sh").succeeds()
			h.v.Subject.ComparedWith = []string{"another"}
			h.adopt("prod/c.sh").succeeds()
		},
		"only the recorded script, or a copy of what it was": func(h *host) {
			h.under("p.toml", recordingOfC)
			h.put("prod/other.sh", oldScript+"#")
			h.put("prod/twin.sh", oldScript)
			h.adopt("prod/c.sh").succeeds()
			h.adopt("prod/twin.sh").succeeds()
			h.adopt("prod/other.sh").stops(NotRecorded, "a recording of .*c.sh, and .*other.sh is another script")
			h.remove("prod/c.sh")
			h.adopt("prod/other.sh").warns("which cannot be read here")
		},
		"another plan is a sign of a wrong destination": func(h *host) {
			h.adopt("prod/c.sh").succeeds()
			h.rewrite("src/c.sh", newScript+"#")
			h.v.Subject.ComparedWith = []string{"another"}
			h.adopt("prod/c.sh").warns("had another plan")
		},
	})
}

func TestTheScriptMustStart(t *testing.T) {
	const bash = "#!/usr/bin/env bash\na=(m 1)\n"
	rows := map[string]func(*host){
		"under the shell that is named": func(h *host) {
			h.need("bash")
			h.need("dash")
			h.put("prod/named.sh", "#!/usr/bin/env dash\n")
			h.rewrite("src/c.sh", bash)
			h.adopt("prod/named.sh").stops(CannotStart, `such as \S*dash, and the script needs \S*bash`)
			h.chmod("prod/named.sh", 0o755)
			h.adopt("prod/named.sh").succeeds()
		},
		"any shell runs what is for sh": func(h *host) {
			h.need("bash")
			h.put("prod/named.sh", bash)
			h.adopt("prod/named.sh").succeeds()
		},
		"in the dialect in which it passed": func(h *host) {
			h.need("bash")
			h.need("dash")
			h.put("src/bash.sh", bash)
			h.rewrite("src/c.sh", "#!/usr/bin/env dash\n")
			h.v.Interpreter = h.interpreterOf("src/bash.sh")
			h.adopt("prod/c.sh").stops(CannotStart, "another interpreter.*or change its shebang")
		},
		"a line that the shell never reaches": func(h *host) {
			h.rewrite("src/c.sh", newScript+"exit\n)))\n")
			h.adopt("prod/c.sh").warns("rejects it")
		},
		"another language, by its shebang": func(h *host) {
			h.rewrite("src/c.py", "#!/usr/bin/env python3\n")
			h.adopt("prod/c.sh").succeeds()
		},
		"a shell script with no shebang": func(h *host) {
			h.rewrite("src/c.sh", "echo a 1\n")
			h.adopt("prod/first.sh").warns("it has no shebang")
		},
		"a package that only another interpreter has": func(h *host) {
			h.rewrite("src/c.py", "#!/usr/bin/env python3\nimport gate_test_package\n"+
				"try:\n    import gate_test_optional\nexcept ImportError:\n    pass\n")
			h.v.Interpreter.Path = "/opt/other/python3"
			h.same(len(h.adopt("prod/c.py").stops(MissingModule, "gate_test_package, which .* lacks here").Stops), 1)
		},
	}
	for _, c := range []struct {
		name, source, old string
		mode              uint32
		want              string
	}{
		{"c.py", "print(1)\n", oldScript, 0o755, "starts by itself, and the script has no shebang"},
		{"c.py", "print(1)\n", "echo a 0\n", 0o755, "is run as shell, and the script is python with no shebang"},
		{"c.py", "#!/usr/bin/env python3\n", oldScript, 0o644, "not executable, .* names an interpreter for shell"},
		{"c.py", "#!/nonexistent/python3\n", oldScript, 0o755, "python3. is missing"},
		{"c.py", "#!/usr/bin/env python3\r\n", oldScript, 0o755, "ends in a CR"},
		{"c.py", "#!/usr/bin/env python3\n(\n", oldScript, 0o755, "would not start here.*Syntax"},
		{"c.sh", "#!/nonexistent/gate-test-shell\n", oldScript, 0o755, "no interpreter"},
	} {
		rows[c.want] = func(h *host) {
			h.put("prod/job", c.old)
			h.chmod("prod/job", c.mode)
			h.rewrite("src/"+c.name, c.source)
			h.adopt("prod/job").stops(CannotStart, c.want)
		}
	}
	onHosts(t, rows)
}

func TestWhatTheLegsHadMustBeThere(t *testing.T) {
	needs := func(h *host, needs ...verdict.Need) { h.v.Subject.Needs = needs }
	onHosts(t, map[string]func(*host){
		"a program or a given file": func(h *host) {
			needs(h, verdict.Need{Kind: verdict.NeedStubbed, Path: "gate-test-ctl"},
				verdict.Need{Kind: verdict.NeedStubbed, Path: "sh"},
				verdict.Need{Kind: verdict.NeedGiven, Path: h.path("given")},
				verdict.Need{Kind: verdict.NeedGiven, Path: h.path("src")})
			stopped := h.adopt("prod/c.sh").stops(MissingInput, "ctl was a stub").stops(MissingInput, "the plan gave")
			h.same(len(stopped.Stops), 2)
			// Where no script works without them now, nothing would break.
			h.adopt("prod/first.sh").warns("ctl was a stub")
			h.put("prod/c.sh", oldScript+"gate-test-ctl given")
			h.adopt("prod/c.sh").warns("the plan gave")
		},
		"a variable": func(h *host) {
			needs(h, verdict.Need{Kind: verdict.NeedVariable, Path: "REGION"})
			h.put("prod/reads.sh", oldScript+"echo $REGION")
			h.adopt("prod/reads.sh").succeeds()
			h.adopt("prod/c.sh").warns("reads the variable REGION")
		},
		"data beside it": func(h *host) {
			h.put("src/limit", "7")
			needs(h, verdict.Need{Kind: verdict.NeedBeside, Path: "limit", SHA256: h.digest("src/limit")})
			h.adopt("prod/c.sh").stops(MissingInput, "limit is missing")
			h.put("prod/limit", "8")
			h.adopt("prod/c.sh").stops(OtherInput, "limit is not the file")
			needs(h, verdict.Need{Kind: verdict.NeedBeside, Path: "limit", Private: true})
			h.adopt("prod/c.sh").stops(OtherInput, "limit is not the file")
			h.put("prod/limit", "7")
			h.adopt("prod/c.sh").succeeds()
		},
		"a helper beside it": func(h *host) {
			h.put("prod/helper", "one")
			needs(h, verdict.Need{Kind: verdict.NeedBeside, Path: "helper", SHA256: h.digest("prod/helper"), Run: true})
			h.adopt("prod/c.sh").stops(MissingInput, "not executable")
			h.chmod("prod/helper", 0o744)
			h.adopt("prod/c.sh").stops(ModuleMode, "has mode 0744")
			h.chmod("prod/helper", 0o755)
			h.adopt("prod/c.sh").succeeds()
			h.put("prod/helper", "two")
			h.verify("prod/c.sh").objects("helper is not the file")
		},
		"a folder in which it writes": func(h *host) {
			needs(h, verdict.Need{Kind: verdict.NeedFolder, Path: "spool"})
			h.adopt("prod/c.sh").stops(MissingInput, "spool is missing")
			h.rewrite("src/c.sh", newScript+"mkdir -p spool")
			needs(h, verdict.Need{Kind: verdict.NeedFolder, Path: "spool"})
			h.adopt("prod/c.sh").warns("no leg had to make it")
			h.mkdir("prod/spool")
			h.adopt("prod/c.sh").succeeds()
		},
	})
}

func TestKeepsOut(t *testing.T) {
	for _, c := range []struct {
		script      uint32
		mode, right fs.FileMode
		want        bool
	}{
		{0o755, 0o644, 0o4, false}, {0o755, 0o640, 0o4, true}, {0o750, 0o640, 0o4, false}, {0o750, 0o600, 0o4, true},
		{0o750, 0o604, 0o4, false}, {0o700, 0o600, 0o4, false}, {0o644, 0o754, 0o1, true}, {0o640, 0o710, 0o1, false},
	} {
		if got := keepsOut(c.script, c.mode, c.right); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

func TestStopsAreListedOnceAndCounted(t *testing.T) {
	var f findings
	for i := range 2 * (maxListed + 2) {
		f.stop(MissingModule, "m%d", i/2)
	}
	f.stop(Edited, "edited")
	text := listStops(f.stops)
	if want := fmt.Sprintf("\n- m%d\n- edited\n- 2 more of those kinds", maxListed-1); !strings.HasSuffix(text, want) {
		t.Errorf("got %s", text)
	}
}
