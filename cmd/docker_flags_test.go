package cmd

import (
	"strings"
	"testing"

	"parallel-cc/internal/run/notfound"
	. "parallel-cc/internal/test/testrig"
)

func TestDockerFlagsSetTheirCounterparts(t *testing.T) {
	t.Parallel()
	options := parseMarked(t, "-itw /src -uroot -m 1g --net host --pids-limit 9 -l a=b --rm --init make")
	for name, want := range map[string]string{
		"workdir": "/src", "user": "root", "memory": "1g", "network": "host", "pids": "9", "label": "[a=b]",
		"tty": "always", "keep": "false",
	} {
		Equal(t, "--"+name, options.settings.Lookup(name).Value.String(), want)
		Equal(t, "--"+name+" counts as given", options.given.Has(name), true)
	}
	Equal(t, "-dit gives a terminal", parseMarked(t, "-dit make").given.Has("tty"), false)
}

// A hint for a flag that has since been defined would never be shown.
func TestOnlyUnknownFlagsHaveAHint(t *testing.T) {
	t.Parallel()
	flags := findCommand(t, Tree(), runCommandName).Flags()
	for _, advice := range runFlagAdvice() {
		for name := range strings.FieldsSeq(advice.names) {
			isDefined := flags.Lookup(name) != nil || (len(name) == 1 && flags.ShorthandLookup(name) != nil)
			Equal(t, name+" is defined", isDefined, false)
		}
	}
}

func TestACommandOfOursThatIsRunInASandboxIsRecognised(t *testing.T) {
	t.Parallel()
	for _, command := range VisibleCommands(Tree()) {
		isProgramToo := command.Name() == "cp" || command.Name() == "kill"
		if !command.HasParent() || isProgramToo {
			continue
		}
		if parent := command.Parent().Name(); parent == programName || parent == "sandbox" {
			Equal(t, command.Name(), notfound.OwnCommand(command.Name()), command.CommandPath())
		}
	}
}
