package audit

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func numbered(format string, count int) []string {
	var names []string
	for i := range count {
		names = append(names, fmt.Sprintf(format, i))
	}
	return names
}

func describe(list FileList) string {
	var words []string
	for _, entry := range list.Entries {
		words = append(words, fmt.Sprintf("%s:%d", entry.Path, entry.Files))
	}
	return strings.Join(words, " ")
}

func TestAFloodOfFilesDoesNotHideTheOthers(t *testing.T) {
	t.Parallel()
	names := slices.Concat(numbered("a/junk/%d", 5000), numbered("node_modules/%d", 11), []string{"a/x", "z/y/planted"})
	list := NewFileList(names, 100, func(dir string) bool { return dir == "node_modules" })
	Equal(t, "the list", describe(list), "a/junk/:5000 a/x:0 node_modules/:11 z/y/planted:0")
	Equal(t, "the shortened list", describe(list.Shorten(3)), "a/:5001 node_modules/:11 z/y/planted:0")

	list = NewFileList(append(numbered(".aaaaaaa%d", 5000), ".envrc"), 1, noBulk)
	Equal(t, "a flood at the top", describe(list), ".envrc:0")
	Equal(t, "the unlisted files", list.Unlisted(), 5000)
}

func TestListsAreBoundedAndAccountForEveryPath(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	elements := []string{"a", "a.b", "a-", "b", "\xff", " ", strings.Repeat("é", 70)}
	for range 300 {
		var names []string
		for range random.IntN(200) {
			var parts []string
			for range 1 + random.IntN(5) {
				parts = append(parts, elements[random.IntN(len(elements))])
			}
			names = append(names, strings.Join(parts, "/")+[]string{"", "", "/"}[random.IntN(3)])
		}
		slices.Sort(names)
		names = slices.Compact(names)
		limit := 2*len(elements) + random.IntN(50) // The top level always fits.
		list := NewFileList(names, 100, noBulk).Shorten(limit)
		Equal(t, "whether the list is within its limit", len(list.Entries) <= limit, true)
		Equal(t, "the paths that the entries stand for", countPaths(list.Entries), len(names))
		for _, entry := range list.Entries {
			Equal(t, "whether a path is within its limit", len(entry.Path) <= maxPathLength+len("..."), true)
		}
	}
}
