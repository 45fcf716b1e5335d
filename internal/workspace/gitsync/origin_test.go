//go:build unix

package gitsync

import (
	"fmt"
	"testing"

	"parallel-cc/internal/test/testrig"
)

func TestPushSendsOneBranch(t *testing.T) {
	t.Parallel()
	f := newCheckout(t)
	tip := f.host(`git clone -q --bare --template= . ../origin; git remote add origin "$PWD/../origin"
		git switch -qc topic; commit one; git rev-parse HEAD`)
	repo := f.open()
	wantError(t, repo.Origin().Push(t.Context(), Push{Branch: "main", Commit: tip}), "no longer points to the run's last commit")
	testrig.Must(t, repo.Origin().Push(t.Context(), Push{Branch: "topic", Commit: tip}))
	f.wantHost("git rev-parse '@{upstream}'", tip)

	branches, err := repo.Origin().ListBranches(t.Context(), Authorization{})
	testrig.Must(t, err)
	testrig.Equal(t, "branches and defaults", fmt.Sprint(branches.Names, branches.Defaults), "[main topic] [main]")
}

func TestABranchNameIsTakenIfOnlyTheForkHasIt(t *testing.T) {
	t.Parallel()
	f := newCheckout(t)
	f.host(`git clone -q --bare --template= . ../origin; git remote add origin "$PWD/../origin"
		git clone -q --bare --template= . ../fork; git remote set-url --push origin "$PWD/../fork"
		git -C ../fork branch topic`)
	branches, err := f.open().Origin().ListBranches(t.Context(), Authorization{})
	testrig.Must(t, err)
	testrig.Equal(t, "origin's own branches", fmt.Sprint(branches.Names), "[main]")
	testrig.Equal(t, "the fork's branch is taken", branches.IsTaken("topic"), true)
	testrig.Equal(t, "another name is taken", branches.IsTaken("other"), false)
}

func TestOriginMustBeOutsideTheCheckout(t *testing.T) {
	t.Parallel()
	f := newCheckout(t)
	f.host("mkdir inner; git remote add origin ./inner")
	_, err := f.open().Origin().URL(t.Context())
	wantError(t, err, "origin is a directory in the checkout")
}

func TestAddedFilesIncludesFilesThatWereDeletedAgain(t *testing.T) {
	t.Parallel()
	f := newCheckout(t)
	tip := f.host("git tag start; commit gone; git rm -q gone; commit base changed; git rev-parse HEAD")
	files, err := f.open().Objects().AddedFiles(t.Context(), "start", tip, nil)
	testrig.Must(t, err)
	isNew := map[string]bool{}
	for _, file := range files {
		isNew[file.Path] = file.IsNew
	}
	testrig.Equal(t, "files", fmt.Sprint(isNew), "map[base:false gone:true]")
}

func TestAPositionNoticesThatHeadLeftAndReturned(t *testing.T) {
	t.Parallel()
	f := newCheckout(t)
	repo := f.open()
	before, err := repo.Position(t.Context())
	testrig.Must(t, err)
	testrig.Equal(t, "moved at first", before.MovedSince(before), false)
	f.host("commit one; git reset -q --hard HEAD~")
	after, err := repo.Position(t.Context())
	testrig.Must(t, err)
	testrig.Equal(t, "moved", after.MovedSince(before), true)
}
