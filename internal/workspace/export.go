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
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/workspace/transfer"
)

// ChangedSince adds to a bundle the checkout's files that were written after
// start, and that git does not ignore. What an earlier bundle left in dir is not among them.
func (w *Workspace) ChangedSince(ctx context.Context, start time.Time, dir string, bundle *transfer.Bundle) error {
	dir, _ = fsutil.Resolve(dir)
	earlier, _ := fsutil.Within(w.Checkout, dir)
	var names []string
	for name, s := range w.survey(ctx) {
		if !strings.HasSuffix(name, "/") && s.changed >= start.UnixNano() && !anyHolds([]string{earlier}, name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	ignored := w.ignored(ctx, names)
	return bundle.AddFiles(w.Checkout, slices.DeleteFunc(names, func(name string) bool { return ignored[name] }))
}

// Unlanded adds to a bundle what a copy has changed and the checkout lacks. It
// disturbs no other process. box is nil if the sandbox does not run.
func (w *Workspace) Unlanded(ctx context.Context, box transfer.Box, bundle *transfer.Bundle) error {
	if box == nil {
		changes, err := transfer.LoadChanges(w.changesFile())
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return errors.Join(err, bundle.AddChanges(changes, w.dataFile()))
	}
	manifest, err := transfer.LoadManifest(w.manifestFile())
	if err != nil {
		return err
	}
	return bundle.AddLive(ctx, w.rooted(box), manifest, w.Skip)
}

// Extract writes a bundle below a directory that the user has named, and makes that
// if need be. It writes nothing that the host's git would run or obey.
func (w *Workspace) Extract(bundle *transfer.Bundle, dir string) error {
	dir, err := filepath.Abs(dir)
	missing := "."
	for ; err == nil && !fsutil.Exists(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		missing = filepath.Join(filepath.Base(dir), missing)
	}
	if err == nil {
		dir, err = ResolveNamed(w.Checkout, dir)
	}
	if err != nil {
		return err
	}
	whole := filepath.Join(dir, missing)
	if reason := w.protects(whole); reason != "" {
		return hint.New("nothing was written to "+whole+": "+reason, "choose another destination")
	}
	bundle.Rename(".", filepath.ToSlash(missing)) // so that a refusal comes before any directory is made
	err = bundle.Extract(dir, func(name string) string {
		file := filepath.Join(dir, name)
		if name, inside := fsutil.Within(w.Checkout, file); inside && w.guardedReason(name) != "" {
			return w.guardedReason(name)
		}
		return w.protects(file)
	})
	if err == nil {
		err = os.MkdirAll(whole, 0o777) // for a bundle that is empty
	}
	if err != nil && hint.Of(err) == "" {
		return hint.With(fmt.Errorf("write to %s: %w", whole, err), "choose another destination")
	}
	return err
}

func (w *Workspace) protects(file string) string {
	if _, inState := fsutil.Within(w.options.StateDir, file); inState {
		return "it is in parallel-cc's state directory"
	}
	if fsutil.GitPrefix(filepath.ToSlash(file)) != "" || w.inGitDir(file) {
		return "it is in a git directory"
	}
	if slices.Contains(userGitFiles(), file) {
		return "your git obeys it"
	}
	return ""
}

// StaysOut returns a test for what is not copied in with a directory: git directories, and secrets that are not shown.
func StaysOut(show []string) func(name string, isDir bool) bool {
	shown, secrets := compile(show...), secretPatterns()
	return func(name string, isDir bool) bool {
		return fsutil.GitPrefix(name) != "" || (!isDir && secrets.matches(strings.ToLower(name), false) && !shown.matches(name, false))
	}
}

// Select returns what to copy in of a file or directory that the user has named,
// under the name as. Of a directory it leaves out, and names, secrets and git directories.
func Select(file, as, stateDir string, show []string) (source transfer.Source, leftOut []string, err error) {
	if !fsutil.IsDir(file) {
		if !fsutil.IsRegular(file) {
			return source, nil, hint.New(file+" is neither a file nor a directory", "to copy from a pipe, write - for the source")
		}
		return transfer.Source{Dir: filepath.Dir(file), Names: []string{filepath.Base(file)}, As: as}, nil, nil
	}
	source = transfer.Source{Dir: file, Target: as, Names: []string{}}
	if as != "." {
		source.Names = append(source.Names, ".")
	}
	staysOut := StaysOut(show)
	err = filepath.WalkDir(file, func(at string, entry fs.DirEntry, err error) error {
		name, _ := fsutil.Within(file, at)
		switch {
		case err != nil || name == ".":
			return err
		case at == stateDir, staysOut(name, entry.IsDir()):
			leftOut = append(leftOut, name)
			return skip(entry)
		}
		source.Names = append(source.Names, name)
		return nil
	})
	return source, leftOut, err
}
