package e2e

import (
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// writeSecretFiles is a script that writes the word SECRET to files at several depths.
const writeSecretFiles = `mkdir sub/d; echo SECRET | tee top up a1 a2 f sub/f sub/d/f 'sub/[id]' >/dev/null`

// typedHideFlags returns --hide flags as a user in the directory sub would type them. They hide every file of
// writeSecretFiles but the top-level f, and the last flag matches nothing.
func (f *fixture) typedHideFlags() []string {
	return []string{"--hide", f.root + "/wt/top", "--hide", "./f", "--hide", "../up", "--hide", "d/f",
		"--hide", "a1,a2", "--hide", "[id]", "--hide", "typo"}
}

func TestHideAcceptsPathsAsTypedInAShell(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.sh(writeSecretFiles + "; echo SECRET | tee .env sub/.env")
		f.dir += "/sub"
		j := f.start(f.sandboxCommand("cd ..; "+findSecrets, append(f.typedHideFlags(), "--hide", ".env", "--show", "./.env")...)).exits(0)
		Equal(f, "what is left to read", j.stdout.String(), "./f\n./sub/.env\n")
		Equal(f, "the warnings", j.stderr.String(), `parallel-cc: warning: --hide "typo" matches nothing in `+f.root+"/wt\n")
	})
}

func TestHideAcceptsTypedPathsInAWarmSandboxAndABatch(t *testing.T) {
	f := newFixture(t)
	f.sh(writeSecretFiles)
	f.dir += "/sub"
	check := `cd ..; test "$(` + findSecrets + `)" = ./f`
	for _, wantWarm := range []bool{false, true} {
		output := f.start(f.sandboxCommand(check, append(f.typedHideFlags(), "--warm", "1m", "--verbose")...)).exits(0).stderr.String()
		Contains(t, output, `"typo" matches nothing`)
		Equal(t, "a warm sandbox was used", strings.Contains(output, "using warm sandbox"), wantWarm)
		f.awaitWarmSandbox()
	}
	f.sh(`parallel-cc sandbox list --ids | xargs parallel-cc sandbox kill`)

	output := f.cli(0, append([]string{"sandbox-run", "--multi", "--exec", "--task", check, "--task", check}, f.typedHideFlags()...)...)
	Equal(t, "warnings of a batch", strings.Count(output, `"typo" matches nothing`), 1)
}

func TestShowAcceptsTypedPathsInSandboxCp(t *testing.T) {
	f := newFixture(t)
	f.sh(`mkdir ../in; echo SECRET | tee ../in/a.key ../in/b.key ../in/c.key`)
	f.cli(0, "sandbox-run", "--keep", "--name", "k", "--", "true")
	f.cli(0, "sandbox", "cp", "--show", "../in/a.key", "--show", "/b.key", "../in", "k:/tmp/")
	Equal(t, "what arrived", f.sh(`parallel-cc sandbox exec k -- ls /tmp/in`), "a.key\nb.key")
	f.cli(0, "sandbox", "kill", "k")
}

func TestAProjectsIgnoreFileCannotUndoTheUsersPatterns(t *testing.T) {
	f := newFixture(t)
	f.cli(0, "config", "set", "uploadIgnorePatterns", "notes")
	f.sh(`echo SECRET >notes; echo '!notes' >.e2bignore`)
	Equal(t, "what the copy holds", f.runInSandbox(findSecrets, "--workspace", "copy"), "")
}
