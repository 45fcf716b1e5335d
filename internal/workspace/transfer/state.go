package transfer

import (
	"io/fs"
	"runtime"

	"parallel-cc/internal/tunnel"
)

// specialKind is the kind of a host file that cannot be transferred, such as a socket or a device.
const specialKind tunnel.Kind = "special"

// windowsMode is the mode of every file on Windows, which does not record whether a file is executable.
const windowsMode fs.FileMode = 0o755

// State holds the properties by which two versions of a file are compared. The zero State means that there is no file.
type State struct {
	Kind tunnel.Kind `json:"kind,omitempty"`
	Mode fs.FileMode `json:"mode,omitempty"`
	// Hash is the SHA-256 of a file's content, or of a symbolic link's target.
	Hash string `json:"hash,omitempty"`
}

// newState returns a State without a hash. It drops the setuid, setgid and sticky bits, and the mode of a
// symbolic link.
func newState(kind tunnel.Kind, mode fs.FileMode) State {
	if kind == tunnel.Symlink {
		return State{Kind: kind}
	}
	return State{Kind: kind, Mode: mode.Perm()}
}

// hostState returns the State of a host file, without a hash.
func hostState(info fs.FileInfo) State {
	kind := tunnel.KindOf(info.Mode())
	if runtime.GOOS == "windows" {
		return newState(kind, windowsMode)
	}
	return newState(kind, info.Mode())
}

func (s State) exists() bool { return s.Kind != "" }

func (s State) isDir() bool { return s.Kind == tunnel.Directory }

// hasContent reports whether the file is a regular file or a symbolic link, whose target counts as its content.
func (s State) hasContent() bool { return s.Kind == tunnel.Regular || s.Kind == tunnel.Symlink }

// canBeOverwrittenBy reports whether cp would put the other file in this file's place.
func (s State) canBeOverwrittenBy(other State) bool {
	return !s.exists() || (s.Hash != "" && other.Hash != "")
}
