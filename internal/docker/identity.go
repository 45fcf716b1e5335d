package docker

import (
	"fmt"
	"strings"

	"parallel-cc/internal/accounts"
	"parallel-cc/internal/hint"
)

// identity is the user that a sandbox runs as.
type identity struct {
	uid, gid int
	// isHost means that the files that this user writes belong to the host's user.
	isHost bool
	// userns is the container's user namespace mode, or empty for the engine's default.
	userns string
}

// String returns UID:GID.
func (i identity) String() string { return fmt.Sprintf("%d:%d", i.uid, i.gid) }

// hostIdentity returns the identity inside a container that corresponds to the host's user.
func hostIdentity(info engineInfo, m Machine) identity {
	id := identity{uid: m.UID, gid: m.GID, isHost: true}
	switch {
	case info.Rootless && info.Podman && m.UID != 0:
		id.userns = "keep-id"
	case info.Rootless, info.SharesFilesAsRoot:
		// These engines map root in the container to the user that runs the engine.
		id.uid = 0
		id.gid = 0
	case info.Remapped:
		// No id in the remapped range is the host's user, so the container opts out of the remapping.
		id.userns = "host"
	}
	return id
}

// resolveUser looks up NAME|UID[:GROUP|GID] in an image's accounts. An empty user means the host's user.
func resolveUser(user string, host identity, image accounts.Files) (identity, error) {
	if user == "" {
		return host, nil
	}
	name, group, hasGroup := strings.Cut(user, ":")
	uid, row, ok := image.Passwd.Find(name)
	if !ok {
		return identity{}, hint.New(fmt.Sprintf("the image has no user %q", name),
			"use a numeric UID[:GID], or a name from the image's /etc/passwd")
	}
	id := identity{uid: uid, gid: uid, isHost: uid == host.uid, userns: host.userns}
	switch {
	case hasGroup:
		id.gid, _, ok = image.Group.Find(group)
		if !ok {
			return identity{}, hint.New(fmt.Sprintf("the image has no group %q", group),
				"use a numeric GID, or a name from the image's /etc/group")
		}
	case len(row) > accounts.GIDField:
		id.gid, _ = accounts.ParseID(row[accounts.GIDField])
	case id.isHost:
		id.gid = host.gid
	}
	return id, nil
}
