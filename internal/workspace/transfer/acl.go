package transfer

import (
	"encoding/binary"
	"io/fs"
	"path"
)

// The extended attributes in which Linux keeps ACLs.
const (
	accessACLAttribute  = "system.posix_acl_access"
	defaultACLAttribute = "system.posix_acl_default"
)

// defaultACLs looks up and caches the default ACLs of the directories in a tree. In a directory that has a default ACL,
// that ACL decides the mode of a new file in place of the umask. The sandbox's copy of the directory has no ACL.
type defaultACLs struct {
	tree *tree
	// allowedByDir caches the results of allowedIn.
	allowedByDir map[string]fs.FileMode
}

func newDefaultACLs(t *tree) defaultACLs {
	return defaultACLs{tree: t, allowedByDir: map[string]fs.FileMode{}}
}

// apply returns the state that a file created in the sandbox would have if it had been created at name on the host. It
// changes only a mode that results from the umask, since any other mode was chosen by the command.
func (a defaultACLs) apply(name string, state State) State {
	// A file with no group permissions may be meant to be private.
	if state.Mode&0o070 == 0 {
		return state
	}
	allowed := a.allowedIn(path.Dir(name))
	if allowed == 0 {
		return state
	}
	mask := umask()
	for _, requested := range []fs.FileMode{0o666, 0o777} {
		if state.Mode == requested&^mask {
			state.Mode = requested & allowed
			return state
		}
	}
	return state
}

// allowedIn returns the permissions that a directory's default ACL allows a new file, or 0 if there is no default ACL.
func (a defaultACLs) allowedIn(dir string) fs.FileMode {
	allowed, cached := a.allowedByDir[dir]
	if !cached {
		allowed = a.readAllowedIn(dir)
		a.allowedByDir[dir] = allowed
	}
	return allowed
}

func (a defaultACLs) readAllowedIn(dir string) fs.FileMode {
	file, err := a.tree.openDir(dir)
	if err != nil {
		if dir == "." {
			return 0
		}
		// A directory that has yet to be created will inherit its parent's default ACL.
		return a.allowedIn(path.Dir(dir))
	}
	defer file.Close()
	return aclToMode(readAttributes(file)[defaultACLAttribute])
}

// aclToMode returns the permission bits that correspond to an ACL attribute. The attribute is a version number followed
// by entries that are sorted by tag. Each entry is a 16-bit tag, 16 bits of permissions and a 32-bit id.
func aclToMode(acl []byte) fs.FileMode {
	const (
		headerSize = 4
		entrySize  = 8

		ownerTag = 0x01
		groupTag = 0x04
		maskTag  = 0x10
		otherTag = 0x20
	)
	var owner, group, other fs.FileMode
	for offset := headerSize; offset+entrySize <= len(acl); offset += entrySize {
		tag := binary.LittleEndian.Uint16(acl[offset:])
		permissions := fs.FileMode(binary.LittleEndian.Uint16(acl[offset+2:]))
		switch tag {
		case ownerTag:
			owner = permissions
		case groupTag, maskTag:
			// If there is a mask, it comes after the group's entry, and takes that entry's place in the mode.
			group = permissions
		case otherTag:
			other = permissions
		}
	}
	return owner<<6 | group<<3 | other
}
