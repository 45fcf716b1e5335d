package e2e

import (
	"strings"
)

// defineCommit defines the shell function `c FILE [TEXT]`, which writes TEXT to FILE and commits it with TEXT as the
// subject. TEXT defaults to the file's name.
const defineCommit = `c() { echo "${2:-$1}" >"$1"; git add "$1"; git commit -qm "${2:-$1}"; }; `

// describeGit is a script that prints the refs, the index, any unfinished merge and the files of a checkout, so that
// two states can be compared.
const describeGit = `git for-each-ref refs/heads refs/tags; git symbolic-ref -q HEAD || git rev-parse HEAD; git stash list --format='%H %gs'
	git ls-files --stage; git status --porcelain=v2; for h in MERGE_HEAD CHERRY_PICK_HEAD; do git rev-parse -q --verify $h || true; done
	find . -name .git -prune -o -type f -exec md5sum {} + | sort -k2; find . -name .git -prune -o -print | sort`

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
func suggestedCommand(f *fixture, output string) string {
	f.Helper()
	_, command, ok := strings.Cut(output, "them, run `")
	if !ok {
		f.Fatalf("no suggested command in %q", output)
	}
	command, _, _ = strings.Cut(command, "`\n")
	return command
}
