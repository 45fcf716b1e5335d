package commit

import (
	"context"
	"path"
	"slices"

	"parallel-cc/internal/tunnel"
)

// listForceAdded returns the files in the index that git ignores, and that were written at or
// after a time. Only `git add -f` puts an ignored file there, and the time tells the run's own
// from those of the user's that it took along.
func (r repo) listForceAdded(ctx context.Context, since int64) (map[string]bool, error) {
	names, err := r.list(ctx, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = path.Join(r.dir, name)
	}
	times, err := r.modificationTimes(ctx, paths)
	if err != nil {
		return nil, err
	}
	written := map[string]bool{}
	for i, name := range names {
		written[name] = times[i] >= since
	}
	return written, nil
}

// modificationTimes returns Unix seconds for each absolute path, and 0 for a missing file.
func (r repo) modificationTimes(ctx context.Context, paths []string) ([]int64, error) {
	const pathsPerRequest = 500 // so that the answer fits in one frame
	var times []int64
	for chunk := range slices.Chunk(paths, pathsPerRequest) {
		var request tunnel.Examine
		for _, file := range chunk {
			request.Paths = append(request.Paths, tunnel.Raw(file))
		}
		answer, err := r.box.Examine(ctx, request)
		if err != nil {
			return nil, err
		}
		for _, file := range answer.Files {
			times = append(times, file.Modified)
		}
	}
	return times, nil
}
