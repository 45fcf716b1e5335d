package gitsync

import (
	"os"
	"path/filepath"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// A sandbox's commits build on objects of the host, which `git gc` deletes once no ref reaches them. Hard links in the
// session retain those files. Unlike pins, the links need no git process and write nothing into the git directory, so
// every run has them from its start, and a run that is killed keeps them.

// maxRetainedFiles limits the time that creating the links adds to a run.
const maxRetainedFiles = 1000

func (o Objects) retainedDir() string { return filepath.Join(o.repo.Dir, "retained") }

// retainObjects links the files of objectDir into retainedDir, and reports whether it linked them all. It cannot if
// they are too many, or on another file system.
func retainObjects(objectDir, retainedDir string) bool {
	names, ok := listObjectFiles(objectDir)
	if !ok {
		return false
	}
	if err := os.MkdirAll(retainedDir, 0o700); err != nil {
		return false
	}
	for _, name := range names {
		// All links go into one directory, because creating and removing 256 would cost more than the links do.
		link := filepath.Join(retainedDir, strings.Replace(name, "/", "-", 1))
		if err := linkIfMissing(filepath.Join(objectDir, name), link); err != nil {
			return false
		}
	}
	return true
}

// listObjectFiles lists the loose objects and the packs in objectDir. It fails if there are more than maxRetainedFiles.
func listObjectFiles(objectDir string) (names []string, ok bool) {
	dirs, err := os.ReadDir(objectDir)
	if err != nil {
		return nil, false
	}
	for _, dir := range dirs {
		if len(dir.Name()) != 2 && dir.Name() != "pack" {
			continue
		}
		// The error is ignored because git removes a directory that becomes empty.
		entries, _ := os.ReadDir(filepath.Join(objectDir, dir.Name()))
		for _, entry := range entries {
			extension := filepath.Ext(entry.Name())
			if gitdir.IsOID(dir.Name()+entry.Name()) || extension == ".pack" || extension == ".idx" {
				names = append(names, dir.Name()+"/"+entry.Name())
			}
		}
		if len(names) > maxRetainedFiles {
			return nil, false
		}
	}
	return names, true
}

// restoreRetained links into targetDir the retained files that have since been deleted from objectDir.
func restoreRetained(objectDir, retainedDir, targetDir string) error {
	entries, _ := os.ReadDir(retainedDir) // A run may have retained nothing.
	for _, entry := range entries {
		name := strings.Replace(entry.Name(), "-", "/", 1)
		if fsutil.Exists(filepath.Join(objectDir, name)) {
			continue
		}
		link := filepath.Join(targetDir, name)
		if err := os.MkdirAll(filepath.Dir(link), 0o700); err != nil {
			return err
		}
		if err := linkIfMissing(filepath.Join(retainedDir, entry.Name()), link); err != nil {
			return err
		}
	}
	return nil
}
