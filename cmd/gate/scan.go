package main

import (
	"github.com/gate/gate/gate/discover"
	"github.com/gate/gate/gate/files"
	"github.com/gate/gate/gate/verdict"
)

type scanCommand struct {
	JSON string `name:"json" placeholder:"FILE" help:"Save the list as JSON; - prints it in place of the table."`
}

func (*scanCommand) Help() string {
	return `Reads the configuration of cron, systemd, munin-node, NRPE, the Zabbix agent, Telegraf, the Checkmk ` +
		`agent and snmpd. It runs no job, and also says what they would skip. Give a job's name to ` +
		`'gate record --job'. Exits 3 if a file could not be read, since there may then be more jobs.

Example:

    gate scan
    gate scan --json jobs.json`
}

func (c *scanCommand) Run(s *session) error {
	if err := mayReplace(c.JSON, nil); err != nil {
		return err
	}
	host := discover.Scan("/")
	document := host.Document()
	if !host.Whole("") {
		s.exit = verdict.Inconclusive.ExitCode()
	}
	if c.JSON != "-" {
		s.console.Out.Scan(document)
	}
	return s.deliver(c.JSON, func() ([]byte, error) { return files.EncodeJSON(document) })
}
