//go:build linux

package main

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

// archiveOf returns a tar archive of entries that have no content.
func archiveOf(t *testing.T, entries ...tar.Header) io.Reader {
	t.Helper()
	var content bytes.Buffer
	archive := tar.NewWriter(&content)
	for _, entry := range entries {
		Must(t, archive.WriteHeader(&entry))
	}
	Must(t, archive.Close())
	return &content
}

func TestPackAndUnpackKeepModesTimesAndLinks(t *testing.T) {
	t.Parallel()
	source := newTree(t, map[string]string{"tree/sub/a": "content"}) + "/tree"
	modified := time.Unix(1_000_000_000, 123)
	Must(t, os.Symlink("sub/a", source+"/link"))
	Must(t, syscall.Mkfifo(source+"/fifo", 0o600))
	Must(t, os.Chmod(source+"/sub/a", 0o751))
	Must(t, os.Chmod(source+"/sub", 0o710|fs.ModeSticky))
	Must(t, os.Chtimes(source+"/sub/a", modified, modified))
	Must(t, os.Chtimes(source+"/sub", modified, modified))

	var archive bytes.Buffer
	size, err := packTree(&archive, source)
	Must(t, err)
	Equal(t, "the size", size, int64(archive.Len()))
	target := t.TempDir() + "/new"
	Must(t, unpack(&archive, tunnel.Transfer{Path: tunnel.Raw(target)}))

	for _, name := range []string{"/sub", "/sub/a"} {
		info := lstat(t, target+"/tree"+name)
		Equal(t, "the mode of "+name, info.Mode(), lstat(t, source+name).Mode())
		Equal(t, "the time of "+name, info.ModTime().UnixNano(), modified.UnixNano())
	}
	Equal(t, "the link's type", lstat(t, target+"/tree/link").Mode().Type(), fs.ModeSymlink)
	Equal(t, "the content", Read(t, target+"/tree/link"), "content")
	Equal(t, "the pipe was copied", exists(target+"/tree/fifo"), false)
}

func TestUnpackWritesNothingOutsideItsDirectory(t *testing.T) {
	t.Parallel()
	dir := newTree(t, map[string]string{"outside": "original"})
	target := tunnel.Transfer{Path: tunnel.Raw(dir + "/target")}
	link := func(name, to string) tar.Header {
		return tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: to}
	}

	err := unpack(archiveOf(t, tar.Header{Name: "../outside"}), target)
	Equal(t, "a path with .. is refused", err != nil, true)
	err = unpack(archiveOf(t, link("parent", dir), tar.Header{Name: "parent/outside"}), target)
	Equal(t, "a path through a link is refused", err != nil, true)
	Must(t, unpack(archiveOf(t, link("file", dir+"/outside"), tar.Header{Name: "file"}), target))
	Equal(t, "the link is replaced", lstat(t, dir+"/target/file").Mode().IsRegular(), true)
	Equal(t, "the file outside", Read(t, dir+"/outside"), "original")
}

func TestPackNamedLeavesOutMissingFiles(t *testing.T) {
	t.Parallel()
	var archive bytes.Buffer
	_, err := packNamed(&archive, strings.NewReader("gone\x00a\x00"), newTree(t, map[string]string{"a": "", "b": ""}))
	Must(t, err)
	entries := tar.NewReader(&archive)
	first, err := entries.Next()
	Must(t, err)
	Equal(t, "the first entry", first.Name, "a")
	_, err = entries.Next()
	Equal(t, "the end", err, io.EOF)
}

func TestRemoveIgnoresANameThatWasCutShort(t *testing.T) {
	t.Parallel()
	dir := newTree(t, map[string]string{"old/a": "", "src/a": ""})
	Must(t, removeNamed(strings.NewReader("old\x00src"), dir))
	Equal(t, "old exists", exists(dir+"/old"), false)
	Equal(t, "src exists", exists(dir+"/src"), true)
}

func TestListHasParentsFirstAndLeavesOutSkippedPaths(t *testing.T) {
	t.Parallel()
	dir := newTree(t, map[string]string{"a/b": "", "a/skipped/c": "", "skipped": ""})
	Must(t, os.Symlink("a", dir+"/link"))
	var listing bytes.Buffer
	_, err := listTree(&listing, tunnel.Transfer{Path: tunnel.Raw(dir), Skip: []tunnel.Raw{"a/skipped"}})
	Must(t, err)

	var got []string
	for listing.Len() > 0 {
		entry, err := tunnel.ReadFrame[tunnel.Entry](&listing, tunnel.MaxFrame)
		Must(t, err)
		Equal(t, "the stamp", entry.Stamp, currentStamp(dir, string(entry.Path)))
		got = append(got, fmt.Sprintf("%s:%s", entry.Path, entry.Kind))
	}
	Equal(t, "the entries", strings.Join(got, " "), "a:dir a/b:file link:link skipped:file")
}

func TestAccessIsGrantedOnlyForARetry(t *testing.T) {
	t.Parallel()
	dir := newTree(t, map[string]string{"sub/a": ""})
	Must(t, os.Chmod(dir+"/sub", 0o500))
	var modes []fs.FileMode
	// The operation always fails, because the kernel would deny nothing to root.
	_ = withParentAccess(dir, "sub/a", func() error {
		modes = append(modes, lstat(t, dir+"/sub").Mode().Perm())
		return fs.ErrPermission
	})
	Equal(t, "the mode at each attempt", fmt.Sprintf("%o", modes), "[500 700]")
	Equal(t, "the mode afterwards", lstat(t, dir+"/sub").Mode().Perm(), 0o500)
	Must(t, os.Chmod(dir+"/sub", 0o700))
}
