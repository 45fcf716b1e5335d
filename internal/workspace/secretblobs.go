package workspace

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"

	"parallel-cc/internal/fsutil"
)

// SecretBlobs returns the ids that git would give the checkout's secrets, ignored
// or not, by which a copy under another name is known. It leaves out content that
// is committed, such as that of a .env which is still its example.
func (w *Workspace) SecretBlobs(ctx context.Context) (map[string]bool, error) {
	const maxSize = 16 << 20
	ids := map[string]bool{}
	if w.Copy && len(w.options.Show) == 0 { // the sandbox has none of them
		return ids, nil
	}
	root, err := os.OpenRoot(w.Checkout)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	isWithheld, repo := w.Withholder(), w.Repos[0]
	err = filepath.WalkDir(w.Checkout, func(file string, entry fs.DirEntry, walkErr error) error {
		name, _ := fsutil.Within(w.Checkout, file)
		switch {
		case walkErr != nil || name == ".": // what we cannot read, the sandbox cannot
			return ctx.Err()
		case entry.Name() == ".git", anyHolds(w.hidden, name), file == w.options.StateDir, entry.IsDir() && isDependencyDir(file):
			return skip(entry)
		case entry.IsDir() || !isWithheld(name):
			return ctx.Err()
		}
		if target, found := w.linkedFile(name); found {
			name = target
		}
		content, _ := fsutil.ReadRegular(root, name, maxSize)
		if len(content) > 0 {
			ids[repo.BlobID(content)] = true
		}
		return nil
	})
	if len(ids) > 0 {
		for id := range repo.CommittedBlobs(ctx) {
			delete(ids, id)
		}
	}
	return ids, err
}
