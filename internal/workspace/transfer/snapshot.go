package transfer

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
)

// Snapshot is what Send would give a sandbox at one moment, stored so that
// several can get the same. It is safe for concurrent use.
type Snapshot struct {
	archive  fsutil.Scratch
	size     int64
	manifest Manifest
	places   map[string]place
}

// place is where the archive has a file's content, or else a link's target.
type place struct {
	offset, size int64
	link         string
}

// NewSnapshot keeps the content in dir, until Close.
func NewSnapshot(ctx context.Context, dir string, sources []Source, progress func(files int, bytes int64)) (*Snapshot, error) {
	archive, err := fsutil.NewScratch(dir)
	if err != nil {
		return nil, err
	}
	s := &Snapshot{archive: archive, places: map[string]place{}}
	stop := context.AfterFunc(ctx, s.Close) // which fails the next write
	if s.manifest, err = pack(archive, sources, progress); err == nil {
		err = s.index()
	}
	if !stop() {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Snapshot) index() (err error) {
	if s.size, err = s.archive.Seek(0, io.SeekCurrent); err != nil {
		return err
	}
	file := io.NewSectionReader(s.archive, 0, s.size)
	for archive := tar.NewReader(file); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if header.Typeflag == tar.TypeLink {
			s.places[header.Name] = s.places[header.Linkname]
		} else if sent := s.manifest[header.Name]; sent != nil && sent.Kind != tunnel.Directory {
			offset, _ := file.Seek(0, io.SeekCurrent)
			s.places[header.Name] = place{offset, header.Size, header.Linkname}
		}
	}
}

// Close deletes the content.
func (s *Snapshot) Close() { s.archive.Discard() }

// Send is the function Send, of the files as they were.
func (s *Snapshot) Send(ctx context.Context, box Box, skip []string) (Manifest, error) {
	if err := box.Upload(ctx, provider.WorkspaceDir, io.NewSectionReader(s.archive, 0, s.size)); err != nil {
		return nil, err
	}
	manifest := make(Manifest, len(s.manifest))
	for name, sent := range s.manifest {
		manifest[name] = new(*sent)
	}
	return manifest, manifest.stamp(ctx, box, skip)
}

// Export is Changes.Export against the files as they were.
func (s *Snapshot) Export(w io.Writer, changes Changes, dataFile string) error {
	return changes.export(w, dataFile, func(name tunnel.Raw) error {
		at, present := s.places[string(name)]
		switch {
		case !present:
			return nil
		case at.link != "":
			return exportFile(w, name, s.manifest[string(name)].State, strings.NewReader(at.link), int64(len(at.link)))
		}
		return exportFile(w, name, s.manifest[string(name)].State, io.NewSectionReader(s.archive, at.offset, at.size), at.size)
	})
}

// Reader returns one of small regular files, as they are with the changes made. Any other file reads as empty.
func (s *Snapshot) Reader(changes Changes, data io.ReaderAt) func(name string) []byte {
	const maxSize = 1 << 20
	return func(name string) []byte {
		from, at := io.ReaderAt(s.archive), s.places[name]
		if i, changed := slices.BinarySearchFunc(changes, name, func(c Change, name string) int { return strings.Compare(string(c.Path), name) }); changed {
			if from, at = data, (place{offset: changes[i].Offset, size: changes[i].Size}); changes[i].New.Kind != tunnel.Regular {
				return nil
			}
		}
		content, _ := io.ReadAll(io.NewSectionReader(from, at.offset, min(at.size, maxSize)))
		return content
	}
}
