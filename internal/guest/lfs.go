//go:build linux

package main

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// From the specification of Git LFS.
const (
	pointerHeader = "version https://git-lfs.github.com/spec/v1\n"
	maxPointer    = 1024
)

// runLFS is git's clean or smudge filter, for an image that has no git-lfs.
// Without one, every LFS file would show as modified, and be committed whole.
// gitDir is the private git directory; the host's store, if there is one, lies
// beside its first alternate, where git-lfs looks too.
func runLFS(gitDir, direction string) error {
	stores := []string{filepath.Join(gitDir, "lfs/objects")}
	if alternates, err := os.ReadFile(filepath.Join(gitDir, "objects/info/alternates")); err == nil {
		first, _, _ := strings.Cut(string(alternates), "\n")
		stores = append(stores, filepath.Join(first, "../lfs/objects"))
	}
	input := bufio.NewReaderSize(os.Stdin, archiveBuffer)
	start, _ := input.Peek(maxPointer)
	isPointer := len(start) < maxPointer && strings.HasPrefix(string(start), pointerHeader)
	var output io.Reader = input
	if direction == "clean" && !isPointer && len(start) > 0 {
		return clean(input, stores)
	}
	if direction == "smudge" && isPointer {
		// With no content at hand, the pointer stays, as when git-lfs skips a download.
		if content := openLFS(stores, strings.TrimPrefix(field(string(start), "oid"), "sha256:")); content != nil {
			output = content
		}
	}
	_, err := io.Copy(os.Stdout, output)
	return err
}

func lfsPath(store, oid string) string { return filepath.Join(store, oid[:2], oid[2:4], oid) }

func openLFS(stores []string, oid string) *os.File {
	for _, store := range stores {
		if len(oid) != 2*sha256.Size {
			break
		}
		if file, err := os.Open(lfsPath(store, oid)); err == nil {
			return file
		}
	}
	return nil
}

func clean(content io.Reader, stores []string) error {
	hash := sha256.New()
	_ = os.MkdirAll(stores[0], 0o755)
	// With read-only git there is no keeping it, and no commit that needs it.
	kept, err := os.CreateTemp(stores[0], "incoming")
	if err == nil {
		defer os.Remove(kept.Name())
		content = io.TeeReader(content, kept)
	} else if !errors.Is(err, syscall.EROFS) {
		return err
	}
	size, err := io.Copy(hash, content)
	oid := hex.EncodeToString(hash.Sum(nil))
	if err == nil && kept != nil && openLFS(stores, oid) == nil {
		path := lfsPath(stores[0], oid)
		err = errors.Join(kept.Close(), os.MkdirAll(filepath.Dir(path), 0o755), os.Rename(kept.Name(), path))
	}
	if err == nil {
		_, err = fmt.Printf("%soid sha256:%s\nsize %d\n", pointerHeader, oid, size)
	}
	return err
}
