package cmd

import (
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// Each command line fails before it needs a provider, because of an unknown flag, an empty --repo or an unknown ID.
func TestOnlyOwnFlagsDecideHowAFailureIsReported(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		line string
		json bool
		code int
	}{
		{"sandbox-run --repo= npm ls --json", false, 125},
		{"sandbox run --repo= npm ls --json=true", false, 125},
		{"sandbox-run --repo= -- npm --json", false, 125},
		{"sandbox-run --repo= -ne A=1 npm --json", false, 125},
		{"sandbox-run --repo= -eA npm --json", false, 125},
		{"sandbox-run --repo= --docker-image alpine npm --json", false, 125},
		{"sandbox-run --repo= --json npm --json=false", true, 125},
		{"sandbox-run --repo= --json --json=false npm", false, 125},
		{"sandbox exec absent npm ls --json", false, 125},
		{"sandbox exec --session-id absent npm --json", false, 125},
		{"sandbox-exec absent --json npm", true, 125},

		// These are values of other flags.
		{"sandbox-run --repo= --prompt --json", false, 1},
		{"sandbox-run --repo= --agent-arg --json --prompt p", false, 1},
		{"sandbox-run --repo= --name --prompt true", false, 125},
		{"sandbox list --status --json", false, 1},

		// The parser stops at the unknown flag.
		{"sandbox-run --bogus npm ls --json", false, 125},
		{"sandbox-run --bogus jest --json", false, 125},
		{"sandbox-run --bogus --read-only tool --prompt p --multi", false, 125},
		{"sandbox-run --bogus --json=1 npm", true, 125},
		{"sandbox-run --bogus value --json -- npm", true, 125},
		{"sandbox-run -Z value --prompt p --json", true, 1},
		{"sandbox-run --bogus --multi --task a b --json", true, 1},
		{"sandbox-run --bogus --multi=false true", false, 125},
		{"sandbox exec --bogus -n absent --json npm", true, 125},
		{"sandbox exec absent --bogus npm ls --json", false, 125},
		{"sandbox status --bogus absent --json", true, 1},
		{"sandbox status --bogus -- --json", false, 1},
		{"sandbox stauts absent --json", true, 1},
	} {
		t.Run(test.line, func(t *testing.T) {
			t.Parallel()
			stdout, stderr := executeIn(t, nil, test.code, strings.Fields(test.line)...)
			Contains(t, stderr, "error: ")
			Equal(t, "stdout has a document", stdout != "", test.json)
		})
	}
}
