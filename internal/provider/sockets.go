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
			if !exposesSocket(m, socket) {
				continue
			}
			err := hint.New(m.Source+" would let the sandbox reach an engine's socket, and so leave the sandbox",
				"mount something that does not hold "+socket)
			return &SettingError{Setting: "mount", Err: err}
		}
	}
	return nil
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
