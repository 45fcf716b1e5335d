package provider

import (
	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
)

// RefuseSockets returns an error if a mount would expose any of the given control sockets of container engines. It
// allows a socket in a directory whose mount is at or below WorkspaceDir, and the provider must then hide that socket.
func RefuseSockets(mounts []Mount, sockets []string) error {
	for _, m := range mounts {
		for _, socket := range sockets {
			if exposesSocket(m, socket) {
				return ExposedSocketError(m.Source, socket)
			}
		}
	}
	return nil
}

// ExposedSocketError is the refusal to mount a source that contains a container engine's socket.
func ExposedSocketError(source, socket string) error {
	message := "mounting " + source + " would expose a container engine's socket, " +
		"which lets a command escape the sandbox"
	err := hint.New(message, "mount a path that does not include "+socket)
	return &SettingError{Setting: "mount", Err: err}
}

func exposesSocket(m Mount, socket string) bool {
	if m.Source == "" {
		return false
	}
	relative, contained := fsutil.Within(m.Source, socket)
	if !contained {
		return false
	}
	_, inWorkspace := fsutil.Below(WorkspaceDir, m.Target)
	mountsSocketItself := relative == "."
	return mountsSocketItself || !inWorkspace
}
