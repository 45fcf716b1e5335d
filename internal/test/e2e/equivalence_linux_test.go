package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
)

// randomScript returns a script of random file and git commands. Some commands may fail, but they fail in the same way
// in a sandbox and on the host.
func randomScript(random *rand.Rand, steps int) string {
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	// With fixed dates, and the same shell on both sides, the commit ids are the same too.
	script := []string{`exec >/dev/null 2>&1; ` +
		`export GIT_AUTHOR_DATE='1700000000 +0000' GIT_COMMITTER_DATE='1700000000 +0000' GIT_EDITOR=true`}
	for range steps {
		file := pick("a", "c", "sub", "sub/b", "sub/c", "d", "d/e", "'é f'")
		other := pick("a", "c", "sub/b", "d", "d/e")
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

// describeCheckout is describeGit with each file's type, mode and link target added.
const describeCheckout = describeGit + `; find . -name .git -prune -o -printf '%p %y %m %l\n' | sort`

// compareWithHost calls runScript with one random script for each round. After each round it compares the checkout with
// a reference checkout, in which the host ran the same scripts. PARALLEL_CC_TEST_SEEDS overrides the number of seeds.
func compareWithHost(t *testing.T, seeds, rounds int, runScript func(f *fixture, round int, script string)) {
	t.Parallel()
	if more, err := strconv.Atoi(os.Getenv("PARALLEL_CC_TEST_SEEDS")); err == nil {
		seeds = more
	}
	for seed := 23; seed < 23+seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			inBothModes(t, func(f *fixture) {
				reference := *f
				reference.dir = f.sh(`mkdir ../twin; cd ../twin; cp -a ../main .; cd main; rm -r .git/worktrees; ` +
					`git worktree add -q ../wt wt; git worktree add -q ../wt2 wt2; cd ../wt; pwd`)
				random := rand.New(rand.NewPCG(uint64(seed), 4))
				for round := range rounds {
					script := randomScript(random, 12)
					runScript(f, round, script)
					reference.sh(`busybox sh -c "$1"`, script)
					got := f.sh(describeCheckout)
					want := reference.sh(describeCheckout)
					if got != want {
						f.Fatalf("after\n%s\n\nthe sandbox left\n%s\n\nand the host\n%s", script, got, want)
					}
				}
				if len(f.sessions()) > 0 {
					f.killAndCheck()
				}
				f.assertRepoIntact()
			})
		})
	}
}

func TestRandomCommandsHaveTheSameEffectAsOnTheHost(t *testing.T) {
	compareWithHost(t, 4, 5, func(f *fixture, _ int, script string) { f.runInSandbox("set +e; " + script) })
}

func TestRandomCommandsAlternateBetweenKeptSandboxAndHost(t *testing.T) {
	compareWithHost(t, 2, 6, func(f *fixture, round int, script string) {
		if round == 0 {
			f.createKept()
		}
		if round%2 == 0 {
			f.startExec(script).exits(0)
			return
		}
		f.sh(`busybox sh -c "$1"`, script)
		got := f.exec(describeGit)
		want := f.sh(`busybox sh -ec "$1" 2>&1`, describeGit)
		if got != want {
			f.Fatalf("after\n%s\n\nthe sandbox has\n%s\n\nand the host\n%s", script, got, want)
		}
	})
}
