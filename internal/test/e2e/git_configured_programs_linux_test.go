package e2e

import (
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestSyncRunsNoHookFromGitConfig(t *testing.T) {
	f := newFixture(t)
	f.setenv("MARKER=" + f.root + "/marker")
	f.sh(`hook() { git config "$2" "hook.$1.command" "touch $MARKER; true"; git config "$2" "hook.$1.event" reference-transaction; }
		git config extensions.worktreeConfig true; git config includeIf.onbranch:topic.path "$HOME/on-topic"
		hook local --local; hook global --global; hook worktree --worktree; hook 'a=b.c' --local; hook later --file="$HOME/on-topic"`)
	f.runInSandbox(defineCommit+"git switch -qc topic; c one; git reset -q HEAD; echo x >>a; git stash -q", "--keep", "--name", "k")
	f.cli(0, "sandbox", "kill", "k")
	Equal(t, "on the host", f.sh(`git log -1 --format=%s topic; ls "$MARKER" 2>/dev/null || true`), "one")
}

func TestScriptsThatGitSettingsNameAreProtected(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.sh(`mkdir 'my tools'; for s in check.sh 'my tools/lint' redact ssh.sh; do echo true >"$s"; done; git add .; git commit -qm scripts
			git config hook.a.command "$PWD/check.sh"; git config hook.b.command 'sh "$(git rev-parse --show-toplevel)/my tools/lint" a'
			git config hook.c.command ./absent; git config filter.x.clean 'sh redact'; git config core.sshCommand ./ssh.sh`)
		output := f.runForWarnings(`set +e; for s in check.sh 'my tools/lint' redact ssh.sh absent a; do echo edited >"$s"; done`)
		Contains(f, output, "absent")
		Equal(f, "on the host", f.sh("git status --short --untracked-files=no; test ! -e absent"), "M a")
	})
}
