package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/gate/gate/gate/record"
	"github.com/gate/gate/gate/verdict"
)

type recordCommand struct {
	Subject       string        `arg:"" optional:"" help:"A script that already runs on this host; with --refresh, a rewrite of it. Its own arguments go after --."`
	Job           string        `placeholder:"NAME" help:"Record this job of gate scan, as its agent starts it."`
	All           bool          `help:"Record each of this host's jobs that is a collector, into a folder of its own."`
	Plan          string        `placeholder:"FILE" help:"Where to write the plan; by default gate.toml in the current folder."`
	Leg           string        `placeholder:"NAME" help:"The name of the new leg, which may be added to a plan that exists."`
	User          string        `placeholder:"NAME" help:"Run the script as this account, whose sudo then works inside the sandbox; needs root."`
	RunFor        time.Duration `placeholder:"TIME" help:"For a collector that never exits: stop it after this long."`
	Format        string        `placeholder:"NAME" help:"The format of what it prints, where the gate would take it for another."`
	Exit          *int          `placeholder:"N" help:"The exit code of a healthy run."`
	Include       []string      `placeholder:"PATH" sep:"none" help:"Copy this private file or folder too, with made-up values in place of its secrets."`
	Refresh       bool          `help:"Record the plan's legs again, in place. With a script, save its inputs too; the expected output stays the baseline's."`
	Force         bool          `help:"Save a run that looks unhealthy."`
	HandshakeOnly bool          `help:"The script only looks at a server's TLS certificate, and means to send nothing."`
	Yes           bool          `help:"Run the script without asking first; needed where there is no terminal."`
	sandboxFlags
}

func (*recordCommand) Help() string {
	return `Runs the script once for real: its writes to files are thrown away, but what it sends is sent. Saves
what it read and printed as a plan, with made-up values in place of secrets, and keeps a copy of the script as the
baseline. A script from another folder is also copied beside the plan. Change that copy, and check it with 'gate
run'.

Exits 0 only if the plan then passes in an ordinary sandbox, and 1 if the run was not healthy.

Examples:

    gate record --job nrpe/check_raid
    gate record --all
    gate record /usr/local/bin/raid_metrics
    gate record /etc/munin/plugins/cpu --leg config -- config
    gate record --refresh raid_metrics.py`
}

var errNotConfirmed = errors.New("nothing was run")

func (c *recordCommand) confirm(s *session, terms []string) error {
	if c.Yes {
		return nil
	}
	for _, sentence := range terms {
		s.console.Err.Line("%s", sentence)
	}
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return fmt.Errorf("%w, as there is no terminal to ask on; pass --yes to agree to that", errNotConfirmed)
	}
	s.console.Err.Line("Run %s? [y/N]", map[bool]string{false: "it", true: "them"}[c.All])
	s.console.Flush()
	typed := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		typed <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-typed:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-s.ctx.Done():
	}
	return errNotConfirmed
}

func (c *recordCommand) Run(s *session) error {
	o := record.Options{
		Options:       c.options(s),
		HandshakeOnly: c.HandshakeOnly,
		RunFor:        c.RunFor,
		Format:        c.Format,
		Exit:          c.Exit,
		Force:         c.Force,
		Include:       c.Include,
		Leg:           c.Leg,
		User:          c.User,
		Sent: func(request string) {
			s.console.Out.Line("sent for real, and could have changed something: %s", request)
		},
		Confirm: func(terms []string) error { return c.confirm(s, terms) },
	}
	o.Subject, o.Plan = c.Subject, c.Plan
	if c.All || c.Job != "" {
		if err := c.checkJobFlags(s); err != nil {
			return err
		}
	}
	switch {
	case c.All:
		return c.recordAll(s, o)
	case c.Job != "":
		c.recordJob(s, o)
	case c.Refresh:
		record.Refresh(s.ctx, o, func(saved *record.Recording, v *verdict.Verdict) { c.report(s, saved, v) })
	case c.Subject == "":
		return errors.New("name the script, as in `gate record /usr/local/bin/collector`; see `gate record --help`")
	default:
		saved, v := record.Record(s.ctx, o)
		c.report(s, saved, v)
	}
	return nil
}

func (c *recordCommand) suggestRun(s *session, plan string) {
	command := "gate run"
	if c.Refresh && c.Subject != "" {
		command += " " + c.Subject
	}
	if shown := strings.TrimPrefix(plan, viewWithPastes().Here+"/"); shown != "gate.toml" || command != "gate run" {
		command += " --plan " + shown
	}
	s.console.Out.Line("next: `%s` compares a changed script with the recorded one; add --faults to break each input", command)
}

func (c *recordCommand) report(s *session, saved *record.Recording, v *verdict.Verdict) {
	if s.ctx.Err() != nil && saved == nil {
		return
	}
	s.console.Notices(v)
	out, view := s.console.Out, viewWithPastes()
	shown := func(path string) string { return strings.TrimPrefix(path, view.Here+"/") }
	s.exit = max(s.exit, v.Exit)
	switch {
	case saved == nil && len(v.Legs) > 0 && v.Error == nil:
		s.exit = verdict.Fail.ExitCode()
		out.Leg(v.Legs[0], view)
		if c.Refresh {
			out.Line("the leg is left as it was, since its new run was not healthy or cannot be replayed")
			return
		}
		out.Line("the run was not healthy, so nothing was saved: a failure must not become the expected result")
		out.Line("next: fix that, and record it again")
		return
	case saved == nil:
		return
	}
	out.Line("wrote the leg %q to %s", saved.Leg, shown(saved.Plan))
	for _, change := range saved.Changes {
		out.Block("", "", change)
	}
	if saved.Before != "" {
		out.Line("kept the leg as it was in %s", shown(saved.Before))
	}
	if saved.Samples != "" {
		out.Line("wrote its samples to %s; read them and the plan before you share them", shown(saved.Samples))
	}
	for _, path := range saved.Copies {
		out.Line("copied %s beside the plan; that copy is the one to change", shown(path))
	}
	for _, note := range saved.Notes {
		out.Block("note: ", "      ", note)
	}
	for _, leg := range v.Legs {
		out.Leg(leg, view)
	}
	for _, replaced := range saved.Replaced {
		out.Line("replaced: %s", replaced)
	}
	if v.Verdict == verdict.Pass {
		if c.Job == "" { // A job may have more legs to come.
			c.suggestRun(s, saved.Plan)
		}
		return
	}
	if v.Error == nil {
		s.exit = verdict.Fail.ExitCode()
	}
	if v.Verdict != verdict.Fail && v.Error == nil {
		out.Line("the recording is saved, but cannot yet show that a script is right")
		out.Line("next: see to that, then `gate run --plan %s`", shown(saved.Plan))
		return
	}
	out.Line("the script does not pass its own recording, so something that it uses is not in the plan")
	out.Line(
		"next: supply that, then `gate run --plan %s`; if a value cannot be supplied, name it in `varies`",
		shown(saved.Plan),
	)
}
