package gitsync

import (
	"fmt"
	"path"

	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// JujutsuDir is the directory in which jj keeps its state, at the top of a work tree.
const JujutsuDir = ".jj"

// IsColocatedWithJujutsu reports whether jj stores its commits in this repository. Otherwise a JujutsuDir may hold a
// git directory of its own, with credentials.
func (r *Repo) IsColocatedWithJujutsu() bool {
	return path.Base(gitdir.ReadLine(r.Top(), JujutsuDir+"/repo/store/git_target")) == ".git"
}

// jujutsuConfig returns jj's config file for the sandbox's user. Jj does not take the identity from git.
func jujutsuConfig(identity Identity) string {
	return fmt.Sprintf("[user]\nname = %q\nemail = %q\n", identity.Name, identity.Email)
}
