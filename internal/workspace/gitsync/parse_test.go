package gitsync

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"parallel-cc/internal/test/testrig"
)

func scratchGit(t testing.TB) Git {
	g, err := NewNeutral(t.TempDir(), t.TempDir())
	testrig.Must(t, err)
	return g.In(g.dir)
}

// randomIndex has git write an index, and returns it with git's own listing.
func randomIndex(t testing.TB, random *rand.Rand, version int) (index []byte, listing string) {
	g := scratchGit(t)
	var entries []string
	for range 60 {
		path := strings.Repeat("deep/", random.IntN(60)) + strings.Repeat("é", random.IntN(9)) + fmt.Sprint(random.IntN(30))
		entries = append(entries, fmt.Sprintf("%s %040x %d\t%s", []string{"100644", "100755", "120000", "160000"}[random.IntN(4)], 1+random.Int64N(1<<60), random.IntN(4), path))
	}
	_, err := g.Feed(t.Context(), JoinNUL(append(entries, "100644 "+strings.Repeat("1", 40)+" 0\tflagged")), "update-index", "-z", "--index-info")
	testrig.Must(t, err)
	if version > 2 {
		_, err = g.Run(t.Context(), "update-index", "--index-version", fmt.Sprint(version), "--skip-worktree", "flagged")
		testrig.Must(t, err)
	}
	listing, err = g.Run(t.Context(), "ls-files", "--stage", "-z")
	testrig.Must(t, err)
	return []byte(readIn(g.dir, "index")), listing
}

func TestTheIndexReadsAsGitReadsIt(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for round := range 12 {
		version := 2 + round%3
		index, want := randomIndex(t, random, version)
		entries, err := parseIndex(index, 20)
		testrig.Must(t, err)
		var got strings.Builder
		for _, path := range slices.Sorted(maps.Keys(entries)) {
			for stage, e := range entries[path] {
				if e.oid != "" {
					fmt.Fprintf(&got, "%o %s %d\t%s\x00", e.mode, e.oid, stage, path)
				}
			}
		}
		testrig.Equal(t, "entries", got.String(), want)
		testrig.Equal(t, "skip-worktree", entries["flagged"][0].skipWorktree, version > 2)
	}
}

func FuzzIndex(f *testing.F) {
	for version := 2; version <= 4; version++ {
		index, _ := randomIndex(f, rand.New(rand.NewPCG(2, 2)), version)
		f.Add(index)
		f.Add(index[:len(index)/2])
	}
	f.Fuzz(func(t *testing.T, index []byte) {
		if entries, err := parseIndex(index, 20); err == nil && len(entries)*62 > len(index) {
			t.Errorf("%d entries from %d bytes", len(entries), len(index))
		}
	})
}

func TestRefNamesAreJudgedAsGitJudgesThem(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	pieces := []string{"a", "b", "é", "/", "/", ".", ".lock", "@", "{", "-", " ", "\n", "~", `\`, "*", ";"}
	for range 300 {
		name := "refs/"
		for range 1 + random.IntN(4) {
			name += pieces[random.IntN(len(pieces))]
		}
		testrig.Equal(t, name, isRefName(name), exec.Command("git", "check-ref-format", name).Run() == nil)
	}
}

func TestCredentialsAreStripped(t *testing.T) {
	for address, want := range map[string]string{
		"https://token@host/r.git":          "https://host/r.git",
		"https://me:secret@host:8443/r?t=x": "https://host:8443/r",
		"https://me:12/secret@host/r":       "withheld://",
		"https://me:se cret@host/r":         "withheld://",
		"ssh://git:secret@host/r":           "ssh://git@host/r",
		"git@host:team/r.git":               "git@host:team/r.git",
		"me:secret@host:r":                  "withheld://",
		"helper::https://secret@host":       "withheld://",
		"../sibling":                        "../sibling",
	} {
		testrig.Equal(t, address, withoutCredentials(address), want)
	}
}

func TestAnyValueStaysOneSetting(t *testing.T) {
	g := scratchGit(t)
	const hostile = "x\"\n[core]\n\tfsmonitor = evil \\ #;"
	testrig.Must(t, put(g.dir, "written", config{{key: `remote.a"]\.b.url`, value: hostile}}.String()))
	read, err := listConfig(t.Context(), g, "--file", "written")
	testrig.Must(t, err)
	testrig.Equal(t, "settings", len(read), 1)
	testrig.Equal(t, "value", read.get(`remote.a"]\.b.url`), hostile)
}
