package gitdir

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"parallel-cc/internal/test/testrig"
)

func oidOf(digit string) string { return strings.Repeat(digit, 2*SHA1Size) }

// writeSampleState writes a state that uses every field, and returns it with its directory.
func writeSampleState(t *testing.T) (*State, string) {
	t.Helper()
	log := Reflog{{From: oidOf("0"), To: oidOf("1"), Committer: "A <a@b> 1 +0000", Message: "text"}}
	state := &State{
		Head:           Head{Branch: "refs/heads/main", Commit: oidOf("1")},
		Refs:           map[string]string{"refs/heads/main": oidOf("1"), "refs/tags/v1": oidOf("2")},
		Stashes:        log,
		Reflog:         log,
		MergeFiles:     Files{"MERGE_MSG": "message\n"},
		SequencerFiles: Files{"rebase-merge/head-name": "refs/heads/main\n"},
	}
	dir := t.TempDir()
	testrig.Must(t, state.Files().Write(dir))
	return state, dir
}

func wantState(t *testing.T, dir string, want *State) {
	t.Helper()
	got, err := ReadState(dir)
	testrig.Must(t, err)
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAStateReadsBackAsItWasWritten(t *testing.T) {
	t.Parallel()
	state, dir := writeSampleState(t)
	wantState(t, dir, state)
}

func TestValidLooseRefsOverridePackedRefs(t *testing.T) {
	t.Parallel()
	state, dir := writeSampleState(t)
	testrig.Must(t, Files{
		"refs/tags/v1":         oidOf("3"),
		"refs/heads/main":      "not an ID",
		"refs/heads/main.lock": oidOf("4"),
		"refs/heads/large":     oidOf("5") + strings.Repeat(" ", maxRefFileSize),
		"worktrees/a/HEAD":     oidOf("6"),
		"worktrees/b/HEAD":     oidOf("3"),
	}.Write(dir))
	state.Refs["refs/tags/v1"] = oidOf("3")
	state.Refs[WorktreeHeadPrefix+"0"] = oidOf("6")
	wantState(t, dir, state)
}

func TestLinksAreNotFollowed(t *testing.T) {
	t.Parallel()
	state, dir := writeSampleState(t)
	outside := t.TempDir()
	testrig.Must(t, WriteFile(outside, "file", oidOf("3")))
	for link, target := range map[string]string{"ORIG_HEAD": "file", "refs/link": "file", "sequencer": "."} {
		if err := os.Symlink(filepath.Join(outside, target), filepath.Join(dir, link)); err != nil {
			t.Skip("cannot create symbolic links:", err)
		}
	}
	wantState(t, dir, state)
	testrig.Equal(t, "a file behind a link", ReadFile(dir, "sequencer/file"), "")
}

func TestAMissingFileMarksTheStateAsDamaged(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"HEAD", "packed-refs", markerFile} {
		_, dir := writeSampleState(t)
		testrig.Must(t, os.Remove(filepath.Join(dir, name)))
		state, err := ReadState(dir)
		testrig.Must(t, err)
		testrig.Equal(t, "damaged without "+name, state.Damaged, true)
	}
}

func TestAnOversizedFileIsAnError(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"packed-refs", "rebase-merge/head-name"} {
		_, dir := writeSampleState(t)
		testrig.Must(t, os.Truncate(filepath.Join(dir, name), maxFileSize+1))
		if _, err := ReadState(dir); err == nil {
			t.Errorf("%s was read although it is over the limit", name)
		}
	}
}

func TestWithoutCountsRepeatedEntries(t *testing.T) {
	t.Parallel()
	log := Reflog{{From: "0", To: "a"}, {From: "a", To: "b"}, {From: "b", To: "a"}}
	testrig.Equal(t, "rest", log.Without(Reflog{{From: "rewritten", To: "a"}}).String(), log[1:].String())
}

func TestRefNamesAreJudgedAsGitJudgesThem(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 3))
	pieces := []string{"a", "b", "é", "/", "/", ".", ".lock", "@", "{", "-", " ", "\n", "~", `\`, "*", ";"}
	for range 300 {
		name := "refs/"
		for range 1 + random.IntN(4) {
			name += pieces[random.IntN(len(pieces))]
		}
		testrig.Equal(t, name, IsRefName(name), exec.Command("git", "check-ref-format", name).Run() == nil)
	}
}

// wantSafeRef fails the test unless a ref can be passed to the host's git, in arguments and in line-based input.
func wantSafeRef(t *testing.T, name, oid string) {
	t.Helper()
	isSafeName := strings.HasPrefix(name, "refs/") && path.Clean(name) == name &&
		!strings.ContainsAny(name, " \t\r\n\x00\\:")
	if !isSafeName || strings.Trim(oid, "0123456789abcdef") != "" {
		t.Errorf("%q at %q was accepted", name, oid)
	}
}

// FuzzStateFiles parses one text as packed-refs, as HEAD and as a reflog.
func FuzzStateFiles(f *testing.F) {
	oid := strings.Repeat("a1", 20)
	f.Add("ref: refs/heads/main")
	f.Add("ref: refs/heads/../../config")
	f.Add(oid)
	f.Add("# pack-refs with: peeled\n" + oid + " refs/tags/v1\n^" + oid + "\n" + oid + " refs/heads/a b\n")
	f.Add(oid + " " + oid + " A <a@b> 1 +0000\tcommit: é\n" + oid + " " + oid + " <> 2 -0100\n")
	f.Fuzz(func(t *testing.T, text string) {
		refs := map[string]string{}
		testrig.Must(t, addPackedRefs(refs, text))
		for name, oid := range refs {
			wantSafeRef(t, name, oid)
		}
		if head, ok := ParseHead(text, nil); ok {
			testrig.Equal(t, "HEAD", head.String(), text)
			if head.Branch != "" {
				wantSafeRef(t, head.Branch, head.Commit)
			}
		}
		log := ParseReflog(text)
		for _, entry := range log {
			wantSafeRef(t, StashRef, entry.From+entry.To)
		}
		// Writing adds a tab to a line without a message, which could take a long line over the limit.
		if len(text) < 8000 {
			testrig.Equal(t, "the reflog, once written", slices.Equal(ParseReflog(log.String()), log), true)
		}
	})
}
