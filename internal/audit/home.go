package audit

import (
	"context"
	"path"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/workspace/transfer"
)

// HomeScan is the state of a sandbox's home directory at one moment.
type HomeScan struct {
	// skip holds the user's mounts, which are read-only.
	skip []string
	// stamps include each file's ctime, which a command cannot set back.
	stamps map[string]string
}

// ScanHome records the files in the sandbox's home directory, apart from those in mounts.
func ScanHome(ctx context.Context, box transfer.Box, mounts []provider.Mount) (HomeScan, error) {
	var scan HomeScan
	for _, mount := range mounts {
		if name, inside := fsutil.Below(provider.HomeDir, mount.Target); inside {
			scan.skip = append(scan.skip, name)
		}
	}
	var err error
	scan.stamps, err = transfer.ListStamps(ctx, box, provider.HomeDir, scan.skip)
	return scan, err
}

// Changes describes what has happened in the home directory since the scan. No process may be running.
func (s HomeScan) Changes(ctx context.Context, box transfer.Box) (*Home, error) {
	current, err := transfer.ListStamps(ctx, box, provider.HomeDir, s.skip)
	if err != nil {
		return nil, err
	}
	var written, deleted []string
	for name, stamp := range current {
		if before, existed := s.stamps[name]; !existed || before != stamp {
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
		Written: NewFileList(written, maxFileEntries, isToolCache),
		Deleted: NewFileList(deleted, maxOtherEntries, isToolCache),
	}, nil
}

// isToolCache reports whether a directory, relative to the home directory, is a part of one tool's cache,
// such as .cache/npm/_cacache.
func isToolCache(dir string) bool {
	return path.Join(provider.HomeDir, dir, "..", "..") == provider.CacheDir
}
