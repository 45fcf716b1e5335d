package gitsync

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// The host's git may have started this process: from a hook, an alias or `git rebase --exec`. That git is then in the
// middle of its work, and waits. The sandbox gets the index, the commit message and the unfinished operation that it
// is working on, and changes to the first two are imported before it goes on. Nothing about it is stored in a session,
// because it concerns only this process.

const indexFileVariable = "GIT_INDEX_FILE"

// StartedByGit reports whether env is that of a program which git has started. Git sets GIT_PREFIX for each of those.
// On Windows, that variable is lost if it is empty.
func StartedByGit(env hostenv.Env) bool {
	_, hasPrefix := env.Lookup("GIT_PREFIX")
	return hasPrefix || env.Get(indexFileVariable) != ""
}

func startedByGit() bool { return StartedByGit(hostenv.New(os.Environ())) }

// InCommitHook reports whether this process was given an index, as the hooks of `git commit` and `git merge` are.
func InCommitHook() bool { return os.Getenv(indexFileVariable) != "" }

// path returns the file of the index that a git command would use in this process.
func (x HostIndex) path() string {
	own := filepath.Join(x.repo.GitDir, "index")
	given := os.Getenv(indexFileVariable)
	if given == "" {
		return own
	}
	if !filepath.IsAbs(given) {
		given = filepath.Join(x.repo.Checkout, given)
	}
	dir := resolveFrom(filepath.Dir(given), ".")
	file := filepath.Join(dir, filepath.Base(given))
	if hasEnded(file) || !x.mayBeIn(dir) {
		return own
	}
	return file
}

// isTemporaryIndex reports whether git made an index for one commit, as `commit -a` and `commit PATH` do.
func isTemporaryIndex(file string) bool { return strings.HasSuffix(file, ".lock") }

// hasEnded reports whether an index was temporary and is gone. A process can outlive the git that started it, as after
// Ctrl-C. Writing index.lock again would then block every later git.
func hasEnded(index string) bool { return isTemporaryIndex(index) && !fsutil.Exists(index) }

// mayBeIn reports whether an index file in dir belongs to this repository. A hook passes its variables on even when it
// changes to another repository, and a sandbox can write to any other directory of the checkout.
func (x HostIndex) mayBeIn(dir string) bool {
	if dir == x.repo.GitDir {
		return true
	}
	return dir != "" && x.repo.Path == "." && !isInCheckout(x.repo.Checkout, dir) && !fsutil.IsGitDir(dir)
}

// LacksHookIndex reports whether this process runs in a hook of a commit in this repository that has yet to be made,
// and the sandbox has not received what is staged for it.
func (p Private) LacksHookIndex(ctx context.Context) bool {
	if !InCommitHook() {
		return false
	}
	workingDir, _ := fsutil.Resolve(".")
	if _, isInside := fsutil.Within(p.repo.Top(), workingDir); !isInside {
		return false
	}
	index := p.repo.Index()
	given, err := index.read(ctx)
	received := gitdir.ReadFile(p.repo.Baseline().dir(), "index")
	if err == nil && gitdir.SameIndex(given.data, []byte(received), p.repo.HashSize) {
		return false
	}
	git := p.repo.git().WithEnv(indexFileVariable + "=" + index.path())
	_, err = git.Run(ctx, "diff-index", "--cached", "--quiet", "HEAD", "--")
	return err != nil
}

// MessagePaths maps the host's path of each file in which git hands a commit message to a hook to that file's path
// in the private directory, which the sandbox has at sandboxDir. It is empty unless git started this process.
func (p Private) MessagePaths(sandboxDir string) map[string]string {
	if !startedByGit() {
		return nil
	}
	paths := map[string]string{}
	for _, name := range []string{gitdir.CommitMessageFile, gitdir.PatchMessageFile, "MERGE_MSG", "SQUASH_MSG"} {
		paths[filepath.ToSlash(filepath.Join(p.repo.GitDir, name))] = sandboxDir + "/" + name
	}
	return paths
}

// readCallersState adds the commit message and the unfinished operation of the git that started this process.
func (r *Repo) readCallersState(state *gitdir.State) {
	if !startedByGit() {
		return
	}
	if fsutil.Exists(filepath.Join(r.GitDir, gitdir.CommitMessageFile)) {
		state.CommitMessage = new(gitdir.ReadFile(r.GitDir, gitdir.CommitMessageFile))
	}
	if files := gitdir.CopyOperation(r.GitDir); len(files) > 0 {
		state.SequencerFiles = files
	}
}

// importMessages hands the commit messages that the sandbox has edited back to the git that waits for them.
func (im *importer) importMessages() {
	if !startedByGit() {
		return
	}
	edited := im.changes.sandbox.Messages()
	for name, before := range im.changes.base.Messages() {
		after, exists := edited[name]
		current := gitdir.ReadFile(im.repo.GitDir, name)
		switch {
		case !exists, after == before, after == current, !fsutil.Exists(filepath.Join(im.repo.GitDir, name)):
		case current != before:
			im.report.notef("the sandbox's changes to %s were not synced, because it changed on the host too", name)
		default:
			im.report.addError(gitdir.WriteFile(im.repo.GitDir, name, after))
		}
	}
}

// staysWithinOperation reports whether the sandbox was started by the host's unfinished operation, and has left its
// steps and its branch alone. The operation then expects staged changes and commits, as it does from any hook.
func (c *changes) staysWithinOperation() bool {
	return startedByGit() && c.base.HasCopiedOperation() && c.sandbox.SameOperation(c.base) &&
		c.sandbox.Head.Branch == c.base.Head.Branch
}
