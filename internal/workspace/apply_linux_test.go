package workspace

import (
	"fmt"
	"strings"
	"testing"

	"parallel-cc/internal/test/dirsandbox"
	. "parallel-cc/internal/test/testrig"
)

func TestTheFilesAndCommitsOfACopyAreAppliedByAnotherProcess(t *testing.T) {
	f := newCopy(t, "")
	f.inSandbox("commit b; echo edit >>a")
	Equal(t, "whether the sandbox is needed", f.record.NeedsSandbox(), true)
	f.collect()
	Equal(t, "whether it is needed after the collection", f.record.NeedsSandbox(), false)
	f.onHost("rm -rf ../copy")
	f.switchProcess()
	Equal(t, "the changed refs", words(f.pending().ChangedRefs()), "refs/heads/main")

	result := f.apply()
	Equal(t, "files", result.Files, 2)
	Equal(t, "commits", len(result.Commits), 1)
	Equal(t, "the log", f.hostLog(), "b a")
	Equal(t, "the status", f.onHost("git status --short"), "M a")
	Equal(t, "a second apply", JSON(f.apply()), JSON(ApplyResult{}))
}

func TestTheCommitsOfABindMountAreImported(t *testing.T) {
	f := newBindMount(t, "")
	Equal(t, "whether there are changes at first", f.pending().HasChanges(), false)
	f.inSandbox("commit b")
	Equal(t, "the log before the import", f.hostLog(), "a")
	Equal(t, "whether there are changes", f.pending().HasChanges(), true)
	Equal(t, "the warnings", lines(f.apply().Warnings), "")
	Equal(t, "the log", f.hostLog(), "b a")
}

func TestNothingIsImportedFromReadOnlyGit(t *testing.T) {
	f := newBindMount(t, "")
	f.provisioner.MakeGitReadOnly("of a test")
	f.inSandbox("commit b")
	f.apply()
	Equal(t, "the log", f.hostLog(), "a")
	Equal(t, "the warnings", lines(f.provisioner.Warnings()), "git is read-only: of a test")
}

func TestCommitsInASubmoduleOfACopyAreImported(t *testing.T) {
	f := newCopy(t, addSubmodule)
	f.inSandbox("(cd lib; commit b); git commit -qam bump")
	f.collect()
	f.apply()
	Equal(t, "the log", f.hostLog(), "bump lib a")
	Equal(t, "the submodule", f.onHost("git status --short; git -C lib log -1 --format=%s"), "b")
}

func TestAConflictHoldsBackFilesAndCommitsUntilItIsForced(t *testing.T) {
	f := newCopy(t, "")
	f.inSandbox("commit b; echo sandbox >a")
	f.onHost("echo mine >a")
	f.collect()
	result := f.apply()
	Equal(t, "the conflicts", fmt.Sprint(result.Conflicts), "[{a it also changed on the host true}]")
	Equal(t, "pending", result.Pending, true)
	Equal(t, "the checkout", f.onHost("ls; cat a; git log --format=%s"), "a\nmine\na")

	Equal(t, "pending after --force", f.forceApply().Pending, false)
	Equal(t, "both versions", f.onHost("cat a a.host-12345678"), "sandbox\nmine")
	Equal(t, "the log", f.hostLog(), "b a")
}

func TestAChangeToAProtectedFileStaysPendingByItself(t *testing.T) {
	f := newCopy(t, "git config core.hooksPath hooks")
	f.inSandbox("mkdir hooks; echo new >hooks/pre-commit; echo new >b")
	f.collect()
	result := f.apply()
	Equal(t, "the conflicts", fmt.Sprint(result.Conflicts), "[{hooks/pre-commit git on the host runs it or reads settings from it false}]")
	Equal(t, "the checkout", f.onHost("ls hooks; cat b"), "new")
	Equal(t, "what is pending", words(f.pending().Review(t.Context(), nil).Changed), "hooks/pre-commit")
}

func TestACommitThatWouldTrackAWithheldSecretBecomesAPendingRef(t *testing.T) {
	f := newCopy(t, "echo secret >.env; touch -d @1000 .env")
	f.inSandbox("commit .env")
	f.collect()
	Equal(t, "pending refs", len(f.apply().PendingRefs), 1)
	Equal(t, "the checkout", f.onHost("cat .env; git ls-files"), "secret\na")
}

func TestALaterCopyMayReplaceAnIgnoredFileThatAnEarlierOneAdded(t *testing.T) {
	f := newFixture(t, initRepo+"echo report >.gitignore")
	for _, content := range []string{"first", "second"} {
		f.onHost("rm -rf ../copy")
		f.startCopy()
		f.inSandbox("echo " + content + " >report")
		f.collect()
		f.apply()
		Equal(t, "the report", f.onHost("cat report"), content)
	}
}

func TestARepositoryMadeInACopyIsBundledInsteadOfApplied(t *testing.T) {
	f := newCopy(t, "")
	f.inSandbox("mkdir lib other; echo 'gitdir: ..' >other/.git; cd lib; " + initRepo)
	Contains(t, f.collect(), "are not copied to the host: lib/.git, other/.git")
	warnings := lines(f.apply().Warnings)
	Equal(t, "the files", f.onHost("find lib other -type f"), "lib/a")
	_, command, _ := strings.Cut(warnings, "them, run `")
	Equal(t, "the bundled commits", f.onHost(strings.TrimSuffix(command, "`")+" -q; git -C lib-* log --format=%s"), "a")
	Equal(t, "whether there are changes afterwards", f.pending().HasChanges(), false)
}

func TestApplyRefusesACheckoutThatIsGoneOrReplaced(t *testing.T) {
	f := newFixture(t, "")
	f.startCopy()
	Require(t, f.record.HasOrigin(), "a file system with stable inode numbers")
	f.inSandbox("echo new >b")
	f.collect()
	for _, c := range []struct{ script, want string }{
		{"mv checkout moved", "no longer exists"},
		{"mkdir checkout", "replaced by a different directory"},
	} {
		f.runScript(f.root, c.script)
		Contains(t, fmt.Sprint(f.record.CheckOrigin()), c.want)
		_, err := f.pending().Apply(t.Context(), f.applyOptions())
		Contains(t, fmt.Sprint(err), c.want)
	}
	Equal(t, "files after --force", f.forceApply().Files, 1)
}

func TestCommitsOfARemovedWorktreeBecomeAPendingRef(t *testing.T) {
	f := newFixture(t, initRepo+"git worktree add -q ../linked")
	mainWorktree := f.checkout
	f.checkout = f.root + "/linked"
	f.startBindMount()
	f.inSandbox("commit b")
	f.runScript(mainWorktree, "git worktree remove --force ../linked")
	f.apply()
	Contains(t, f.runScript(mainWorktree, "git for-each-ref --format='%(subject)' refs/parallel-cc"), "b")
}

func TestAFailedCollectionLeavesTheChangesInTheSandbox(t *testing.T) {
	f := newCopy(t, "")
	f.inSandbox("echo new >b")
	_, err := Collect(t.Context(), f.record, dirsandbox.Sandbox{Root: f.root + "/missing"})
	Contains(t, fmt.Sprint(err), "no such file")
	Equal(t, "whether the sandbox is needed", f.record.NeedsSandbox(), true)
	f.collect()
	Equal(t, "files", f.apply().Files, 1)
}

func TestACopyIsRemovedFromTheUsersContainerOnceItIsCollected(t *testing.T) {
	f := newFixture(t, initRepo)
	f.options.Copy = true
	provisioner := NewProvisioner(f.plan(), SandboxInfo{})
	provisioner.UseContainer("users", f.copyDir(), "/guest")
	Must(t, provisioner.Upload(t.Context(), dirsandbox.Sandbox{}, f.copyDir(), &Buffer{}))
	f.record = provisioner.Record()
	f.inSandbox("commit b")
	f.collect()
	f.onHost("test ! -e ../copy")
	f.apply()
	Equal(t, "the log", f.hostLog(), "b a")
}
