package gitsync

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path"
	"path/filepath"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// importLFSFiles copies the content of new LFS files from the private directory to the host's repository.
func importLFSFiles(privateDir, commonDir string) error {
	quota := sizeQuota{what: "the new LFS files"}
	return gitdir.VisitFiles(privateDir, "lfs/objects", func(name string, content io.Reader, size int64) error {
		oid := path.Base(name)
		if len(oid) != 2*sha256.Size || !gitdir.IsOID(oid) {
			return nil
		}
		target := filepath.Join(commonDir, "lfs", "objects", oid[:2], oid[2:4], oid)
		if fsutil.Exists(target) {
			return nil
		}
		if err := quota.add(size); err != nil {
			return err
		}
		return copyIfHashMatches(target, content, oid)
	})
}

// copyIfHashMatches writes content to target if its SHA-256 is wantHash, and otherwise discards it without an error.
func copyIfHashMatches(target string, content io.Reader, wantHash string) error {
	partial := target + ".partial"
	defer os.Remove(partial)
	hash := sha256.New()
	if err := copyToFile(partial, io.TeeReader(content, hash)); err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != wantHash {
		return nil
	}
	return os.Rename(partial, target)
}
