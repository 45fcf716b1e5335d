package gitsync

import (
	"context"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync/gitconfig"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// BundleKind says what a bundle holds.
type BundleKind int

const (
	// NoBundle means that no commit would be lost with the repository, so nothing was written.
	NoBundle BundleKind = iota
	// WholeBundle holds the whole history, and can be cloned.
	WholeBundle
	// ThinBundle comes from a shallow or partial clone, and can be fetched into a clone of the same remote.
	ThinBundle
)

// BundleRequest holds the arguments of Nested.Bundle.
type BundleRequest struct {
	Checkout string
	// Scratch is a directory that is created and then removed.
	Scratch string
	// File is the bundle to write.
	File string
	// Repos are the host's repositories, from which the nested one may borrow objects.
	Repos []*Repo
	// Siblings are the sandbox's other git directories, from which it may borrow too.
	Siblings []string
}

// Bundle writes the repository's commits to a file, unless its remotes have them all.
func (n *Nested) Bundle(ctx context.Context, request BundleRequest) (BundleKind, error) {
	defer func() { _ = fsutil.RemoveAll(request.Scratch) }()
	b := &bundler{nested: n, request: request}
	if err := b.rebuild(ctx); err != nil {
		return NoBundle, err
	}
	args := append([]string{"rev-list", "--max-count=1", "--all", "--not"}, n.publishedRevisions()...)
	unpublished, err := b.neutral.Run(ctx, args...)
	if err != nil || unpublished == "" {
		return NoBundle, err
	}
	if boundary := n.shallowBoundary(); len(boundary) > 0 {
		return ThinBundle, b.write(ctx, boundary...)
	}
	err = b.write(ctx)
	if err != nil && n.isPartialClone() {
		// A partial clone lacks the files of older commits, so those commits are left out.
		return ThinBundle, b.write(ctx, "--remotes")
	}
	return WholeBundle, err
}

// bundler rebuilds a nested repository as a neutral one, from which git can safely write a bundle.
type bundler struct {
	nested  *Nested
	request BundleRequest
	neutral Git
}

func (b *bundler) write(ctx context.Context, excluded ...string) error {
	args := append([]string{"bundle", "create", "-", "--all", "--not"}, excluded...)
	return fsutil.WriteStream(b.request.File, 0o600, func(file io.Writer) error {
		return b.neutral.Stream(ctx, nil, file, args...)
	})
}

// rebuild creates the neutral repository, with the nested repository's objects and refs.
func (b *bundler) rebuild(ctx context.Context) error {
	if err := b.createNeutral(); err != nil {
		return err
	}
	if err := b.copyObjects(ctx, b.nested.dir); err != nil {
		return err
	}
	if boundary := b.nested.shallowBoundary(); len(boundary) > 0 {
		if err := gitdir.WriteFile(b.neutral.dir, "shallow", joinLines(boundary)); err != nil {
			return err
		}
	}
	// The refs are chosen before objects are borrowed, so that none is made up for another repository's commit.
	refs, err := b.chooseRefs(ctx)
	if err != nil {
		return err
	}
	if gitdir.ReadFile(b.nested.dir, "objects/info/alternates") != "" {
		if err := b.borrowObjects(ctx); err != nil {
			return err
		}
	}
	return b.writeRefs(ctx, refs)
}

func (b *bundler) createNeutral() error {
	if err := fsutil.RemoveAll(b.request.Scratch); err != nil {
		return err
	}
	var config gitconfig.Config
	if b.nested.usesSHA256() {
		config = gitconfig.SHA256Format()
	}
	var err error
	b.neutral, err = newNeutral(b.request.Checkout, b.request.Scratch, config, nil)
	return err
}

// copyObjects copies the loose objects and the packs of a git directory, and nothing else.
func (b *bundler) copyObjects(ctx context.Context, gitDir string) error {
	root, err := os.OpenRoot(gitDir)
	if err != nil {
		return err
	}
	defer root.Close()
	quota := sizeQuota{what: "the objects"}
	copyFile := func(name string, content io.Reader, size int64) error {
		if err := quota.add(size); err != nil {
			return err
		}
		return addObjectFile(ctx, b.neutral, name, content)
	}
	return gitdir.Walk(root, "objects", func(name string) error {
		if !gitdir.IsPackFile(name) && !gitdir.IsLooseObject(name) {
			return nil
		}
		return gitdir.VisitFile(root, name, copyFile)
	})
}

// borrowObjects provides every object that the nested repository's alternates could name. The alternates themselves are
// paths in the sandbox, and are never followed.
func (b *bundler) borrowObjects(ctx context.Context) error {
	var alternates []string
	sandboxDirs := slices.Clone(b.request.Siblings)
	for _, repo := range b.request.Repos {
		if (repo.HashSize == gitdir.SHA256Size) == b.nested.usesSHA256() {
			alternates = append(alternates, repo.Objects().dir())
			sandboxDirs = append(sandboxDirs, repo.PrivateDir())
		}
	}
	for _, gitDir := range sandboxDirs {
		_ = b.copyObjects(ctx, gitDir) // If the objects were needed, writing the bundle fails.
	}
	return gitdir.WriteFile(b.neutral.dir, "objects/info/alternates", joinLines(alternates))
}

func (b *bundler) chooseRefs(ctx context.Context) (map[string]string, error) {
	if b.nested.reftableList != "" {
		return b.branchesForChildlessCommits(ctx)
	}
	return b.nested.bundleRefs(), nil
}

// branchesForChildlessCommits makes up a branch for each commit that is not the parent of another. It replaces refs
// that cannot be read.
func (b *bundler) branchesForChildlessCommits(ctx context.Context) (map[string]string, error) {
	listing, err := b.neutral.Run(ctx, "cat-file", "--batch-all-objects", "--batch-check=%(objecttype) %(objectname)")
	if err != nil {
		return nil, err
	}
	branchFor := func(oid string) string { return bundleBranchPrefix + oid[:12] }
	branches := map[string]string{}
	var commits []string
	for line := range strings.SplitSeq(listing, "\n") {
		if oid, isCommit := strings.CutPrefix(line, "commit "); isCommit {
			commits = append(commits, oid)
			branches[branchFor(oid)] = oid
		}
	}
	if len(commits) == 0 {
		return branches, nil
	}
	parents, err := b.neutral.RunWithInput(ctx, joinLines(commits), "log", "--no-walk", "--format=%P", "--stdin")
	if err != nil {
		return nil, err
	}
	for oid := range strings.FieldsSeq(parents) {
		delete(branches, branchFor(oid))
	}
	return branches, nil
}

// writeRefs writes those refs whose objects exist. HEAD names the nested repository's HEAD, or else the first branch.
func (b *bundler) writeRefs(ctx context.Context, refs map[string]string) error {
	types, err := b.neutral.readObjectTypes(ctx, slices.Collect(maps.Values(refs)))
	if err != nil {
		return err
	}
	var packed []string
	head := placeholderBranch
	for _, name := range sortedKeys(refs) {
		if !types.exists(refs[name]) {
			continue
		}
		packed = append(packed, refs[name]+" "+name)
		isCheckedOut := name == b.nested.state.Head.Branch || name == bundleHeadBranch
		if isCheckedOut || (head == placeholderBranch && gitdir.IsBranch(name)) {
			head = name
		}
	}
	return gitdir.Files{"packed-refs": joinLines(packed), "HEAD": "ref: " + head + "\n"}.Write(b.neutral.dir)
}
