package workspace

import (
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
)

// maxHidden bounds the mounts that --hide makes.
const maxHidden = 1000

// trackedPaths returns every tracked path of every repository, and the directories above them.
func (w *Workspace) trackedPaths() map[string]bool {
	tracked := map[string]bool{}
	for _, repo := range w.Repos {
		for _, name := range repo.Tracked(false) {
			for name = path.Join(repo.Path, name); name != "." && !tracked[name]; name = path.Dir(name) {
				tracked[name] = true
			}
		}
	}
	return tracked
}

// findHidden walks a checkout that is to be mounted for what --hide names.
func (w *Workspace) findHidden() error {
	hide, show := compile(w.options.Hide...), compile(w.options.Show...)
	if len(hide) == 0 {
		return nil
	}
	tracked := w.trackedPaths()
	var exposed []string
	err := filepath.WalkDir(w.Checkout, func(file string, entry fs.DirEntry, err error) error {
		name, _ := fsutil.Within(w.Checkout, file)
		switch {
		case err != nil || name == ".": // what we cannot read, the sandbox cannot
			return nil
		case entry.Name() == ".git" && tracked[path.Dir(name)] || name == ".git" || file == w.options.StateDir:
			return skip(entry)
		case !hide.matches(name, entry.IsDir()) || show.matches(name, entry.IsDir()):
			return nil
		case entry.IsDir() && (tracked[name] || len(show) > 0):
			return nil // each thing in it is judged alone
		case entry.Type() == fs.ModeSymlink: // a mount would follow it
			target, _ := fsutil.Resolve(file)
			var inside bool
			if name, inside = fsutil.Within(w.Checkout, target); !inside || name == "." || fsutil.GitPrefix(name) != "" {
				return nil
			}
		}
		if tracked[name] {
			exposed = append(exposed, name)
		} else if w.hidden = append(w.hidden, name); len(w.hidden) > maxHidden {
			return hint.New(fmt.Sprintf("--hide matches more than %d files", maxHidden), "hide whole directories, or use --workspace copy")
		}
		return skip(entry)
	})
	w.warnOfTracked(exposed)
	slices.Sort(w.hidden)
	return err
}

func skip(entry fs.DirEntry) error {
	if entry.IsDir() {
		return fs.SkipDir
	}
	return nil
}

func (w *Workspace) warnOfTracked(names []string) {
	if len(names) > 0 {
		w.Notices = append(w.Notices, "--hide leaves tracked files as they are, since git shows them anyway: "+Summarize(names))
	}
}

// Summarize names the first few of a list.
func Summarize(names []string) string {
	const shown = 5
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
