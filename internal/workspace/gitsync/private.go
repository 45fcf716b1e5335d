package gitsync

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"parallel-cc/internal/workspace/gitsync/gitconfig"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// PrivateDirOptions holds what a private directory depends on besides the repository.
type PrivateDirOptions struct {
	Identity Identity
	// SandboxDir is the path of the private directory in the sandbox.
	SandboxDir string
	// Alternates holds the path in the sandbox of each of the repository's Objects.Dirs.
	Alternates []string
	// LFSFilter is the filter command for LFS files, to which "clean" or "smudge" is appended.
	LFSFilter string
	// CleanFilter is the command that replaces the host's other filters, to which a file's name is appended.
	CleanFilter string
	// Hidden holds the paths that are hidden from the sandbox. Git must ignore them, or it would see empty files.
	Hidden []string
	// Absent holds the tracked paths that are left out of the sandbox.
	Absent []string
}

// initialFiles holds the files of a new baseline and of a new private directory, except for the index.
type initialFiles struct{ baseline, private gitdir.Files }

// Private is the git directory that a sandbox gets in place of the host's.
type Private struct{ repo *Repo }

// Private returns the sandbox's private directory.
func (r *Repo) Private() Private { return Private{repo: r} }

// Write writes the private directory and its baseline from the host's current state.
func (p Private) Write(ctx context.Context, setup PrivateDirOptions) error {
	host, err := p.repo.readHostState(ctx)
	if err != nil {
		return err
	}
	if err := p.repo.Index().markAbsent(ctx, setup.Absent); err != nil {
		return err
	}
	p.repo.Hidden = setup.Hidden
	p.repo.LFSFilter = setup.LFSFilter
	p.repo.CleanFilter = setup.CleanFilter
	builder := privateDirBuilder{repo: p.repo, host: host, setup: setup}
	p.repo.initial = builder.build(ctx)
	return p.writeInitialFiles()
}

func (p Private) writeInitialFiles() error {
	// Creating a file takes a tenth of a millisecond, so the two halves are written at the same time.
	baselineErr := make(chan error, 1)
	go func() { baselineErr <- p.writeInitialBaseline() }()
	privateErr := p.writeInitialPrivateDir()
	return errors.Join(<-baselineErr, privateErr)
}

// writeInitialBaseline writes the files that only the host reads.
func (p Private) writeInitialBaseline() error {
	p.repo.objectsRetained = retainObjects(p.repo.Objects().dir(), p.repo.Objects().retainedDir())
	return errors.Join(
		p.repo.initial.baseline.Write(p.repo.Baseline().dir()),
		p.repo.index.writeTo(p.repo.Baseline().dir()),
		gitdir.WriteFile(p.repo.Dir, syncedConfigFile, p.syncedConfig().String()),
		gitdir.WriteFile(p.repo.Dir, syncedRulesFile, hashRules(p.repo.initial.private)),
	)
}

func (p Private) writeInitialPrivateDir() error {
	errs := []error{p.repo.initial.private.Write(p.repo.PrivateDir()), p.repo.index.writeTo(p.repo.PrivateDir())}
	for _, dir := range []string{"refs/heads", "refs/tags", "objects/pack", "hooks", "info"} {
		errs = append(errs, os.MkdirAll(filepath.Join(p.repo.PrivateDir(), dir), 0o755))
	}
	return errors.Join(errs...)
}

// Freeze makes git refuse changes by means of lock files, for a copied workspace, which has no read-only mount. A
// command can remove the locks, so the repository becomes importable again, and such work is not lost.
func (p Private) Freeze() error {
	locks := gitdir.Files{"index.lock": "", "HEAD.lock": ""}
	maps.Copy(p.repo.initial.private, locks)
	p.repo.ReadOnlyReason = ""
	return locks.Write(p.repo.PrivateDir())
}

// Tracked returns the paths in the sandbox's index, as far as that can be read.
func (p Private) Tracked() []string {
	sandbox, _ := gitdir.ReadState(p.repo.PrivateDir())
	if sandbox == nil {
		return nil
	}
	return gitdir.IndexPaths(sandbox.Index, p.repo.HashSize, false)
}

// Excludes returns the ignore rules with which the private directory was created, apart from the .gitignore files.
func (p Private) Excludes() string { return p.repo.initial.private["info/exclude"] }

// privateDirBuilder computes the files of a new private directory.
type privateDirBuilder struct {
	repo  *Repo
	host  *hostState
	setup PrivateDirOptions
}

func (b privateDirBuilder) build(ctx context.Context) initialFiles {
	baseline := b.stateFiles(ctx)
	private := maps.Clone(baseline)
	private["config"] = b.config().String()
	private["objects/info/alternates"] = joinLines(b.setup.Alternates)
	maps.Copy(private, b.optionalFiles())
	for name, target := range b.host.symbolicRefs {
		private[name] = "ref: " + target + "\n"
	}
	maps.Copy(private, b.worktreeStubs())
	return initialFiles{baseline: baseline, private: private}
}

// stateFiles returns the files that an import compares, which the baseline has too.
func (b privateDirBuilder) stateFiles(ctx context.Context) gitdir.Files {
	state := b.host.State
	state.Refs = maps.Clone(state.Refs)
	maps.DeleteFunc(state.Refs, func(name, _ string) bool { return gitdir.IsPerWorktree(name) })
	state.SequencerFiles = pausedOperation{dir: b.repo.PausedDir}.resume(state.Head)
	b.repo.readCallersState(&state)
	files := state.Files()
	files["logs/HEAD"] = b.repo.sharedReflog(ctx)
	return files
}

func (b privateDirBuilder) config() gitconfig.Config {
	// Git's background maintenance would be killed when the command ends.
	noMaintenance := gitconfig.Config{{Key: "gc.auto", Value: "0"}, {Key: "maintenance.auto", Value: "false"}}
	return slices.Concat(
		b.repo.config.FormatSettings(),
		sandboxConfig(b.repo.config, b.setup.Identity),
		b.repo.Filters().sandboxSettings(),
		noMaintenance,
		b.repo.Rules().sandboxSettings(b.setup.SandboxDir),
	)
}

// optionalFiles returns the files that the private directory has only if the host has content for them.
func (b privateDirBuilder) optionalFiles() gitdir.Files {
	files := b.repo.Rules().privateFiles()
	files["shallow"] = gitdir.ReadFile(b.repo.CommonDir, "shallow")
	files["info/sparse-checkout"] = gitdir.ReadFile(b.repo.GitDir, "info/sparse-checkout")
	maps.DeleteFunc(files, func(_, content string) bool { return content == "" })
	return files
}

// worktreeStubs returns records of the host's other worktrees. With them, git in the sandbox refuses to switch to a
// branch that is checked out elsewhere, as the host's git would.
func (b privateDirBuilder) worktreeStubs() gitdir.Files {
	files := gitdir.Files{}
	for i, branch := range sortedKeys(b.host.checkedOutIn) {
		// A kept sandbox may outlast a rebase or a bisect, so that branch gets no stub. The import checks it again.
		if b.host.busy[branch] != "" {
			continue
		}
		dir := "worktrees/host-" + strconv.Itoa(i) + "/"
		files[dir+"HEAD"] = "ref: " + branch + "\n"
		files[dir+"commondir"] = "../..\n"
		files[dir+"gitdir"] = b.host.checkedOutIn[branch] + "/.git\n"
		files[dir+"locked"] = "it is on the host\n"
	}
	return files
}
