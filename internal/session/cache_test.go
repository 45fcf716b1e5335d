//go:build unix

package session

import (
	"fmt"
	"os"
	"testing"

	"parallel-cc/internal/fsutil"
	. "parallel-cc/internal/test/testrig"
)

func TestAWorktreeKeepsTheCacheOfAnEarlierRelease(t *testing.T) {
	t.Parallel()
	root, err := fsutil.Resolve(t.TempDir())
	Must(t, err)
	caches := Caches{path: root + "/caches"}
	prepare := func(name string) Cache {
		cache, err := caches.Prepare(root + name)
		Must(t, err)
		return cache
	}
	old := prepare("/old")
	for _, name := range []string{"HEAD", "objects/a", "refs/a"} {
		Write(t, root+"/main/.git/"+name, "")
	}
	for _, name := range []string{"/old", "/new"} {
		Write(t, root+name+"/.git", "gitdir: "+root+"/main/.git/worktrees"+name)
		Write(t, root+"/main/.git/worktrees"+name+"/gitdir", root+name+"/.git")
	}
	Equal(t, "the old worktree's cache", prepare("/old"), old)
	shared := prepare("/main")
	Equal(t, "the new worktree's cache", prepare("/new"), shared)
	Must(t, old.Remove())
	Equal(t, "once its own is pruned", prepare("/old"), shared)

	Must(t, shared.Forget(root+"/old"))
	Equal(t, "the worktrees", fmt.Sprint(shared.Worktrees()), "["+root+"/new]")
	Write(t, caches.LedgerFile(root+"/new"), "")
	Must(t, shared.Remove())
	left, err := os.ReadDir(caches.path)
	Must(t, err)
	Equal(t, "files that are left", len(left), 0)
}
