package gitsync

import (
	"context"
	"strings"

	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// BlobID returns the object ID that a file with the given content has in this repository.
func (r *Repo) BlobID(content []byte) string { return gitdir.BlobID(r.HashSize, content) }

// IsEmptyBlob reports whether oid is the object ID of an empty file.
func IsEmptyBlob(oid string) bool { return oid == gitdir.BlobID(len(oid)/2, nil) }

// CommittedBlobs returns the object IDs of the files in the host's HEAD, and in a commit that is being merged into it.
func (r *Repo) CommittedBlobs(ctx context.Context) map[string]bool {
	oids := map[string]bool{}
	for _, commit := range []string{"HEAD", "MERGE_HEAD", "CHERRY_PICK_HEAD"} {
		// Any of these commits may be missing, which is not an error.
		listing, _ := r.git().Run(ctx, "ls-tree", "-r", "-z", commit)
		for _, line := range SplitNUL(listing) {
			if fields := strings.Fields(line); len(fields) > 2 {
				oids[fields[2]] = true
			}
		}
	}
	return oids
}
