package fsutil

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"unicode"
)

// ErrNotRegular is OpenRegular's error for a link, a pipe or a device.
var ErrNotRegular = errors.New("not a regular file")

// OpenRegular opens a file that a sandbox may have replaced with anything. It
// neither follows a link there, nor waits on a pipe.
func OpenRegular(root *os.Root, name string) (*os.File, fs.FileInfo, error) {
	before, err := root.Lstat(name)
	if err != nil {
		return nil, nil, err
	}
	if !before.Mode().IsRegular() {
		return nil, nil, fmt.Errorf("%s: %w", name, ErrNotRegular)
	}
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s: %w", name, ErrNotRegular)
	}
	if err != nil {
		_ = file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

// ReadRegular reads what OpenRegular opens, if it has at most limit bytes.
func ReadRegular(root *os.Root, name string, limit int64) ([]byte, error) {
	file, info, err := OpenRegular(root, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info.Size() > limit {
		return nil, fmt.Errorf("%s has %d bytes, over the limit of %d", name, info.Size(), limit)
	}
	content := make([]byte, info.Size())
	_, err = io.ReadFull(file, content)
	return content, err
}

// IsGitName reports whether any file system could take a path element for
// ".git": in another letter case, with characters that HFS+ ignores, with the
// trailing dots, spaces and stream names that NTFS drops, or as its short name.
func IsGitName(element string) bool {
	if len(element) < 4 {
		return false
	}
	for name := range strings.SplitSeq(element, `\`) {
		if folded := FoldName(name); folded == ".git" || folded == "git~1" {
			return true
		}
	}
	return false
}

// FoldName reduces a path element to what the most lenient file system compares.
func FoldName(name string) string {
	name, _, _ = strings.Cut(name, ":")
	name = strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII && unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r)) // both, so that the long s becomes s
	}, name)
	return strings.TrimRight(name, ". ")
}

// IsPlainPath reports whether a slash-separated name is relative and clean, and
// so stays below whatever directory it is joined to, links aside.
func IsPlainPath(name string) bool {
	const maxPath = 4096
	if len(name) > maxPath || strings.ContainsRune(name, 0) || (os.PathSeparator == '\\' && strings.Contains(name, `\`)) {
		return false
	}
	for element := range strings.SplitSeq(name, "/") {
		if element == "" || element == "." || element == ".." {
			return false
		}
	}
	return filepath.IsLocal(name)
}

// GitPrefix returns name up to its first element that IsGitName, or "".
func GitPrefix(name string) string {
	end := 0
	for element := range strings.SplitSeq(name, "/") {
		if end += len(element) + 1; IsGitName(element) {
			return name[:end-1]
		}
	}
	return ""
}

// Below is Within for clean, slash-separated paths.
func Below(dir, name string) (string, bool) {
	switch {
	case name == dir:
		return ".", true
	case dir == ".":
		return name, true
	case len(name) > len(dir) && name[len(dir)] == '/' && name[:len(dir)] == dir:
		return name[len(dir)+1:], true
	}
	return "", false
}
