package workspace

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/hide"
	"parallel-cc/internal/workspace/pathutil"
	"parallel-cc/internal/workspace/pattern"
)

// maxSecretSize limits the size of the secret files that SecretFilter.BlobIDs hashes.
const maxSecretSize = 16 << 20

// SecretFilter recognises the untracked files that parallel-cc must never commit: secrets and hidden files. It ignores
// --show, because showing a secret to a sandbox is not permission to publish the secret.
type SecretFilter struct {
	record  *Record
	hide    pattern.List
	secrets hide.Secrets
}

// NewSecretFilter returns the filter for the record's current rules.
func NewSecretFilter(record *Record) SecretFilter {
	return SecretFilter{
		record:  record,
		hide:    pattern.Compile(record.Rules.Hide...),
		secrets: hide.Secrets{EnvFiles: record.Rules.EnvFiles},
	}
}

// Match reports whether a file, relative to the checkout, must not be committed.
func (f SecretFilter) Match(name string) bool {
	return f.isHidden(name) || f.hide.MatchFile(name) || f.secrets.MatchFile(name)
}

func (f SecretFilter) isHidden(name string) bool {
	return pathutil.WithinAny(f.record.visibility.hidden, name)
}

// BlobIDs returns the git object ids of the secrets that the sandbox can read, whether or not git ignores them. The ids
// identify a secret that was copied to another name. Content that is already committed is left out, such as a .env
// that still equals its example file. The workspace must have a repository.
func (f SecretFilter) BlobIDs(ctx context.Context) (map[string]bool, error) {
	r := f.record
	ids := map[string]bool{}
	if r.Copy && len(r.Rules.Show) == 0 {
		return ids, nil // The copy was given no secret.
	}
	root, err := os.OpenRoot(r.Checkout)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	repo := r.Repos[0]
	err = filepath.WalkDir(r.Checkout, func(file string, entry fs.DirEntry, walkErr error) error {
		name, _ := fsutil.Within(r.Checkout, file)
		switch {
		case walkErr != nil || name == ".":
			return ctx.Err() // A sandbox cannot read an unreadable directory either.
		case entry.Name() == ".git", f.isHidden(name), file == r.Rules.StateDir:
			return pathutil.Skip(entry)
		case entry.IsDir() && pathutil.IsDependencyDir(file):
			return fs.SkipDir
		case entry.IsDir() || !f.Match(name):
			return ctx.Err()
		}
		if target, ok := resolveInCheckout(r.Checkout, name); ok {
			name = target
		}
		content, _ := fsutil.ReadRegular(root, name, maxSecretSize)
		if len(content) > 0 {
			ids[repo.Objects().BlobID(content)] = true
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(ids) > 0 {
		for id := range repo.Objects().CommittedBlobs(ctx) {
			delete(ids, id)
		}
	}
	return ids, nil
}
