//go:build linux && (amd64 || arm64)

package native

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"parallel-cc/internal/fsutil"
)

// imageTree is the host directory that holds an unpacked image. It never changes, but any name in it may be a symbolic
// link that would lead out of it on the host. So its methods take clean paths of the sandbox, and the kernel is never
// left to follow a link.
type imageTree string

// hostPath is safe only for a name that has no link on its way, such as a result of resolve.
func (t imageTree) hostPath(name string) string { return filepath.Join(string(t), name) }

// lstat describes what the image has at a path, and returns nil if it has nothing there.
// A path that goes through a link counts as missing.
func (t imageTree) lstat(name string) fs.FileInfo {
	var info fs.FileInfo
	for _, step := range pathsDownTo(name) {
		if info != nil && !info.IsDir() {
			return nil
		}
		info, _ = os.Lstat(t.hostPath(step))
		if info == nil {
			return nil
		}
	}
	return info
}

func (t imageTree) hasDir(name string) bool {
	info := t.lstat(name)
	return info != nil && info.IsDir()
}

func (t imageTree) hasEmptyDir(name string) bool {
	return t.hasDir(name) && isEmptyDir(t.hostPath(name))
}

func isEmptyDir(dir string) bool {
	file, err := os.Open(dir)
	if err != nil {
		return false
	}
	defer file.Close()
	_, err = file.Readdirnames(1)
	return errors.Is(err, io.EOF)
}

// resolve follows the image's links as the kernel would in a sandbox, where neither an absolute link nor ".." can
// leave the image. The path need not exist.
func (t imageTree) resolve(name string) (string, error) {
	const maxLinks = 40 // This is the kernel's limit.
	resolved := "/"
	rest := name
	for links := 0; rest != ""; {
		var element string
		element, rest, _ = strings.Cut(rest, "/")
		next := path.Join(resolved, element)
		destination, err := os.Readlink(t.hostPath(next))
		if err != nil || next == "/" {
			resolved = next
			continue
		}
		links++
		if links > maxLinks {
			return "", fmt.Errorf("the image has a loop of symbolic links at %s", name)
		}
		if path.IsAbs(destination) {
			resolved = "/"
		}
		rest = destination + "/" + rest
	}
	return resolved, nil
}

// hasFile reports whether a path leads to a regular file.
func (t imageTree) hasFile(name string) bool {
	resolved, err := t.resolve(name)
	return err == nil && fsutil.IsRegular(t.hostPath(resolved))
}

// readAccountFile returns the content of /etc/passwd or /etc/group, which is empty if the image has no such file.
func (t imageTree) readAccountFile(name string) (string, error) {
	const maxSize = 1 << 20 // This is enough for about 10,000 accounts.
	if !t.hasFile(name) {
		return "", nil
	}
	resolved, err := t.resolve(name)
	if err != nil {
		return "", err
	}
	root, err := os.OpenRoot(string(t))
	if err != nil {
		return "", err
	}
	defer root.Close()
	content, err := fsutil.ReadRegular(root, strings.TrimPrefix(resolved, "/"), maxSize)
	if err != nil {
		return "", fmt.Errorf("read the image's %s: %w", name, err)
	}
	return string(content), nil
}

// inspectHostPath says what keeps a path of the host from having the same place in the sandbox, or "" if nothing does.
// exists means that the image has an empty directory there.
func (t imageTree) inspectHostPath(name string) (conflict string, exists bool) {
	for _, step := range pathsDownTo(name) {
		info, err := os.Lstat(t.hostPath(step))
		if err != nil {
			return "", false
		}
		if !info.IsDir() {
			return "the image has a file or a symbolic link at " + step, false
		}
	}
	if !isEmptyDir(t.hostPath(name)) {
		return "the image has its own files there", false
	}
	return "", true
}

// pathsDownTo returns /a, /a/b and /a/b/c for /a/b/c.
func pathsDownTo(target string) []string {
	var names []string
	for end := 1; end <= len(target); end++ {
		if end == len(target) || target[end] == '/' {
			names = append(names, target[:end])
		}
	}
	return names
}
