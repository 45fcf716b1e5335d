//go:build unix

package gitsync

import (
	"fmt"
	"testing"

	"parallel-cc/internal/test/testrig"
)

const pendingMain = "refs/parallel-cc/" + testLabel + "/heads/main"

// diverge returns a checkout in which the sandbox's commit became the ref pendingMain.
func diverge(t *testing.T, sandboxScript, hostScript string) *fixture {
	t.Helper()
	f := newSandbox(t, "")
	f.sandbox(sandboxScript)
	f.host(hostScript)
	f.mustImport()
	return f
}

func (f *fixture) merge(ref string) (MergeResult, error) {
	f.t.Helper()
	return MergePendingRef(f.t.Context(), f.open(), ref, func(name string) bool { return name == ".env" })
}

func TestAPendingRefIsMergedOverItsOwnFiles(t *testing.T) {
	t.Parallel()
	f := diverge(t, "commit inside; commit edited", "commit outside; echo later >edited")
	refs := PendingRefSet{Checkout: f.top, CommonDir: f.repo.CommonDir, Names: []string{pendingMain}}
	wantCounts := func(want string) {
		t.Helper()
		existing, unmerged, err := refs.Check(t.Context())
		testrig.Must(t, err)
		testrig.Equal(t, "refs", fmt.Sprintf("%d existing, %d unmerged", len(existing), len(unmerged)), want)
	}
	wantCounts("1 existing, 1 unmerged")

	merged, err := f.merge(pendingMain)
	testrig.Must(t, err)
	testrig.Equal(t, "kept files", fmt.Sprint(merged.Kept), "[edited]")
	f.wantHost("git status --short; cat edited; git show HEAD:inside", " M edited\nlater\ninside")
	wantCounts("1 existing, 0 unmerged")

	testrig.Must(t, refs.Delete(t.Context()))
	wantCounts("0 existing, 0 unmerged")
}

func TestAMergeLeavesConflictMarkers(t *testing.T) {
	t.Parallel()
	f := diverge(t, "commit base inside", "commit base outside")
	merged, err := f.merge(pendingMain)
	testrig.Must(t, err)
	testrig.Equal(t, "conflicts", fmt.Sprint(merged.Conflicts), "[base]")
	testrig.Contains(t, f.host("cat base"), "<<<<<<<", "inside", "outside")
}

func TestPendingStagedChangesAreStagedAgain(t *testing.T) {
	t.Parallel()
	f := diverge(t, "git rm -q --cached base", "commit outside")
	_, err := f.merge("refs/parallel-cc/" + testLabel + "/staged")
	testrig.Must(t, err)
	f.wantHost("git status --short", "D  base\n?? base")
}

func TestAMergeIsRefused(t *testing.T) {
	t.Parallel()
	f := diverge(t, "commit .env", "commit outside; echo mine >.env")
	_, err := f.merge("refs/heads/main")
	wantError(t, err, "is not a pending ref")
	_, err = f.merge(pendingMain)
	wantError(t, err, "git would start tracking your untracked file")
	f.host("git rm -q base")
	_, err = f.merge(pendingMain)
	wantError(t, err, "while changes are staged")
}
