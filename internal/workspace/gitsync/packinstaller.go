package gitsync

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// packInstaller has the host's git verify packs, and adds them to the host's objects.
type packInstaller struct {
	repo      *Repo
	objectDir string
	// tempDir is where git works on a pack, because it leaves its temporary files behind when it fails or is ended. The
	// directory belongs to one session, and has a prefix that `git gc` cleans up.
	tempDir string
}

func newPackInstaller(repo *Repo, label string) packInstaller {
	objectDir := repo.Objects().dir()
	tempDir := filepath.Join(objectDir, "tmp_parallel-cc-"+shortLabel(label))
	return packInstaller{repo: repo, objectDir: objectDir, tempDir: tempDir}
}

func (p packInstaller) removeTempDir() error { return fsutil.RemoveAll(p.tempDir) }

// installPromisorPack installs a whole pack from the remote of a partial clone, unless the host has it already.
func (p packInstaller) installPromisorPack(ctx context.Context, name string, pack io.Reader) error {
	installed := filepath.Join(p.objectDir, "pack", strings.TrimSuffix(name, ".pack"))
	if fsutil.Exists(installed+".promisor") && fsutil.Exists(installed+".idx") {
		return nil
	}
	return p.install(ctx, pack, true)
}

// install verifies a pack and adds it to the host's objects. A promisor pack gets the marker file that tells git that
// the remote has the objects that the pack leaves out.
func (p packInstaller) install(ctx context.Context, pack io.Reader, isPromisor bool) error {
	if err := p.removeTempDir(); err != nil {
		return err
	}
	if err := os.Mkdir(p.tempDir, 0o777); err != nil {
		return err
	}
	defer func() { _ = p.removeTempDir() }()
	hash, err := p.indexPack(ctx, pack)
	if err != nil {
		return err
	}
	if isPromisor && hash != "" {
		if err := gitdir.WriteFile(p.tempDir, "pack/pack-"+hash+".promisor", ""); err != nil {
			return err
		}
	}
	return movePackFiles(filepath.Join(p.tempDir, "pack"), filepath.Join(p.objectDir, "pack"))
}

// indexPack verifies a pack, stores it in tempDir, and returns its hash.
func (p packInstaller) indexPack(ctx context.Context, pack io.Reader) (string, error) {
	// The alternate is quoted, because its path may contain the separator of a list of paths.
	alternate := `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(p.objectDir) + `"`
	git := p.repo.git().WithEnv("GIT_OBJECT_DIRECTORY="+p.tempDir, "GIT_ALTERNATE_OBJECT_DIRECTORIES="+alternate)
	// Both options check each object. --strict also requires every object that one refers to, which a partial clone may
	// lack. The later check of connectivity covers those, and allows for promised objects.
	check := "--strict"
	if p.repo.config.IsPartialClone() {
		check = "--fsck-objects"
	}
	var output strings.Builder
	if err := git.Stream(ctx, pack, &output, "index-pack", check, "--stdin"); err != nil {
		return "", err
	}
	// Git prints the word "pack" and the hash.
	if fields := strings.Fields(output.String()); len(fields) >= 2 {
		return fields[1], nil
	}
	return "", nil
}

func movePackFiles(fromDir, toDir string) error {
	if !fsutil.Exists(toDir) {
		// The directory itself is moved, because git has given it the permissions that a shared repository needs.
		return os.Rename(fromDir, toDir)
	}
	// The index comes last, because it makes the pack visible to git.
	for _, pattern := range []string{"*.promisor", "*.pack", "*.rev", "*.idx"} {
		names, _ := fs.Glob(os.DirFS(fromDir), pattern)
		for _, name := range names {
			target := filepath.Join(toDir, name)
			// Windows cannot replace a file that is in use. An existing file will do, since its name is its content's
			// hash.
			if err := os.Rename(filepath.Join(fromDir, name), target); err != nil && !fsutil.Exists(target) {
				return err
			}
		}
	}
	return nil
}
