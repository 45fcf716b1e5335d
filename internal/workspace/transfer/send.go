package transfer

import (
	"archive/tar"
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"time"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
)

// Source is a directory of the host, or some of it, and where it goes.
type Source struct {
	Dir string
	// Target is relative to the workspace.
	Target string
	// Names are relative to Dir, sorted. Nil means all that is in it.
	Names []string
	// As, if set, is the name that the one file of Names gets.
	As string
	// Borrowed files never come back.
	Borrowed bool
	// KeepUnreadable sends a file that we cannot read as an empty one that the sandbox cannot
	// read either, and leaves out what a locked directory holds. Without it both are errors.
	KeepUnreadable bool
}

// Manifest is what a sandbox was given, by path.
type Manifest map[string]*Sent

// Sent is one file as it was sent.
type Sent struct {
	State
	// Stamp is the guest's for it, from before any command ran, and Host our own.
	Stamp string `json:"stamp,omitempty"`
	Host  string `json:"host,omitempty"`
	// Modified is the host's time for it, in Unix nanoseconds, when the two sides last agreed. 0 means unknown.
	Modified int64 `json:"modified,omitempty"`
}

type manifestLine struct {
	Path tunnel.Raw `json:"path"`
	*Sent
}

// Save stores the manifest.
func (m Manifest) Save(path string) error {
	return saveLines(path, func(yield func(manifestLine) bool) {
		for name, sent := range m {
			yield(manifestLine{tunnel.Raw(name), sent})
		}
	})
}

// LoadManifest reads what Save stored.
func LoadManifest(path string) (Manifest, error) {
	m := Manifest{}
	return m, loadLines(path, func(line manifestLine) {
		if line.Sent != nil {
			m[string(line.Path)] = line.Sent
		}
	})
}

type sender struct {
	archive  *tar.Writer
	manifest Manifest
	buffer   []byte
	files    int
	bytes    int64
	progress func(files int, bytes int64)
	// linked holds the first name under which each file with several was sent.
	linked map[fileID]string
}

// pack writes the sources as a tar archive.
func pack(w io.Writer, sources []Source, progress func(files int, bytes int64)) (Manifest, error) {
	buffered := bufio.NewWriterSize(w, 256<<10)
	s := &sender{archive: tar.NewWriter(buffered), manifest: Manifest{}, buffer: make([]byte, 256<<10), progress: progress, linked: map[fileID]string{}}
	for _, source := range sources {
		if err := s.send(source); err != nil {
			return nil, err
		}
	}
	return s.manifest, errors.Join(s.archive.Close(), buffered.Flush())
}

// Upload streams the sources into a directory of the sandbox.
func Upload(ctx context.Context, box Box, dir string, sources []Source, progress func(files int, bytes int64)) (manifest Manifest, err error) {
	err = stream(func(w io.Writer) (err error) {
		manifest, err = pack(w, sources, progress)
		return err
	}, func(r io.Reader) error { return box.Upload(ctx, dir, r) })
	if err != nil {
		return nil, err
	}
	return manifest, nil
}

// Send fills the sandbox's workspace. skip holds the paths there that are no part of it.
func Send(ctx context.Context, box Box, sources []Source, skip []string, progress func(files int, bytes int64)) (Manifest, error) {
	manifest, err := Upload(ctx, box, provider.WorkspaceDir, sources, progress)
	if err != nil {
		return nil, err
	}
	return manifest, manifest.stamp(ctx, box, skip)
}

// stamp notes how the guest sees what it has just been sent.
func (m Manifest) stamp(ctx context.Context, box Box, skip []string) error {
	return list(ctx, box, provider.WorkspaceDir, skip, func(e tunnel.Entry) error {
		if sent := m[string(e.Path)]; sent != nil {
			sent.Stamp = e.Stamp
		} else if e.Kind == tunnel.Directory { // made on the way to something else
			m[string(e.Path)] = &Sent{State: State{Kind: e.Kind, Mode: modeOf(e.Kind, e.Mode)}}
		}
		return nil
	})
}

// Replace sends new content for one file of the manifest.
func (m Manifest) Replace(ctx context.Context, box Box, name string, content []byte, modified time.Time) (err error) {
	m[name], err = uploadContent(ctx, box, provider.WorkspaceDir, memoryFile{name, string(content), modified})
	return err
}

func uploadContent(ctx context.Context, box Box, dir string, file memoryFile) (*Sent, error) {
	sent := &Sent{State: State{Kind: tunnel.Regular, Mode: 0o644}}
	return sent, stream(func(w io.Writer) (err error) {
		s := &sender{archive: tar.NewWriter(w)}
		header := &tar.Header{Name: file.name, Mode: int64(sent.Mode), Size: int64(len(file.content)), ModTime: file.modified, Format: tar.FormatPAX}
		sent.Hash, err = s.regular(header, strings.NewReader(file.content), false)
		return errors.Join(err, s.archive.Close())
	}, func(r io.Reader) error { return box.Upload(ctx, dir, r) })
}

func (s *sender) send(source Source) error {
	t, err := openTree(source.Dir)
	if err != nil {
		return err
	}
	defer t.close()
	one := func(name string) error {
		// What has vanished is a deletion, or the host's git at work.
		if err := s.file(t, source, name); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errBlocked) {
			return fmt.Errorf("copy %s: %w", filepath.Join(source.Dir, name), err)
		}
		return nil
	}
	if source.Names == nil {
		return filepath.WalkDir(source.Dir, func(file string, _ fs.DirEntry, err error) error {
			name, _ := filepath.Rel(source.Dir, file)
			if name = filepath.ToSlash(name); name == "." || errors.Is(err, fs.ErrNotExist) || (source.Borrowed && name == "info/alternates") {
				return nil
			}
			return errors.Join(err, one(name))
		})
	}
	for _, name := range source.Names {
		if err := one(name); err != nil {
			return err
		}
	}
	return nil
}

func (s *sender) file(t *tree, source Source, name string) error {
	content, info, err := t.content(name)
	if source.KeepUnreadable && errors.Is(err, fs.ErrPermission) {
		return s.placeholder(t, source, name)
	}
	if err != nil {
		return err
	}
	defer content.Close()
	state := State{Kind: tunnel.KindOf(info.Mode()), Mode: hostMode(info)}
	// PAX keeps fractions of a second, by which make compares.
	header := &tar.Header{Name: path.Join(source.Target, cmp.Or(source.As, name)), Mode: int64(state.Mode), ModTime: info.ModTime(), Format: tar.FormatPAX}
	switch state.Kind {
	case tunnel.Directory:
		header.Typeflag = tar.TypeDir
		err = s.archive.WriteHeader(header)
	case tunnel.Symlink:
		var target strings.Builder
		state.Hash, _, _ = copyHashing(&target, content, s.buffer)
		header.Typeflag, header.Linkname = tar.TypeSymlink, filepath.ToSlash(target.String())
		err = s.archive.WriteHeader(header)
	case tunnel.Regular:
		if first := s.firstName(info, header.Name, source); first != header.Name {
			header.Typeflag, header.Linkname = tar.TypeLink, first
			state = s.manifest[first].State
			err = s.archive.WriteHeader(header)
			break
		}
		header.Typeflag, header.Size = tar.TypeReg, info.Size()
		state.Hash, err = s.regular(header, content, source.Borrowed)
	default:
		return nil
	}
	if !source.Borrowed {
		s.manifest[header.Name] = &Sent{State: state, Host: hostStamp(filepath.Join(source.Dir, name), info), Modified: info.ModTime().UnixNano()}
	}
	if len(s.manifest) > MaxEntries {
		return fmt.Errorf("the checkout is over the limit of %d files", MaxEntries)
	}
	s.files, s.bytes = s.files+1, s.bytes+header.Size
	s.progress(s.files, s.bytes)
	return err
}

// firstName returns the name under which a file was first sent, so that hard links stay linked.
func (s *sender) firstName(info fs.FileInfo, name string, source Source) string {
	id, hasLinks := hardLinkID(info)
	if !hasLinks || source.Borrowed {
		return name
	}
	if s.linked[id] == "" {
		s.linked[id] = name
	}
	return s.linked[id]
}

// placeholder stands in for an unreadable file, which git would otherwise take for deleted.
func (s *sender) placeholder(t *tree, source Source, name string) error {
	info, err := t.lstat(name)
	if errors.Is(err, fs.ErrPermission) {
		return nil
	}
	if err != nil {
		return err
	}
	header := &tar.Header{Name: path.Join(source.Target, name), ModTime: info.ModTime(), Format: tar.FormatPAX}
	hash, err := s.regular(header, strings.NewReader(""), false)
	s.manifest[header.Name] = &Sent{State: State{Kind: tunnel.Regular, Hash: hash}}
	return err
}

func (s *sender) regular(header *tar.Header, content io.Reader, borrowed bool) (hash string, err error) {
	if err := s.archive.WriteHeader(header); err != nil {
		return "", err
	}
	var size int64
	if content = io.LimitReader(content, header.Size); borrowed {
		size, err = io.CopyBuffer(s.archive, content, s.buffer)
	} else {
		hash, size, err = copyHashing(s.archive, content, s.buffer)
	}
	if err == nil && size != header.Size {
		err = errors.New("it shrank while it was read")
	}
	return hash, err
}
