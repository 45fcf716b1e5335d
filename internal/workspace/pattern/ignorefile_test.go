//go:build unix

package pattern

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"parallel-cc/internal/test/testrig"
	"parallel-cc/internal/workspace/gitsync"
)

func TestAnIgnoreFileMatchesTheSameFilesAsInGit(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(2, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	names := []string{
		"Icon\r", "Icon", "a", "b", "A", "a ", "a\t", "]", "-", "{a,b}", "é", "\xe9", "#a", "!a", "*",
		"d/a", "d/Icon\r", "d/e/a", "e/d/b",
	}
	for range 300 {
		text := pick("", "\ufeff")
		for range 1 + random.IntN(3) {
			text += pick("", "", "!") + pick("", "", "", "/", "d/", "**/", "*/", "d/**/", "***/") +
				pick("Icon[\r]", "Icon\r", "Icon?", "a", "d", "*", "?", "??", "{a,b}", "[!a]", "[^a-c]", "[]]", "[a-]",
					"[[:upper:]]", "[[:wrong:]]", "[[:a]", "[a", `\#a`, `\!a`, `\*`, `a\`, "\xe9", "**a", "d[/]a", "[b-a]") +
				pick("", "", "", "/", " ", `\ `, "\t", "/**") + pick("\n", "\r\n")
		}
		dir := t.TempDir()
		git, err := gitsync.NewNeutral(t.TempDir(), dir)
		testrig.Must(t, err)
		testrig.Write(t, dir+"/info/exclude", text)
		want, err := git.WithWorkTree(dir).CheckIgnore(t.Context(), names)
		testrig.Must(t, err)
		list, err := ReadFile(dir + "/info/exclude")
		testrig.Must(t, err)
		for _, name := range names {
			testrig.Equal(t, fmt.Sprintf("%q ignores %q", text, name), list.MatchFile(name), want[name])
		}
	}
}
