package transfer

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path"

	"parallel-cc/internal/tunnel"
)

// The extended attributes in which Linux keeps ACLs.
const (
	accessACL  = "system.posix_acl_access"
	defaultACL = "system.posix_acl_default"
)

// metadata is what the host knows of a file and its copy does not: its owner, its
// group and its extended attributes, ACLs among them.
type metadata struct {
	info       fs.FileInfo
	attributes map[string][]byte
	// bestEffort means that what cannot be kept is no error.
	bestEffort bool
}

// fileID tells the files of a machine apart.
type fileID struct{ device, inode uint64 }

// metadata returns nil unless name is a regular file or a directory, and of this kind.
func (t *tree) metadata(name string, kind tunnel.Kind) *metadata {
	info, err := t.lstat(name)
	if err != nil || kind == tunnel.Symlink || tunnel.KindOf(info.Mode()) != kind {
		return nil
	}
	var file *os.File
	if info.IsDir() {
		file, err = t.openDir(name)
	} else {
		file, _, err = t.openRegular(name, info)
	}
	if err != nil {
		return nil
	}
	defer file.Close()
	return &metadata{info: info, attributes: readAttributes(file)}
}

// optional is for a file that the command replaced, which would have lost its metadata in a mounted checkout too.
func (m *metadata) optional() *metadata {
	if m == nil {
		return nil
	}
	return &metadata{info: m.info, attributes: m.attributes, bestEffort: true}
}

func (m *metadata) giveTo(file *os.File) error {
	if m == nil {
		return nil
	}
	err := errors.Join(copyOwner(file, m.info), writeAttributes(file, m.attributes))
	if err == nil || m.bestEffort {
		return nil
	}
	return errors.Join(errMetadata, err)
}

// inherit returns the state that a file made in the sandbox would have had if it
// had been made here, where a default ACL takes the place of the umask. A mode
// that the umask does not explain was chosen by the command, and so is one that
// may be meant as private.
func (t *tree) inherit(name string, state State) State {
	if state.Mode&0o070 == 0 {
		return state
	}
	allowed := t.inheritedPermissions(path.Dir(name))
	if allowed == 0 {
		return state
	}
	mask := umask()
	for _, requested := range []fs.FileMode{0o666, 0o777} {
		if state.Mode == requested&^mask {
			state.Mode = requested & allowed
			break
		}
	}
	return state
}

// inheritedPermissions returns those that a directory's default ACL allows a new
// file, or 0 if it has none. A directory that is yet to be made gets its parent's.
func (t *tree) inheritedPermissions(name string) fs.FileMode {
	allowed, known := t.defaultACLs[name]
	if known {
		return allowed
	}
	dir, err := t.openDir(name)
	switch {
	case err == nil:
		allowed = aclPermissions(readAttributes(dir)[defaultACL])
		_ = dir.Close()
	case name != ".":
		allowed = t.inheritedPermissions(path.Dir(name))
	}
	t.defaultACLs[name] = allowed
	return allowed
}

// aclPermissions returns the mode that stands for an ACL. The attribute has a
// version, and then sorted entries of a tag, permissions and an id.
func aclPermissions(acl []byte) fs.FileMode {
	const headerSize, entrySize = 4, 8
	const ownerTag, groupTag, maskTag, otherTag = 0x01, 0x04, 0x10, 0x20
	var owner, group, other fs.FileMode
	for at := headerSize; at+entrySize <= len(acl); at += entrySize {
		permissions := fs.FileMode(binary.LittleEndian.Uint16(acl[at+2:]))
		switch binary.LittleEndian.Uint16(acl[at:]) {
		case ownerTag:
			owner = permissions
		case groupTag, maskTag: // the mask comes later, and takes the group's place
			group = permissions
		case otherTag:
			other = permissions
		}
	}
	return owner<<6 | group<<3 | other
}
