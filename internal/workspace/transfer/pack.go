package transfer

import (
	"archive/tar"
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"time"

	"parallel-cc/internal/tunnel"
)

// packer writes host files to a tar archive, and builds their manifest.
type packer struct {
	archive  *tar.Writer
	manifest Manifest
	buffer   []byte
	// firstNames holds the first name in the archive of each file that has several hard links.
	firstNames map[fileID]string

	progress ProgressFunc
	files    int
	bytes    int64
}

// pack writes the sources to w as a tar archive, and returns their manifest.
func pack(w io.Writer, sources []Source, progress ProgressFunc) (Manifest, error) {
	out := bufio.NewWriterSize(w, bufferSize)
	p := &packer{
		archive:    tar.NewWriter(out),
		manifest:   Manifest{},
		buffer:     make([]byte, bufferSize),
		firstNames: map[fileID]string{},
		progress:   progress,
	}
	for _, source := range sources {
		if err := p.addSource(source); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(p.archive.Close(), out.Flush()); err != nil {
		return nil, err
	}
	return p.manifest, nil
}

// newHeader returns the header of an empty regular file.
func newHeader(name string, mode fs.FileMode, modified time.Time) *tar.Header {
	// The PAX format keeps fractions of a second, which make relies on.
	return &tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: int64(mode), ModTime: modified, Format: tar.FormatPAX}
}

func (p *packer) addSource(source Source) error {
	t, err := openTree(source.Dir, existingAccess)
	if err != nil {
		return err
	}
	defer t.close()
	if source.Names == nil {
		return p.addAll(t, source)
	}
	for _, name := range source.Names {
		if err := p.addIfPresent(t, source, name); err != nil {
			return err
		}
	}
	return nil
}

func (p *packer) addAll(t *tree, source Source) error {
	return filepath.WalkDir(source.Dir, func(file string, _ fs.DirEntry, walkErr error) error {
		relative, _ := filepath.Rel(source.Dir, file)
		name := filepath.ToSlash(relative)
		if name == "." || errors.Is(walkErr, fs.ErrNotExist) {
			return nil
		}
		// The alternates of an object directory are host paths, which mean nothing in the sandbox.
		if source.Borrowed && name == "info/alternates" {
			return nil
		}
		return errors.Join(walkErr, p.addIfPresent(t, source, name))
	})
}

// addIfPresent skips a file that is missing, since the user may have deleted it, or the host's git may be at work.
func (p *packer) addIfPresent(t *tree, source Source, name string) error {
	if err := p.add(t, source, name); err != nil && !isMissing(err) {
		return fmt.Errorf("copy %s: %w", filepath.Join(source.Dir, name), err)
	}
	return nil
}

func (p *packer) add(t *tree, source Source, name string) error {
	content, info, err := t.openContent(name)
	if source.KeepUnreadable && errors.Is(err, fs.ErrPermission) {
		return p.addPlaceholder(t, source, name)
	}
	if err != nil {
		return err
	}
	defer content.Close()

	state := hostState(info)
	header := newHeader(path.Join(source.Target, cmp.Or(source.As, name)), state.Mode, info.ModTime())
	switch {
	case state.isDir():
		header.Typeflag = tar.TypeDir
		err = p.archive.WriteHeader(header)
	case state.Kind == tunnel.Symlink:
		state.Hash, err = p.writeSymlink(header, content)
	case state.Kind != tunnel.Regular:
		return nil
	case source.Borrowed:
		header.Size = info.Size()
		err = p.writeUnhashed(header, content)
	default:
		state, err = p.writeFileOrHardLink(header, content, info)
	}
	if err != nil {
		return err
	}

	if !source.Borrowed {
		stamp := hostStamp(filepath.Join(source.Dir, name), info)
		p.manifest[header.Name] = &Sent{State: state, Host: stamp, Modified: info.ModTime().UnixNano()}
	}
	if len(p.manifest) > MaxEntries {
		return fmt.Errorf("the checkout is over the limit of %d files", MaxEntries)
	}
	p.files++
	p.bytes += header.Size
	p.progress(p.files, p.bytes)
	return nil
}

// addPlaceholder adds an empty file with mode 0 in place of an unreadable file, which git in the sandbox would
// otherwise report as deleted.
func (p *packer) addPlaceholder(t *tree, source Source, name string) error {
	info, err := t.lstat(name)
	if errors.Is(err, fs.ErrPermission) {
		// The file is in an unreadable directory.
		return nil
	}
	if err != nil {
		return err
	}
	header := newHeader(path.Join(source.Target, name), 0, info.ModTime())
	hash, err := p.writeHashed(header, strings.NewReader(""))
	if err != nil {
		return err
	}
	p.manifest[header.Name] = &Sent{State: State{Kind: tunnel.Regular, Hash: hash}}
	return nil
}

// writeSymlink writes a symbolic link, and returns the hash of its target.
func (p *packer) writeSymlink(header *tar.Header, content io.Reader) (string, error) {
	var target strings.Builder
	hash, _, err := copyAndHash(&target, content, p.buffer)
	if err != nil {
		return "", err
	}
	header.Typeflag = tar.TypeSymlink
	header.Linkname = filepath.ToSlash(target.String())
	return hash, p.archive.WriteHeader(header)
}

// writeFileOrHardLink writes a regular file, and returns its state. If the archive already has the same file under
// another name, it writes a hard link, so that the names stay linked in the sandbox.
func (p *packer) writeFileOrHardLink(header *tar.Header, content io.Reader, info fs.FileInfo) (State, error) {
	if first := p.firstName(info, header.Name); first != header.Name {
		header.Typeflag = tar.TypeLink
		header.Linkname = first
		return p.manifest[first].State, p.archive.WriteHeader(header)
	}
	header.Size = info.Size()
	hash, err := p.writeHashed(header, content)
	if err != nil {
		return State{}, err
	}
	state := hostState(info)
	state.Hash = hash
	return state, nil
}

// firstName returns the name under which a file was first added, which is name if the file is being added only now.
func (p *packer) firstName(info fs.FileInfo, name string) string {
	id, hasLinks := hardLinkID(info)
	if !hasLinks {
		return name
	}
	if p.firstNames[id] == "" {
		p.firstNames[id] = name
	}
	return p.firstNames[id]
}

var errFileShrank = errors.New("it shrank while it was read")

// writeHashed writes a regular file, and returns the hash of its content.
func (p *packer) writeHashed(header *tar.Header, content io.Reader) (string, error) {
	if err := p.archive.WriteHeader(header); err != nil {
		return "", err
	}
	hash, size, err := copyAndHash(p.archive, io.LimitReader(content, header.Size), p.buffer)
	if err != nil {
		return "", err
	}
	if size != header.Size {
		return "", errFileShrank
	}
	return hash, nil
}

// writeUnhashed writes a regular file without the cost of hashing it.
func (p *packer) writeUnhashed(header *tar.Header, content io.Reader) error {
	if err := p.archive.WriteHeader(header); err != nil {
		return err
	}
	size, err := io.CopyBuffer(p.archive, io.LimitReader(content, header.Size), p.buffer)
	if err != nil {
		return err
	}
	if size != header.Size {
		return errFileShrank
	}
	return nil
}
