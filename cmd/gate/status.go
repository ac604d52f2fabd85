package main

import (
	"errors"

	"github.com/gate/gate/gate"
	"github.com/gate/gate/gate/discover"
	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/status"
)

type statusCommand struct {
	Paths []string `arg:"" optional:"" sep:"none" help:"Folders that hold plans, or plans; by default the current folder."`
	JSON  string   `name:"json" placeholder:"FILE" help:"Save the result as JSON; - prints it in place of the report."`
	State string   `placeholder:"DIR" help:"Where gate adopt keeps its receipts; by default $$XDG_STATE_HOME/gate, else ~/.local/state/gate."`
}

func (*statusCommand) Help() string {
	return `For each plan and each adoption, says whether the script in production is what passed, was edited by ` +
		`hand, is missing, or is started differently from the plan. It runs nothing. Exits 1 if any is out of step, ` +
		`and otherwise 3 if one cannot be told or there is none, as a Nagios plugin would.

Example:

    gate status
    gate status /srv/collectors --json -`
}

func (c *statusCommand) Run(s *session) error {
	if err := mayReplace(c.JSON, nil); err != nil {
		return err
	}
	if len(c.Paths) == 0 {
		c.Paths = []string{"."}
	}
	finder := gate.NewSession("", 1)
	defer finder.Close()
	plans, err := finder.FindPlans(c.Paths)
	if err != nil && !errors.Is(err, gate.ErrNoPlans) {
		return err
	}
	result, err := status.Check(plans, c.State, func() *discover.Result { return discover.Scan("/") })
	if err != nil {
		return err
	}
	s.exit = result.Exit
	if c.JSON != "-" {
		s.console.Out.Production(result)
	}
	return s.deliver(c.JSON, func() ([]byte, error) { return files.EncodeJSON(result) })
}
