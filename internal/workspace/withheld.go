package workspace

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path"
	"sync"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/transfer"
)

// markWithheld tells each repository which of the host's files the sandbox was
// not given, so that no commit of the sandbox makes git track one. For a copy it
// must come before the changes are applied.
func (w *Workspace) markWithheld(how Landing) {
	isWithheld := w.withheldFromCopy(how.Ledger)
	for _, repo := range w.Repos {
		repo.Withheld = func(own string) bool {
			name := path.Join(repo.Path, own)
			if !fsutil.Exists(w.hostPath(name)) {
				return false
			}
			if w.Copy {
				return isWithheld(name)
			}
			return anyHolds(w.hidden, name) || anyHolds(repo.Hidden, own)
		}
	}
}

// withheldFromCopy returns a test for a path that exists on the host. It holds
// unless the copy was sent that file, or a sandbox wrote the content that it has now.
// A list that cannot be read only makes it hold more often.
func (w *Workspace) withheldFromCopy(ledgerFile string) func(name string) bool {
	if !w.Copy {
		return nil
	}
	written := map[string]string{}
	changes, _ := transfer.LoadChanges(w.changesFile())
	for _, change := range changes {
		written[string(change.Path)] = change.New.Hash
	}
	load := sync.OnceValues(func() (sent, delivered transfer.Manifest) {
		sent, _ = transfer.LoadManifest(w.manifestFile())
		delivered, _ = transfer.LoadManifest(ledgerFile)
		return sent, delivered
	})
	isPrivate := w.Withholder()
	return func(name string) bool {
		sent, delivered := load()
		if fsutil.IsDir(w.hostPath(name)) {
			return sent[name] == nil && isPrivate(name)
		}
		// A kept copy is not sent a secret again, even one that it created and the user then filled in.
		if sent[name] != nil && !isPrivate(name) {
			return false
		}
		hash := contentHash(w.hostPath(name))
		matches := func(file *transfer.Sent) bool { return file != nil && file.Hash == hash }
		return hash == "" || (written[name] != hash && !matches(sent[name]) && !matches(delivered[name]))
	}
}

// contentHash is the hash that a manifest has for a file or a link, or "" if it cannot be read.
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
