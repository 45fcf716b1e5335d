// Package hide recognises secret files, and finds the files that must be hidden in a bind-mounted checkout.
package hide

import (
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/secret"
	"parallel-cc/internal/workspace/pathutil"
	"parallel-cc/internal/workspace/pattern"
)

// maxHidden limits the number of hidden paths, each of which needs a mount.
const maxHidden = 1000

// Request says what to hide in a checkout.
type Request struct {
	// Checkout is the resolved path of the directory to search.
	Checkout string
	// StateDir is not searched, because it is hidden as a whole.
	StateDir string
	// Hide matches the paths to hide, and Show the exceptions.
	Hide, Show pattern.List
	// HideSecrets also hides the files that Secrets recognises.
	HideSecrets bool
	Secrets     Secrets
	// Tracked holds the tracked paths and the directories above them. They are never hidden, because git would show
	// their content anyway.
	Tracked map[string]bool
}

// Result lists paths relative to the checkout.
type Result struct {
	// Hidden holds, sorted, the files and directories to hide.
	Hidden []string
	// Secrets holds the hidden paths that no pattern matched.
	Secrets []string
	// Tracked holds the paths that a pattern matched, but that stay visible because git tracks them.
	Tracked []string
}

// Find walks the checkout and returns what to hide.
func Find(request Request) (Result, error) {
	f := finder{Request: request}
	if err := filepath.WalkDir(request.Checkout, f.visit); err != nil {
		return Result{}, err
	}
	slices.Sort(f.result.Hidden)
	f.result.Hidden = slices.Compact(f.result.Hidden) // The target of a link may have been found twice.
	return f.result, nil
}

// finder holds the state of one walk.
type finder struct {
	Request
	result Result
}

// reason says why a path is hidden.
type reason int

const (
	matchesPattern reason = iota
	looksSecret
)

func (f *finder) visit(file string, entry fs.DirEntry, err error) error {
	name, _ := fsutil.Within(f.Checkout, file)
	if err != nil || name == "." {
		return nil //nolint:nilerr // A sandbox cannot read the directory either.
	}
	isDir := entry.IsDir()
	if f.isOwnGitDir(name) || file == f.StateDir {
		return pathutil.Skip(entry)
	}
	if isDir && len(f.Hide) == 0 && pathutil.IsDependencyDir(file) && !f.Secrets.hasEnvFileIn(name) {
		return fs.SkipDir
	}
	var why reason
	switch {
	case f.Show.Match(name, isDir):
		return nil
	case f.Hide.Match(name, isDir):
		why = matchesPattern
	case f.isSecret(name, isDir):
		why = looksSecret
	default:
		return nil
	}
	if isDir && (f.Tracked[name] || len(f.Show) > 0) {
		return nil // Some entries of the directory may stay visible, so each is considered separately.
	}
	if entry.Type() == fs.ModeSymlink {
		return f.addLinkTarget(file, why)
	}
	if err := f.add(name, why); err != nil {
		return err
	}
	return pathutil.Skip(entry)
}

// isOwnGitDir reports whether name is the .git of the checkout or of a tracked directory, such as a submodule.
func (f *finder) isOwnGitDir(name string) bool {
	return name == ".git" || (path.Base(name) == ".git" && f.Tracked[path.Dir(name)])
}

// addLinkTarget hides the target of a symbolic link instead of the link, because a mount would follow the link.
func (f *finder) addLinkTarget(link string, why reason) error {
	target, _ := fsutil.Resolve(link)
	name, inside := fsutil.Within(f.Checkout, target)
	if !inside || name == "." || fsutil.GitPrefix(name) != "" {
		return nil
	}
	if why == looksSecret && fsutil.IsDir(target) {
		return nil
	}
	return f.add(name, why)
}

func (f *finder) add(name string, why reason) error {
	if f.Tracked[name] {
		if why == matchesPattern {
			f.result.Tracked = append(f.result.Tracked, name)
		}
		return nil
	}
	if len(f.result.Hidden) == maxHidden {
		return hint.New(fmt.Sprintf("more than %d files would have to be hidden, such as %s", maxHidden, name),
			"use --hide on whole directories, use --show on files that are not secret, or use --workspace copy")
	}
	f.result.Hidden = append(f.result.Hidden, name)
	if why == looksSecret {
		f.result.Secrets = append(f.result.Secrets, name)
	}
	return nil
}

// isSecret is narrower than Secrets.Match. It excludes directories such as a virtual environment named .env, and the
// certificates that installed packages contain.
func (f *finder) isSecret(name string, isDir bool) bool {
	if !f.HideSecrets {
		return false
	}
	if f.Secrets.isEnvFile(name) {
		return true
	}
	if (isDir && !secret.IsDir(name)) || (!isDir && !secret.IsFile(name)) {
		return false
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if pathutil.IsDependencyDir(filepath.Join(f.Checkout, dir)) {
			return false
		}
	}
	return true
}
