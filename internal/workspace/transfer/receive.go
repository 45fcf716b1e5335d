package transfer

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/docker/go-units"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
)

// maxLinkTarget is the length in bytes of the longest symbolic link target that is accepted from a sandbox.
const maxLinkTarget = 4096

// Receive finds what has changed in the sandbox's workspace compared with manifest, and downloads the new content into
// dataFile. A path for which wanted returns false is neither downloaded nor returned. The manifest gets new stamps for
// files that turn out to be unchanged.
func Receive(
	ctx context.Context, sandbox Box, manifest Manifest, skip []string, dataFile string, wanted func(path string) bool,
) (Changes, error) {
	changes, vanished, err := ReceiveLive(ctx, sandbox, manifest, skip, dataFile, wanted)
	if err != nil {
		return nil, err
	}
	if vanished != "" {
		return nil, fmt.Errorf("%q was deleted in the sandbox while it was being downloaded", vanished)
	}
	return changes, nil
}

// ReceiveLive is like Receive, for a sandbox in which commands may still be running. A file that vanishes between the
// listing and the download is not an error, and is left for the next call. The second result names one such file.
func ReceiveLive(
	ctx context.Context, sandbox Box, manifest Manifest, skip []string, dataFile string, wanted func(path string) bool,
) (Changes, string, error) {
	data, err := os.Create(dataFile)
	if err != nil {
		return nil, "", err
	}
	r := receiver{sandbox: sandbox, manifest: manifest, skip: skip, wanted: wanted}
	changes, vanished, err := r.receive(ctx, data)
	// The file is closed even if the download failed.
	if err := errors.Join(err, data.Sync(), data.Close()); err != nil {
		// A partial data file is useless, and may have filled the disk.
		_ = os.Remove(dataFile)
		return nil, "", err
	}
	return changes, vanished, nil
}

// receiver downloads the changes in a sandbox's workspace.
type receiver struct {
	sandbox  Box
	manifest Manifest
	skip     []string
	wanted   func(path string) bool
}

// candidates holds, by path, the changes that a listing suggests. Only their content shows which are real changes.
type candidates map[string]*Change

// receive writes the new content to data. It returns the changes, and the name of a file that vanished, if any did.
func (r receiver) receive(ctx context.Context, data io.Writer) (changes Changes, vanished string, err error) {
	found, err := r.findCandidates(ctx)
	if err != nil {
		return nil, "", err
	}
	if err := r.download(ctx, found, data); err != nil {
		return nil, "", err
	}
	found.setOrigins(r.manifest)
	found.setHardLinks()
	if err := r.refreshUnreadableStamps(ctx, found); err != nil {
		return nil, "", err
	}

	for _, name := range slices.Sorted(maps.Keys(found)) {
		change := found[name]
		change.Modified = change.hostModTime()
		switch {
		case change.New.hasContent() && change.New.Hash == "":
			vanished = name
		case change.New != change.Old || change.wasTouched(r.manifest[name]):
			changes = append(changes, *change)
		default:
			// Only the stamp has changed. Recording it saves downloading the file again.
			r.manifest[name].Stamp = change.Stamp
		}
	}
	return changes, vanished, nil
}

// findCandidates returns the wanted paths that are new, are deleted or have a new stamp. They have no hashes yet.
func (r receiver) findCandidates(ctx context.Context) (candidates, error) {
	found := candidates{}
	stillPresent := make(map[*Sent]bool, len(r.manifest))
	var totalSize int64
	err := listFiles(ctx, r.sandbox, provider.WorkspaceDir, r.skip, func(listed tunnel.Entry) error {
		if listed.Kind != tunnel.Regular && listed.Kind != tunnel.Directory && listed.Kind != tunnel.Symlink {
			return nil
		}
		name := string(listed.Path)
		entry := r.manifest[name]
		if entry != nil {
			stillPresent[entry] = true
			if entry.Stamp == listed.Stamp {
				return nil
			}
		}
		if !r.wanted(name) {
			return nil
		}
		if listed.Size < 0 || listed.Size > MaxBytes-totalSize {
			return tooLargeError()
		}
		totalSize += listed.Size
		found[name] = newCandidate(listed, entry)
		return nil
	})
	if err != nil {
		return nil, err
	}
	for name, entry := range r.manifest {
		if !stillPresent[entry] && r.wanted(name) {
			found[name] = &Change{Path: tunnel.Raw(name), Old: entry.State}
		}
	}
	return found, nil
}

// newCandidate returns the change from a manifest entry, which is nil for a new file, to a listed file.
func newCandidate(listed tunnel.Entry, old *Sent) *Change {
	change := &Change{
		Path:    listed.Path,
		New:     newState(listed.Kind, listed.Mode),
		Stamp:   listed.Stamp,
		created: listed.Created,
	}
	if old != nil {
		change.Old = old.State
		change.Previous = old.Modified
	}
	if change.New.hasContent() {
		change.Size = listed.Size
		return change
	}
	// A directory is not downloaded, so its time has to come from its stamp.
	if stamp, ok := tunnel.ParseStamp(listed.Stamp); ok {
		change.Modified = time.Unix(0, stamp.Modified)
	}
	return change
}

// download writes the content of the candidates to data.
func (r receiver) download(ctx context.Context, found candidates, data io.Writer) error {
	var names []string
	var totalSize int64
	for name, change := range found {
		if change.New.hasContent() {
			names = append(names, name)
			totalSize += change.Size
		}
	}
	if len(names) == 0 {
		return nil
	}
	slices.Sort(names)
	err := pipe(
		func(archive io.Writer) error { return r.sandbox.Fetch(ctx, provider.WorkspaceDir, names, archive) },
		func(archive io.Reader) error { return found.storeContent(archive, data) })
	if fsutil.IsDiskFull(err) {
		return fmt.Errorf("fetch %s: %w", units.BytesSize(float64(totalSize)), err)
	}
	return err
}

// storeContent copies each file in a tar archive to data, and records the file's position, hash and time in its change.
// It accepts only files that were requested, and each file only once.
func (c candidates) storeContent(r io.Reader, data io.Writer) error {
	archive := tar.NewReader(buffered(r))
	buffer := make([]byte, bufferSize)
	var offset int64
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		change := c[header.Name]
		if change == nil || change.New.Hash != "" || !isValidEntry(header, change.New.Kind) {
			return unexpectedEntryError(header.Name)
		}
		if header.Size > MaxBytes-offset {
			return tooLargeError()
		}
		hash, size, err := copyAndHash(data, entryContent(archive, header, change.New.Kind), buffer)
		if err != nil {
			return err
		}
		change.New.Hash = hash
		change.Offset = offset
		change.Size = size
		change.Modified = header.ModTime
		offset += size
	}
}

// isValidEntry reports whether an archive entry is a well-formed file of the kind that the listing gave.
func isValidEntry(header *tar.Header, listed tunnel.Kind) bool {
	switch header.Typeflag {
	case tar.TypeReg:
		return listed == tunnel.Regular
	case tar.TypeSymlink:
		return listed == tunnel.Symlink && header.Linkname != "" && len(header.Linkname) <= maxLinkTarget
	}
	return false
}

// entryContent returns the content of the archive's current entry, which for a symbolic link is the link's target.
func entryContent(archive *tar.Reader, header *tar.Header, kind tunnel.Kind) io.Reader {
	if kind == tunnel.Symlink {
		return strings.NewReader(header.Linkname)
	}
	return archive
}

// refreshUnreadableStamps takes new stamps for the files that their owner cannot read. To download such a file, the
// guest changes its mode and then restores it, and that changes the stamp. An Update would fail on the old stamp.
func (r receiver) refreshUnreadableStamps(ctx context.Context, found candidates) error {
	unreadable := candidates{}
	for name, change := range found {
		if change.New.Kind == tunnel.Regular && change.New.Mode&ownerRead == 0 {
			unreadable[name] = change
		}
	}
	if len(unreadable) == 0 {
		return nil
	}
	return listFiles(ctx, r.sandbox, provider.WorkspaceDir, r.skip, func(listed tunnel.Entry) error {
		change := unreadable[string(listed.Path)]
		if change != nil && listed.Mode.Perm() == change.New.Mode && equalExceptCtime(change.Stamp, listed.Stamp) {
			change.Stamp = listed.Stamp
		}
		return nil
	})
}

func equalExceptCtime(stampA, stampB string) bool {
	a, _ := tunnel.ParseStamp(stampA)
	b, _ := tunnel.ParseStamp(stampB)
	a.Changed = b.Changed
	return a == b
}
