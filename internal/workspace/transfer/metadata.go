package transfer

import (
	"errors"
	"io/fs"
	"os"

	"parallel-cc/internal/tunnel"
)

// errMetadata means that a new file could not be given the owner, group or attributes of the file that it replaces.
var errMetadata = errors.New("its owner, group or attributes cannot be kept")

// metadata holds the properties of a host file that its copy in the sandbox lacks: the owner, the group and the
// extended attributes, which include ACLs. A nil *metadata is valid, and means that there is nothing to preserve.
type metadata struct {
	info       fs.FileInfo
	attributes map[string][]byte
	// bestEffort means that failing to preserve the metadata is not an error.
	bestEffort bool
}

// fileID identifies a file on the host.
type fileID struct{ device, inode uint64 }

// readMetadata returns nil unless name is a readable regular file or directory of the given kind.
func readMetadata(t *tree, name string, kind tunnel.Kind) *metadata {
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

// asBestEffort returns a copy of the metadata whose loss is not an error.
func (m *metadata) asBestEffort() *metadata {
	if m == nil {
		return nil
	}
	return &metadata{info: m.info, attributes: m.attributes, bestEffort: true}
}

// applyTo gives a file as much of the metadata as possible.
func (m *metadata) applyTo(file *os.File) error {
	if m == nil {
		return nil
	}
	err := errors.Join(copyOwner(file, m.info), writeAttributes(file, m.attributes))
	if err != nil && !m.bestEffort {
		return errors.Join(errMetadata, err)
	}
	return nil
}
