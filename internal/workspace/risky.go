package workspace

import (
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/tunnel"
	"parallel-cc/internal/workspace/risk"
	"parallel-cc/internal/workspace/transfer"
)

// RiskyFiles holds, sorted, the written paths that the host may later run or load settings from.
type RiskyFiles map[risk.Kind][]string

// riskFinder decides which pending changes need a review. It looks at names and modes, and never at ignore rules.
type riskFinder struct {
	record  *Record
	names   risk.Names
	secrets SecretFilter
	// gitDirReasons holds the paths whose changes would create or configure a git directory.
	gitDirReasons map[string]string
	// linkTargets holds the kind of each of the checkout's risky symbolic links, by the path that the link leads to.
	linkTargets map[string]risk.Kind
}

// findRisky returns the risky paths among the changes to files, and among the paths that are written in git.
func findRisky(r *Record, changes transfer.Changes, inGit []string) (RiskyFiles, error) {
	f := riskFinder{record: r, names: risk.NewNames(), secrets: NewSecretFilter(r)}
	f.gitDirReasons, _ = changes.GitDirChanges(r.Checkout) // This fails only if the checkout is gone.
	f.linkTargets = f.findLinkTargets()
	kinds := map[string]risk.Kind{}
	for _, name := range inGit {
		kinds[name] = f.kindOfName(name, true)
	}
	if err := f.addChanges(kinds, changes); err != nil {
		return nil, err
	}
	risky := RiskyFiles{}
	for name, kind := range kinds {
		if kind != "" {
			risky[kind] = append(risky[kind], name)
		}
	}
	for _, names := range risky {
		slices.Sort(names)
	}
	return risky, nil
}

func (f riskFinder) addChanges(kinds map[string]risk.Kind, changes transfer.Changes) error {
	if len(changes) == 0 {
		return nil
	}
	data, err := os.Open(f.record.storage.changesDataFile())
	if err != nil {
		return err
	}
	defer data.Close()
	for _, change := range changes.WithoutTimeOnly() {
		if isFile(change.New) {
			kinds[string(change.Path)] = f.kindOfChange(change, data)
		}
	}
	return nil
}

// kindOfChange returns "" for a harmless change. The change must write a file or a symbolic link.
func (f riskFinder) kindOfChange(change transfer.Change, data io.ReaderAt) risk.Kind {
	name := string(change.Path)
	isLink := change.New.Kind == tunnel.Symlink
	kind := f.kindOfName(name, isLink)
	switch {
	case kind == "" && isLink:
		return risk.Link // A link can make a harmless name stand for any file, or for a risky directory.
	case kind == "" && change.New.Mode&0o111 != 0:
		return risk.Program
	case kind == risk.Dependency && isLink && f.leadsToPrivateFile(change, data):
		return risk.Link
	}
	return kind
}

func (f riskFinder) kindOfName(name string, mayBeDir bool) risk.Kind {
	if f.gitDirReasons[name] != "" || f.record.protection.files.Overlaps(name) {
		return risk.Git
	}
	for above := name; above != "."; above = path.Dir(above) {
		if kind := f.linkTargets[above]; kind != "" {
			return kind
		}
	}
	dir := dependencyDirOf(f.record, name)
	if dir == "" {
		return f.names.KindOf(name, mayBeDir)
	}
	// A directory such as .vscode is risky with all that it holds, whatever its subdirectories are called.
	if kind := f.names.KindOf(path.Dir(dir), true); kind != "" {
		return kind
	}
	return f.names.KindInDependency(name[len(dir)+1:])
}

// leadsToPrivateFile reports whether a new symbolic link may lead out of the checkout, into git or to a secret.
func (f riskFinder) leadsToPrivateFile(link transfer.Change, data io.ReaderAt) bool {
	target, err := link.LinkTarget(data)
	// Where a later ".." leads depends on the links before it.
	if err != nil || path.IsAbs(target) || path.Clean(target) != strings.TrimSuffix(target, "/") {
		return true
	}
	name := path.Join(path.Dir(string(link.Path)), target)
	return !fsutil.IsPlainPath(name) || fsutil.GitPrefix(name) != "" || f.secrets.Match(name)
}

// findLinkTargets follows the links with risky names that the copy was given, as in .envrc -> scripts/environment.
func (f riskFinder) findLinkTargets() map[string]risk.Kind {
	r := f.record
	targets := map[string]risk.Kind{}
	manifest, _ := transfer.LoadManifest(r.storage.manifestFile()) // A bind-mounted workspace has none.
	for name, sent := range manifest {
		if sent.Kind != tunnel.Symlink || dependencyDirOf(r, name) != "" {
			continue
		}
		resolved, _ := fsutil.Resolve(r.hostPath(name))
		if target, inside := fsutil.Within(r.Checkout, resolved); inside && targets[target] == "" {
			targets[target] = f.names.KindOf(name, fsutil.IsDir(resolved))
		}
	}
	return targets
}
