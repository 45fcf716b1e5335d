package transfer

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/tunnel"
)

// Bundle is a set of files from a sandbox that will be written somewhere other than the checkout. The files pass the
// same checks as the changes of a copied workspace.
type Bundle struct {
	// LeftOut holds the paths that were dropped because they belong to git directories, which never leave a sandbox.
	LeftOut []string

	// data holds the content of all the files, in its first dataSize bytes.
	data     fsutil.Scratch
	dataSize int64
	// files describes each file, by path, as a change that creates the file.
	files map[string]Change
}

// NewBundle returns an empty bundle that keeps its content in a temporary file in dir. The caller must call Close.
func NewBundle(dir string) (*Bundle, error) {
	data, err := fsutil.NewScratch(dir)
	if err != nil {
		return nil, err
	}
	return &Bundle{data: data, files: map[string]Change{}}, nil
}

// Close deletes the temporary file.
func (b *Bundle) Close() { b.data.Discard() }

// Size returns the number of regular files and symbolic links, and their total size.
func (b *Bundle) Size() (files int, bytes int64) {
	for _, file := range b.files {
		if !file.New.isDir() {
			files++
			bytes += file.Size
		}
	}
	return files, bytes
}

// IsDir reports whether the bundle has a directory of this name.
func (b *Bundle) IsDir(name string) bool { return b.files[name].New.isDir() }

// GitDirs returns the directories in the bundle that git would treat as repositories.
func (b *Bundle) GitDirs() []string {
	return fsutil.GitDirsAmong(slices.Collect(maps.Keys(b.files)))
}

// LeaveOutGitDirs drops git's own entries from the directories that GitDirs returns, and adds the entries to LeftOut.
func (b *Bundle) LeaveOutGitDirs() {
	gitDirs := map[string]bool{}
	for _, dir := range b.GitDirs() {
		gitDirs[dir] = true
	}
	leftOut := map[string]bool{}
	for name := range b.files {
		for dir, entry := range parentsOf(name) {
			if gitDirs[dir] && isGitEntry(entry) {
				leftOut[path.Join(dir, entry)] = true
				delete(b.files, name)
				break
			}
		}
	}
	b.LeftOut = append(b.LeftOut, slices.Sorted(maps.Keys(leftOut))...)
}

// Rename gives a new name to top, which must contain all of the bundle's files. If the new name is ".", the contents of
// top move up to take its place.
func (b *Bundle) Rename(top, newName string) {
	renamed := make(map[string]Change, len(b.files))
	for name, file := range b.files {
		relative, _ := fsutil.Below(top, name)
		newPath := path.Join(newName, relative)
		if newPath != "." {
			file.Path = tunnel.Raw(newPath)
			renamed[newPath] = file
		}
	}
	b.files = renamed
}

func (b *Bundle) asChanges() Changes {
	var changes Changes
	for _, name := range slices.Sorted(maps.Keys(b.files)) {
		changes = append(changes, b.files[name])
	}
	return changes
}

// Extract writes the files below dir, over any existing files. It writes nothing if there is any conflict. A path is a
// conflict too if reviewReason, which may be nil, returns a reason for it.
func (b *Bundle) Extract(dir string, reviewReason func(name string) string) error {
	plan, err := b.asChanges().Plan(Target{Dir: dir, Guarded: reviewReason, Overwrite: true})
	if err != nil {
		return err
	}
	if len(plan.Conflicts) > 0 {
		first := plan.Conflicts[0]
		return hint.New(fmt.Sprintf("nothing was written, because of %s: %s", first.Path, first.Reason),
			"choose another destination")
	}
	return plan.applyFrom(b.data)
}

// WriteArchive writes the files as a tar archive.
func (b *Bundle) WriteArchive(w io.Writer) error {
	out := bufio.NewWriterSize(w, bufferSize)
	archive := tar.NewWriter(out)
	for _, file := range b.asChanges() {
		if err := writeArchiveEntry(archive, file, file.content(b.data)); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), out.Flush())
}

func writeArchiveEntry(archive *tar.Writer, file Change, content io.Reader) error {
	header := &tar.Header{Name: file.name(), Mode: int64(file.New.Mode), ModTime: file.Modified}
	switch file.New.Kind {
	case tunnel.Directory:
		header.Typeflag = tar.TypeDir
		header.Name += "/"
	case tunnel.Symlink:
		target, err := io.ReadAll(content)
		if err != nil {
			return err
		}
		header.Typeflag = tar.TypeSymlink
		header.Linkname = string(target)
		header.Mode = 0o777
	default:
		header.Size = file.Size
	}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err := io.CopyN(archive, content, header.Size)
	return err
}
