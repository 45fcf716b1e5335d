package pattern

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"parallel-cc/internal/test/testrig"
	"parallel-cc/internal/workspace/gitsync"
)

func TestPatternsMatchAsGitsDo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	names := []string{"a", "b.x", "d/a", "d/b.x", "d/e/a", "e/a", "e/d/b.x"}
	for range 150 {
		var lines []string
		for range 1 + random.IntN(3) {
			lines = append(lines, pick("", "", "!")+pick("", "", "/", "d/", "**/", "*/", "d/**/")+pick("a", "d", "e", "*", "*.x", "?", "[de]")+pick("", "", "/", " ", "/**"))
		}
		dir := t.TempDir()
		git, err := gitsync.NewNeutral(t.TempDir(), dir)
		testrig.Must(t, err)
		testrig.Write(t, dir+"/info/exclude", strings.Join(lines, "\n"))
		want, err := git.In(dir).With("GIT_LITERAL_PATHSPECS=0").Feed(t.Context(), strings.Join(names, "\n"), "check-ignore", "--no-index", "--stdin")
		if !gitsync.SaidNo(err) {
			testrig.Must(t, err)
		}
		got := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !Compile(lines...).MatchFile(name) })
		testrig.Equal(t, strings.Join(lines, " | "), strings.Join(got, "\n"), want)
	}
}
