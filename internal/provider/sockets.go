package provider

import (
	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
)

// RefuseSockets refuses a mount of the user's that would show an engine's socket.
// One that merely lies in the checkout is for the back end to cover.
func RefuseSockets(mounts []Mount, sockets []string) error {
	for _, m := range mounts {
		_, inCheckout := fsutil.Below(WorkspaceDir, m.Target)
		for _, socket := range sockets {
			if name, within := fsutil.Within(m.Source, socket); within && m.Source != "" && (!inCheckout || name == ".") {
				return &SettingError{Setting: "mount", Err: hint.New(
					m.Source+" would let the sandbox reach an engine's socket, and so leave the sandbox", "mount something that does not hold "+socket)}
			}
		}
	}
	return nil
}
