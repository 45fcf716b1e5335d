package cmd

import (
	"strings"
	"testing"

	"parallel-cc/internal/hint"
	. "parallel-cc/internal/test/testrig"
)

func TestVariadicFlagsTakeTheArgumentsThatFollowThem(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ line, commands, env string }{
		{"web --description d", "", ""},
		{"web --setup-commands a b --env A=1 B=2 --description d", "a|b", "A=1|B=2"},
		{"--setup-commands a b --description d web --setup-commands=c d", "a|b|c|d", ""},
		{"--description d --env A=1 --json web", "", "A=1"},
	} {
		t.Run(test.line, func(t *testing.T) {
			t.Parallel()
			options, err := parse(newTestProcess(t, "", strings.Fields(test.line)...), newTemplateCreateCommand)
			Must(t, err)
			Equal(t, "name", options.name, "web")
			equalWords(t, "commands", options.setupCommands, test.commands)
			equalWords(t, "variables", options.env, test.env)
		})
	}
}

func TestCreateNeedsOneNameAndADescription(t *testing.T) {
	t.Parallel()
	for line, message := range map[string]string{
		"--description d --env A=1 web": "expected one template name, but got 0",
		"web --description two words":   "expected one template name, but got 2",
		"web":                           "--description is required",
	} {
		_, err := parse(newTestProcess(t, "", strings.Fields(line)...), newTemplateCreateCommand)
		failsWith(t, err, message)
	}
}

func TestABadVariableIsNotQuoted(t *testing.T) {
	t.Parallel()
	_, err := parseEnvironment([]string{"A=1", "s3cret"})
	failsWith(t, err, "not NAME=VALUE")
	Equal(t, "the entry is quoted", strings.Contains(err.Error()+hint.Of(err), "s3cret"), false)
}
