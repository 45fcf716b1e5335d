package workspace

import (
	"context"
	"fmt"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/workspace/transfer"
)

// Snapshot is a checkout as it was at one moment, from which any number of sandboxes can each get a copy. It is safe
// for concurrent use.
type Snapshot struct {
	// inspection is the template for the inspection of each copy.
	inspection Inspection
	files      *transfer.Snapshot
	dirty      dirtyFiles
}

// Snapshot stores what Upload would upload. The provisioner must not be used for a sandbox afterwards. Its record never
// has changes, and serves only to hold the pins.
func (p *Provisioner) Snapshot(ctx context.Context, workdir string, log provider.Log) (*Snapshot, error) {
	defer log.Status("")
	r := p.record
	sources, err := p.prepareSources(ctx, workdir, log)
	if err != nil {
		return nil, err
	}
	files, err := transfer.NewSnapshot(ctx, string(r.storage), sources, showProgress(log))
	if err != nil {
		return nil, fmt.Errorf("copy the checkout: %w", err)
	}
	dirty, err := findDirtyFiles(ctx, r.Repos)
	if err != nil {
		files.Close()
		return nil, err
	}
	// An empty list of changes tells a sweep that there is nothing to collect.
	if err := (transfer.Changes{}).Save(r.storage.changesFile()); err != nil {
		files.Close()
		return nil, err
	}
	inspection := *p.inspection
	inspection.options.Rules = r.Rules
	inspection.excluded = r.excluded
	inspection.warnings = nil // The batch shows the warnings once, instead of once for each copy.
	return &Snapshot{inspection: inspection, files: files, dirty: dirty}, nil
}

// Inspection is the function Inspect for one copy of the snapshot. It does not read the checkout again.
func (s *Snapshot) Inspection(dir string) (*Inspection, error) {
	in := s.inspection
	in.snapshot = s
	if err := in.useDir(dir); err != nil {
		return nil, err
	}
	in.Repos = nil
	for i, repo := range s.inspection.Repos {
		clone, err := repo.Clone(in.storage.repoDir(i))
		if err != nil {
			return nil, err
		}
		in.Repos = append(in.Repos, clone)
	}
	return &in, nil
}

// Close deletes the stored files. The changes of the copies can still be applied afterwards, but not exported.
func (s *Snapshot) Close() { s.files.Close() }
