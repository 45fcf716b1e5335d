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

// hasPromisorMark reports whether git inside fetched a pack from the remote of a partial clone.
func (m *merger) hasPromisorMark(pack string) bool {
	return fsutil.Exists(filepath.Join(m.Private(), strings.TrimSuffix(pack, ".pack")+".promisor"))
}

// installFetchedPack installs such a pack whole and with its mark, by which the
// host's git knows that the remote has the objects that it leaves out.
func (m *merger) installFetchedPack(ctx context.Context, name string, pack io.Reader) error {
	installed := filepath.Join(m.ObjectDirs()[0], "pack", strings.TrimSuffix(name, ".pack"))
	if fsutil.Exists(installed+".promisor") && fsutil.Exists(installed+".idx") {
		return nil
	}
	return m.installPack(ctx, pack, true)
}

// installPack checks a pack, and adds it to the host's objects.
func (m *merger) installPack(ctx context.Context, pack io.Reader, isPromisor bool) error {
	incoming := m.incoming()
	if err := fsutil.RemoveAll(incoming); err != nil { // what a kill has left
		return err
	}
	objects := filepath.Dir(incoming)
	defer func() { _ = fsutil.RemoveAll(incoming) }()
	// Quoted, since the path may hold the separator of a list.
	g := m.Repo.host().With("GIT_OBJECT_DIRECTORY="+incoming, "GIT_ALTERNATE_OBJECT_DIRECTORIES="+quotePath(objects))
	if err := os.Mkdir(incoming, 0o777); err != nil {
		return err
	}
	// Both check each object. --strict also demands every object that one links to, which a
	// partial clone may lack. The connectivity check that follows allows for promised ones.
	check := "--strict"
	if m.isPartial() {
		check = "--fsck-objects"
	}
	output := &strings.Builder{}
	if err := g.Stream(ctx, pack, output, "index-pack", check, "--stdin"); err != nil {
		return err
	}
	if words := strings.Fields(output.String()); isPromisor && len(words) >= 2 { // "pack", and its hash
		if err := put(incoming, "pack/pack-"+words[1]+".promisor", ""); err != nil {
			return err
		}
	}
	from, to := filepath.Join(incoming, "pack"), filepath.Join(objects, "pack")
	if !fsutil.Exists(to) { // git has given it the modes of a shared repository
		return os.Rename(from, to)
	}
	for _, pattern := range []string{"*.promisor", "*.pack", "*.rev", "*.idx"} { // the index makes it visible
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
