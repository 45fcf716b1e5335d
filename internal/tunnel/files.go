package tunnel

import (
	"io/fs"
	"time"
)

// Swap changes files that commands may be using. It reads as many frames of Step
// from its pipe, and takes all of them, or fails with Changed and takes none.
type Swap struct {
	Dir Raw `json:"dir"`
	// Staging has the new files, under the same names. It is deleted.
	Staging Raw `json:"staging"`
	Steps   int `json:"steps"`
}

// Step is what a Swap does to one path.
type Step struct {
	Path   Raw    `json:"path"`
	Action Action `json:"action"`
	// Stamp is what the path must have beforehand. Empty means that it must not exist.
	Stamp string      `json:"stamp,omitempty"`
	Mode  fs.FileMode `json:"mode,omitempty"`
	// Modified, in Unix nanoseconds, is the time that a Check gives the path, if any.
	Modified int64 `json:"modified,omitempty"`
}

// AnyStamp is for a Step that checks nothing.
const AnyStamp = "*"

// Action is that of a Step.
type Action string

// The actions. A Lock is a file that exists meanwhile, and Delete spares a directory that holds anything.
const (
	Lock    Action = "lock"
	Check   Action = "check"
	Put     Action = "put"
	MakeDir Action = "mkdir"
	Delete  Action = "delete"
)

// Transfer names the path inside the sandbox that a transfer works on.
type Transfer struct {
	Path Raw `json:"path"`
	// Skip is what List leaves out, relative to Path.
	Skip []Raw `json:"skip,omitempty"`
	// Owners has Upload keep those of the archive, and replace a file of any kind. It takes root.
	Owners bool `json:"owners,omitempty"`
}

// Kind is a type of file that can be transferred.
type Kind string

// The kinds. Sockets, pipes and devices mean nothing on the other side.
const (
	Regular   Kind = "file"
	Directory Kind = "dir"
	Symlink   Kind = "link"
)

// KindOf returns "" for a file that cannot be transferred.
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

// Entry is one line of a listing.
type Entry struct {
	Path Raw         `json:"p"`
	Kind Kind        `json:"k"`
	Mode fs.FileMode `json:"m"`
	Size int64       `json:"n"`
	// Stamp is a Stamp as a string.
	Stamp string `json:"s"`
	// Created, in Unix nanoseconds, tells a file from an earlier one with the same inode. 0 means unknown.
	Created int64 `json:"c,omitempty"`
}

// Examine asks the guest what the sandbox is really like.
type Examine struct {
	Paths []Raw `json:"paths,omitempty"`
	// Confinement asks for that part of the answer too.
	Confinement bool `json:"confinement,omitempty"`
	// Mounts and Idle ask for the parts of the answer with the same names.
	Mounts *MountCheck `json:"mounts,omitempty"`
	Idle   bool        `json:"idle,omitempty"`
}

// Examination answers Examine.
type Examination struct {
	// Files describes each path, and is zero for a missing one.
	Files       []File      `json:"files"`
	Confinement Confinement `json:"confinement"`
	// Tunnels counts those that are open, this one included.
	Tunnels int `json:"tunnels"`
	// Mounts is nil if the guest is too old to check them.
	Mounts *MountReport `json:"mounts,omitempty"`
	// Idle is how long ago the workload's last process ended. It is zero if one runs,
	// or if another tunnel has started one or is about to.
	Idle time.Duration `json:"idle,omitempty"`
}

// File is what survives of a file's attributes on any shared file system.
type File struct {
	Modified int64 `json:"modified"` // Unix seconds
	Size     int64 `json:"size"`     // of a regular file
}

// FileOf describes a file the same way on either side.
func FileOf(info fs.FileInfo) File {
	file := File{Modified: info.ModTime().Unix()}
	if info.Mode().IsRegular() {
		file.Size = info.Size()
	}
	return file
}
