package variations

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gate/gate/gate/internal/quote"
	"github.com/gate/gate/gate/internal/vary"
	"github.com/gate/gate/gate/plan"
	"github.com/gate/gate/sandbox/spec"
)

// This file writes a variation as a leg of the plan, which keeps it as a regression test.

// maxPasted bounds the text of such a leg.
const maxPasted = 4 << 10

// paste returns "" if a leg cannot say all that the variation changes, or would be too long.
func (s *search) paste(found shown, when string) string {
	own, p := s.sides[ofBaseline].Own, s.lab.Plan
	leg := &plan.LegDraft{Name: own.Leg.Name + ", when " + quote.Clip(when), Like: own.Leg.Name}
	draft := plan.Draft{Legs: []*plan.LegDraft{leg}}
	if p.Implicit {
		first := &plan.LegDraft{Name: own.Leg.Name}
		first.Explain("", "the plan's present leg; paste this only once")
		draft.Legs = slices.Insert(draft.Legs, 0, first)
	}
	if f := found.fault; f != nil && slices.Contains(vary.FaultKinds(), f.Kind.Name) {
		leg.Fault = f.Name()
		return strings.TrimSpace(draft.Encode())
	}
	usual, varied := s.lab.Spec(own), s.lab.Spec(own.With(own.Role, found.edits()...))
	isPrivate := func(g spec.Given) bool {
		return slices.Contains(s.sides[ofBaseline].healthy.Result.Effects.Private, g.Path)
	}
	if slices.ContainsFunc(added(usual.Given, varied.Given), isPrivate) || !describeInputs(leg, p, usual, varied) {
		return ""
	}
	leg.Exit = new(found.runs[ofBaseline].Exit)
	digest := sha256.Sum256([]byte(leg.Name))
	for _, output := range own.Leg.Outputs {
		if len(output.Files()) == 0 || output.Kind == plan.Stderr {
			continue
		} else if output.Golden != "" {
			return ""
		}
		name := fmt.Sprintf("%s.%x", p.Show(output.SameAs), digest[:4])
		if expected := (&plan.OutputDraft{SameAs: plan.Sample{Path: name}}); output.Kind == plan.Stdout {
			leg.Stdout = expected
		} else {
			expected.Path, leg.Files = output.Name, append(leg.Files, expected)
		}
		leg.Above = []string{"Then save what it must give, with: gate run " + quote.Shell(p.Show(p.Baseline)) + " --plan " +
			quote.Shell(p.Show(p.Path)) + " --update"}
	}
	if text := strings.TrimSpace(draft.Encode()); len(text) <= maxPasted && utf8.ValidString(text) {
		return text
	}
	return ""
}

// added returns the items of a list that the usual one lacks.
func added[T any](usual, varied []T) []T {
	return slices.DeleteFunc(slices.Clone(varied), func(item T) bool {
		return slices.ContainsFunc(usual, func(old T) bool { return reflect.DeepEqual(old, item) })
	})
}

// describeInputs reports whether it could give the leg all the inputs that differ.
func describeInputs(leg *plan.LegDraft, p *plan.Plan, usual, varied spec.Spec) (whole bool) {
	whole = varied.Sequence.Injected == 0
	for _, stub := range added(usual.Stubs, varied.Stubs) {
		isLike := func(other spec.Stub) bool { return other.Program == stub.Program && other.When == stub.When }
		// The new stub goes by the arguments alone, so no other call may have the same.
		alone := slices.IndexFunc(usual.Stubs[slices.IndexFunc(usual.Stubs, isLike)+1:], isLike) < 0
		whole = whole && stub.Times == 0 && len(stub.Creates) == 0 && alone
		leg.Stubs = append(leg.Stubs, &plan.StubDraft{
			Program: stub.Program, When: plan.Text(stub.When), Out: plan.Text(string(stub.Out)), Status: stub.Status,
		})
	}
	for _, stub := range added(usual.HTTP, varied.HTTP) {
		whole = whole && stub.Times == 0 && stub.Status == http.StatusOK && stub.At.Network != "unix"
		leg.HTTP = append(leg.HTTP, &plan.HTTPDraft{
			URL: stub.URL, When: plan.Text(stub.When), Body: plan.Text(string(stub.Body)),
		})
	}
	for _, stub := range added(usual.Sockets, varied.Sockets) {
		whole = whole && stub.Times == 0
		if stub.Protocol != "" {
			whole = leg.AddCopy(stub) && whole
			continue
		}
		socket := &plan.SocketDraft{Address: stub.At.String(), TLS: stub.TLS, Out: plan.Text(string(stub.Out)), Close: stub.Close}
		if stub.When != "" {
			socket.When = plan.Text(stub.When)
		}
		leg.Sockets = append(leg.Sockets, socket)
	}
	for _, g := range added(usual.Given, varied.Given) {
		given := plan.GivenDraft{Path: p.Show(g.Path), Age: g.Age, Size: g.Size, Folder: g.Folder}
		switch {
		case g.Absent || g.Link != "", g.Modified != 0 && varied.Clock.Start != usual.Clock.Start:
			continue // It has no age, or that follows from the clock.
		case g.From != "":
			given.From.Path = p.Show(g.From)
		case g.Size == 0 && !g.Folder:
			given.Text = new(string(g.Data))
		}
		whole, leg.Given = whole && len(g.Then) == 0, append(leg.Given, given)
	}
	for _, disk := range added(usual.Disks, varied.Disks) {
		draft := plan.DiskDraft{Path: p.Show(disk.Path), Size: disk.Size, Used: &disk.Used, Free: &disk.Free}
		if disk.Inodes > 0 {
			draft.Inodes, draft.FreeInodes = disk.Inodes, &disk.FreeInodes
		}
		leg.Disks = append(leg.Disks, draft)
	}
	for _, variable := range added(usual.Env, varied.Env) {
		name, value, _ := strings.Cut(variable, "=")
		if leg.Env == nil {
			leg.Env = map[string]string{}
		}
		leg.Env[name] = value
	}
	if varied.Clock.Start != usual.Clock.Start {
		leg.Clock = time.Unix(0, varied.Clock.Start).UTC().Truncate(time.Second)
	}
	return whole
}
