package workspace

import (
	"fmt"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

const (
	// useHooksDir is a script that makes git take its hooks from a directory that does not exist yet.
	useHooksDir = "git config core.hooksPath hooks\n"
	// writeHook is a script that writes a hook in that directory. It must be followed by the hook's content.
	writeHook = "mkdir -p hooks; >hooks/pre-commit echo "
)

func (f *fixture) guard() Guard { return NewGuard(f.record) }

func TestAProtectedFileThatAppearsDuringARunIsMovedAside(t *testing.T) {
	f := newBindMount(t, useHooksDir)
	f.inSandbox(writeHook + "sandbox")
	_, onlyNewFiles := f.guard().NewFilesSince()
	Equal(t, "whether there are only new files", onlyNewFiles, true)
	Equal(t, "whether there are changes", f.pending().HasChanges(), true)
	Contains(t, lines(f.apply().Warnings), "hooks appeared during the run")
	Equal(t, "the checkout", f.onHost("ls"), "a\nhooks.from-sandbox")
}

func TestAProtectedLinkIsRestoredBecauseNoMountCanCoverIt(t *testing.T) {
	f := newBindMount(t, useHooksDir+"mkdir real; ln -s real hooks")
	f.inSandbox("rm hooks; " + writeHook + "sandbox")
	Contains(t, lines(f.apply().Warnings), "the earlier version was restored")
	Equal(t, "the link", f.onHost("readlink hooks"), "real")
}

func TestAChangeToAHookManagersFileIsOnlyReported(t *testing.T) {
	f := newBindMount(t, "mkdir .git/hooks; touch .git/hooks/pre-commit lefthook.yml")
	f.inSandbox("echo sandbox >lefthook.yml")
	Contains(t, lines(f.apply().Warnings), "lefthook.yml changed during the run", "review it")
	Equal(t, "the file", f.onHost("cat lefthook.yml"), "sandbox")
}

func TestHooksThatTheUserInstallsInAnIdleSandboxAreKeptAndBackedUp(t *testing.T) {
	f := newBindMount(t, useHooksDir)
	f.guard().MarkIdle()
	f.onHost(writeHook + "mine")
	Must(t, f.guard().MarkBusy(BusyOptions{BackUp: true}))
	f.inSandbox(writeHook + "sandbox")
	Contains(t, lines(f.sync().Warnings), "the earlier version was restored")
	Equal(t, "both versions", f.onHost("cat hooks/pre-commit hooks.from-sandbox/pre-commit"), "mine\nsandbox")

	// The backup lasts for one command, so a later edit by the user is not undone.
	f.onHost(writeHook + "edited")
	f.sync()
	Equal(t, "the user's edit", f.onHost("cat hooks/pre-commit"), "edited")
}

func TestAFileThatBecomesProtectedLaterIsGuardedFromTheNextSync(t *testing.T) {
	f := newBindMount(t, "")
	f.onHost(useHooksDir)
	f.sync()
	f.inSandbox(writeHook + "sandbox")
	Contains(t, lines(f.sync().Warnings), "hooks appeared during the run")
}

func TestACommandIsRefusedOnceTheUserHasCreatedARepository(t *testing.T) {
	f := newFixture(t, "")
	f.startBindMount()
	f.guard().MarkIdle()
	f.onHost(initRepo)
	Contains(t, fmt.Sprint(f.guard().MarkBusy(BusyOptions{})), "its .git directory is not protected")
}

func TestANewGitDirectoryInABindMountIsReportedOnce(t *testing.T) {
	f := newBindMount(t, "")
	f.inSandbox("mkdir -p src/objects src/refs; touch src/HEAD")
	Contains(t, lines(f.sync().Warnings), "before you run git there: src")
	Equal(t, "the warnings of the next sync", lines(f.sync().Warnings), "")
}

func TestTheHintForAHookThatChangedOnlyInGitWorksInASubdirectory(t *testing.T) {
	f := newBindMount(t, useHooksDir+"mkdir hooks sub; commit hooks/pre-push")
	f.inSandbox("git update-index --cacheinfo 100644,$(echo new | git hash-object -w --stdin),hooks/pre-push")
	warning := lines(f.apply().Warnings)
	Contains(t, warning, "hooks/pre-push changed in git, but not on disk")
	restore := strings.Split(warning, "`")[3]
	Equal(t, "the hook", f.onHost("cd sub; "+restore+"; cat ../hooks/pre-push"), "new")
}
