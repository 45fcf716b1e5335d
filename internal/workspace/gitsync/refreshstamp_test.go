//go:build unix

package gitsync

import (
	"context"
	"crypto/sha256"
	"os"
	"path/filepath"
	"testing"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/test/testrig"
)

// refreshesWithoutGit reports whether a refresh succeeds with a canceled context, under which no git can run.
func (f *fixture) refreshesWithoutGit() bool {
	ctx, cancel := context.WithCancel(f.t.Context())
	cancel()
	_, err := f.repo.Private().Refresh(ctx, nil)
	return err == nil
}

// awaitStamp refreshes a sandbox that is in sync until that needs no git.
func (f *fixture) awaitStamp() {
	f.t.Helper()
	testrig.Eventually(f.t, "a refresh without git", func() bool {
		testrig.Equal(f.t, "a refresh with no change", f.newRefresh(), nil)
		return f.refreshesWithoutGit()
	})
}

// wantRefreshed fails the test unless the host's latest change reaches the sandbox, and changes what query prints there.
// It first lets the change grow old, so that only the stamp itself can reveal it.
func (f *fixture) wantRefreshed(query string) {
	f.t.Helper()
	before := f.sandbox(query)
	testrig.Eventually(f.t, "old files", func() bool { return readRefreshInputs(f.repo).digest != "" })
	refresh := f.newRefresh()
	if refresh == nil {
		f.t.Fatal("the change was not noticed")
	}
	testrig.Must(f.t, refresh.Apply())
	f.wantSandbox(query, f.host(query))
	if f.sandbox(query) == before {
		f.t.Errorf("%s still prints %q", query, before)
	}
}

const (
	queryRefs   = "git for-each-ref; git rev-parse HEAD --symbolic-full-name HEAD"
	queryIndex  = "git ls-files --stage"
	queryStash  = "git stash list --format=%H"
	queryConfig = "git config pull.rebase || true"
	queryIgnore = "git check-ignore x || true"
	// setRebase is followed by the name of a config file, which it overwrites in place.
	setRebase = `printf '[pull]\nrebase = true\n' >`
)

func TestEveryChangeOnTheHostEndsTheStamp(t *testing.T) {
	t.Parallel()
	const (
		twoStashes = "echo 1 >base; git stash -q; echo 2 >base; git stash -q"
		linked     = `mv "$PWD" ../main; cd ../main; git worktree add -q ../checkout`
		reftable   = "rm -rf .git; git init -q --template= --ref-format=reftable -b main; commit base"
	)
	for name, test := range map[string]struct{ setUp, change, query string }{
		"commit":           {"", "commit new", queryRefs},
		"new nested ref":   {"git branch a/b/c", "git branch a/b/d", queryRefs},
		"deleted ref":      {"git branch old", "git branch -qD old", queryRefs},
		"packed ref":       {"git tag old; git pack-refs --all", "sed -i.bak /old/d .git/packed-refs", queryRefs},
		"ref in place":     {"git tag v; commit new", "git rev-parse HEAD >.git/refs/tags/v", queryRefs},
		"linked refs":      {"mv .git/refs ..; ln -s ../../refs .git/refs", "git tag new", queryRefs},
		"HEAD":             {"git branch other", "git symbolic-ref HEAD refs/heads/other", queryRefs},
		"index":            {"", "git rm -q --cached base", queryIndex},
		"split index":      {"git update-index --split-index", "echo x >x; git add x", queryIndex},
		"stash":            {"", "echo x >base; git stash -q", queryStash},
		"older stash":      {twoStashes, "git stash drop -q 'stash@{1}'", queryStash},
		"stash log only":   {twoStashes, "sed -i.bak 1d .git/logs/refs/stash", queryStash},
		"merge":            {"", "git rev-parse HEAD >.git/MERGE_HEAD", "git rev-parse -q --verify MERGE_HEAD || true"},
		"rebase":           {"commit new", "GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi HEAD^", queryRefs},
		"config":           {"", "git config pull.rebase true", queryConfig},
		"worktree config":  {"git config extensions.worktreeConfig true", setRebase + ".git/config.worktree", queryConfig},
		"missing include":  {"git config include.path ../../more", setRebase + "../more", queryConfig},
		"branch include":   {"git config includeIf.onbranch:main.path ../../more", setRebase + "../more", queryConfig},
		"info/exclude":     {"", "mkdir .git/info; echo x >.git/info/exclude", queryIgnore},
		"ignore file":      {"git config core.excludesFile ../ignore", "echo x >../ignore", queryIgnore},
		"worktree's HEAD":  {linked, "git switch -q --detach", queryRefs},
		"worktree's index": {linked, "git rm -q --cached base", queryIndex},
		"other worktree":   {linked, "cd ../main; commit new", queryRefs},
		"reftable":         {reftable, "git tag new", queryRefs},
		"linked include": {
			"touch ../real; ln -s real ../more; git config include.path ../../more", setRebase + "../real", queryConfig,
		},
		"same size and time": {
			"git config pull.rebase 0; touch -r .git/config ../time",
			`text=$(sed 's/rebase = 0/rebase = 1/' .git/config); echo "$text" >.git/config; touch -r ../time .git/config`,
			queryConfig,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newCheckout(t)
			if test.setUp == reftable && f.host("git init -h | grep -c ref-format || true") == "0" {
				t.Skip("this git has no reftable format")
			}
			f.host(test.setUp)
			f.start(PrivateDirOptions{})
			f.awaitStamp()
			f.host(test.change)
			f.wantRefreshed(test.query)
		})
	}
}

func TestAChangeOfTheUsersSettingsEndsTheStamp(t *testing.T) {
	for _, variable := range []string{"GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "HOME"} {
		t.Run(variable, func(t *testing.T) {
			home := testrig.TempDir(t)
			file := filepath.Join(home, ".gitconfig")
			t.Setenv("GIT_CONFIG_NOSYSTEM", "0")
			t.Setenv("GIT_CONFIG_SYSTEM", os.DevNull)
			t.Setenv(variable, file)
			if variable == "HOME" {
				t.Setenv("HOME", home)
				t.Setenv("GIT_CONFIG_GLOBAL", "") // This restores the variable after the test.
				testrig.Must(t, os.Unsetenv("GIT_CONFIG_GLOBAL"))
			}
			f := newSandbox(t, "")
			f.awaitStamp()
			f.host(setRebase + file)
			testrig.Eventually(t, "old files", func() bool { return readRefreshInputs(f.repo).digest != "" })
			testrig.Must(t, f.newRefresh().Apply())
			f.wantSandbox("git config --local pull.rebase", "true")
		})
	}
}

func TestTheStampHoldsOnlyForTheSameEnvironment(t *testing.T) {
	for _, variable := range []string{"GIT_CONFIG_PARAMETERS", "GIT_PREFIX", "XDG_CONFIG_HOME"} {
		t.Run(variable, func(t *testing.T) {
			f := newSandbox(t, "")
			f.awaitStamp()
			t.Setenv(variable, "")
			testrig.Equal(t, "a refresh without git", f.refreshesWithoutGit(), false)
		})
	}
}

func TestANewBaselineEndsTheStamp(t *testing.T) {
	t.Parallel()
	f := newSandbox(t, "")
	f.awaitStamp()
	f.sandbox("git tag inside")
	// The tag becomes part of the baseline without reaching the host, as when an import makes it a pending ref.
	changed, err := f.repo.Private().readChanges()
	testrig.Must(t, err)
	testrig.Must(t, f.repo.Baseline().set(changed.nextBaseline()))
	f.wantRefreshed(queryRefs)
}

func TestWorkThatIsNotSyncedKeepsTheStamp(t *testing.T) {
	t.Parallel()
	f := newSandbox(t, "")
	f.awaitStamp()
	f.host("echo edit >base; echo x | git hash-object -w --stdin; touch .git/index.lock; rm .git/index.lock")
	testrig.Equal(t, "a refresh without git", f.refreshesWithoutGit(), true)
}

func TestAChangeDuringARefreshIsNotStamped(t *testing.T) {
	t.Parallel()
	f := newSandbox(t, "")
	f.awaitStamp()
	inputs := readRefreshInputs(f.repo)
	f.host("git tag new")
	testrig.Eventually(t, "old files", func() bool { return readRefreshInputs(f.repo).digest != "" })
	inputs.remember(t.Context())
	f.wantRefreshed(queryRefs)
}

func TestAFileThatHasJustChangedHasNoReliableStamp(t *testing.T) {
	t.Parallel()
	file := filepath.Join(testrig.TempDir(t), "file")
	testrig.Write(t, file, "")
	stamp, err := fsutil.ReadChangeStamp(file)
	testrig.Must(t, err)
	for age, want := range map[time.Duration]bool{-time.Hour: true, 10 * time.Millisecond: true, time.Minute: false} {
		s := stamper{hash: sha256.New(), started: time.Unix(0, stamp.Changed).Add(age)}
		s.addFile(file)
		testrig.Equal(t, "unreliable after "+age.String(), s.isUnreliable, want)
	}
	wholeSeconds := fsutil.ChangeStamp{Changed: int64(10 * time.Second)}
	testrig.Equal(t, "settled on a coarse file system", hasSettled(wholeSeconds, time.Unix(12, 0)), false)
}

func TestAStoredStampIsReadAndAnUnknownOneIsIgnored(t *testing.T) {
	t.Parallel()
	f := newSandbox(t, "")
	stored := testrig.Read(t, testrig.ModuleRoot(t)+"/testdata/formats/refresh-stamp-v1.json")
	for content, files := range map[string]int{stored: 2, "": 0, `{"version":2,"files":["/a"]}`: 0} {
		testrig.Write(t, filepath.Join(f.repo.Dir, refreshStampFile), content)
		testrig.Equal(t, "the files in "+content, len(readRefreshInputs(f.repo).stored.Files), files)
		testrig.Equal(t, "a refresh without git", f.refreshesWithoutGit(), false)
	}
}

func TestAnIncludeThatOnlyGitCanFindGivesNoStamp(t *testing.T) {
	t.Parallel()
	f := newSandbox(t, "git config include.path '%(prefix)/missing'")
	_, isKnown := configuredInputs(t.Context(), f.repo)
	testrig.Equal(t, "the inputs are known", isKnown, false)
}
