package gitsync

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// ExactPattern returns the line of an ignore file that matches one path.
func ExactPattern(name string) string {
	// A pattern cannot contain a newline, so a wildcard stands for it.
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`, " ", `\ `, "\n", "?")
	return "/" + escape.Replace(name)
}

// Ignored returns which of the names git would ignore, given the content of info/exclude and, by directory, that of the
// .gitignore files. The names must be plain relative paths. It builds such a tree in scratch, and then removes it.
func Ignored(
	ctx context.Context, checkout, scratch, excludes string, ignoreFiles map[string][]byte, names []string,
) (map[string]bool, error) {
	files := gitdir.Files{}
	for dir, content := range ignoreFiles {
		if len(content) > 0 {
			files[path.Join(dir, ".gitignore")] = string(content)
		}
	}
	if len(names) == 0 || (len(files) == 0 && !hasIgnoreRule(excludes)) {
		return nil, nil
	}

	defer func() { _ = fsutil.RemoveAll(scratch) }()
	git, err := NewNeutral(checkout, filepath.Join(scratch, "git"))
	if err != nil {
		return nil, err
	}
	if err := gitdir.WriteFile(git.dir, "info/exclude", excludes); err != nil {
		return nil, err
	}
	workTree := filepath.Join(scratch, "tree")
	if err := os.MkdirAll(workTree, 0o700); err != nil {
		return nil, err
	}
	if err := files.Write(workTree); err != nil {
		return nil, err
	}
	return git.WithWorkTree(workTree).CheckIgnore(ctx, names)
}

func hasIgnoreRule(text string) bool {
	return slices.ContainsFunc(strings.Split(text, "\n"), func(line string) bool {
		return strings.TrimSpace(line) != "" && line[0] != '#'
	})
}

// CheckIgnore returns which of the names match the work tree's ignore rules, whether they are tracked or not. With
// an error, it returns the names that git had matched before it failed.
func (g Git) CheckIgnore(ctx context.Context, names []string) (map[string]bool, error) {
	// The command refuses literal pathspecs. The prefix prevents a leading colon from being read as pathspec magic.
	const prefix = "./"
	git := g.WithEnv("GIT_LITERAL_PATHSPECS=0")
	pathspecs := make([]string, len(names))
	for i, name := range names {
		pathspecs[i] = prefix + name
	}
	listing, err := git.RunWithInput(ctx, JoinNUL(pathspecs), "check-ignore", "-z", "--no-index", "--stdin")
	if IsExitStatus1(err) {
		err = nil // No name matches.
	}
	ignored := map[string]bool{}
	for _, pathspec := range SplitNUL(listing) {
		ignored[strings.TrimPrefix(pathspec, prefix)] = true
	}
	return ignored, err
}
