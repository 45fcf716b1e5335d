package commit

import (
	"context"
	"slices"
	"strings"

	"parallel-cc/internal/workspace/gitsync"
)

// filterAttributes records which paths need one of the host's clean filters. Those filters cannot run in the sandbox,
// and the unfiltered content may hold secrets.
type filterAttributes struct {
	git git
	// hostFilters are the names of the host's filters.
	hostFilters []string
	// checkOnHost returns the output of `git check-attr -z filter` on the host.
	checkOnHost func(ctx context.Context, paths []string) (string, error)
	// filtered has an entry for every path that has been loaded.
	filtered map[string]bool
}

// needsFilter reports whether a path needs a filter. It is false for a path that has not been loaded.
func (f filterAttributes) needsFilter(path string) bool { return f.filtered[path] }

// load looks up the paths that have not been loaded yet. It asks git on both sides: the host has the attributes that
// the command cannot have removed, and the sandbox has those that the command added.
func (f filterAttributes) load(ctx context.Context, paths []string) error {
	var unknown []string
	for _, path := range paths {
		if _, isLoaded := f.filtered[path]; !isLoaded {
			unknown = append(unknown, path)
		}
	}
	if len(f.hostFilters) == 0 || len(unknown) == 0 {
		return nil
	}
	inSandbox, err := f.git.rawOutput(ctx, gitsync.JoinNUL(unknown), "check-attr", "-z", "--stdin", "filter")
	if err != nil {
		return err
	}
	onHost, err := f.checkOnHost(ctx, unknown)
	if err != nil {
		return err
	}
	// Each record is a path, the attribute's name and its value.
	for record := range slices.Chunk(strings.Split(inSandbox+onHost, "\x00"), 3) {
		if len(record) != 3 {
			continue
		}
		path := record[0]
		f.filtered[path] = f.filtered[path] || slices.Contains(f.hostFilters, record[2])
	}
	return nil
}
