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

// These come from the specification of Git LFS.
const (
	lfsPointerHeader  = "version https://git-lfs.github.com/spec/v1\n"
	maxLFSPointerSize = 1024
)

// runLFS acts as git's clean or smudge filter in an image that has no git-lfs. Without a filter, every LFS
// file would show as modified, and its content would be committed. gitDir is the sandbox's private git directory.
func runLFS(gitDir, direction string, stdin io.Reader, stdout io.Writer) error {
	store := newLFSStore(gitDir)
	input := bufio.NewReaderSize(stdin, transferBufferSize)
	peeked, _ := input.Peek(maxLFSPointerSize)
	head := string(peeked)
	isPointer := len(head) < maxLFSPointerSize && strings.HasPrefix(head, lfsPointerHeader)
	switch {
	case direction == "clean" && !isPointer && head != "":
		return store.clean(input, stdout)
	case direction == "smudge" && isPointer:
		return store.smudge(head, stdout)
	default:
		_, err := io.Copy(stdout, input)
		return err
	}
}

// lfsStore holds the directories of LFS objects.
type lfsStore struct {
	// privateDir is where new objects are written.
	privateDir string
	// searchDirs holds privateDir, and then the host's directory if there is one.
	searchDirs []string
}

// newLFSStore finds the host's objects beside the first alternate of gitDir, which is where git-lfs looks too.
func newLFSStore(gitDir string) lfsStore {
	privateDir := filepath.Join(gitDir, "lfs/objects")
	store := lfsStore{privateDir: privateDir, searchDirs: []string{privateDir}}
	if alternates, err := os.ReadFile(filepath.Join(gitDir, "objects/info/alternates")); err == nil {
		first, _, _ := strings.Cut(string(alternates), "\n")
		store.searchDirs = append(store.searchDirs, filepath.Join(first, "../lfs/objects"))
	}
	return store
}

func lfsObjectPath(dir, oid string) string { return filepath.Join(dir, oid[:2], oid[2:4], oid) }

// open opens an object, and reports whether the store has it.
func (s lfsStore) open(oid string) (*os.File, bool) {
	if len(oid) != hex.EncodedLen(sha256.Size) {
		return nil, false
	}
	for _, dir := range s.searchDirs {
		if file, err := os.Open(lfsObjectPath(dir, oid)); err == nil {
			return file, true
		}
	}
	return nil, false
}

// smudge writes the object that a pointer names. If the object is missing,
// it writes the pointer itself, as git-lfs does when it skips a download.
func (s lfsStore) smudge(pointer string, output io.Writer) error {
	object, ok := s.open(strings.TrimPrefix(fieldValue(pointer, "oid"), "sha256:"))
	if !ok {
		_, err := io.WriteString(output, pointer)
		return err
	}
	defer object.Close()
	_, err := io.Copy(output, object)
	return err
}

// clean stores content as an object, and writes the pointer to it.
func (s lfsStore) clean(content io.Reader, output io.Writer) error {
	oid, size, err := s.add(content)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(output, "%soid sha256:%s\nsize %d\n", lfsPointerHeader, oid, size)
	return err
}

// add stores content unless the store already has it, and returns its id and size.
func (s lfsStore) add(content io.Reader) (oid string, size int64, err error) {
	_ = os.MkdirAll(s.privateDir, 0o755) // If this fails, so does CreateTemp.
	temp, err := os.CreateTemp(s.privateDir, "incoming")
	if errors.Is(err, syscall.EROFS) {
		// When git is read-only, the object cannot be stored, and no commit can come to need it.
		return hashLFSObject(content)
	}
	if err != nil {
		return "", 0, err
	}
	defer os.Remove(temp.Name())
	oid, size, hashErr := hashLFSObject(io.TeeReader(content, temp))
	closeErr := temp.Close()
	if err := errors.Join(hashErr, closeErr); err != nil {
		return "", 0, err
	}
	return oid, size, s.moveIntoPlace(temp.Name(), oid)
}

// moveIntoPlace renames a file to the path of its object, unless the store already has that object.
func (s lfsStore) moveIntoPlace(file, oid string) error {
	if existing, ok := s.open(oid); ok {
		return existing.Close()
	}
	path := lfsObjectPath(s.privateDir, oid)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.Rename(file, path)
}

func hashLFSObject(content io.Reader) (oid string, size int64, err error) {
	hash := sha256.New()
	size, err = io.Copy(hash, content)
	return hex.EncodeToString(hash.Sum(nil)), size, err
}
