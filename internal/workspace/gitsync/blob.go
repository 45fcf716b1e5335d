package gitsync

import (
	"context"
	"crypto/sha1" //nolint:gosec // git's own name for content
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
)

// BlobID returns the id that some content has in this repository.
func (r *Repo) BlobID(content []byte) string { return blobID(r.HashSize, content) }

// CommittedBlobs returns the ids of the files in the host's HEAD, and in what is being merged into it.
func (r *Repo) CommittedBlobs(ctx context.Context) map[string]bool {
	ids := map[string]bool{}
	for _, commit := range []string{"HEAD", "MERGE_HEAD", "CHERRY_PICK_HEAD"} {
		listing, _ := r.host().Run(ctx, "ls-tree", "-r", "-z", commit) // any of them may be missing
		for _, line := range SplitNUL(listing) {
			if words := strings.Fields(line); len(words) > 2 {
				ids[words[2]] = true
			}
		}
	}
	return ids
}

// IsEmptyBlob reports whether an id is that of an empty file.
func IsEmptyBlob(oid string) bool { return oid == blobID(len(oid)/2, nil) }

func blobID(hashSize int, content []byte) string {
	hash := sha1.New() //nolint:gosec // as above
	if hashSize == sha256.Size {
		hash = sha256.New()
	}
	fmt.Fprintf(hash, "blob %d\x00", len(content))
	hash.Write(content)
	return hex.EncodeToString(hash.Sum(nil))
}
