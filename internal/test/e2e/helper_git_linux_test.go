package e2e

import (
	"strings"
)

// defineCommit defines the shell function `c FILE [TEXT]`, which writes TEXT to FILE and commits it with TEXT as the
// subject. TEXT defaults to the file's name.
const (
	defineCommit = `c() { echo "${2:-$1}" >"$1"; git add "$1"; git commit -qm "${2:-$1}"; }; `
	everydayGit  = defineCommit + `
		git status --short; git config user.note mine; git switch -qc topic; c t1; git switch -qc other HEAD~; c o1; git rebase -q topic
		git switch -qc merged topic; c m1; git merge -q --no-edit other; git branch -d other; git tag -a v1 -m one; git tag light
		echo stashed >>t1; git stash -q; git gc -q; c last; echo staged >s; git add s; echo loose >>t1`
)

// These scripts print the state of a checkout, so that two states can be compared. describeGit prints the refs, the
// index, any unfinished merge and the files. describeCheckout adds each file's type, mode and link target.
const (
	describeGit = `git for-each-ref refs/heads refs/tags; git symbolic-ref -q HEAD || git rev-parse HEAD; git stash list --format='%H %gs'
	git ls-files --stage; git status --porcelain=v2; for h in MERGE_HEAD CHERRY_PICK_HEAD; do git rev-parse -q --verify $h || true; done
	find . -name .git -prune -o -type f -exec md5sum {} + | sort -k2; find . -name .git -prune -o -print | sort`
	describeCheckout = describeGit + `; find . -name .git -prune -o -printf '%p %y %m %l\n' | sort`
)

// filesChangedOn lists the files that are touched by the commits which branch has and wt does not.
func (f *fixture) filesChangedOn(branch string) string {
	f.Helper()
	return f.sh(`git log --format= --name-only "wt..$1" | sort -u | xargs`, branch)
}

// pendingRefSubjects returns the subjects of the commits that the refs under refs/parallel-cc/ point to, pins included.
func (f *fixture) pendingRefSubjects() string {
	f.Helper()
	return f.sh("git for-each-ref refs/parallel-cc --format='%(subject)'")
}

// suggestedCommand returns the first command in output that parallel-cc suggests for taking a pending ref.
func suggestedCommand(f *fixture, said string) string {
	f.Helper()
	_, command, ok := strings.Cut(said, "to take with: ")
	if !ok {
		f.Fatalf("no advice in %q", said)
	}
	command, _, _ = strings.Cut(command, "\n")
	return command
}
