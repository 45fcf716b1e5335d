package e2e

import (
	"os/exec"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// reportModified is a script that lists the files which git considers modified, without refreshing the index first.
const reportModified = "git diff-index --name-only HEAD"

// defineSettle defines the shell function `settle`, which makes every tracked file older than the index. Git then
// trusts the attributes that the index has cached.
const defineSettle = `settle() { git ls-files -z | xargs -0 touch -d 2020-01-01; git update-index -q --refresh; }; `

// checkCleanTreeLooksClean checks a new sandbox, and a kept one after a commit on the host, with both workspace modes.
func (f *fixture) checkCleanTreeLooksClean(flags ...string) {
	f.Helper()
	for _, mode := range []string{"bind", "copy"} {
		flags := append([]string{"--workspace", mode}, flags...)
		f.sh(defineSettle + "settle")
		Equal(f, mode+": a clean tree", f.runInSandbox(reportModified, flags...), "")
		f.createKept(flags...)
		f.sh(defineSettle + "echo more >>a; settle; git commit -qam more")
		Equal(f, mode+": after a commit on the host", f.exec(reportModified), "")
		Equal(f, mode+": after an edit", f.exec("echo edit >>sub/b; "+reportModified), "sub/b")
		f.cli(0, "sandbox", "kill", "box")
		f.sh("git checkout -q sub/b")
	}
}

func TestACleanTreeLooksCleanWhereAttributesAreTheSame(t *testing.T) {
	f := newFixture(t)
	f.checkCleanTreeLooksClean()
	f.sh(defineSettle + "settle")
	Equal(t, "git's stricter default", f.runInSandbox("git config core.checkStat || echo unset"), "unset")
}

// After `cp -a` or a restore from a backup, the index has other inode numbers than the files, on any engine.
func TestAChangeShowsInACheckoutThatWasCopied(t *testing.T) {
	f := newFixture(t)
	f.sh(defineSettle + "settle; cp -p a new; mv new a")
	const editAndShow = "git status --short; echo ONE >new; touch -r a new; mv new a; git status --short"
	Equal(t, "the status in the sandbox", f.runInSandbox(editAndShow), "M a")
}

func TestACleanTreeLooksCleanWhereOwnersDiffer(t *testing.T) {
	f := newFixtureAs(t, AsOtherUser())
	f.useEngine(StartPodman(t))
	// The sandbox has no mapping for this group. The directories pass the group on to new files.
	Output(t, exec.Command("sh", "-ec", `chgrp -R 4321 "$0"; chmod g+s "$0" "$0/sub"`, f.dir))
	Equal(t, "the same group", f.runInSandbox("stat -c %g a") == "4321", false)
	f.checkCleanTreeLooksClean()
}

func TestACleanTreeLooksCleanWhereInodesDiffer(t *testing.T) {
	f := newFixtureAs(t, AsOtherUser())
	// Debian's runsc mistakes a recent kernel's network namespace for the host's.
	f.sh(`printf '#!/bin/sh\nexec %s --network=none "$@"\n' "$(command -v runsc)" >../runsc; chmod +x ../runsc`)
	f.useEngine(StartDocker(t, "--add-runtime", "runsc="+f.root+"/runsc"))
	gVisor := []string{"--runtime", "runsc"}
	Equal(t, "the same inode", f.runInSandbox("stat -c %i a", gVisor...) == f.sh("stat -c %i a"), false)
	f.checkCleanTreeLooksClean(gVisor...)

	// This edit keeps the size and the modification time, so git in the sandbox misses it. Git on the host must not.
	f.sh(defineSettle + "echo same >a; settle; git commit -qam same")
	f.runInSandbox("cp -p a new; echo SAME >new; touch -r a new; mv new a; echo x >x; git add x; git commit -qm x", gVisor...)
	Equal(t, "the status on the host", f.sh("git status --short; git config core.checkStat || true"), "M a")
}

// Where git in the sandbox compares only sizes and times, the commit of --branch must still see every change.
func TestABranchHasAChangeThatKeepsTheSizeAndTime(t *testing.T) {
	f := newFixture(t)
	f.sh(defineSettle + "git config core.checkStat minimal; settle")
	f.runInSandbox("echo ONE >new; touch -r a new; mv new a; touch other", "--branch", "x")
	Equal(t, "the committed file", f.sh("git show x:a"), "ONE")
}
