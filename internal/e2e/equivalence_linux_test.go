package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
)

// randomScript may hold steps that fail; they fail alike in both places.
func randomScript(random *rand.Rand, steps int) string {
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	// One clock and one shell make the commits the same too.
	script := []string{`exec >/dev/null 2>&1; export GIT_AUTHOR_DATE='1700000000 +0000' GIT_COMMITTER_DATE='1700000000 +0000' GIT_EDITOR=true`}
	for range steps {
		file, other := pick("a", "c", "sub", "sub/b", "sub/c", "d", "d/e", "'é f'"), pick("a", "c", "sub/b", "d", "d/e")
		branch := pick("wt", "x", "y", "y/z", "wt2")
		write := fmt.Sprintf("mkdir -p \"$(dirname %s)\"; test -L %[1]s || echo %d >>%[1]s", file, random.IntN(1000))
		script = append(script, pick(
			write, write, write+"; git add -A; git commit -m w", write+"; git add -A; git commit -m w", write+"; git stash -u",
			"rm -rf "+file, "mv "+file+" "+other, "chmod u+x "+file, "rm -rf "+file+"; ln -s nowhere "+file, "mkdir -p "+file,
			"git add "+file, "git add -A", "git add -N .", "git rm -r --cached "+file, "git mv "+file+" "+other,
			"git commit -m c", "git commit -a --amend -m amended", "git reset --hard", "git reset HEAD~", "git clean -fd",
			"git switch -c "+branch, "git switch "+branch, "git switch "+branch, "git switch --detach", "git branch "+branch+" HEAD~",
			"git branch -D "+branch, "git branch -m "+branch, "git tag -f "+pick("t", "u"), "git tag -d t",
			"git merge "+branch, "git merge --abort", "git cherry-pick "+branch, "git rebase "+branch+" || git rebase --abort",
			"git stash", "git stash pop", "git stash drop", "git gc",
		))
	}
	return strings.Join(script, "\n") + "\ntrue"
}

const describeCheckout = `git for-each-ref refs/heads refs/tags; git symbolic-ref -q HEAD || git rev-parse HEAD; git stash list --format='%H %gs'
	git ls-files --stage; git status --porcelain=v2; for h in MERGE_HEAD CHERRY_PICK_HEAD; do git rev-parse -q --verify $h || true; done
	find . -name .git -prune -o -printf '%p %y %m %l\n' | sort; find . -name .git -prune -o -type f -exec md5sum {} + | sort -k2`

// PARALLEL_CC_TEST_SEEDS raises the number of seeds, for a longer search.
func TestASandboxLeavesWhatTheHostWould(t *testing.T) {
	t.Parallel()
	seeds, err := strconv.Atoi(os.Getenv("PARALLEL_CC_TEST_SEEDS"))
	if err != nil {
		seeds = 7
	}
	for seed := 23; seed < 23+seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			inBothModes(t, func(f *fixture) {
				twin := *f
				twin.dir = f.sh(`mkdir ../twin; cd ../twin; cp -a ../main .; cd main; rm -r .git/worktrees; git worktree add -q ../wt wt; git worktree add -q ../wt2 wt2; cd ../wt; pwd`)
				random := rand.New(rand.NewPCG(uint64(seed), 4))
				for range 5 {
					script := randomScript(random, 12)
					f.inside("set +e; " + script)
					twin.sh(`busybox sh -c "$1"`, script)
					if got, want := f.sh(describeCheckout), twin.sh(describeCheckout); got != want {
						f.Fatalf("after\n%s\n\nthe sandbox left\n%s\n\nand the host\n%s", script, got, want)
					}
				}
				f.sound()
			})
		})
	}
}
