//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"parallel-cc/internal/fsutil"
)

// createFiles writes text files of about 4 KiB below root, a hundred to a directory. The content is always the same.
func createFiles(root string, count int) error {
	random := rand.New(rand.NewPCG(1, 1)) //nolint:gosec // The content must be repeatable, and is no secret.
	for i := range count {
		path := filepath.Join(root, fmt.Sprintf("dir%d/file%d.txt", i/100, i))
		line := fmt.Sprintf("line %d of a source file\n", random.Int32())
		content := strings.Repeat(line, 1+random.IntN(240))
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// ensureRepo returns a packed repository with the given numbers of files and branches, as a directory relative to the
// rig's home. Large repositories are slow to create, so cases that ask for the same number of files share one.
func ensureRepo(r *rig, files, branches int) (string, error) {
	dir := fmt.Sprint("repo", files)
	path := filepath.Join(r.home, dir)
	if fsutil.Exists(path) {
		return dir, nil
	}
	if err := createFiles(path, files); err != nil {
		return "", err
	}
	// The low bigFileThreshold makes git write the files straight into a pack.
	const script = `
		git init -q
		git config maintenance.auto false
		git -c core.bigFileThreshold=1 add .
		git commit -qm files
		seq "$1" | sed "s,.*,create refs/heads/branch& $(git rev-parse HEAD)," | git update-ref --stdin
		git pack-refs --all
		git repack -qd
		sync`
	return dir, r.inDir(dir, r.shell(script, strconv.Itoa(branches))).Run()
}
