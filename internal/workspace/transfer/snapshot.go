package transfer

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
)

// Snapshot is an archive of the sources at one moment, from which several sandboxes can be given identical workspaces.
// It is safe for concurrent use.
type Snapshot struct {
	archive  fsutil.Scratch
	size     int64
	manifest Manifest
	// contents holds the regular files and symbolic links of the manifest, by path.
	contents map[string]archivedContent
}

// archivedContent is the position of a regular file's content in the archive, or else a symbolic link's target.
type archivedContent struct {
	offset, size int64
	linkTarget   string
}

// NewSnapshot archives the sources in a temporary file in dir. The caller must call Close.
func NewSnapshot(ctx context.Context, dir string, sources []Source, progress ProgressFunc) (*Snapshot, error) {
	archive, err := fsutil.NewScratch(dir)
	if err != nil {
		return nil, err
	}
	s := &Snapshot{archive: archive, contents: map[string]archivedContent{}}
	// Closing the archive on cancellation makes the next write fail.
	stop := context.AfterFunc(ctx, s.Close)
	err = s.fill(sources, progress)
	if !stop() {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Snapshot) fill(sources []Source, progress ProgressFunc) error {
	manifest, err := pack(s.archive, sources, progress)
	if err != nil {
		return err
	}
	size, err := s.archive.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	s.manifest = manifest
	s.size = size
	return s.indexContents()
}

// indexContents reads the archive's headers to fill s.contents.
func (s *Snapshot) indexContents() error {
	file := s.archiveReader()
	archive := tar.NewReader(file)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if header.Typeflag == tar.TypeLink {
			s.contents[header.Name] = s.contents[header.Linkname]
			continue
		}
		if entry := s.manifest[header.Name]; entry == nil || entry.isDir() {
			continue
		}
		// A tar.Reader does not read ahead, so the file is now at the start of the entry's content.
		offset, _ := file.Seek(0, io.SeekCurrent)
		s.contents[header.Name] = archivedContent{offset: offset, size: header.Size, linkTarget: header.Linkname}
	}
}

// archiveReader returns a reader with its own position, so that several readers can be in use at once.
func (s *Snapshot) archiveReader() *io.SectionReader {
	return io.NewSectionReader(s.archive, 0, s.size)
}

// Close deletes the archive.
func (s *Snapshot) Close() { s.archive.Discard() }

// Send fills a sandbox's workspace from the snapshot. In other respects it is like the function Send.
func (s *Snapshot) Send(ctx context.Context, sandbox Box, skip []string) (Manifest, error) {
	if err := sandbox.Upload(ctx, provider.WorkspaceDir, s.archiveReader()); err != nil {
		return nil, err
	}
	// The entries are copied, because each sandbox has its own stamps.
	manifest := make(Manifest, len(s.manifest))
	for name, entry := range s.manifest {
		manifest[name] = new(*entry)
	}
	if err := manifest.recordStamps(ctx, sandbox, skip); err != nil {
		return nil, err
	}
	return manifest, nil
}

// Export writes a `git fast-import` stream with two branches. The branch "before" has the changed paths as they are in
// the snapshot, and the branch "after" has them as the sandbox left them.
func (s *Snapshot) Export(w io.Writer, changes Changes, dataFile string) error {
	return changes.exportBranches(w, dataFile, func(name string) error {
		content, present := s.contents[name]
		if !present {
			return nil
		}
		state := s.manifest[name].State
		if content.linkTarget != "" {
			return exportFile(w, name, state, strings.NewReader(content.linkTarget), int64(len(content.linkTarget)))
		}
		return exportFile(w, name, state, io.NewSectionReader(s.archive, content.offset, content.size), content.size)
	})
}

// Reader returns a function that reads the first MiB of a regular file, as the file would be after applying the changes
// to the snapshot. Any other path reads as empty.
func (s *Snapshot) Reader(changes Changes, data io.ReaderAt) func(name string) []byte {
	return func(name string) []byte {
		change, isChanged := changes.find(name)
		if !isChanged {
			content := s.contents[name]
			return readFirstMiB(io.NewSectionReader(s.archive, content.offset, content.size))
		}
		if change.New.Kind != tunnel.Regular {
			return nil
		}
		return readFirstMiB(change.content(data))
	}
}

func readFirstMiB(r io.Reader) []byte {
	content, _ := io.ReadAll(io.LimitReader(r, 1<<20))
	return content
}
