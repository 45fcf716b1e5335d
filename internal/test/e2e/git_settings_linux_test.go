package e2e

import (
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestGitSettingsHaveTheSameEffectInside(t *testing.T) {
	f := newFixture(t)
	f.sh(`for r in upstream fork mirror; do git init -q --bare $r.git; done; ` +
		`git remote add origin /workspace/upstream.git; git remote add fork /workspace/fork.git
		git config remote.pushDefault fork; git config push.default current; git config url./workspace/mirror.git.pushInsteadOf short:
		git config --global alias.last 'log -1 --format=%s'; git config --global author.name Author`)
	output := f.runQuietly("push() { git push -q --receive-pack='git receive-pack' \"$@\"; }; push; push short: wt; " +
		"git last; git init -q /tmp/new; cd /tmp/new; git commit -q --allow-empty -m new; git last; git log --format=%an")
	Equal(t, "in the sandbox", output, "second\nnew\nAuthor")
	Equal(t, "pushed", f.sh("ls */refs/heads/wt"), "fork.git/refs/heads/wt\nmirror.git/refs/heads/wt")
	Equal(t, "with --git-user", f.runQuietly("git var GIT_AUTHOR_IDENT | cut -d' ' -f1", "--git-user", "Chosen"), "Chosen")
}

func TestFilteredFilesAreNeverStoredUnfiltered(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.sh(`git config filter.redact.clean 'sed s/dummy-secret/REDACTED/'; echo 'cfg* filter=redact' >.gitattributes
			echo 'port=1 dummy-secret' >cfg; git add .; git commit -qm cfg`)
		Equal(f, "while it is unchanged", f.runQuietly("echo x >a; git status --short; git commit -qam unchanged"), "M a")

		output := f.runQuietly(`sed -i s/1/2/ cfg; cp cfg cfg2; git status --short; git diff | grep ^+port
			for store in 'add -A' 'add cfg2' 'commit -am x' 'commit -m x cfg' stash '-c core.abbrev=9 add cfg'; ` +
			`do if git $store; then exit 1; fi; done
			echo y >a; git add a; git commit -qm other`)
		Contains(f, output, "M cfg", "+port=2", "cfg needs a git filter")
		Equal(f, "on the host",
			f.sh("git log -1 --format=%s; git status --short; git cat-file --batch-all-objects --batch | grep -ac dummy-secret || true"),
			"other\n M cfg\n?? cfg2\n0")
		f.assertRepoIntact()
	})
}

func TestAKeptSandboxGetsChangedGitSettings(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.sh("git config pull.ff only; git config remote.pushDefault old")
		f.runInSandbox("git config user.note mine", "--keep", "--name", "k")
		f.sh("git config --unset pull.ff; git config remote.pushDefault fork")
		output := f.cli(0, "sandbox", "exec", "k",
			"--", "sh", "-c", "git config pull.ff; git config --get-all remote.pushDefault; git config user.note")
		Equal(f, "settings", output, "fork\nmine\n")
		f.cli(0, "sandbox", "kill", "k")
	})
}
