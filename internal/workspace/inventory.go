package workspace

import (
	"context"
	"io/fs"
	"path/filepath"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/pathutil"
	"parallel-cc/internal/workspace/transfer"
)

// Inventory lists everything that the collected changes of a copy would do to the host. It is made from the same list
// that Apply carries out, so nothing can be applied that is not in it. The name of a directory ends in a slash.
type Inventory struct {
	Created, Changed, Deleted []string
	Risky                     RiskyFiles
	Git                       GitChanges
	// OnlyInGit holds the paths that have new content in a commit or in the index, but not as files.
	OnlyInGit []string
	// GitControl holds the hooks, settings and git directories that an audited command wrote. They are never applied.
	GitControl []string
}

// Inventory lists the collected changes of a copy, whether or not git ignores them.
func (p Pending) Inventory(ctx context.Context) (Inventory, error) {
	r := p.record
	changes, err := r.collectedChanges()
	if err != nil {
		return Inventory{}, err
	}
	loadRepos(ctx, r)
	inventory := Inventory{Git: p.previewGit(ctx)}
	isChanged := map[string]bool{}
	for _, change := range changes.Leaves() {
		inventory.add(r, change)
		isChanged[string(change.Path)] = true
	}
	for _, name := range inventory.Git.Written {
		if !isChanged[name] {
			inventory.OnlyInGit = append(inventory.OnlyInGit, name)
		}
	}
	gitControl, _ := transfer.LoadChanges(r.storage.gitControlChangesFile()) // Only an audited run has this list.
	for _, change := range gitControl {
		inventory.GitControl = append(inventory.GitControl, string(change.Path))
	}
	inventory.Risky, err = findRisky(r, changes, inventory.Git.Written)
	return inventory, err
}

func (i *Inventory) add(r *Record, change transfer.Change) {
	name := string(change.Path)
	if change.IsDir() {
		name += "/"
	}
	switch {
	case change.New.Kind == "":
		i.Deleted = append(i.Deleted, name)
	// A file that the copy was not given, such as .env, is new only in the sandbox.
	case change.Old.Kind != "" || fsutil.Exists(r.hostPath(name)):
		i.Changed = append(i.Changed, name)
	default:
		i.Created = append(i.Created, name)
	}
}

// Ignored returns which of an Inventory's names the host's git ignores. The sandbox's ignore rules do not count.
func (p Pending) Ignored(ctx context.Context, names []string) map[string]bool {
	return findIgnored(ctx, p.record, names)
}

// IsDependencyDir reports whether a directory of the checkout holds installed packages.
func (r *Record) IsDependencyDir(name string) bool { return pathutil.IsDependencyDir(r.hostPath(name)) }

// SecretFiles returns the checkout's secret and hidden files, divided by whether a copy was given them. mounted holds
// the resolved host paths that the sandbox can also read through mounts.
func SecretFiles(ctx context.Context, r *Record, mounted []string) (withheld, readable []string, err error) {
	manifest, err := transfer.LoadManifest(r.storage.manifestFile())
	if err != nil {
		return nil, nil, err
	}
	filter := NewSecretFilter(r)
	err = filepath.WalkDir(r.Checkout, func(file string, entry fs.DirEntry, walkErr error) error {
		name, _ := fsutil.Within(r.Checkout, file)
		switch {
		case walkErr != nil || name == ".":
			return ctx.Err()
		case entry.Name() == ".git", file == r.Rules.StateDir, entry.IsDir() && pathutil.IsDependencyDir(file):
			return pathutil.Skip(entry)
		case entry.IsDir() || !filter.Match(name):
			return ctx.Err()
		case manifest[name] != nil || isBelowAny(mounted, file):
			readable = append(readable, name)
		default:
			withheld = append(withheld, name)
		}
		return nil
	})
	return withheld, readable, err
}

func isBelowAny(dirs []string, file string) bool {
	for _, dir := range dirs {
		if _, inside := fsutil.Within(dir, file); inside {
			return true
		}
	}
	return false
}
