package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/workspace/pathutil"
	"parallel-cc/internal/workspace/protect"
	"parallel-cc/internal/workspace/transfer"
)

// Exporter gathers a sandbox's files in a transfer.Bundle, and writes a bundle to a directory that the user chose. It
// leaves the pending changes as they are, so it disturbs no other process.
type Exporter struct{ record *Record }

// NewExporter returns the exporter of a workspace.
func NewExporter(record *Record) Exporter { return Exporter{record: record} }

// AddCheckoutChanges adds the checkout's files that have been written since the workspace was created, and that git
// does not ignore. It leaves out outputDir, which may hold the files of an earlier export.
func (e Exporter) AddCheckoutChanges(ctx context.Context, bundle *transfer.Bundle, outputDir string) error {
	r := e.record
	outputDir, _ = fsutil.Resolve(outputDir)
	output, _ := fsutil.Within(r.Checkout, outputDir)
	var names []string
	for name, state := range ScanFiles(ctx, r).files {
		isDir := strings.HasSuffix(name, "/")
		if !isDir && state.changedAt >= r.Started.UnixNano() && !pathutil.Within(output, name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	ignored := findIgnored(ctx, r, names)
	return bundle.AddFiles(r.Checkout, slices.DeleteFunc(names, func(name string) bool { return ignored[name] }))
}

// AddCollectedChanges adds the changes of a copy that have been collected and not applied, if there are any.
func (e Exporter) AddCollectedChanges(bundle *transfer.Bundle) error {
	changes, err := e.record.collectedChanges()
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return bundle.AddChanges(changes, e.record.storage.changesDataFile())
}

// AddSandboxChanges adds the changes that a running copy has and the checkout lacks.
func (e Exporter) AddSandboxChanges(ctx context.Context, bundle *transfer.Bundle, box transfer.Box) error {
	r := e.record
	manifest, err := transfer.LoadManifest(r.storage.manifestFile())
	if err != nil {
		return err
	}
	return bundle.AddLive(ctx, rebaseBox(box, r.Root()), manifest, r.excluded.skip)
}

// Extract writes a bundle below dir, which is created if necessary. It writes nothing that the host's git would run or
// obey.
func (e Exporter) Extract(bundle *transfer.Bundle, dir string) error {
	const remedy = "choose another destination"
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	existing, missing := splitAtMissing(dir)
	existing, err = ResolveUserPath(e.record.Checkout, existing)
	if err != nil {
		return err
	}
	dir = filepath.Join(existing, missing)
	if reason := e.destinationRefusal(dir); reason != "" {
		return hint.New("nothing was written to "+dir+": "+reason, remedy)
	}
	// The missing directories become part of the bundle, so that none is created if a file is refused.
	bundle.Rename(".", filepath.ToSlash(missing))
	err = e.extract(bundle, existing, missing)
	if err != nil && hint.Of(err) == "" {
		return hint.With(fmt.Errorf("write to %s: %w", dir, err), remedy)
	}
	return err
}

func (e Exporter) extract(bundle *transfer.Bundle, existing, missing string) error {
	refusal := func(name string) string { return e.fileRefusal(filepath.Join(existing, name)) }
	if err := bundle.Extract(existing, refusal); err != nil {
		return err
	}
	return os.MkdirAll(filepath.Join(existing, missing), 0o777) // An empty bundle has created no directory.
}

// splitAtMissing splits a clean absolute path into its longest existing prefix and the rest, which may be ".".
func splitAtMissing(dir string) (existing, missing string) {
	missing = "."
	for !fsutil.Exists(dir) && dir != filepath.Dir(dir) {
		missing = filepath.Join(filepath.Base(dir), missing)
		dir = filepath.Dir(dir)
	}
	return dir, missing
}

// fileRefusal returns why a file must not be written at a host path, or "" if it may.
func (e Exporter) fileRefusal(file string) string {
	name, inside := fsutil.Within(e.record.Checkout, file)
	if inside && e.record.protection.files.Overlaps(name) {
		return reasonProtected
	}
	return e.destinationRefusal(file)
}

// destinationRefusal returns why nothing may be written at or below a host path, or "" if something may.
func (e Exporter) destinationRefusal(file string) string {
	if _, inside := fsutil.Within(e.record.Rules.StateDir, file); inside {
		return "it is in parallel-cc's state directory"
	}
	if fsutil.GitPrefix(filepath.ToSlash(file)) != "" || inCommonDir(e.record.Repos, file) {
		return "it is in a git directory"
	}
	if slices.Contains(protect.UserConfigFiles(), file) {
		return "git on the host reads settings from it"
	}
	return ""
}
