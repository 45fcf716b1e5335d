package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/workspace/gitsync"
)

// blank is an empty file, to cover another with.
func (w *Workspace) blank() string { return filepath.Join(w.dir, "blank") }

// gitPlaces is where the sandbox finds the parts of one repository.
type gitPlaces struct{ private, borrowed string }

func (w *Workspace) placesOf(i int) gitPlaces {
	repo := w.Repos[i]
	dotGit := path.Join(w.Root(), repo.Path, ".git")
	if w.Copy {
		if i > 0 { // where git would keep it, and where it outlasts the submodule's files
			module, _ := fsutil.Within(w.Repos[0].GitDir, repo.GitDir)
			if !strings.HasPrefix(module, "modules/") {
				module = fmt.Sprint("modules/parallel-cc-", i)
			}
			dotGit = path.Join(w.Root(), ".git", module)
		}
		return gitPlaces{dotGit, dotGit + "/borrowed"}
	}
	aside := fmt.Sprintf("%s/git/%d", provider.PrivateDir, i)
	if !fsutil.IsDir(filepath.Join(repo.Top(), ".git")) {
		dotGit = aside + "/repo" // a directory cannot be mounted over a file
	}
	return gitPlaces{dotGit, aside}
}

func (p gitPlaces) objects(n int) string { return fmt.Sprintf("%s/%d/objects", p.borrowed, n) }

// lfs is beside the first alternate, where git-lfs looks for it.
func (p gitPlaces) lfs() string { return p.borrowed + "/0/lfs/objects" }

// fillRepos writes the private git directories. absent holds the tracked paths that a copy lacks.
func (w *Workspace) fillRepos(ctx context.Context, absent map[*gitsync.Repo][]string) error {
	for i, repo := range w.Repos {
		places := w.placesOf(i)
		setup := gitsync.Setup{Identity: w.options.Identity, Absent: absent[repo], LFSFilter: w.options.GuestPath + " lfs " + gitsync.ShellWord(places.private)}
		setup.CleanFilter = w.options.GuestPath + " filter"
		for n := range repo.ObjectDirs() {
			setup.Alternates = append(setup.Alternates, places.objects(n))
		}
		for _, name := range w.hidden {
			if name, ok := fsutil.Below(repo.Path, name); ok {
				setup.Hidden = append(setup.Hidden, name)
			}
		}
		if err := repo.Fill(ctx, setup); err != nil {
			return fmt.Errorf("prepare git for the sandbox: %w", err)
		}
	}
	return nil
}

// Fill completes what Mounts refers to. It may run while the sandbox starts.
func (w *Workspace) Fill(ctx context.Context) error {
	if w.Copy {
		return nil
	}
	w.indexDirs()
	if w.fingerprintGuards(); w.options.Watch {
		w.Watch(ctx)
	}
	if err := w.backUpGuards(); err != nil {
		return err
	}
	return w.fillRepos(ctx, nil)
}

// writePointer makes the .git file that leads to a private directory, and returns its path.
func (w *Workspace) writePointer(i int) (string, error) {
	pointer := filepath.Join(w.Repos[i].Dir, "pointer", ".git")
	content := "gitdir: " + w.placesOf(i).private + "\n"
	// A spare sandbox has the file mounted already. Behind a file share, it would lose one that is replaced.
	if existing, err := os.ReadFile(pointer); err == nil && string(existing) == content {
		return pointer, nil
	}
	return pointer, fsutil.WriteVolatile(pointer, []byte(content), 0o644)
}

// gitMounts puts each private git directory in place of the host's.
func (w *Workspace) gitMounts() (covers []provider.Mount, err error) {
	for i, repo := range w.Repos {
		places, dotGit := w.placesOf(i), path.Join(provider.WorkspaceDir, repo.Path, ".git")
		covers = append(covers, provider.Mount{Source: repo.Private(), Target: places.private, Writable: repo.ReadOnly == "", HostUserOnly: true})
		if places.private != dotGit {
			pointer, writeErr := w.writePointer(i)
			err = errors.Join(err, writeErr)
			covers = append(covers, provider.Mount{Source: pointer, Target: dotGit})
		}
		for n, dir := range repo.ObjectDirs() {
			covers = append(covers, provider.Mount{Source: dir, Target: places.objects(n)})
			if fsutil.Exists(filepath.Join(dir, "info", "alternates")) { // it names paths of the host
				covers = append(covers, provider.Mount{Source: w.blank(), Target: places.objects(n) + "/info/alternates"})
			}
		}
		if dir := repo.LFSDir(); dir != "" {
			covers = append(covers, provider.Mount{Source: dir, Target: places.lfs()})
		}
	}
	return covers, err
}

// concealed returns the host paths that must read as empty in the checkout.
func (w *Workspace) concealed() []string {
	var files []string
	for _, name := range slices.Concat(w.hidden, w.Forbidden) {
		files = append(files, w.hostPath(name))
	}
	for _, repo := range w.unusable {
		if dotGit := filepath.Join(repo.Top(), ".git"); isPlain(dotGit) {
			files = append(files, dotGit)
		}
	}
	return files
}

// frozen returns the host paths that no mount may let the sandbox write.
func (w *Workspace) frozen() []string {
	var files []string
	for _, repo := range slices.Concat(w.Repos, w.unusable) {
		files = append(files, repo.CommonDir, filepath.Join(repo.Top(), ".git"))
	}
	for _, g := range w.Guards {
		if !g.WatchOnly {
			files = append(files, w.hostPath(g.Path))
		}
	}
	for _, link := range w.vacant {
		if w.isEmptyDir(link) {
			files = append(files, w.hostPath(link))
		}
	}
	files = slices.DeleteFunc(files, func(file string) bool { return !isPlain(file) })
	// Mounted inside the private directory, .git/modules would be laid open.
	return slices.DeleteFunc(slices.Clone(files), func(file string) bool {
		return slices.ContainsFunc(files, func(dir string) bool { return strings.HasPrefix(file, dir+string(filepath.Separator)) })
	})
}

// isPlain reports whether a path exists with no link in it, which a mount would follow.
func isPlain(file string) bool {
	resolved, err := fsutil.Resolve(file)
	return err == nil && resolved == file
}
