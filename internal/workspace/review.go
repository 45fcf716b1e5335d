package workspace

import (
	"context"
	"fmt"
	"hash/fnv"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync"
	"parallel-cc/internal/workspace/transfer"
)

// Review is what a run did to the checkout's files.
type Review struct {
	// Changed holds those that were written or deleted, and that git does not ignore.
	Changed []string
	// Risky holds those, ignored or not, that the host may later run or obey.
	Risky []string
}

// survey describes a mounted checkout. A directory of dependencies or a nested
// .git is one entry, whose name ends in a slash.
type survey map[string]sighting

type sighting struct {
	// stamp changes whenever the file does.
	stamp            uint64
	changed          int64 // in Unix nanoseconds
	gone, executable bool
}

// wholeOf returns the name under which a survey has a file.
func (w *Workspace) wholeOf(name string) string {
	whole := name
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if fsutil.IsGitName(path.Base(dir)) || isDependencyDir(w.hostPath(dir)) {
			whole = dir + "/"
		}
	}
	return whole
}

func (w *Workspace) survey(ctx context.Context) survey {
	found := survey{}
	whole := ""
	_ = filepath.WalkDir(w.Checkout, func(file string, entry fs.DirEntry, err error) error {
		name, _ := fsutil.Within(w.Checkout, file)
		if !strings.HasPrefix(name, whole) {
			whole = ""
		}
		switch {
		case err != nil || name == ".":
			return ctx.Err()
		case w.isReplaced(name) || anyHolds(w.Forbidden, name):
			return skip(entry)
		case entry.IsDir():
			if whole == "" && (fsutil.IsGitName(entry.Name()) || isDependencyDir(file)) {
				whole = name + "/"
			}
			return ctx.Err()
		}
		info, err := entry.Info()
		if err != nil {
			return nil //nolint:nilerr // it has just gone
		}
		stamp, changed := fnv.New64a(), fsutil.Changed(file, info)
		fmt.Fprint(stamp, name, " ", info.Size(), " ", changed)
		if whole != "" {
			name = whole
		}
		found[name] = sighting{stamp: found[name].stamp + stamp.Sum64(), changed: changed, executable: info.Mode().IsRegular() && info.Mode()&0o111 != 0}
		return nil
	})
	return found
}

// Watch has Review look at what changes from now on.
func (w *Workspace) Watch(ctx context.Context) { w.before = w.survey(ctx) }

// touched returns what has changed since the sandbox started.
func (w *Workspace) touched(ctx context.Context) survey {
	found := survey{}
	if w.before != nil {
		found = w.survey(ctx)
		for name := range w.before {
			if _, stays := found[name]; !stays {
				found[name] = sighting{gone: true}
			}
		}
		maps.DeleteFunc(found, func(name string, s sighting) bool { return s == w.before[name] })
	}
	changes, _ := transfer.LoadChanges(w.changesFile()) // only a copy has any, and Land reports damage
	for _, c := range changes.WithoutTimeOnly() {
		if isFile(c.Old) || isFile(c.New) {
			found[w.wholeOf(string(c.Path))] = sighting{gone: !isFile(c.New), executable: c.New.Mode&0o111 != 0}
		}
	}
	return found
}

// Review tells of what has changed here since Watch, and of what Collect has fetched and Land has not applied.
func (w *Workspace) Review(ctx context.Context) Review {
	touched, risky := w.touched(ctx), riskyPatterns()
	names := slices.Sorted(maps.Keys(touched))
	ignored := w.ignored(ctx, names)
	review := Review{Changed: []string{}, Risky: []string{}}
	for _, name := range names {
		if !ignored[name] {
			review.Changed = append(review.Changed, name)
		}
		if s := touched[name]; !s.gone && (s.executable || strings.HasSuffix(name, "/") || risky.matches(strings.ToLower(name), false)) {
			review.Risky = append(review.Risky, name)
		}
	}
	return review
}

// ignored finds none if git cannot say.
func (w *Workspace) ignored(ctx context.Context, names []string) map[string]bool {
	if len(names) == 0 {
		return nil
	}
	git, err := gitsync.NewNeutral(w.Checkout, filepath.Join(w.dir, "neutral"))
	if len(w.Repos) > 0 {
		git, err = w.Repos[0].Lister()
	}
	if err != nil {
		return nil
	}
	tracked := w.trackedPaths()
	ignored, _ := git.In(w.Checkout).CheckIgnore(ctx, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return tracked[path.Clean(name)] }))
	return ignored
}

// riskyPatterns are the files that shells, editors, agents, git and build tools
// act on without showing them. They are matched against names in lower case.
func riskyPatterns() patterns {
	return compile(strings.Fields(`
		.envrc .env .env.* mise.toml .mise.toml flake.nix shell.nix *.sh *.ps1 *.bat *.cmd
		.vscode/ .idea/ .devcontainer/ .devcontainer.json *.code-workspace .nvim.lua .exrc .dir-locals.el
		.claude/ .cursor/ .codex/ .gemini/ .mcp.json claude.md claude.local.md agents.md .parallel-cc.*
		.git .gitattributes .gitmodules .lfsconfig .husky/ .githooks/ .pre-commit-config.yaml *lefthook*.yml
		/.github/workflows/ /.github/actions/ .gitlab-ci.yml
		makefile gnumakefile *.mk cmakelists.txt justfile taskfile.y*ml rakefile gemfile dockerfile *compose.y*ml
		package.json .npmrc .yarnrc* .yarn/ .pnpmfile.cjs *.config.{js,cjs,mjs,ts}
		setup.py pyproject.toml conftest.py sitecustomize.py tox.ini noxfile.py *.pth
		build.rs .cargo/ *.gradle *.gradle.kts pom.xml .mvn/`)...)
}
