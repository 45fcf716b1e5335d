package transfer

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"time"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
)

// Update is a set of the host's changes to make in a sandbox. The guest makes them only if none of the files has also
// changed in the sandbox.
type Update struct {
	manifest Manifest
	steps    []tunnel.Step
	// source selects the host's files to upload.
	source Source
	// memoryFiles are further files to upload.
	memoryFiles []memoryFile
	// newDirs holds the manifest entries for the directories that the steps create or give a new mode.
	newDirs Manifest
	// newModTimes holds the modification times that the steps set, by path, in Unix nanoseconds.
	newModTimes map[string]int64
	// stagedStamps holds the stamp that each uploaded file had in staging, by path. Apply sets it.
	stagedStamps map[string]string
}

// newStep returns a step that expects the path to be as the manifest records it.
func (u *Update) newStep(action tunnel.Action, name string) tunnel.Step {
	step := tunnel.Step{Path: tunnel.Raw(name), Action: action}
	entry := u.manifest[name]
	switch {
	// A directory's stamp changes whenever its entries do, so checking it would fail needlessly.
	case action == tunnel.Lock, entry != nil && entry.isDir():
		step.Stamp = tunnel.AnyStamp
	case entry != nil:
		step.Stamp = entry.Stamp
	}
	return step
}

// Add adds a step for each of the named paths. The action must not need any content.
func (u *Update) Add(action tunnel.Action, names ...string) {
	for _, name := range names {
		u.steps = append(u.steps, u.newStep(action, name))
	}
}

// Write adds a step that writes a file with the given content. The manifest does not record the file, so the next
// Receive downloads it.
func (u *Update) Write(name, content string, modified time.Time) {
	u.steps = append(u.steps, u.newStep(tunnel.Put, name))
	u.memoryFiles = append(u.memoryFiles, memoryFile{name: name, content: content, modified: modified})
}

// ChangesFiles reports whether the update uploads any of the host's files, or sets any modification time.
func (u *Update) ChangesFiles() bool { return len(u.source.Names) > 0 || len(u.newModTimes) > 0 }

// Replaces reports whether the update uploads the host's file of this name.
func (u *Update) Replaces(name string) bool {
	_, found := slices.BinarySearch(u.source.Names, name)
	return found
}

// Apply uploads the new files to staging, has the guest carry out the steps, and updates the manifest. The staging
// directory is relative to the workspace, but is not part of it.
//
// The manifest gets the stamps that the files had in staging. Moving the files changes those stamps, so the next
// Receive compares their content.
func (u *Update) Apply(ctx context.Context, sandbox Box, staging string) error {
	if len(u.steps) == 0 {
		return nil
	}
	stagingDir := path.Join(provider.WorkspaceDir, staging)
	staged, err := u.stage(ctx, sandbox, stagingDir)
	if err != nil {
		return err
	}
	if err := sandbox.Swap(ctx, provider.WorkspaceDir, stagingDir, u.steps); err != nil {
		return err
	}
	u.updateManifest(staged)
	return nil
}

// stage uploads all new files to dir, and returns the manifest of those that came from the host's disk.
func (u *Update) stage(ctx context.Context, sandbox Box, dir string) (Manifest, error) {
	staged, err := Upload(ctx, sandbox, dir, []Source{u.source}, ignoreProgress)
	if err != nil {
		return nil, err
	}
	for _, file := range u.memoryFiles {
		if _, err := file.upload(ctx, sandbox, dir); err != nil {
			return nil, err
		}
	}
	if len(staged) != len(u.source.Names) {
		return nil, errors.New("files were deleted on the host while they were being copied")
	}
	u.stagedStamps = map[string]string{}
	if len(staged) == 0 && len(u.memoryFiles) == 0 {
		return staged, nil
	}

	// The stamps give the files' inodes, by which a later edit in place is recognised.
	err = listFiles(ctx, sandbox, dir, nil, func(listed tunnel.Entry) error {
		u.stagedStamps[string(listed.Path)] = listed.Stamp
		if entry := staged[string(listed.Path)]; entry != nil {
			entry.Stamp = listed.Stamp
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return staged, nil
}

func (u *Update) updateManifest(staged Manifest) {
	for _, step := range u.steps {
		// A deleted file of a git directory stays in the manifest, so that the next Receive reports the deletion.
		if step.Action == tunnel.Delete && !inDotGit(string(step.Path)) {
			delete(u.manifest, string(step.Path))
		}
	}
	maps.Copy(u.manifest, u.newDirs)
	maps.Copy(u.manifest, staged)
	for name, modified := range u.newModTimes {
		if entry := u.manifest[name]; entry != nil {
			entry.Modified = modified
		}
	}
}
