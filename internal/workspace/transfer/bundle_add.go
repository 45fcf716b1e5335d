package transfer

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/tunnel"
)

// maxLeftOut limits how many .git paths a bundle lists as left out.
const maxLeftOut = 100

// add checks a file's name, and stores the file. It uses only the path, kind, mode, time and stamp in source, since the
// other fields describe the checkout.
func (b *Bundle) add(source Change, content io.Reader) error {
	name := source.name()
	if !fsutil.IsPlainPath(name) {
		return unusableNameError(name)
	}
	if len(b.files) == MaxEntries {
		return fmt.Errorf("the copy is over the limit of %d files", MaxEntries)
	}
	if gitDir := fsutil.GitPrefix(name); gitDir != "" {
		if gitDir == name && len(b.LeftOut) < maxLeftOut {
			b.LeftOut = append(b.LeftOut, name)
		}
		return nil
	}

	file := Change{
		Path:     source.Path,
		New:      newState(source.New.Kind, source.New.Mode),
		Offset:   b.dataSize,
		Modified: source.Modified,
		Stamp:    source.Stamp,
	}
	if !file.New.isDir() {
		// One byte more than the limit is read, to find out whether the content exceeds the limit.
		hash, size, err := copyAndHash(b.data, io.LimitReader(content, MaxBytes-b.dataSize+1), nil)
		if err != nil {
			return err
		}
		file.New.Hash = hash
		file.Size = size
	}
	b.dataSize += file.Size
	if b.dataSize > MaxBytes {
		return tooLargeError()
	}
	b.files[name] = file
	return nil
}

// AddArchive adds the tar archive that download writes. Every entry must be top, or lie below top.
func (b *Bundle) AddArchive(top string, download func(io.Writer) error) error {
	return pipe(download, func(r io.Reader) error {
		archive := tar.NewReader(buffered(r))
		for {
			header, err := archive.Next()
			if errors.Is(err, io.EOF) {
				// The download can still fail after the end of the archive.
				_, err = io.Copy(io.Discard, r)
				return err
			}
			if err != nil {
				return err
			}
			if err := b.addArchiveEntry(archive, header, top); err != nil {
				return err
			}
		}
	})
}

func (b *Bundle) addArchiveEntry(archive *tar.Reader, header *tar.Header, top string) error {
	name := strings.TrimSuffix(header.Name, "/")
	mode := header.FileInfo().Mode()
	kind := tunnel.KindOf(mode)

	_, isDuplicate := b.files[name]
	isSupported := kind != "" && header.Typeflag != tar.TypeLink
	// The parent must be a directory that came earlier. A path in .git has no such parent, but add drops it anyway.
	hasParent := name == top || b.IsDir(path.Dir(name)) || inDotGit(name)
	if isDuplicate || !isSupported || !hasParent {
		return unexpectedEntryError(name)
	}
	file := Change{Path: tunnel.Raw(name), New: newState(kind, mode), Modified: header.ModTime}
	return b.add(file, entryContent(archive, header, kind))
}

// AddFiles adds the named files below a host directory. It skips files that do not exist.
func (b *Bundle) AddFiles(dir string, names []string) error {
	t, err := openTree(dir, existingAccess)
	if err != nil {
		return err
	}
	defer t.close()
	for _, name := range names {
		if err := b.addHostFile(t, name); err != nil {
			return err
		}
	}
	return nil
}

func (b *Bundle) addHostFile(t *tree, name string) error {
	content, info, err := t.openContent(name)
	if isMissing(err) {
		return nil
	}
	if err != nil {
		return err
	}
	defer content.Close()
	state := hostState(info)
	if state.Kind == "" {
		// Sockets, devices and named pipes are not transferred.
		return nil
	}
	return b.add(Change{Path: tunnel.Raw(name), New: state, Modified: info.ModTime()}, content)
}

// AddChanges applies changes to the bundle: it adds or replaces the files that changed, and drops deleted files.
func (b *Bundle) AddChanges(changes Changes, dataFile string) error {
	if len(changes) == 0 {
		return nil
	}
	data, err := os.Open(dataFile)
	if err != nil {
		return err
	}
	defer data.Close()
	for _, change := range changes.WithoutTimeOnly() {
		delete(b.files, change.name())
		if change.New.Hash == "" {
			continue
		}
		if err := b.add(change, change.content(data)); err != nil {
			return err
		}
	}
	return nil
}

// AddLive has the effect of ReceiveLive followed by AddChanges, for all paths outside .git directories. It downloads
// straight into the bundle, so that the content is stored only once.
func (b *Bundle) AddLive(ctx context.Context, sandbox Box, manifest Manifest, skip []string) error {
	outsideDotGit := func(name string) bool { return !inDotGit(name) }
	r := receiver{sandbox: sandbox, manifest: manifest, skip: skip, wanted: outsideDotGit}
	changes, _, err := r.receive(ctx, b.data)
	if err != nil {
		return err
	}
	for _, change := range changes.WithoutTimeOnly() {
		delete(b.files, change.name())
		if !change.New.hasContent() {
			continue
		}
		b.files[change.name()] = Change{
			Path:     change.Path,
			New:      change.New,
			Offset:   b.dataSize + change.Offset,
			Size:     change.Size,
			Modified: change.Modified,
		}
	}
	b.dataSize, err = b.data.Seek(0, io.SeekCurrent)
	return err
}
