package transfer

import (
	"archive/tar"
	"bufio"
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

// Change is what happened to one path.
type Change struct {
	Path tunnel.Raw `json:"path"`
	Old  State      `json:"old"`
	New  State      `json:"new"`
	// Offset and Size locate the new content in the data file.
	Offset   int64     `json:"offset,omitempty"`
	Size     int64     `json:"size,omitempty"`
	Modified time.Time `json:"modified,omitzero"`
	// Stamp is the guest's for the new file.
	Stamp string `json:"stamp,omitempty"`
	// Previous is the host's time for the old file, as Sent.Modified.
	Previous int64 `json:"previous,omitempty"`
	// Origin is the path that this very file had before: its own if it was edited
	// in place, another if it was moved or linked to, and none if it is new.
	Origin tunnel.Raw `json:"origin,omitempty"`
	// LinkTo is another name of the same file, if it has hard links.
	LinkTo tunnel.Raw `json:"linkTo,omitempty"`

	// created is that of the listing's entry.
	created int64
}

// Changes are sorted by path, which puts a directory before what is in it.
type Changes []Change

// Save stores the changes.
func (c Changes) Save(path string) error { return saveLines(path, slices.Values(c)) }

// LoadChanges reads what Save stored.
func LoadChanges(path string) (c Changes, err error) {
	err = loadLines(path, func(change Change) { c = append(c, change) })
	return c, err
}

// list visits a listing whose names are plain, and whose size is within the limit.
func list(ctx context.Context, box Box, dir string, skip []string, visit func(tunnel.Entry) error) error {
	const maxNames = 256 << 20
	return stream(func(w io.Writer) error { return box.List(ctx, dir, skip, w) }, func(r io.Reader) error {
		frames := bufio.NewReaderSize(r, 256<<10)
		for count, names := 1, 0; ; count++ {
			if _, err := frames.Peek(1); err == io.EOF {
				return nil
			}
			entry, err := tunnel.ReadFrame[tunnel.Entry](frames, tunnel.MaxFrame)
			switch names += len(entry.Path) + len(entry.Stamp); {
			case err != nil:
				return err
			case count > MaxEntries || names > maxNames:
				return fmt.Errorf("the sandbox's workspace is over the limit of %d files", MaxEntries)
			case !fsutil.IsPlainPath(string(entry.Path)):
				return fmt.Errorf("the sandbox has a file whose name cannot be used here: %.200q", entry.Path)
			}
			if err := visit(entry); err != nil {
				return err
			}
		}
	})
}

// Receive finds what changed since manifest, and stores the new content in
// dataFile. What wanted refuses is neither fetched nor returned.
func Receive(ctx context.Context, box Box, manifest Manifest, skip []string, dataFile string, wanted func(path string) bool) (Changes, error) {
	changes, vanished, err := ReceiveLive(ctx, box, manifest, skip, dataFile, wanted)
	if err == nil && vanished != "" {
		return nil, fmt.Errorf("%q vanished from the sandbox while it was collected", vanished)
	}
	return changes, err
}

// ReceiveLive is Receive that leaves what vanishes meanwhile for the next time, and names one such file.
func ReceiveLive(ctx context.Context, box Box, manifest Manifest, skip []string, dataFile string, wanted func(path string) bool) (_ Changes, vanished string, _ error) {
	data, err := os.Create(dataFile)
	if err != nil {
		return nil, "", err
	}
	changes, vanished, err := receive(ctx, box, manifest, skip, data, wanted)
	if err = errors.Join(err, data.Sync(), data.Close()); err != nil {
		_ = os.Remove(dataFile) // a partial one is of no use, and may have filled the disk
		return nil, "", err
	}
	return changes, vanished, nil
}

func receive(ctx context.Context, box Box, manifest Manifest, skip []string, data io.Writer, wanted func(path string) bool) (_ Changes, vanished string, _ error) {
	changed, err := compare(ctx, box, manifest, skip, wanted)
	if err != nil {
		return nil, "", err
	}
	if err := fetch(ctx, box, changed, data); err != nil {
		return nil, "", err
	}
	traceOrigins(changed, manifest)
	traceLinks(changed)
	if err := restampUnreadable(ctx, box, skip, changed); err != nil {
		return nil, "", err
	}
	var changes Changes
	for _, name := range slices.Sorted(maps.Keys(changed)) {
		change := changed[name]
		change.Modified = change.hostTime()
		switch {
		case change.hasContent() && change.New.Hash == "":
			vanished = name
		case change.New != change.Old || manifest[name].touchedBy(change):
			changes = append(changes, *change)
		default:
			manifest[name].Stamp = change.Stamp
		}
	}
	return changes, vanished, nil
}

func (c Change) hasContent() bool {
	return c.New.Kind == tunnel.Regular || c.New.Kind == tunnel.Symlink
}

// fetch writes the content of the changed files to data, and notes its place and hash.
func fetch(ctx context.Context, box Box, changed map[string]*Change, data io.Writer) error {
	var names []string
	var size int64
	for name, change := range changed {
		if change.hasContent() {
			names = append(names, name)
			size += change.Size
		}
	}
	if len(names) == 0 {
		return nil
	}
	slices.Sort(names)
	err := stream(
		func(w io.Writer) error { return box.Fetch(ctx, provider.WorkspaceDir, names, w) },
		func(r io.Reader) error { return readArchive(r, changed, data) })
	if fsutil.IsDiskFull(err) {
		return fmt.Errorf("fetch %s: %w", units.BytesSize(float64(size)), err)
	}
	return err
}

// restampUnreadable takes new stamps for the files whose mode the guest had to
// change and restore in order to read them. An Update would find the old ones stale.
func restampUnreadable(ctx context.Context, box Box, skip []string, changed map[string]*Change) error {
	unreadable := maps.Clone(changed)
	maps.DeleteFunc(unreadable, func(_ string, c *Change) bool { return c.New.Kind != tunnel.Regular || c.New.Mode&0o400 != 0 })
	if len(unreadable) == 0 {
		return nil
	}
	return list(ctx, box, provider.WorkspaceDir, skip, func(e tunnel.Entry) error {
		change := unreadable[string(e.Path)]
		if change == nil || e.Mode.Perm() != change.New.Mode {
			return nil
		}
		before, _ := tunnel.ParseStamp(change.Stamp)
		after, _ := tunnel.ParseStamp(e.Stamp)
		before.Changed = after.Changed
		if before == after {
			change.Stamp = e.Stamp
		}
		return nil
	})
}

// compare returns the paths that may have changed, as yet without content.
func compare(ctx context.Context, box Box, manifest Manifest, skip []string, wanted func(string) bool) (map[string]*Change, error) {
	changed, present := map[string]*Change{}, make(map[*Sent]bool, len(manifest))
	room := int64(MaxBytes)
	err := list(ctx, box, provider.WorkspaceDir, skip, func(e tunnel.Entry) error {
		if e.Kind != tunnel.Regular && e.Kind != tunnel.Directory && e.Kind != tunnel.Symlink {
			return nil
		}
		change := Change{Path: e.Path, New: State{Kind: e.Kind, Mode: modeOf(e.Kind, e.Mode)}, Stamp: e.Stamp, created: e.Created}
		if sent := manifest[string(e.Path)]; sent != nil {
			present[sent] = true
			if sent.Stamp == e.Stamp {
				return nil
			}
			change.Old, change.Previous = sent.State, sent.Modified
		}
		if !wanted(string(e.Path)) {
			return nil
		}
		if e.Size < 0 || e.Size > room {
			return errTooLarge()
		}
		room -= e.Size
		if change.hasContent() {
			change.Size = e.Size
		} else if stamp, ok := tunnel.ParseStamp(e.Stamp); ok {
			change.Modified = time.Unix(0, stamp.Modified)
		}
		changed[string(e.Path)] = new(change)
		return nil
	})
	for name, sent := range manifest {
		if err == nil && !present[sent] && wanted(name) {
			changed[name] = &Change{Path: tunnel.Raw(name), Old: sent.State}
		}
	}
	return changed, err
}

func errTooLarge() error { return fmt.Errorf("the changes are over the limit of %d GiB", MaxBytes>>30) }

// readArchive takes only what was asked for, once, and of the kind that was listed.
func readArchive(r io.Reader, changed map[string]*Change, data io.Writer) error {
	archive, buffer := tar.NewReader(bufio.NewReaderSize(r, 256<<10)), make([]byte, 256<<10)
	for offset := int64(0); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		change := changed[header.Name]
		var content io.Reader
		switch {
		case change == nil || change.New.Hash != "":
		case header.Typeflag == tar.TypeReg && change.New.Kind == tunnel.Regular:
			content = archive
		case header.Typeflag == tar.TypeSymlink && change.New.Kind == tunnel.Symlink && header.Linkname != "" && len(header.Linkname) <= 4096:
			content = strings.NewReader(header.Linkname)
		}
		if content == nil {
			return fmt.Errorf("the sandbox sent %.200q, which was not asked for", header.Name)
		}
		if header.Size > MaxBytes-offset {
			return errTooLarge()
		}
		if change.New.Hash, change.Size, err = copyHashing(data, content, buffer); err != nil {
			return err
		}
		change.Offset, change.Modified = offset, header.ModTime
		offset += change.Size
	}
}
