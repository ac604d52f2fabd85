package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (*completionCommand) Help() string {
	return `The packages and make install put these scripts where each shell looks.

Examples:

    source <(gate completion bash)
    gate completion fish > ~/.config/fish/completions/gate.fish`
}

func (c *completionCommand) Run(s *session, parsed *kong.Context) error {
	write := map[string]func(*kong.Node) string{"bash": bashCompletion, "zsh": zshCompletion,
		"fish": fishCompletion}[c.Shell]
	s.console.Out.Write([]byte(write(parsed.Model.Node))) // the console remembers a failure
	return nil
}

// offer is what a shell proposes for a value, in each shell's words.
type offer struct{ bash, zsh, fish string }

func offerWords(words []string) offer {
	list := strings.Join(words, " ")
	return offer{"-W '" + list + "'", "(" + list + ")", "-x -a '" + list + "'"}
}

func offerFor(value *kong.Value) offer {
	if value.Enum != "" {
		return offerWords(value.EnumSlice())
	}
	kind := "FILE"
	if value.Flag != nil {
		kind = valueName(value.Flag)
	}
	switch kind {
	case "FILE", "PATH":
		return offer{"-f", "_files", "-r -F"}
	case "DIR":
		return offer{"-d", "_files -/", "-x -a '(__fish_complete_directories (commandline -ct))'"}
	case "PROGRAM":
		return offer{"-c", "{_command_names -e; _files}", "-r -F -a '(__fish_complete_command)'"}
	}
	return offer{"-W ''", " ", "-x"}
}

func passesScriptArgs(command *kong.Node) bool { return slices.Contains(takesScriptArgs, command.Name) }

func flagSpellings(flag *kong.Flag) []string {
	if flag.Short != 0 {
		return []string{"--" + flag.Name, "-" + string(flag.Short)}
	}
	return []string{"--" + flag.Name}
}

// bashScript needs no bash-completion package, and runs on bash 3.2, which macOS has.
const bashScript = `_gate() {
  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]} command= flags word i
  local -a offer
  # bash splits --flag=value into three words.
  if [[ $current == = ]]; then
    current=
  elif [[ $previous == = ]]; then
    previous=${COMP_WORDS[COMP_CWORD-2]}
  fi
  for ((i = 1; i < COMP_CWORD; i++)); do
    case ${COMP_WORDS[i]} in
      --) command=--; break ;;
      %s) command=${command:-${COMP_WORDS[i]}} ;;
    esac
  done
  case $command in
    --) offer=(-f) ;;
%s  esac
  [[ $current == -* ]] && offer=(-W "$flags")
  case "$command $previous" in
%s  esac
  [[ ${offer[0]} == -W ]] || compopt -o filenames 2>/dev/null
  COMPREPLY=()
  while IFS= read -r word; do
    COMPREPLY+=("$word")
  done < <(compgen "${offer[@]}" -- "$current")
}
complete -F _gate gate
`

func bashCompletion(root *kong.Node) string {
	var commands, values strings.Builder
	add := func(name string, arguments offer, flags []*kong.Flag) {
		var all []string
		for _, flag := range flags {
			all = append(all, flagSpellings(flag)...)
			if valueName(flag) != "" {
				fmt.Fprintf(&values, "    '%s %s') offer=(%s) ;;\n", name,
					strings.Join(flagSpellings(flag), "'|'"+name+" "), offerFor(flag.Value).bash)
			}
		}
		fmt.Fprintf(&commands, "    '%s') offer=(%s); flags='%s' ;;\n", name, arguments.bash, strings.Join(all, " "))
	}
	var names []string
	for _, command := range visibleCommands(root) {
		names = append(names, command.Name)
		arguments := offerWords(nil)
		if len(command.Positional) > 0 {
			arguments = offerFor(command.Positional[0])
		}
		add(command.Name, arguments, visibleFlags(root, command))
	}
	add("", offerWords(names), visibleFlags(root))
	return fmt.Sprintf(bashScript, strings.Join(names, "|"), &commands, &values)
}

// zshScript works both from a folder of fpath and when it is sourced.
const zshScript = `#compdef gate

_gate() {
  local curcontext=$curcontext state state_descr line
  local -A opt_args
  local -a commands=(
%s  )
  _arguments -C%s '1:command:->command' '*::argument:->argument' && return
  case $state:$words[1] in
    command:*) _describe command commands ;;
%s  esac
}

if [[ $funcstack[1] == _gate ]]; then
  _gate "$@"
else
  compdef _gate gate
fi
`

func zshCompletion(root *kong.Node) string {
	quote := func(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
	specs := func(nodes ...*kong.Node) (text string) {
		for _, flag := range visibleFlags(nodes...) {
			help := "[" + strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, ":", `\:`).Replace(flag.Help) + "]"
			for i, spec := range flagSpellings(flag) {
				if flag.IsCumulative() {
					spec = "*" + spec
				}
				if name := valueName(flag); name != "" {
					spec += []string{"=", "+"}[i] + help + ":" + name + ":" + offerFor(flag.Value).zsh
				} else {
					spec += help
				}
				text += " \\\n      " + quote(spec)
			}
		}
		return text
	}
	var names, cases strings.Builder
	for _, command := range visibleCommands(root) {
		fmt.Fprintf(&names, "    %s\n", quote(command.Name+":"+command.Help))
		fmt.Fprintf(&cases, "    argument:%s) _arguments -S%s", command.Name, specs(root, command))
		for _, argument := range command.Positional {
			spec := ":" + argument.Name + ":" + offerFor(argument).zsh
			if argument.IsCumulative() || passesScriptArgs(command) {
				spec = "*" + spec
			}
			cases.WriteString(" " + quote(spec))
		}
		cases.WriteString(" ;;\n")
	}
	return fmt.Sprintf(zshScript, &names, specs(root), &cases)
}

const fishPreamble = `# Is this the command being completed? With no argument: is there none yet?
function __gate_command
    for word in (commandline -opc)[2..]
        if contains -- $word %s
            test "$word" = "$argv[1]"
            return
        end
    end
    test -z "$argv[1]"
end

complete -c gate -f
`

func fishCompletion(root *kong.Node) string {
	quote := func(text string) string { return "'" + strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(text) + "'" }
	var lines strings.Builder
	addFlags := func(start string, node *kong.Node) {
		for _, flag := range visibleFlags(node) {
			line := start + " -l " + flag.Name
			if flag.Short != 0 {
				line += " -s " + string(flag.Short)
			}
			if valueName(flag) != "" {
				line += " " + offerFor(flag.Value).fish
			}
			fmt.Fprintf(&lines, "%s -d %s\n", line, quote(flag.Help))
		}
	}
	addFlags("complete -c gate", root)
	var names []string
	for _, command := range visibleCommands(root) {
		names = append(names, command.Name)
		fmt.Fprintf(&lines, "complete -c gate -n __gate_command -a %s -d %s\n", command.Name, quote(command.Help))
		start := fmt.Sprintf("complete -c gate -n '__gate_command %s'", command.Name)
		if len(command.Positional) > 0 {
			fmt.Fprintf(&lines, "%s %s\n", start, offerFor(command.Positional[0]).fish)
		}
		addFlags(start, command)
	}
	return fmt.Sprintf(fishPreamble, strings.Join(names, " ")) + lines.String()
}
