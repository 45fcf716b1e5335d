package e2e

import (
	"os/exec"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestCommitsSyncIntoPartialAndShallowClones(t *testing.T) {
	const fetch = "git fetch -q origin; c after"
	for name, c := range map[string]struct{ clone, script, want string }{
		"blobless":        {"--filter=blob:none", fetch, "after\nlater"},
		"treeless":        {"--filter=tree:0", "git fetch -q origin; git merge -q origin/main; c after", "after\nlater"},
		"non-cone sparse": {"--filter=blob:none --no-checkout", "c sub/after after", "after\nlatest"},
		"shallow":         {"--depth=1", "git fetch -q --depth=1 origin; c after", "after\nlater"},
	} {
		t.Run(name, func(t *testing.T) {
			inBothModes(t, func(f *fixture) {
				f.dir = f.root
				f.dir = f.sh(defineCommit+`git clone -q main upstream; cd upstream; c left-out latest; `+
					`git config uploadpack.allowFilter true; git config uploadpack.allowAnySHA1InWant true
					cd ..; git clone -q $1 "file://$PWD/upstream" here; cd here; git remote set-url origin file:///upstream
					case $1 in *no-checkout) git -c url.$PWD/../upstream.insteadOf=file:///upstream sparse-checkout set --no-cone /sub/
						git -c url.$PWD/../upstream.insteadOf=file:///upstream checkout -q main; esac
					(cd ../upstream; c sub/between; c a later); pwd`, c.clone)
				f.start(f.sandboxCommand("set -e; git config remote.origin.uploadpack 'git upload-pack'; "+defineCommit+c.script,
					"--mount", f.root+"/upstream:/upstream:ro")).exits(0)
				Equal(f, "on the host", f.sh("git log -1 --format=%s; git log -1 --format=%s origin/main"), c.want)
				f.sh("git gc -q")
				f.assertRepoIntact()
			})
		})
	}
}

func TestReftableRepositoryBehavesLikeTheFilesFormat(t *testing.T) {
	if exec.Command("git", "init", "--quiet", "--ref-format=reftable", t.TempDir()).Run() != nil {
		t.Skip("this git has no reftable")
	}
	f := newFixture(t)
	f.dir = f.sh(defineCommit + `git clone -q --ref-format=reftable ../main ../table; cd ../table; git switch -qc side
		GIT_AUTHOR_NAME=Original c a side; git switch -q main; c a ours; git cherry-pick side >/dev/null 2>&1 || pwd`)
	f.runQuietly("echo both >a; git add a; GIT_EDITOR=true git cherry-pick --continue")
	Equal(t, "after the pick", f.sh("git log -1 --format=%an; git rev-parse -q --verify CHERRY_PICK_HEAD || true"), "Original")

	f.runQuietly("git switch -q -")
	Equal(t, "after `git switch -` in the sandbox", f.sh("git branch --show-current"), "side")
	f.runQuietly(defineCommit + "git switch -qc one; c abandoned; git reset -q --hard HEAD~; git switch -qc two")
	Equal(t, "after `git switch -` on the host",
		f.sh("git switch -q -; git branch --show-current; git reflog | grep -c 'commit: abandoned'"), "one\n1")
	f.assertRepoIntact()
}
