// Package files copies files between the host and an existing sandbox, for `sandbox cp` and `sandbox download`.
// Secret files stay out of the sandbox, and git directories never cross in either direction.
package files

import (
	"io"
	"path"
	"path/filepath"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
)

// Stream stands for stdin or stdout in place of a host path.
const Stream = "-"

// Copier copies files into and out of one sandbox.
type Copier struct {
	Sandbox *sandbox.Handle
	// In and Out are what Stream stands for.
	In  io.Reader
	Out io.Writer
	// Umask applies to a file that is created from In.
	Umask int
}

// Copied counts what a copy transferred.
type Copied struct {
	Files int
	Bytes int64
}

// SandboxPath returns the absolute form of a path that the user gave for a sandbox. A relative path starts at the
// workspace, and ~ is the sandbox's home directory.
func SandboxPath(name string) string {
	if rest, inHome := fsutil.Below("~", path.Clean(name)); inHome {
		return path.Join(provider.HomeDir, rest)
	}
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(provider.WorkspaceDir, name)
}

// sandboxPath is SandboxPath for one sandbox, in which the checkout's host path stands for the workspace.
func (c Copier) sandboxPath(name string) string {
	work, _ := c.Sandbox.LoadWorkspace() // The steps that need the record report that it is damaged.
	return provider.WorkspacePath(SandboxPath(name), work.HostPaths())
}

// namesDirectory reports whether a destination ends in a slash, and so must be a directory.
func namesDirectory(name string) bool { return strings.HasSuffix(filepath.ToSlash(name), "/") }

// namesContents reports whether a source has the form DIR/., which as in cp stands for what is in DIR.
func namesContents(name string) bool { return strings.HasSuffix("/"+filepath.ToSlash(name), "/.") }
