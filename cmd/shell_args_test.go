package cmd

import (
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestShellOptionsAreToldFromFlags(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ line, options, env, args string }{
		{"-c LINE", "", "", "LINE"},
		{"-ec LINE", "-e", "", "LINE"},
		{"-ce LINE", "-e", "", "LINE"},
		{"-e -c LINE", "-e", "", "LINE"},
		{"-c -e LINE", "-e", "", "LINE"},
		{"-eu -o pipefail -c LINE", "-eu|-o|pipefail", "", "LINE"},
		{"-euxo pipefail -O extglob +x -lc LINE", "-euxo|pipefail|-O|extglob|+x|-l", "", "LINE"},
		{"--norc -u -v -c LINE", "--norc|-u|-v", "", "LINE"},
		{"-e A=1 -eCI --name -ec -e -qc LINE", "-e", "A=1|CI", "LINE"},
		{"-c -e A LINE", "", "A", "LINE"},
		{"-c LINE -- -ec --json", "", "", "LINE|--|-ec|--json"},
		{"-c -- LINE name", "", "", "LINE|name"},
	} {
		t.Run(test.line, func(t *testing.T) {
			t.Parallel()
			options := parseMarked(t, test.line)
			Equal(t, "-c", options.script.shell, true)
			equalWords(t, "the shell's options", options.script.shellOptions, test.options)
			env, _ := options.settings.GetStringArray("env")
			equalWords(t, "variables", env, test.env)
			equalWords(t, "arguments", options.args, test.args)
		})
	}
}

func TestWithoutACommandLineFlagsKeepTheirMeaning(t *testing.T) {
	t.Parallel()
	options := parseMarked(t, "-eu -elocale sh -ec LINE")
	env, _ := options.settings.GetStringArray("env")
	equalWords(t, "variables", env, "u|locale")
	equalWords(t, "arguments", options.args, "sh|-ec|LINE")
	Equal(t, "-c", options.script.shell, false)
}

// parseMarked parses the arguments of sandbox-run after markShellOptions has seen them.
func parseMarked(t *testing.T, line string) runOptions {
	t.Helper()
	args, err := markShellOptions(findCommand(t, Tree(), runCommandName), strings.Fields(runCommandName+" "+line))
	Must(t, err)
	options, err := parseRun(newTestProcess(t, "", args[1:]...))
	Must(t, err)
	return options
}
