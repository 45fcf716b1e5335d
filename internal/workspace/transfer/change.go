package transfer

import (
	"io"
	"slices"
	"strings"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/tunnel"
)

// Change describes what happened to one path in a sandbox.
type Change struct {
	Path tunnel.Raw `json:"path"`
	Old  State      `json:"old"`
	New  State      `json:"new"`
	// Offset and Size locate the new content in the data file.
	Offset int64 `json:"offset,omitempty"`
	Size   int64 `json:"size,omitempty"`
	// Modified is the new file's modification time.
	Modified time.Time `json:"modified,omitzero"`
	// Stamp is the guest's tunnel.Stamp for the new file.
	Stamp string `json:"stamp,omitempty"`
	// Previous is the old file's modification time on the host, in Unix nanoseconds. Zero means unknown.
	Previous int64 `json:"previous,omitempty"`
	// Origin is the path that the same inode had before. It equals Path if the file was edited in place, is another
	// path if the file was moved or hard-linked, and is empty if the file is new.
	Origin tunnel.Raw `json:"origin,omitempty"`
	// LinkTo is another changed path of the same file, if the file has hard links.
	LinkTo tunnel.Raw `json:"linkTo,omitempty"`

	// created is the new file's creation time in the sandbox, in Unix nanoseconds. Zero means unknown.
	created int64
}

// TimeOnly reports whether only the modification time changed. Such a change is applied if possible, and is never a
// conflict.
func (c Change) TimeOnly() bool { return c.Old == c.New }

func (c Change) name() string { return string(c.Path) }

func (c Change) editedInPlace() bool { return c.Origin == c.Path }

// content returns a reader for the new content, given the data file.
func (c Change) content(data io.ReaderAt) *io.SectionReader {
	return io.NewSectionReader(data, c.Offset, c.Size)
}

// LinkTarget returns the target of a change that writes a symbolic link, given the data file.
func (c Change) LinkTarget(data io.ReaderAt) (string, error) {
	target, err := io.ReadAll(io.LimitReader(c.content(data), maxLinkTarget))
	return string(target), err
}

// Changes is a list of changes that is sorted by path, so a directory comes before its contents.
type Changes []Change

// Save stores the changes in a file. Their content stays in the data file.
func (c Changes) Save(path string) error { return saveLines(path, slices.Values(c)) }

// LoadChanges reads a file that Changes.Save wrote. With an error it returns the changes so far.
func LoadChanges(path string) (Changes, error) {
	var changes Changes
	err := loadLines(path, func(change Change) { changes = append(changes, change) })
	return changes, err
}

// WithoutTimeOnly returns a copy of the list without the changes that affect only a modification time.
func (c Changes) WithoutTimeOnly() Changes {
	return slices.DeleteFunc(slices.Clone(c), Change.TimeOnly)
}

// find returns the change to a path, and reports whether there is such a change.
func (c Changes) find(name string) (Change, bool) {
	i, found := slices.BinarySearchFunc(c, name, func(change Change, name string) int {
		return strings.Compare(change.name(), name)
	})
	if !found {
		return Change{}, false
	}
	return c[i], true
}

// inDotGit reports whether a path has an element that could be taken for ".git".
func inDotGit(name string) bool { return fsutil.GitPrefix(name) != "" }

// isWritablePath reports whether a sandbox may have a file written to this path on the host.
func isWritablePath(name string) bool { return fsutil.IsPlainPath(name) && !inDotGit(name) }
