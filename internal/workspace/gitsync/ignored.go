package gitsync

import (
	"context"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
)

// Ignored returns which of some plain paths git would ignore, in a tree that has the rules
// as the .gitignore of each directory. It makes that tree in scratch, and removes it.
func Ignored(ctx context.Context, checkout, scratch, excludes string, rules map[string][]byte, names []string) (map[string]bool, error) {
	maps.DeleteFunc(rules, func(_ string, content []byte) bool { return len(content) == 0 })
	if len(names) == 0 || (len(rules) == 0 && !hasRule(excludes)) {
		return nil, nil
	}
	defer func() { _ = fsutil.RemoveAll(scratch) }()
	tree := filepath.Join(scratch, "tree")
	g, err := NewNeutral(checkout, filepath.Join(scratch, "git"))
	err = errors.Join(err, os.MkdirAll(tree, 0o700), put(g.dir, "info/exclude", excludes))
	for dir, content := range rules {
		err = errors.Join(err, put(tree, path.Join(dir, ".gitignore"), string(content)))
	}
	if err != nil {
		return nil, err
	}
	return g.In(tree).CheckIgnore(ctx, names)
}

func hasRule(text string) bool {
	return slices.ContainsFunc(strings.Split(text, "\n"), func(line string) bool { return strings.TrimSpace(line) != "" && line[0] != '#' })
}

// CheckIgnore returns which of some paths in the work tree its rules match, tracked or not.
func (g Git) CheckIgnore(ctx context.Context, names []string) (map[string]bool, error) {
	asked := make([]string, len(names))
	for i, name := range names {
		asked[i] = "./" + name // so that a leading colon means nothing
	}
	listing, err := g.With("GIT_LITERAL_PATHSPECS=0").Feed(ctx, JoinNUL(asked), "check-ignore", "-z", "--no-index", "--stdin")
	if SaidNo(err) {
		err = nil
	}
	ignored := map[string]bool{}
	for _, name := range SplitNUL(listing) {
		ignored[strings.TrimPrefix(name, "./")] = true
	}
	return ignored, err
}
