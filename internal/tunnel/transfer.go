package tunnel

import "io/fs"

// Transfer holds the arguments of an Upload, Download, List, Fetch or Remove request.
type Transfer struct {
	// Path is the file or directory inside the sandbox that the request works on.
	Path Raw `json:"path"`
	// Skip holds the paths that List leaves out, relative to Path.
	Skip []Raw `json:"skip,omitempty"`
	// KeepOwners makes Upload keep the owners in the archive, and replace an existing
	// file of any kind. The guest must run as root.
	KeepOwners bool `json:"owners,omitempty"`
}

// Kind is a type of file that can be transferred.
type Kind string

// These are the kinds. Sockets, pipes and devices are left out, because they mean nothing on the other side.
const (
	Regular   Kind = "file"
	Directory Kind = "dir"
	Symlink   Kind = "link"
)

// KindOf returns the kind of a file, or "" if the file cannot be transferred.
func KindOf(mode fs.FileMode) Kind {
	switch mode.Type() {
	case 0:
		return Regular
	case fs.ModeDir:
		return Directory
	case fs.ModeSymlink:
		return Symlink
	default:
		return ""
	}
}

// Entry describes one path in the reply to List.
type Entry struct {
	Path Raw         `json:"p"`
	Kind Kind        `json:"k"`
	Mode fs.FileMode `json:"m"`
	Size int64       `json:"n"`
	// Stamp is the result of Stamp.String.
	Stamp string `json:"s"`
	// Created is the birth time in Unix nanoseconds, or 0 if that is unknown. It
	// distinguishes a file from an earlier one with the same inode.
	Created int64 `json:"c,omitempty"`
}
