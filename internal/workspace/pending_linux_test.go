package workspace

import (
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/workspace/gitsync"
)

// hasPins reports whether the host's repository has a pin.
func (f *fixture) hasPins() bool {
	f.Helper()
	return strings.Contains(f.onHost("git for-each-ref"), gitsync.PinPrefix)
}

func TestKeptChangesSurviveGarbageCollectionUntilTheyAreDiscarded(t *testing.T) {
	f := newCopy(t, "")
	f.inSandbox("git switch -qc work; commit b")
	f.collect()
	Must(t, f.pending().KeepForUser(t.Context()))
	f.onHost("git commit -q --amend -m amended; git reflog expire --expire=now --all; git gc -q --prune=now")

	f.switchProcess()
	Equal(t, "the status", f.record.Status, Status{AwaitsUser: true})
	_, err := f.pending().ImportBranch(t.Context(), f.applyOptions(), "work")
	Must(t, err)
	Equal(t, "the branch and the checkout", f.onHost("git log --format=%s work; ls"), "b\na\na")

	Equal(t, "whether there are pins", f.hasPins(), true)
	Must(t, f.pending().Discard(t.Context()))
	Equal(t, "whether there are pins after the discard", f.hasPins(), false)
	f.switchProcess()
	Equal(t, "the stored record", f.record, nil)
}

func TestAnUncollectedCopyIsKeptForARetry(t *testing.T) {
	f := newCopy(t, "")
	Must(t, f.pending().KeepForUser(t.Context()))
	f.switchProcess()
	Equal(t, "the status", f.record.Status, Status{LeftInSandbox: true})
	Equal(t, "whether there may be changes", f.pending().HasChanges(), true)
}

func TestThePinsOfADamagedRecordCanBeDiscarded(t *testing.T) {
	f := newBindMount(t, "")
	Must(t, f.pending().Pin(t.Context()))
	Equal(t, "whether there are pins", f.hasPins(), true)
	Write(t, f.record.storage.recordFile(), "{")
	DiscardDamaged(t.Context(), f.checkout, f.storageDir(), testSessionID)
	Equal(t, "whether there are pins after the discard", f.hasPins(), false)
}

func TestOnlyTrivialChangesAreDropped(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]bool{
		"touch a; git switch -qc x; git switch -q main; git branch -qd x": false,
		"git branch x": true,
		"echo new >b":  true,
	} {
		t.Run(script, func(t *testing.T) {
			f := newCopy(t, "")
			f.inSandbox(script)
			f.collect()
			f.pending().DropIfTrivial()
			Equal(t, "whether there are changes", f.pending().HasChanges(), want)
		})
	}
}

func TestDiffComparesThePendingFilesWithTheCheckoutAsItIsNow(t *testing.T) {
	f := newCopy(t, "")
	f.inSandbox("echo sandbox >a")
	f.collect()
	f.onHost("echo mine >a")
	var patch strings.Builder
	_, err := f.pending().Diff(t.Context(), &patch, DiffOptions{})
	Must(t, err)
	Contains(t, patch.String(), "--- a/a\n", "-mine\n+sandbox\n")
}

func TestReviewListsTheSameChangesInBothModes(t *testing.T) {
	t.Parallel()
	const setup = "echo .envrc >.gitignore; commit old.sh"
	const script = "rm old.sh; mkdir -p node_modules/x; " +
		"touch .envrc Makefile node_modules/x/y notes tool; chmod +x tool"
	check := func(t *testing.T, review Review) {
		t.Helper()
		Equal(t, "changed", words(review.Changed), "Makefile node_modules/ notes old.sh tool")
		Equal(t, "risky", words(review.Risky), ".envrc Makefile node_modules/ tool")
	}
	t.Run("copy", func(t *testing.T) {
		f := newCopy(t, setup)
		f.inSandbox(script)
		f.collect()
		check(t, f.pending().Review(t.Context(), nil))
	})
	t.Run("bind mount", func(t *testing.T) {
		f := newBindMount(t, setup)
		before := ScanFiles(t.Context(), f.record)
		f.inSandbox(script)
		check(t, f.pending().Review(t.Context(), before))
	})
}
