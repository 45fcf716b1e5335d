package pattern

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"parallel-cc/internal/test/testrig"
	"parallel-cc/internal/workspace/gitsync"
)

// matchingFiles returns the names that the patterns match.
func matchingFiles(patterns, names []string) []string {
	list := Compile(patterns...)
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !list.MatchFile(name) })
}

func TestRandomPatternsMatchTheSameFilesAsInGit(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 1))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	names := []string{"a", "b.x", "d/a", "d/b.x", "d/e/a", "e/a", "e/d/b.x"}
	for range 150 {
		var lines []string
		for range 1 + random.IntN(3) {
			negation := pick("", "", "!")
			prefix := pick("", "", "/", "d/", "**/", "*/", "d/**/")
			glob := pick("a", "d", "e", "*", "*.x", "?", "[de]")
			suffix := pick("", "", "/", " ", "/**")
			lines = append(lines, negation+prefix+glob+suffix)
		}
		dir := t.TempDir()
		git, err := gitsync.NewNeutral(t.TempDir(), dir)
		testrig.Must(t, err)
		testrig.Write(t, dir+"/info/exclude", strings.Join(lines, "\n"))
		git = git.WithWorkTree(dir).WithEnv("GIT_LITERAL_PATHSPECS=0")
		want, err := git.RunWithInput(t.Context(), strings.Join(names, "\n"), "check-ignore", "--no-index", "--stdin")
		if !gitsync.IsExitStatus1(err) {
			testrig.Must(t, err)
		}
		got := matchingFiles(lines, names)
		testrig.Equal(t, strings.Join(lines, " | "), strings.Join(got, "\n"), want)
	}
}
