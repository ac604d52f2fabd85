package adopt

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/gate/gate/gate/verdict"
)

func TestAFileIsReplacedAndBroughtBack(t *testing.T) {
	rows := map[string]func(*host){
		"one adoption at a time": func(h *host) {
			h.rollback("prod/c.sh").fails("holds no adoption")
			change := h.adopt("prod/c.sh").succeeds()
			h.same([]int{change.Added, change.Removed}, []int{1, 1})
			h.same(change.Kept, h.path(h.kept("prod/c.sh", "0001.replaced")))
			h.rewrite("src/c.sh", newScript+"#")
			h.adopt("prod/c.sh").succeeds()
			h.rollback("prod/c.sh").succeeds()
			h.same(h.text("prod/c.sh")+h.text(h.kept("prod/c.sh", "0002.withdrawn")), newScript+newScript+"#")
			// A number is never used twice, so no kept copy is overwritten.
			h.same(filepath.Base(h.adopt("prod/c.sh").succeeds().Kept), "0003.replaced")
			h.rollback("prod/c.sh").succeeds()
			h.rollback("prod/c.sh").succeeds()
			h.same(h.tree("prod"), map[string]string{"prod": "drwxr-xr-x", "prod/c.sh": "-rwxr-xr-x " + oldScript})
			h.rollback("prod/c.sh").fails("already rolled back")
		},
		"the state is private": func(h *host) {
			h.adopt("prod/c.sh").succeeds()
			for name, mode := range h.tree("state") {
				if mode != "drwx------" && !strings.HasPrefix(mode, "-rw------- ") {
					h.Errorf("%s is %.10s", name, mode)
				}
			}
		},
		"the same bytes change nothing": func(h *host) {
			h.put("prod/c.sh", newScript)
			before := h.tree(".")
			h.same(h.adopt("prod/c.sh").succeeds().Unchanged(), true)
			h.same(h.tree("."), before)
		},
		"a first install": func(h *host) {
			for from, to := range map[uint32]uint32{0o6777: 0o755, 0o666: 0o644, 0o700: 0o700} {
				h.chmod("src/c.sh", from)
				h.same(h.adopt("prod/first.sh").succeeds().Mode, to)
				h.same(chmodBits(h.stat("prod/first.sh")), to)
				h.rollback("prod/first.sh").succeeds()
				h.same(h.names("prod"), []string{"prod/c.sh"})
			}
		},
		"the mode stays": func(h *host) {
			for _, mode := range []uint32{0o600, 0o750, 0o775, 0o4755} {
				h.chmod("prod/c.sh", mode)
				h.same(h.adopt("prod/c.sh").succeeds().Mode, mode)
				h.same(chmodBits(h.stat("prod/c.sh")), mode)
				h.rollback("prod/c.sh").succeeds()
				h.same(chmodBits(h.stat("prod/c.sh")), mode)
			}
		},
		"the owner and the group stay": func(h *host) {
			h.need("root")
			for _, owner := range [][2]int{{65534, 0}, {0, 65533}, {65534, 65533}} {
				h.must(os.Chown(h.path("prod/c.sh"), owner[0], owner[1]))
				for _, command := range []func(string, ...option) result{h.adopt, h.rollback} {
					command("prod/c.sh").succeeds()
					stat := unixStat(h.stat("prod/c.sh"))
					h.same([2]int{int(stat.Uid), int(stat.Gid)}, owner)
				}
			}
		},
		"a chain of links stays": func(h *host) {
			h.mkdir("plugins")
			h.link("plugins/direct", "../prod/c.sh")
			h.link("plugins/c", "direct")
			links := h.tree("plugins")
			h.same(h.adopt("plugins/c").succeeds().Path, h.path("prod/c.sh"))
			h.same(h.text("prod/c.sh"), newScript)
			h.rollback("prod/c.sh").succeeds()
			h.same(h.text("plugins/c"), oldScript)
			h.same(h.tree("plugins"), links)
		},
		"a hard link keeps the old bytes": func(h *host) {
			h.must(os.Link(h.path("prod/c.sh"), h.path("hard")))
			h.adopt("prod/c.sh").warns("2 hard links")
			h.same(h.text("hard"), oldScript)
		},
		"a rollback loses no edit": func(h *host) {
			h.adopt("prod/c.sh").succeeds()
			h.put("prod/c.sh", strings.ToUpper(newScript))
			h.rollback("prod/c.sh", force).objects("(?s)was changed since its adoption.*copy .*0001.replaced over it")
			h.remove("prod/c.sh")
			h.rollback("prod/c.sh", force).objects("it is gone")
		},
		"a damaged state is never installed": func(h *host) {
			h.adopt("prod/c.sh").succeeds()
			for _, text := range []string{oldScript + "\n", strings.ToUpper(oldScript), ""} {
				h.put(h.kept("prod/c.sh", "0001.replaced"), text)
				h.rollback("prod/c.sh", force).fails("the kept copy .* is damaged")
			}
			h.remove(h.kept("prod/c.sh", "0001.replaced"))
			h.rollback("prod/c.sh", force).fails("cannot read the kept copy")
			for _, text := range []string{"{", "{}", `{"schema": "gate.state/1"}`} {
				h.put(h.kept("prod/c.sh", historyFile), text)
				h.rollback("prod/c.sh").fails("history.json is damaged")
			}
			h.remove(h.kept("prod/c.sh", historyFile))
			h.rewrite("src/c.sh", newScript+"#")
			h.same(filepath.Base(h.adopt("prod/c.sh").succeeds().Receipt), "0002.receipt.json")
		},
		"the preview can stop it": func(h *host) {
			refuse := func(s *Site) { s.Preview = func(*Replacement) error { return errors.New("lost") } }
			h.adopt("prod/c.sh", refuse).fails("lost")
			h.adopt("prod/c.sh").succeeds()
			h.rollback("prod/c.sh", refuse).fails("lost")
		},
	}
	if runtime.GOOS == "linux" {
		rows["any name will do"] = func(h *host) {
			for _, name := range []string{"prod/caf\xe9\\ \n.sh", "prod/" + strings.Repeat("0", 255)} {
				h.put(name, oldScript)
				h.adopt(name).succeeds()
				h.same(h.text(name), newScript)
				h.rollback(name).succeeds()
				h.same(h.text(name), oldScript)
			}
		}
	}
	onHosts(t, rows)
}

func TestAChangeAfterTheReviewIsNotLost(t *testing.T) {
	rows := map[string]func(*host){}
	for name, change := range map[string]func(h *host, then time.Time){
		"its time": func(h *host, then time.Time) {
			h.put("prod/c.sh", strings.ToUpper(oldScript))
			h.must(os.Chtimes(h.path("prod/c.sh"), then, then.Add(time.Second)))
		},
		"its size": func(h *host, then time.Time) {
			h.put("prod/c.sh", oldScript+"#")
			h.must(os.Chtimes(h.path("prod/c.sh"), then, then))
		},
		"its mode": func(h *host, _ time.Time) { h.chmod("prod/c.sh", 0o700) },
		"its inode": func(h *host, then time.Time) {
			h.put("other", strings.ToUpper(oldScript))
			h.chmod("other", 0o755)
			h.must(errors.Join(os.Chtimes(h.path("other"), then, then), os.Rename(h.path("other"), h.path("prod/c.sh"))))
		},
	} {
		rows[name] = func(h *host) {
			var edited map[string]string
			preview := func(*Replacement) error {
				change(h, h.stat("prod/c.sh").ModTime())
				edited = h.tree("prod")
				return nil
			}
			site := Site{Dest: h.path("prod/c.sh"), State: h.path("state"), Preview: preview}
			_, err := Adopt(h.Context(), h.v, h.path(h.script), site)
			result{nil, h, err}.fails("another process changed it meanwhile")
			h.same(h.tree("prod"), edited)
			h.same(h.names("state"), []string{})
		}
	}
	onHosts(t, rows)
}

func TestAnInterruptBeforeTheChangeLeavesNothing(t *testing.T) {
	h := newHost(t)
	h.passSourcing("N=1")
	before := h.tree("prod")
	for _, modules := range []bool{false, true} {
		ctx, cancel := context.WithCancel(t.Context())
		site := Site{Dest: h.path("prod/c.sh"), State: h.path("state"), WithModules: modules, Force: true}
		site.Preview = func(*Replacement) error {
			cancel()
			return nil
		}
		_, err := Adopt(ctx, h.v, h.path(h.script), site)
		h.same(errors.Is(err, context.Canceled), true)
		h.same(h.tree("prod"), before)
		h.same(h.names("state"), []string{})
	}
}

func TestTheReceiptSaysWhatHappened(t *testing.T) {
	h := newHost(t)
	h.passSourcing("N=1")
	h.under("p.toml", "")
	h.v.NotProven = []string{"something"}
	oldDigest, start := h.digest("prod/c.sh"), time.Now().Truncate(time.Second)
	read := func(r result) (receipt receiptStatement) {
		text, err := os.ReadFile(r.Receipt)
		h.must(errors.Join(err, json.Unmarshal(text, &receipt)))
		return receipt
	}
	got := read(h.adopt("prod/c.sh", withModules).succeeds())
	at, err := time.Parse(verdict.TimeFormat, got.Subject[0].Annotations["adoptedAt"].(string))
	h.must(err)
	h.same(at.Before(start) || at.After(time.Now()), false)
	binary, err := os.Executable()
	h.must(err)
	type object = map[string]any
	resource := func(name, digest string, annotations object) receiptResource {
		return receiptResource{name, map[string]string{"sha256": digest}, annotations}
	}
	build, shell := verdict.ThisBuild(), h.v.Interpreter
	h.same(got, receiptStatement{
		Type: "https://in-toto.io/Statement/v1", PredicateType: "https://in-toto.io/attestation/test-result/v0.1",
		Subject: []receiptResource{
			resource(h.path("prod/c.sh"), h.digest("src/c.sh"), object{
				"schema": "gate.receipt/1", "adoptedAt": got.Subject[0].Annotations["adoptedAt"], "host": h.v.Run.Host,
				"bytes": float64(len(sourcing)), "replaced": object{"sha256": oldDigest, "bytes": float64(len(oldScript))},
			}),
			resource("lib/settings", h.digest("src/lib/settings"), nil),
		},
		Predicate: receiptPredicate{
			Result: "PASSED", PassedTests: []string{"live", "default: exit"}, WarnedTests: []string{}, FailedTests: []string{},
			Configuration: []receiptResource{
				resource("gate", digestOf(binary), object{"version": build.Version, "build": build.Build}),
				resource("plan", h.digest("p.toml"), object{"path": "p.toml"}),
				resource("verdict", h.digest(h.kept("prod/c.sh", "0001.verdict.json")), object{
					"path": "0001.verdict.json", "gate": object{"version": build.Version, "build": build.Build},
					"python": nil, "isolation": "full", "notProven": []any{"something"},
					"interpreter": object{"path": shell.Path, "version": shell.Version, "language": "shell"},
				}),
			},
		},
	})
	// A history with modules has a format that an earlier gate, which would roll back only a part, refuses.
	h.same(strings.Contains(h.text(h.kept("prod/c.sh", historyFile)), `"gate.state/2"`), true)

	h.put("prod/c.sh", oldScript)
	h.v.Untraced = true
	forced := h.adopt("prod/c.sh", force).succeeds()
	got = read(forced)
	h.same(got.Predicate.Result, "WARNED")
	h.same(got.Subject[0].Annotations["forced"], []any{
		object{"cause": "untraced", "message": forced.Stops[0].Message},
		object{"cause": "edited", "message": forced.Stops[1].Message},
	})
}

// interrupt puts the state back as a kill would have left it, just before the last change became history.
func (h *host) interrupt(earlierHistory string) {
	h.must(os.Rename(h.path(h.kept("prod/c.sh", historyFile)), h.path(h.kept("prod/c.sh", pendingFile))))
	if earlierHistory != "" {
		h.put(h.kept("prod/c.sh", historyFile), earlierHistory)
	}
}

func TestTheNextCommandFinishesWhatWasCutShort(t *testing.T) {
	// halfASet leaves the module new and the script old.
	halfASet := func(h *host) {
		h.passSourcing("N=1")
		h.adopt("prod/c.sh", withModules).succeeds()
		h.interrupt("")
		h.put("prod/c.sh", oldScript)
	}
	rollback := func(h *host) result {
		change, err := Rollback(h.Context(), Site{Dest: h.path("prod/c.sh"), State: h.path("state")})
		return result{change, h, err}
	}
	onHosts(t, map[string]func(*host){
		"an adoption that took effect": func(h *host) {
			h.adopt("prod/c.sh").succeeds()
			h.interrupt("")
			h.rollback("prod/c.sh").succeeds()
			h.same(h.text("prod/c.sh"), oldScript)
		},
		"one that did not": func(h *host) {
			h.adopt("prod/c.sh").succeeds()
			h.interrupt("")
			h.put("prod/c.sh", oldScript)
			rollback(h).fails("holds no adoption")
		},
		"a rollback does not go back twice": func(h *host) {
			h.adopt("prod/c.sh").succeeds()
			h.rewrite("src/c.sh", newScript+"#")
			h.adopt("prod/c.sh").succeeds()
			history := h.text(h.kept("prod/c.sh", historyFile))
			h.rollback("prod/c.sh").succeeds()
			h.interrupt(history)
			h.rollback("prod/c.sh").warns("cut short after it had done its work")
			h.same(h.text("prod/c.sh"), newScript)
			h.rollback("prod/c.sh").succeeds()
			h.same(h.text("prod/c.sh"), oldScript)
		},
		"a set": func(h *host) {
			halfASet(h)
			h.adopt("prod/c.sh", withModules).warns("is finished first")
			h.same(h.text("prod/c.sh"), sourcing)
		},
		"a set that was edited since": func(h *host) {
			halfASet(h)
			h.put("prod/lib/settings", "N=2")
			rollback(h).fails("another process changed .*settings meanwhile")
			h.same(h.text("prod/c.sh")+h.text("prod/lib/settings"), oldScript+"N=2")
		},
		"a script is withdrawn before its modules": func(h *host) {
			h.passSourcing("N=1")
			h.adopt("prod/c.sh", withModules).succeeds()
			history := h.text(h.kept("prod/c.sh", historyFile))
			h.rollback("prod/c.sh").succeeds()
			h.interrupt(history)
			// With both edited, the error names the first that it came to.
			h.put("prod/c.sh", "edited")
			h.put("prod/lib/settings", "edited")
			rollback(h).fails("another process changed .*c.sh meanwhile")
		},
	})
}
