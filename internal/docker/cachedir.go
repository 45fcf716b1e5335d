package docker

import (
	"crypto/sha256"
	"encoding/hex"
	"path/filepath"
	"strings"
)

// cacheDir is Options.Dir. Its methods give the paths of everything that the provider stores there.
type cacheDir string

// lockFile is the lock that lets only one process at a time do the named job.
func (d cacheDir) lockFile(job string) string { return filepath.Join(string(d), job+".lock") }

// imageFiles is the file that holds the imageFiles of an image.
func (d cacheDir) imageFiles(imageID string) string {
	digest := filepath.Base(strings.TrimPrefix(imageID, "sha256:"))
	return filepath.Join(string(d), "images", digest+".json")
}

// assumptions is the file that holds the assumptions for an image's name on the engine at an address.
func (d cacheDir) assumptions(address, name string) string {
	sum := sha256.Sum256([]byte(address + "\x00" + name))
	return filepath.Join(string(d), "assumptions", hex.EncodeToString(sum[:12])+".json")
}

// supportDir is the support directory whose content has the given digest.
func (d cacheDir) supportDir(digest string) string {
	return filepath.Join(string(d), "support", digest)
}

// uploadMarker is an empty file that records that a support directory has been uploaded to a volume.
func (d cacheDir) uploadMarker(name string) string { return filepath.Join(string(d), "staged", name) }
