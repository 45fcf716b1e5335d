package gitsync

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"parallel-cc/internal/fsutil"
)

// incoming is where git works on a pack, since it abandons its temporary files
// when it fails or is ended. It is one session's, and `git gc` knows its prefix.
func (m *merger) incoming() string {
	return filepath.Join(m.ObjectDirs()[0], fmt.Sprintf("tmp_parallel-cc-%.8s", m.label))
}

// installPack checks a pack, and adds it to the host's objects.
func (m *merger) installPack(ctx context.Context, pack io.Reader) error {
	incoming := m.incoming()
	objects := filepath.Dir(incoming)
	defer func() { _ = fsutil.RemoveAll(incoming) }()
	// Quoted, since the path may hold the separator of a list.
	g := m.Repo.host().With("GIT_OBJECT_DIRECTORY="+incoming, "GIT_ALTERNATE_OBJECT_DIRECTORIES="+quotePath(objects))
	if err := os.Mkdir(incoming, 0o777); err != nil {
		return err
	}
	if err := g.Stream(ctx, pack, nil, "index-pack", "--strict", "--stdin"); err != nil {
		return err
	}
	from, to := filepath.Join(incoming, "pack"), filepath.Join(objects, "pack")
	if !fsutil.Exists(to) { // git has given it the modes of a shared repository
		return os.Rename(from, to)
	}
	for _, pattern := range []string{"*.pack", "*.rev", "*.idx"} { // the index makes it visible
		names, _ := fs.Glob(os.DirFS(from), pattern)
		for _, name := range names {
			// Windows cannot replace one that is in use, and the name is the content's hash.
			if err := os.Rename(filepath.Join(from, name), filepath.Join(to, name)); err != nil && !fsutil.Exists(filepath.Join(to, name)) {
				return err
			}
		}
	}
	return nil
}

func quotePath(path string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(path) + `"`
}
