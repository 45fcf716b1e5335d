package gitsync

import (
	"context"
	"crypto/sha1" //nolint:gosec // the index format's own checksum
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"time"

	"parallel-cc/internal/tunnel"
)

// Dirty returns the files that differ from the index, sorted.
func (r *Repo) Dirty(ctx context.Context) ([]string, error) {
	if len(r.index) == 0 {
		return nil, nil
	}
	g, err := r.Lister()
	if err != nil {
		return nil, err
	}
	listing, err := g.Run(ctx, "diff-files", "--name-only", "-z", "--ignore-submodules")
	return slices.Sorted(slices.Values(SplitNUL(listing))), err
}

// Restamp returns the index for a copy of the work tree, and its time. Each
// file that is not dirty gets the attributes that stamp gives for its copy.
// With ours, git inside would take every file for touched: it would read them
// all, `git diff-index` would call them dirty, and a reset would rewrite them.
func (r *Repo) Restamp(dirty []string, stamp func(path string) (tunnel.Stamp, bool)) ([]byte, time.Time, error) {
	if len(r.index) == 0 {
		return nil, r.indexed, nil
	}
	index := slices.Clone(r.index)
	err := scanIndex(index, r.HashSize, func(e rawEntry) {
		const assumeUnchanged = 0x8000 // git did not look at such a file
		s, sent := stamp(string(e.path))
		if _, isDirty := slices.BinarySearch(dirty, string(e.path)); !sent || isDirty || e.mode == modeGitlink || e.extended != 0 || e.flags&assumeUnchanged != 0 {
			return
		}
		for i, value := range []int64{s.Changed / 1e9, s.Changed % 1e9, s.Modified / 1e9, s.Modified % 1e9, 0, int64(s.Inode), int64(e.mode), s.UID, s.GID, s.Size} {
			binary.BigEndian.PutUint32(e.attributes[4*i:], uint32(value))
		}
	})
	hash, body := sha1.New(), index[:len(index)-r.HashSize] //nolint:gosec // as above
	if r.HashSize == sha256.Size {
		hash = sha256.New()
	}
	hash.Write(body)
	return hash.Sum(body), r.indexed, err
}
