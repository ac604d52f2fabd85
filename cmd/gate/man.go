package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/gate/gate/gate/verdict"
)

type manCommand struct{}

func (*manCommand) Help() string {
	return `The page is made from the same definitions as this help.

Example:

    gate man | man -l -`
}

func (*manCommand) Run(s *session, parsed *kong.Context) error {
	s.console.Out.Write([]byte(manualPage(parsed.Model.Node))) // the console remembers a failure
	return nil
}

func manualPage(root *kong.Node) string {
	var page roff
	// It has no date, so that a build is reproducible.
	page.request(`.TH GATE 1 "" "gate %s" "User Commands"`, verdict.Version)
	page.request(".nh\n.ad l\n.SH NAME")
	page.text("gate - check a changed monitoring script in throwaway sandboxes, and install what passed")
	page.request(".SH SYNOPSIS")
	for _, command := range visibleCommands(root) {
		page.synopsis(command)
		page.request(".br")
	}
	page.request(".SH DESCRIPTION")
	page.prose(root.Help)
	page.request(".SH OPTIONS")
	page.text("Every command takes these.")
	page.options(root)
	page.request(".SH COMMANDS")
	for _, command := range visibleCommands(root) {
		page.request(".SS gate %s", command.Name)
		page.synopsis(command)
		page.prose(command.Help + "\n\n" + command.Detail)
		page.options(command)
	}
	page.request(".SH EXIT STATUS")
	page.item("0", "Pass: no check failed or is unknown, and the live delta is zero.")
	page.item("1", "Fail: a check failed, an adoption was stopped, or files are not what they should be.")
	page.item("2", "Refused: the script was rejected before its ordinary legs, as for a syntax error.")
	page.item("3", "Inconclusive: nothing failed, but evidence is missing.")
	page.item("4", "Error: the gate could not do its job.")
	page.item("129, 130, 143", "Stopped by SIGHUP, SIGINT or SIGTERM, after cleaning up.")
	page.request(".SH ENVIRONMENT")
	page.item("GATE_SUBJECT", "The script, where the command line names none.")
	page.item("GATE_ENCODING", "The encoding of reports, in place of the locale's.")
	page.item("NO_COLOR, FORCE_COLOR", "Turn colour off or on, unless --color says otherwise.")
	page.item("XDG_STATE_HOME", "Adoptions are recorded in its folder gate; by default ~/.local/state.")
	page.request(".SH FILES")
	page.item("gate.toml", "The plan: beside the script, else in the current folder.")
	page.item("samples/", "Beside the plan: the recorded inputs and outputs, and the baseline.")
	page.request(".SH SEE ALSO")
	page.text("The manual is in share/doc/gate/docs, under the prefix that the gate was installed in. " +
		"Start with tutorial.md; README.md lists the other pages.")
	return page.String()
}

func visibleCommands(root *kong.Node) (commands []*kong.Node) {
	for _, command := range root.Children {
		if !command.Hidden {
			commands = append(commands, command)
		}
	}
	return commands
}

func visibleFlags(nodes ...*kong.Node) (flags []*kong.Flag) {
	for _, node := range nodes {
		for _, flag := range node.Flags {
			if !flag.Hidden {
				flags = append(flags, flag)
			}
		}
	}
	return flags
}

// valueName is empty for a flag that takes no value.
func valueName(flag *kong.Flag) string {
	if flag.IsBool() || flag.IsCounter() {
		return ""
	}
	return cmp.Or(flag.PlaceHolder, strings.ToUpper(flag.Name))
}

// roff is a page in the man macros.
type roff struct{ strings.Builder }

func (r *roff) request(format string, args ...any) { fmt.Fprintf(r, format+"\n", args...) }

// text starts with a character of no width, since a dot or a quote there would start a request.
func (r *roff) text(line string) { r.request(`\&%s`, roffEscape(line)) }

func (r *roff) item(term, meaning string) {
	r.request(".TP\n"+`\fB%s\fR`, roffEscape(term))
	r.text(meaning)
}

func (r *roff) synopsis(command *kong.Node) {
	var words []string
	if len(visibleFlags(command)) > 0 {
		words = append(words, "[OPTIONS]")
	}
	for _, argument := range command.Positional {
		word := strings.ToUpper(argument.Name)
		if argument.IsCumulative() {
			word += "..."
		}
		if !argument.Required {
			word = "[" + word + "]"
		}
		words = append(words, word)
	}
	if passesScriptArgs(command) {
		words = append(words, "[-- ARGS...]")
	}
	r.request(`\fBgate %s\fR%s`, command.Name, roffEscape(strings.TrimRight(" "+strings.Join(words, " "), " ")))
}

// prose takes help text, in which an indented paragraph is an example.
func (r *roff) prose(help string) {
	for paragraph := range strings.SplitSeq(strings.TrimSpace(help), "\n\n") {
		r.request(".PP")
		example := strings.HasPrefix(paragraph, "    ")
		if example {
			r.request(".RS 4\n.EX")
		}
		for line := range strings.SplitSeq(paragraph, "\n") {
			r.text(strings.TrimPrefix(line, "    "))
		}
		if example {
			r.request(".EE\n.RE")
		}
	}
}

func (r *roff) options(node *kong.Node) {
	for _, argument := range node.Positional {
		r.item(strings.ToUpper(argument.Name), argument.Help)
	}
	for _, flag := range visibleFlags(node) {
		term := strings.TrimSpace("--" + flag.Name + " " + valueName(flag))
		if flag.Short != 0 {
			term = fmt.Sprintf("-%c, %s", flag.Short, term)
		}
		r.item(term, flag.Help)
	}
}

// roffEscape keeps the characters that roff would typeset, so that examples can be pasted.
func roffEscape(text string) string {
	var escaped strings.Builder
	special := map[rune]string{'\\': `\e`, '-': `\-`, '\'': `\(aq`, '`': `\(ga`, '~': `\(ti`, '^': `\(ha`}
	for _, r := range text {
		if r > 0x7e {
			fmt.Fprintf(&escaped, `\[u%04X]`, r)
		} else {
			escaped.WriteString(cmp.Or(special[r], string(r)))
		}
	}
	return escaped.String()
}
