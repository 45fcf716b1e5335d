package transfer

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
)

// Source selects files in a host directory, and says where they go in the sandbox.
type Source struct {
	Dir string
	// Target is the destination, relative to the directory that is uploaded to.
	Target string
	// Names are the sorted paths to send, relative to Dir. Nil means all of Dir, and an empty list means nothing.
	Names []string
	// As is a new name for the file, if Names has only one file. Empty keeps the name.
	As string
	// Borrowed means that the files are never synced to the host, and so are neither hashed nor put in the manifest.
	Borrowed bool
	// KeepUnreadable sends an unreadable file as an empty file that is unreadable in the sandbox too, and leaves out
	// the contents of an unreadable directory. If it is false, both cases are errors.
	KeepUnreadable bool
}

// ProgressFunc is called during an upload with the numbers of files and bytes so far.
type ProgressFunc func(files int, bytes int64)

func ignoreProgress(int, int64) {}

// Send fills the sandbox's workspace. The paths in skip are below the workspace's directory, but not part of it.
func Send(ctx context.Context, sandbox Box, sources []Source, skip []string, progress ProgressFunc) (Manifest, error) {
	manifest, err := Upload(ctx, sandbox, provider.WorkspaceDir, sources, progress)
	if err != nil {
		return nil, err
	}
	if err := manifest.recordStamps(ctx, sandbox, skip); err != nil {
		return nil, err
	}
	return manifest, nil
}

// Upload streams the sources into a directory of the sandbox. The manifest that it returns has no guest stamps.
func Upload(ctx context.Context, sandbox Box, dir string, sources []Source, progress ProgressFunc) (Manifest, error) {
	var manifest Manifest
	writeArchive := func(w io.Writer) error {
		var err error
		manifest, err = pack(w, sources, progress)
		return err
	}
	if err := pipe(writeArchive, func(r io.Reader) error { return sandbox.Upload(ctx, dir, r) }); err != nil {
		return nil, err
	}
	return manifest, nil
}

// recordStamps adds the guest's stamps to the manifest of a workspace that has just been uploaded.
func (m Manifest) recordStamps(ctx context.Context, sandbox Box, skip []string) error {
	return listFiles(ctx, sandbox, provider.WorkspaceDir, skip, func(listed tunnel.Entry) error {
		name := string(listed.Path)
		if entry := m[name]; entry != nil {
			entry.Stamp = listed.Stamp
		} else if listed.Kind == tunnel.Directory {
			// The guest created this directory as the parent of something that was sent.
			m[name] = &Sent{State: newState(listed.Kind, listed.Mode)}
		}
		return nil
	})
}

// Replace uploads new content for one file of the workspace, and records that content in the manifest.
func (m Manifest) Replace(ctx context.Context, sandbox Box, name string, content []byte, modified time.Time) error {
	file := memoryFile{name: name, content: string(content), modified: modified}
	state, err := file.upload(ctx, sandbox, provider.WorkspaceDir)
	if err != nil {
		return err
	}
	m[name] = &Sent{State: state}
	return nil
}

// memoryFile is a file to upload that does not exist on the host's disk.
type memoryFile struct {
	name     string
	content  string
	modified time.Time
}

// upload creates the file in a directory of the sandbox, and returns the file's state.
func (f memoryFile) upload(ctx context.Context, sandbox Box, dir string) (State, error) {
	state := newState(tunnel.Regular, 0o644)
	writeArchive := func(w io.Writer) error {
		archive := tar.NewWriter(w)
		header := newHeader(f.name, state.Mode, f.modified)
		header.Size = int64(len(f.content))
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		hash, _, err := copyAndHash(archive, strings.NewReader(f.content), nil)
		state.Hash = hash
		return errors.Join(err, archive.Close())
	}
	if err := pipe(writeArchive, func(r io.Reader) error { return sandbox.Upload(ctx, dir, r) }); err != nil {
		return State{}, err
	}
	return state, nil
}

// TopUp uploads the files of a git object directory that the sandbox lacks. It compares only names, because the name of
// an object determines its content.
func TopUp(ctx context.Context, sandbox Box, source Source) error {
	dir := path.Join(provider.WorkspaceDir, source.Target)
	// Uploading an empty archive creates the directory, in case the directory is new.
	if err := sandbox.Upload(ctx, dir, strings.NewReader("")); err != nil {
		return err
	}
	present := map[string]bool{}
	err := listFiles(ctx, sandbox, dir, nil, func(listed tunnel.Entry) error {
		present[string(listed.Path)] = true
		return nil
	})
	if err != nil {
		return err
	}

	source.Names = missingObjects(source.Dir, present)
	if len(source.Names) == 0 {
		return nil
	}
	_, err = Upload(ctx, sandbox, provider.WorkspaceDir, []Source{source}, ignoreProgress)
	return err
}

// missingObjects returns the files in a host's object directory that are not in present. It skips what it cannot read.
func missingObjects(dir string, present map[string]bool) []string {
	var missing []string
	_ = filepath.WalkDir(dir, func(file string, entry fs.DirEntry, _ error) error {
		if entry == nil || !entry.Type().IsRegular() {
			return nil
		}
		name, _ := fsutil.Within(dir, file)
		// These files describe the directory, so their names do not determine their content.
		isMetadata := strings.HasPrefix(name, "info/") || strings.Contains(name, "multi-pack-index")
		if !present[name] && !isMetadata {
			missing = append(missing, name)
		}
		return nil
	})
	return missing
}
