package gitsync

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
)

// Nested is a repository that a sandbox made. Like a private directory it is only
// read as data: git runs in a neutral repository, which gets its objects and refs.
type Nested struct {
	dir   string
	state *state
	// config is searched as text, and never given to git.
	config string
	// tables lists the files of the reftable format, whose refs we cannot read.
	tables string
}

// ReadNested reads the refs of the git directory at dir.
func ReadNested(dir string) (*Nested, error) {
	s, err := readState(dir)
	if err != nil {
		return nil, err
	}
	return &Nested{dir: dir, state: s, config: readIn(dir, "config"), tables: readIn(dir, "reftable/tables.list")}, nil
}

// tips returns the refs for a bundle. What is on no branch gets one, since a clone takes only branches and tags.
func (n *Nested) tips() map[string]string {
	tips := map[string]string{}
	for name, oid := range n.state.refs {
		if number, isWorktree := strings.CutPrefix(name, worktreeHeads); isWorktree {
			name = "refs/heads/sandbox-worktree-" + number
		}
		tips[name] = oid
	}
	for i, stash := range n.state.stashes {
		tips[fmt.Sprint("refs/heads/sandbox-stash-", i)] = stash.to
	}
	if head := n.state.head; head.branch == "" && head.commit != "" {
		tips["refs/heads/sandbox-head"] = head.commit
	}
	return tips
}

// Digest changes whenever the refs do. It is "" for a repository without any.
func (n *Nested) Digest() string {
	tips := n.tips()
	if len(tips) == 0 && n.tables == "" {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, tips, n.tables))) // a map is printed sorted
}

// BundleKind says what a bundle holds.
type BundleKind int

const (
	// NoBundle means that no commit would be lost with the repository.
	NoBundle BundleKind = iota
	// WholeBundle can be cloned.
	WholeBundle
	// ThinBundle is of a shallow or partial clone, and can be fetched into a clone of the same remote.
	ThinBundle
)

// BundleRequest is what Bundle needs.
type BundleRequest struct {
	Checkout string
	// Scratch is a directory that Bundle makes and deletes, and File the bundle.
	Scratch, File string
	// Repos and Siblings are what the repository may borrow objects from. Siblings are git directories of the sandbox.
	Repos    []*Repo
	Siblings []string
}

// Bundle writes the repository's commits to a file, unless its remotes have them all.
func (n *Nested) Bundle(ctx context.Context, request BundleRequest) (BundleKind, error) {
	defer func() { _ = fsutil.RemoveAll(request.Scratch) }()
	g, err := n.rebuild(ctx, request)
	if err != nil {
		return NoBundle, err
	}
	unpublished, err := g.Run(ctx, slices.Concat([]string{"rev-list", "--max-count=1", "--all", "--not"}, n.published())...)
	if unpublished == "" || err != nil {
		return NoBundle, err
	}
	write := func(excluded ...string) error {
		return fsutil.WriteStream(request.File, 0o600, func(file io.Writer) error {
			return g.Stream(ctx, nil, file, slices.Concat([]string{"bundle", "create", "-", "--all", "--not"}, excluded)...)
		})
	}
	if boundary := n.shallowBoundary(); len(boundary) > 0 {
		return ThinBundle, write(boundary...)
	}
	if err := write(); err == nil || !n.hasSetting("promisor", "true") {
		return WholeBundle, err
	}
	return ThinBundle, write("--remotes") // a partial clone lacks the files of older commits
}

// published returns, as arguments of rev-list, the commits that outlast the sandbox elsewhere.
func (n *Nested) published() []string {
	revisions := n.shallowBoundary()
	urls := n.settings("url")
	if len(urls) == 0 || slices.ContainsFunc(urls, isLocalURL) {
		return revisions
	}
	revisions = append(revisions, "--remotes")
	// A clone's tags may lead to commits on no branch. They are the remote's if no commit was made here.
	madeCommits := slices.ContainsFunc(n.state.journal, func(e logEntry) bool {
		return e.message != "" && !strings.HasPrefix(e.message, "clone: ") && !strings.HasPrefix(e.message, "checkout: ")
	})
	if len(n.state.journal) > 0 && !madeCommits {
		revisions = append(revisions, "--tags")
	}
	return revisions
}

// isLocalURL reports whether a remote is a path, which goes with the sandbox too.
func isLocalURL(url string) bool {
	host, _, hasColon := strings.Cut(url, ":")
	return !hasColon || host == "file" || strings.Contains(host, "/")
}

func (n *Nested) shallowBoundary() []string {
	return slices.DeleteFunc(strings.Fields(readIn(n.dir, "shallow")), func(oid string) bool { return !isOID(oid) })
}

// settings returns the values of a key, in any section.
func (n *Nested) settings(key string) []string {
	var values []string
	for _, match := range regexp.MustCompile(`(?im)^\s*`+key+`\s*=\s*(\S+)`).FindAllStringSubmatch(n.config, -1) {
		values = append(values, match[1])
	}
	return values
}

func (n *Nested) hasSetting(key, value string) bool { return slices.Contains(n.settings(key), value) }

// rebuild makes a neutral repository with the objects and the refs.
func (n *Nested) rebuild(ctx context.Context, request BundleRequest) (Git, error) {
	settings, hashSize := "", 20
	if n.hasSetting("objectformat", "sha256") {
		settings, hashSize = "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n", sha256.Size
	}
	if err := fsutil.RemoveAll(request.Scratch); err != nil {
		return Git{}, err
	}
	g, err := newNeutral(request.Checkout, request.Scratch, settings, nil)
	if err != nil {
		return g, err
	}
	if err := copyObjects(ctx, g, n.dir); err != nil {
		return g, err
	}
	if boundary := n.shallowBoundary(); len(boundary) > 0 {
		err = put(g.dir, "shallow", lines(boundary))
	}
	if err != nil {
		return g, err
	}
	tips := n.tips()
	if n.tables != "" {
		tips, err = childlessCommits(ctx, g)
	}
	if err != nil {
		return g, err
	}
	if readIn(n.dir, "objects/info/alternates") != "" {
		err = lendObjects(ctx, g, request, hashSize)
	}
	if err != nil {
		return g, err
	}
	return g, n.writeRefs(ctx, g, tips)
}

// lendObjects stands in for the alternates, whose paths are the sandbox's and are never followed.
func lendObjects(ctx context.Context, g Git, request BundleRequest, hashSize int) error {
	var stores []string
	lenders := slices.Clone(request.Siblings)
	for _, repo := range request.Repos {
		if repo.HashSize == hashSize {
			stores = append(stores, repo.ObjectDirs()[0])
			lenders = append(lenders, repo.Private())
		}
	}
	for _, dir := range lenders {
		_ = copyObjects(ctx, g, dir) // the bundle fails if it needed them
	}
	return put(g.dir, "objects/info/alternates", lines(stores))
}

// copyObjects takes the loose objects and the packs of a git directory, and nothing else.
func copyObjects(ctx context.Context, g Git, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	room := int64(maxBytes)
	return walk(root, "objects", func(name string) error {
		within, base := path.Split(strings.TrimPrefix(name, "objects/"))
		isPack := within == "pack/" && path.Ext(base) == ".pack" && !strings.HasPrefix(base, ".")
		if !isPack && (len(within) != 3 || !isOID(within[:2]+base)) {
			return nil
		}
		file, info, err := fsutil.OpenRegular(root, name)
		if errors.Is(err, os.ErrNotExist) { // git may be packing it
			return nil
		}
		if err != nil {
			return err
		}
		defer file.Close()
		room -= info.Size()
		if room < 0 {
			return fmt.Errorf("the objects are over the limit of %d GiB", maxBytes>>30)
		}
		content := io.LimitReader(file, info.Size())
		if isPack {
			return g.Stream(ctx, content, nil, "index-pack", "--stdin")
		}
		return copyTo(filepath.Join(g.dir, name), content)
	})
}

// childlessCommits returns a branch for each commit that no other one has as a parent.
func childlessCommits(ctx context.Context, g Git) (map[string]string, error) {
	objects, err := g.Run(ctx, "cat-file", "--batch-all-objects", "--batch-check=%(objecttype) %(objectname)")
	if err != nil {
		return nil, err
	}
	var commits []string
	for line := range strings.SplitSeq(objects, "\n") {
		if oid, isCommit := strings.CutPrefix(line, "commit "); isCommit {
			commits = append(commits, oid)
		}
	}
	tips := map[string]string{}
	if len(commits) == 0 {
		return tips, nil
	}
	const prefix = "refs/heads/sandbox-"
	for _, oid := range commits {
		tips[prefix+oid[:12]] = oid
	}
	parents, err := g.Feed(ctx, lines(commits), "log", "--no-walk", "--format=%P", "--stdin")
	for oid := range strings.FieldsSeq(parents) {
		delete(tips, prefix+oid[:12])
	}
	return tips, err
}

// writeRefs leaves out those whose objects do not exist.
func (n *Nested) writeRefs(ctx context.Context, g Git, tips map[string]string) error {
	listing, err := g.Feed(ctx, lines(slices.Collect(maps.Values(tips))), "cat-file", "--batch-check=%(objectname) found")
	if err != nil {
		return err
	}
	found := map[string]bool{}
	for line := range strings.SplitSeq(listing, "\n") {
		oid, exists := strings.CutSuffix(line, " found")
		found[oid] = exists
	}
	var packed []string
	head := "refs/heads/none"
	for _, name := range slices.Sorted(maps.Keys(tips)) {
		if !found[tips[name]] {
			continue
		}
		packed = append(packed, tips[name]+" "+name)
		if name == n.state.head.branch || name == "refs/heads/sandbox-head" || (head == "refs/heads/none" && strings.HasPrefix(name, "refs/heads/")) {
			head = name
		}
	}
	return errors.Join(put(g.dir, "packed-refs", lines(packed)), put(g.dir, "HEAD", "ref: "+head+"\n"))
}
