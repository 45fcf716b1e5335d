package audit

import (
	"context"
	"path"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/workspace/transfer"
)

// HomeScan is the state of a sandbox's home directory at one moment.
type HomeScan struct {
	// skip holds the user's mounts, which are read-only.
	skip []string
	// store is a directory outside the home directory that counts as part of it, or "". Its files have absolute names.
	store string
	// stamps include each file's ctime, which a command cannot set back.
	stamps map[string]string
}

// ScanHome records the files in the sandbox's home directory, apart from those in mounts. store is the absolute path of
// a package manager's store that lies elsewhere, or "".
func ScanHome(ctx context.Context, box transfer.Box, mounts []provider.Mount, store string) (HomeScan, error) {
	scan := HomeScan{store: store}
	for _, mount := range mounts {
		if name, inside := fsutil.Below(provider.HomeDir, mount.Target); inside {
			scan.skip = append(scan.skip, name)
		}
	}
	var err error
	scan.stamps, err = scan.list(ctx, box)
	return scan, err
}

func (s HomeScan) list(ctx context.Context, box transfer.Box) (map[string]string, error) {
	stamps, err := transfer.ListStamps(ctx, box, provider.HomeDir, s.skip)
	if err != nil || s.store == "" {
		return stamps, err
	}
	inStore, err := transfer.ListStamps(ctx, box, s.store, nil)
	for name, stamp := range inStore {
		stamps[path.Join(s.store, name)] = stamp
	}
	return stamps, err
}

// Changes describes what has happened in the home directory since the scan, apart from the writing of the files in own.
// No process may be running.
func (s HomeScan) Changes(ctx context.Context, box transfer.Box, own []string) (*Home, error) {
	current, err := s.list(ctx, box)
	if err != nil {
		return nil, err
	}
	var written, deleted []string
	for name, stamp := range current {
		before, existed := s.stamps[name]
		if (!existed || before != stamp) && !slices.Contains(own, name) {
			written = append(written, name)
		}
	}
	for name := range s.stamps {
		_, exists := current[name]
		// parallel-cc removes its own files, such as the gateway's, when the command has ended.
		_, isOwn := fsutil.Below(provider.RuntimeDir, path.Join(provider.HomeDir, name))
		if !exists && !isOwn {
			deleted = append(deleted, name)
		}
	}
	return &Home{
		Written: NewFileList(written, maxFileEntries, s.isToolCache),
		Deleted: NewFileList(deleted, maxOtherEntries, s.isToolCache),
	}, nil
}

// isToolCache reports whether a directory, relative to the home directory, is a part of one tool's cache,
// such as .cache/npm/_cacache.
func (s HomeScan) isToolCache(dir string) bool {
	isInStore := s.store != "" && path.Dir(dir) == s.store
	return isInStore || path.Join(provider.HomeDir, dir, "..", "..") == provider.CacheDir
}
