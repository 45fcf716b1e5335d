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
	"parallel-cc/internal/secret"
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

// hider walks a checkout that is to be mounted, for what must be covered.
type hider struct {
	*Workspace
	hide, show patterns
	tracked    map[string]bool
	// exposed holds the tracked files that --hide names.
	exposed []string
}

func (w *Workspace) findHidden() error {
	h := &hider{Workspace: w, hide: compile(w.options.Hide...), show: compile(w.options.Show...)}
	if len(h.hide) == 0 && !w.options.HideSecrets {
		return nil
	}
	h.tracked = w.trackedPaths()
	err := filepath.WalkDir(w.Checkout, func(file string, entry fs.DirEntry, err error) error {
		if name, _ := fsutil.Within(w.Checkout, file); err == nil && name != "." { // what we cannot read, the sandbox cannot
			return h.visit(name, entry)
		}
		return nil
	})
	w.warnOfTracked(h.exposed)
	slices.Sort(w.hidden)
	w.hidden = slices.Compact(w.hidden)
	return err
}

func (h *hider) visit(name string, entry fs.DirEntry) error {
	file, isDir := h.hostPath(name), entry.IsDir()
	named := h.hide.matches(name, isDir)
	switch {
	case entry.Name() == ".git" && h.tracked[path.Dir(name)] || name == ".git" || file == h.options.StateDir:
		return skip(entry)
	case !named && isDir && len(h.hide) == 0 && isDependencyDir(file) && !h.secretFiles().hasEnvFileIn(name):
		return fs.SkipDir
	case (!named && !h.isSecret(name, isDir)) || h.show.matches(name, isDir):
		return nil
	case isDir && (h.tracked[name] || len(h.show) > 0):
		return nil // each thing in it is judged alone
	case entry.Type() == fs.ModeSymlink:
		return h.coverTarget(file, named, entry)
	}
	return h.cover(name, named, entry)
}

// coverTarget is for a link, which a mount would follow.
func (h *hider) coverTarget(link string, named bool, entry fs.DirEntry) error {
	target, _ := fsutil.Resolve(link)
	name, inside := fsutil.Within(h.Checkout, target)
	if !inside || name == "." || fsutil.GitPrefix(name) != "" || (!named && fsutil.IsDir(target)) {
		return nil
	}
	return h.cover(name, named, entry)
}

func (h *hider) cover(name string, named bool, entry fs.DirEntry) error {
	switch {
	case h.tracked[name] && named:
		h.exposed = append(h.exposed, name)
	case h.tracked[name]:
	case len(h.hidden) == maxHidden:
		return hint.New(fmt.Sprintf("more than %d files are to be hidden, such as %s", maxHidden, name), "--hide whole directories, --show what is no secret, or use --workspace copy")
	default:
		if h.hidden = append(h.hidden, name); !named {
			h.secrets = append(h.secrets, name)
		}
	}
	return skip(entry)
}

// isSecret spares directories such as a virtual environment named .env, and the
// certificates that packages bring.
func (h *hider) isSecret(name string, isDir bool) bool {
	if !h.options.HideSecrets {
		return false
	}
	if h.secretFiles().isEnvFile(name) {
		return true
	}
	if (isDir && !secret.IsDir(name)) || (!isDir && !secret.IsFile(name)) {
		return false
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if isDependencyDir(h.hostPath(dir)) {
			return false
		}
	}
	return true
}

// isDependencyDir reports whether a package manager filled a directory.
func isDependencyDir(dir string) bool {
	name := filepath.Base(dir)
	return name == "node_modules" || name == "site-packages" || (strings.Contains(name, "env") && fsutil.Exists(filepath.Join(dir, "pyvenv.cfg")))
}

// Secrets returns the files that were kept from the sandbox without being named.
func (w *Workspace) Secrets() []string {
	return slices.Compact(slices.Sorted(slices.Values(w.secrets)))
}

// Hidden returns the paths that are covered in a mounted checkout.
func (w *Workspace) Hidden() []string { return w.hidden }

// Withholder returns a test for the untracked files that no commit of ours may
// take. To show a secret to a sandbox is not to publish it.
func (w *Workspace) Withholder() func(name string) bool {
	hide, secrets := compile(w.options.Hide...), w.secretFiles()
	return func(name string) bool {
		return anyHolds(w.hidden, name) || hide.matches(name, false) || secrets.matches(name, false)
	}
}

func skip(entry fs.DirEntry) error {
	if entry.IsDir() {
		return fs.SkipDir
	}
	return nil
}

func (w *Workspace) warnOfTracked(names []string) {
	names = slices.DeleteFunc(names, func(name string) bool {
		isCredential := slices.Contains(w.options.Credentials, w.hostPath(name))
		if isCredential {
			w.Notices = append(w.Notices, name+" has credentials or endpoints that should stay outside, but git tracks it, so the sandbox has it too")
		}
		return isCredential
	})
	if len(names) > 0 {
		w.Notices = append(w.Notices, "--hide leaves tracked files as they are, since git shows them anyway: "+Summarize(names))
	}
}

// Summarize names the first few of a list.
func Summarize(names []string) string { return SummarizeUpTo(5, names) }

// SummarizeUpTo is Summarize that shows more.
func SummarizeUpTo(shown int, names []string) string {
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
