package workspace

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path"
	"sync"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/pathutil"
	"parallel-cc/internal/workspace/transfer"
)

// markWithheldFiles tells each repository which host files the sandbox was not given, so that importing the sandbox's
// commits never makes git track such a file. For a copy, it must run before the collected changes are applied.
func markWithheldFiles(r *Record, ledgerFile string) {
	var copied *copyContents
	if r.Copy {
		copied = newCopyContents(r, ledgerFile)
	}
	for _, repo := range r.Repos {
		repo.Withheld = func(file string) bool {
			name := path.Join(repo.Path, file)
			if !fsutil.Exists(r.hostPath(name)) {
				return false
			}
			if r.Copy {
				return copied.lacks(name)
			}
			return pathutil.WithinAny(r.visibility.hidden, name) || pathutil.WithinAny(repo.Hidden, file)
		}
	}
}

// copyContents knows which files a copy was given, and which files sandboxes wrote. Errors in reading those lists are
// ignored, because a shorter list only makes more files count as withheld.
type copyContents struct {
	record  *Record
	secrets SecretFilter
	// written maps the path of each collected change to the hash of its new content.
	written map[string]string
	// uploaded returns the files that this copy was given.
	uploaded func() transfer.Manifest
	// applied returns the files that earlier runs added to the checkout.
	applied func() transfer.Manifest
}

func newCopyContents(r *Record, ledgerFile string) *copyContents {
	written := map[string]string{}
	changes, _ := r.collectedChanges()
	for _, change := range changes {
		written[string(change.Path)] = change.New.Hash
	}
	return &copyContents{
		record:   r,
		secrets:  NewSecretFilter(r),
		written:  written,
		uploaded: lazyManifest(r.storage.manifestFile()),
		applied:  lazyManifest(ledgerFile),
	}
}

func lazyManifest(file string) func() transfer.Manifest {
	return sync.OnceValue(func() transfer.Manifest {
		manifest, _ := transfer.LoadManifest(file)
		return manifest
	})
}

// lacks reports whether an existing host file is unknown to the copy. A file is known if the copy was given the file,
// or if a sandbox wrote the content that the file has now.
func (c *copyContents) lacks(name string) bool {
	file := c.record.hostPath(name)
	uploaded := c.uploaded()[name]
	if fsutil.IsDir(file) {
		return uploaded == nil && c.secrets.Match(name)
	}
	// A secret in the manifest needs its content compared. A kept copy may have created the file, which the user then
	// filled in, and a secret is never uploaded again.
	if uploaded != nil && !c.secrets.Match(name) {
		return false
	}
	hash := contentHash(file)
	if hash == "" {
		return true
	}
	hasSameContent := func(sent *transfer.Sent) bool { return sent != nil && sent.Hash == hash }
	return c.written[name] != hash && !hasSameContent(uploaded) && !hasSameContent(c.applied()[name])
}

// contentHash returns the hash that a manifest would hold for a file or symbolic link, or "" if it cannot be read.
func contentHash(file string) string {
	hash := sha256.New()
	if target, err := os.Readlink(file); err == nil {
		hash.Write([]byte(target))
		return hex.EncodeToString(hash.Sum(nil))
	}
	if !fsutil.IsRegular(file) {
		return ""
	}
	content, err := os.Open(file)
	if err != nil {
		return ""
	}
	defer content.Close()
	if _, err := io.Copy(hash, content); err != nil {
		return ""
	}
	return hex.EncodeToString(hash.Sum(nil))
}
