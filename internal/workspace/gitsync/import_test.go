//go:build unix

package gitsync

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/test/testrig"
)

// importCase runs its scripts in the order of its fields, with the import before check.
type importCase struct {
	name string
	// before runs on the host before the sandbox starts, and meanwhile runs there after the sandbox's script.
	before, sandbox, meanwhile string
	// check runs on the host and must print want.
	check, want string
	// pending lists the expected pending refs, and message is part of what the user must be told.
	pending, message string
}

func runImportCases(t *testing.T, cases []importCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			f := newSandbox(t, c.before)
			f.repo.Withheld = func(name string) bool { return name == ".env" }
			f.sandbox(c.sandbox)
			f.host(c.meanwhile)
			outcome := f.mustImport()
			f.wantHost(c.check, c.want)
			testrig.Equal(t, "pending refs", pendingNames(outcome), c.pending)
			testrig.Contains(t, userMessages(outcome), c.message)
			testrig.Equal(t, "index.lock remains", fsutil.Exists(filepath.Join(f.repo.GitDir, "index.lock")), false)
		})
	}
}

func TestImportOfRefs(t *testing.T) {
	t.Parallel()
	runImportCases(t, []importCase{{
		name:    "packed commits move the branch and the index",
		sandbox: "commit one; git repack -qdl; commit two",
		check:   "git fsck --no-dangling; git log --format=%s; git status --short",
		want:    "two\none\nbase",
	}, {
		name:    "refs are created and deleted",
		before:  "git branch old",
		sandbox: "git branch -D old; git branch old/new; git tag -m text v1",
		check:   "git for-each-ref --format='%(refname)'",
		want:    "refs/heads/main\nrefs/heads/old/new\nrefs/tags/v1",
	}, {
		name:    "HEAD follows a switch, with the sandbox's reflog",
		sandbox: "git switch -qc topic; commit one",
		check:   "git branch --show-current; git log -g --format=%gs",
		want:    "topic\ncommit: one\ncheckout: moving from main to topic\ncommit (initial): base",
	}, {
		name:    "HEAD is detached",
		sandbox: "git switch -q --detach; commit one",
		check:   "git branch --show-current; git log -1 --format=%s; git log -1 --format=%s main",
		want:    "one\nbase",
	}, {
		name:    "a commit that only the reflog names is kept",
		sandbox: "commit one; git reset -q --hard HEAD~",
		check:   "git log -1 --format=%s 'HEAD@{1}'",
		want:    "one",
	}, {
		name:    "only the upstream of a new branch is taken from the configuration",
		sandbox: "git branch -q --track topic main; git config core.pager less",
		check:   "git config branch.topic.merge; git config core.pager || true",
		want:    "refs/heads/main",
	}, {
		name:      "stashes are popped and pushed beside the host's",
		before:    "echo 1 >base; git stash -qm old",
		sandbox:   "git stash pop -q; echo 2 >base; git stash -qm inside",
		meanwhile: "echo 3 >base; git stash -qm host",
		check:     "git stash list --format=%gs",
		want:      "On main: inside\nOn main: host",
		message:   "popped or dropped the stash",
	}, {
		name:    "the host's hooks do not run",
		before:  "mkdir .git/hooks; cd .git/hooks; h=reference-transaction; echo \"touch $PWD/ran\" >$h; chmod +x $h",
		sandbox: "commit one",
		check:   "ls .git/hooks",
		want:    "reference-transaction",
	}})
}

func TestImportOfTheIndex(t *testing.T) {
	t.Parallel()
	runImportCases(t, []importCase{{
		name:    "additions, removals and intents to add",
		sandbox: "echo x >added; echo y >intended; git add added; git add -N intended; git rm -q base",
		check:   "git status --short",
		want:    "A  added\nD  base\n A intended",
	}, {
		name:      "both sides stage different files",
		sandbox:   "echo x >inside; git add inside",
		meanwhile: "echo y >outside; git add outside",
		check:     "git status --short",
		want:      "A  inside\nA  outside",
	}, {
		name:    "a split index",
		before:  "git update-index --split-index",
		sandbox: "echo x >added; git add added",
		check:   "git ls-files",
		want:    "added\nbase",
	}, {
		name:    "a merge that stopped at a conflict",
		before:  "git switch -qc topic; commit base theirs; git switch -q main; commit base ours",
		sandbox: "git merge topic || true",
		check:   "git status --short; git show MERGE_HEAD:base",
		want:    "UU base\ntheirs",
	}, {
		name:    "skip-worktree is not imported",
		sandbox: "git update-index --skip-worktree base; rm base",
		check:   "git status --short",
		want:    " D base",
		message: "1 files show as deleted",
	}, {
		name:    "a damaged index is ignored",
		sandbox: `echo garbage >"$GIT_DIR/index"`,
		check:   "git ls-files",
		want:    "base",
		message: "the index is damaged",
	}})
}

func TestImportKeepsConflictsAsPendingRefs(t *testing.T) {
	t.Parallel()
	runImportCases(t, []importCase{{
		name:      "both sides commit",
		sandbox:   "commit inside",
		meanwhile: "commit outside",
		check:     "git log -1 --format=%s; git log -1 --format=%s refs/parallel-cc/run1/heads/main",
		want:      "outside\ninside",
		pending:   "heads/main",
		message:   "main changed on the host during the run: parallel-cc sandbox merge refs/parallel-cc/run1/heads/main",
	}, {
		name:      "both sides stage the same file",
		sandbox:   "echo inside >base; git add base",
		meanwhile: "echo outside >base; git add base",
		check:     "git show :base refs/parallel-cc/run1/staged:base",
		want:      "outside\ninside",
		pending:   "staged",
		message:   "base was staged on the host during the run",
	}, {
		name:      "the host commits while the sandbox is detached",
		sandbox:   "git switch -q --detach; commit inside",
		meanwhile: "commit outside",
		check:     "git branch --show-current",
		want:      "main",
		pending:   "HEAD",
		message:   "HEAD moved on the host during the run",
	}, {
		name:      "the branch is checked out in another worktree",
		before:    "git branch topic",
		sandbox:   "git switch -q topic; commit inside",
		meanwhile: "git worktree add -q ../other topic",
		check:     "git branch --show-current; git log -1 --format=%s; git log -1 --format=%s topic",
		want:      "inside\nbase",
		pending:   "heads/topic",
		message:   "HEAD is detached at the sandbox's commit",
	}, {
		name:      "git refuses one of several refs",
		sandbox:   "git branch a; git branch b/inside; git branch c",
		meanwhile: "git branch b",
		check:     "git branch --format='%(refname:short)'",
		want:      "a\nb\nc\nmain",
		pending:   "heads/b/inside",
	}, {
		name:    "a deleted branch has commits of its own",
		before:  "git switch -qc topic; commit only; git switch -q main",
		sandbox: "git branch -D topic",
		check:   "git branch --list topic; git log -1 --format=%s refs/parallel-cc/run1/deleted/heads/topic",
		want:    "only",
		pending: "deleted/heads/topic",
	}, {
		name:    "a kind of ref that is not imported",
		sandbox: "git update-ref refs/custom/x HEAD",
		check:   "git for-each-ref refs/custom",
		pending: "custom/x",
		message: "a sandbox is not allowed to change refs/custom/x: git show",
	}, {
		name:    "a replaced git directory deletes nothing",
		before:  "git branch topic",
		sandbox: `rm -rf "$GIT_DIR"; git init -q --template= -b main; commit fresh`,
		check:   "git branch --format='%(refname:short) %(subject)'",
		want:    "main base\ntopic base",
		pending: "heads/main",
		message: "damaged or replaced",
	}})
}

func TestImportHoldsBackWhatNeedsReview(t *testing.T) {
	t.Parallel()
	const makeGitDir = "mkdir -p bare/objects bare/refs; touch bare/HEAD bare/objects/x bare/refs/x; git add bare"
	runImportCases(t, []importCase{{
		name:    "a commit adds a withheld file",
		sandbox: "commit .env",
		check:   "git log --format=%s; git ls-files",
		want:    "base\nbase",
		pending: "heads/main",
		message: "which git would track or overwrite: git show",
	}, {
		name:    "a withheld file is staged beside another",
		sandbox: "echo x >.env; echo y >other; git add .env other",
		check:   "git ls-files",
		want:    "base\nother",
		pending: "staged",
		message: `the sandbox added ".env"`,
	}, {
		name:    "a commit adds a submodule",
		sandbox: "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),lib; git commit -qm lib",
		check:   "git ls-files",
		want:    "base",
		pending: "heads/main",
		message: `the sandbox added the nested repository "lib"`,
	}, {
		name:    "a commit adds a git directory",
		sandbox: makeGitDir + "; git commit -qm bare",
		check:   "git ls-files",
		want:    "base",
		pending: "heads/main",
		message: "git would treat as a repository",
	}, {
		name:    "a git directory is staged",
		sandbox: makeGitDir,
		check:   "git ls-files",
		want:    "base",
		pending: "staged",
	}, {
		name:    "a committed git directory may move",
		before:  makeGitDir + "; git commit -qm bare",
		sandbox: "git mv bare moved; git commit -qm moved",
		check:   "git log -1 --format=%s; git status --short",
		want:    "moved",
	}})
}

func TestImportReportsItsWorkAndCanBeRepeated(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"sha1", "sha256"} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			f := newCheckout(t, "--object-format="+format)
			f.start(PrivateDirOptions{})
			f.sandbox("touch base; git status")
			testrig.Equal(t, "changed by git status", f.repo.Private().HasChanges(), false)

			id := f.sandbox("commit one; git rev-parse HEAD")
			testrig.Equal(t, "changed refs", strings.Join(f.repo.Private().ChangedRefs(), " "), "refs/heads/main")
			outcome := f.mustImport()
			testrig.Equal(t, "commits", fmt.Sprint(outcome.Commits), fmt.Sprint([]Commit{{ID: id, Subject: "one"}}))
			testrig.Equal(t, "restaged paths", strings.Join(outcome.Restaged, " "), "one")

			testrig.Equal(t, "messages of a second import", userMessages(f.mustImport()), "")
			f.wantHost("git rev-parse HEAD; git status --short", id)
		})
	}
}

func TestImportFailsIfAnObjectIsMissing(t *testing.T) {
	t.Parallel()
	f := newSandbox(t, "")
	f.sandbox(`commit one; rm -f "$GIT_DIR/objects/$(git rev-parse HEAD:one | sed 's|..|&/|')"`)
	if _, err := f.repo.Import(t.Context(), testLabel); err == nil {
		t.Error("a commit without its file was imported")
	}
	f.wantHost("git log --format=%s", "base")
}

func TestImportRestoresObjectsThatTheHostHasPruned(t *testing.T) {
	t.Parallel()
	f := newSandbox(t, "git switch -qc topic; commit pruned; git switch -q main")
	f.sandbox("git switch -qc work topic; commit inside; git switch -q main")
	f.host("git branch -D topic; git reflog expire --expire=now --all; git prune")
	f.mustImport()
	f.wantHost("git show work:pruned", "pruned")
}

func TestImportRecordsAShallowFetch(t *testing.T) {
	t.Parallel()
	f := newSandbox(t, "git init -q --template= -b main ../remote; cd ../remote; commit first; commit second")
	f.sandbox(`git fetch -q --depth=1 "file://$PWD/../remote" main:fetched`)
	f.mustImport()
	f.wantHost("git fsck --no-dangling; git log --format=%s fetched", "second")
}

func TestImportIntoAPartialClone(t *testing.T) {
	t.Parallel()
	for _, filter := range []string{"blob:none", "tree:0"} {
		t.Run(filter, func(t *testing.T) {
			t.Parallel()
			f := newCheckout(t)
			f.host(`commit base second; git config uploadpack.allowFilter true
				git clone -q --template= --filter=` + filter + ` "file://$PWD" ../partial; commit remote`)
			f.top = filepath.Join(f.top, "../partial")
			f.start(PrivateDirOptions{})
			f.sandbox("git fetch -q; commit inside")
			testrig.Equal(t, "pending refs", pendingNames(f.mustImport()), "")
			f.wantHost("git log --no-walk=unsorted --format=%s main origin/main; git status --short", "inside\nremote")
		})
	}
}

func TestImportIntoAReftableRepository(t *testing.T) {
	t.Parallel()
	if err := exec.Command("git", "init", "--ref-format=reftable", t.TempDir()).Run(); err != nil {
		t.Skip("this git does not support the reftable format")
	}
	f := newCheckout(t, "--ref-format=reftable")
	f.host("git switch -qc other; commit base theirs; git switch -q main")
	f.start(PrivateDirOptions{})
	f.wantSandbox("git rev-parse --abbrev-ref '@{-1}'", "other")
	f.sandbox("git switch -qc topic; commit base ours; git cherry-pick other || true")
	f.mustImport()
	f.wantHost("git rev-parse --abbrev-ref HEAD '@{-1}'; git show CHERRY_PICK_HEAD:base", "topic\nmain\ntheirs")

	f.start(PrivateDirOptions{})
	f.sandbox("git cherry-pick --abort")
	f.mustImport()
	f.wantHost("git rev-parse -q --verify CHERRY_PICK_HEAD || git status --short", "")
}

func TestImportTakesOnlyLFSFilesThatMatchTheirName(t *testing.T) {
	t.Parallel()
	const emptySHA256 = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
	f := newSandbox(t, "")
	testrig.Write(t, filepath.Join(f.repo.PrivateDir(), "lfs/objects/e3/b0", emptySHA256), "")
	testrig.Write(t, filepath.Join(f.repo.PrivateDir(), "lfs/objects/aa/aa", strings.Repeat("a", 64)), "corrupt")
	f.sandbox("commit one")
	f.mustImport()
	f.wantHost("find .git/lfs -type f", ".git/lfs/objects/e3/b0/"+emptySHA256)
}

func TestImportBranchLeavesTheRestForLater(t *testing.T) {
	t.Parallel()
	const listBranches = "git branch --format='%(HEAD)%(refname:short)'"
	f := newSandbox(t, "")
	f.sandbox("git branch other; git switch -qc topic; commit one")
	_, err := f.repo.ImportBranch(t.Context(), testLabel, "topic")
	testrig.Must(t, err)
	f.wantHost(listBranches, "*main\n topic")

	f.mustImport()
	f.wantHost(listBranches, " main\n other\n*topic")
}

func TestImportBranchDoesNotMoveTheCheckedOutBranch(t *testing.T) {
	t.Parallel()
	f := newSandbox(t, "")
	f.sandbox("commit one")
	for branch, want := range map[string]string{"main": "heads/main", "": "HEAD"} {
		outcome, err := f.repo.ImportBranch(t.Context(), testLabel, branch)
		testrig.Must(t, err)
		testrig.Equal(t, "pending refs", pendingNames(outcome), want)
	}
	f.wantHost("git log --format=%s", "base")
}

func TestRescueKeepsTheWorkOfAMissingWorktree(t *testing.T) {
	t.Parallel()
	f := newCheckout(t)
	f.host("git worktree add -q ../linked")
	f.top = filepath.Join(f.top, "../linked")
	f.start(PrivateDirOptions{})
	f.sandbox("commit one; echo x >two; git add two")
	f.host("mv ../linked ../away")
	outcome, err := f.repo.Rescue(t.Context(), testLabel)
	testrig.Must(t, err)
	testrig.Equal(t, "pending refs", pendingNames(outcome), "heads/linked staged")

	testrig.Must(t, os.Rename(filepath.Join(f.top, "../away"), f.top))
	f.wantHost("git log --format=%s", "base")
	f.mustImport()
	f.wantHost("git log -1 --format=%s; git status --short; git for-each-ref refs/parallel-cc", "one\nA  two")
}
