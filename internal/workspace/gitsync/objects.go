package gitsync

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// Objects is the object store of the host's repository.
type Objects struct{ repo *Repo }

// Objects returns the host's object store.
func (r *Repo) Objects() Objects { return Objects{repo: r} }

// Dirs returns the repository's own object directory, followed by its alternates.
func (o Objects) Dirs() []string {
	const maxSearched = 32
	dirs := []string{o.dir()}
	for i := 0; i < min(len(dirs), maxSearched); i++ {
		for line := range strings.Lines(gitdir.ReadFile(dirs[i], "info/alternates")) {
			alternate := resolveFrom(dirs[i], strings.TrimRight(line, "\r\n"))
			if isObjectDir(alternate) && !slices.Contains(dirs, alternate) {
				dirs = append(dirs, alternate)
			}
		}
	}
	return dirs
}

func (o Objects) dir() string { return resolveFrom(o.repo.CommonDir, "objects") }

// LFSDir returns the directory in which the repository keeps the content of LFS files, or "" if there is none.
func (o Objects) LFSDir() string {
	if dir := resolveFrom(o.repo.CommonDir, "lfs/objects"); isObjectDir(dir) {
		return dir
	}
	return ""
}

func isObjectDir(dir string) bool { return filepath.Base(dir) == "objects" && fsutil.IsDir(dir) }

// BlobID returns the object ID that a file with the given content has in this repository.
func (o Objects) BlobID(content []byte) string { return gitdir.BlobID(o.repo.HashSize, content) }

// IsEmptyBlob reports whether oid is the object ID of an empty file.
func IsEmptyBlob(oid string) bool { return oid == gitdir.BlobID(len(oid)/2, nil) }

// CommittedBlobs returns the object IDs of the files in the host's HEAD, and in a commit that is being merged into it.
func (o Objects) CommittedBlobs(ctx context.Context) map[string]bool {
	oids := map[string]bool{}
	for _, commit := range []string{"HEAD", "MERGE_HEAD", "CHERRY_PICK_HEAD"} {
		// Any of these commits may be missing, which is not an error.
		listing, _ := o.repo.git().Run(ctx, "ls-tree", "-r", "-z", commit)
		for _, line := range SplitNUL(listing) {
			if fields := strings.Fields(line); len(fields) > 2 {
				oids[fields[2]] = true
			}
		}
	}
	return oids
}

// AddedFile is an object that a range of commits adds, with one of the paths that it has there.
type AddedFile struct {
	Path, ID string
	// IsNew means that the path does not exist in the commit at which the range starts.
	IsNew bool
}

// AddedFiles lists what the commits after start and up to tip add, even if a later one deletes it. An empty start means
// the beginning of history. Objects that are reachable from the published commits are left out.
func (o Objects) AddedFiles(ctx context.Context, start, tip string, published []string) ([]AddedFile, error) {
	if !gitdir.IsOID(tip) {
		return nil, errors.New("the sandbox did not report a valid commit")
	}
	revisions := []string{tip}
	for _, commit := range published {
		revisions = append(revisions, "^"+commit)
	}
	existedAtStart := map[string]bool{}
	if start != "" {
		listing, err := o.repo.git().Run(ctx, "ls-tree", "-r", "-t", "-z", "--name-only", start)
		if err != nil {
			return nil, err
		}
		for _, name := range SplitNUL(listing) {
			existedAtStart[name] = true
		}
		revisions = append(revisions, "^"+start)
	}

	listing, err := o.repo.git().RunWithInput(ctx, joinLines(revisions),
		"rev-list", "--objects", "--missing=allow-promisor", "--stdin")
	if err != nil {
		return nil, err
	}
	var files []AddedFile
	for line := range strings.SplitSeq(listing, "\n") {
		if oid, name, _ := strings.Cut(line, " "); name != "" {
			files = append(files, AddedFile{Path: name, ID: oid, IsNew: !existedAtStart[name]})
		}
	}
	return files, nil
}
