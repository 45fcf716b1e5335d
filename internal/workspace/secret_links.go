package workspace

import (
	"io/fs"
	"os"
	"path"
	"slices"

	"parallel-cc/internal/fsutil"
)

// linkedFile returns the regular file of the checkout that a link leads to, if there is one.
func (w *Workspace) linkedFile(link string) (name string, found bool) {
	target, _ := fsutil.Resolve(w.hostPath(link))
	name, inside := fsutil.Within(w.Checkout, target)
	return name, inside && fsutil.IsRegular(target)
}

// leaveOutLinkedSecrets handles a secret that is a link, such as .env -> settings/local.
// Its content is in the target, whose own name gives no sign of that.
func (s *selection) leaveOutLinkedSecrets() {
	targets := s.linkedSecretsIn(".")
	for name, isDir := range s.names {
		if isDir {
			targets = append(targets, s.linkedSecretsIn(name)...)
		}
	}
	if len(targets) == 0 {
		return
	}
	tracked := s.trackedPaths()
	targets = slices.DeleteFunc(targets, func(name string) bool { return tracked[name] })
	s.addEnvFiles(targets)
	for _, name := range targets {
		_, isSelected := s.names[name]
		if isSelected && !s.show.matches(name, false) {
			delete(s.names, name)
			s.leftOut = append(s.leftOut, name)
		}
	}
}

// linkedSecretsIn reads the directory itself, because git does not list a link that it ignores.
func (s *selection) linkedSecretsIn(dir string) []string {
	entries, _ := os.ReadDir(s.hostPath(dir)) // one that cannot be read is sent empty
	var targets []string
	for _, entry := range entries {
		if entry.Type() != fs.ModeSymlink {
			continue
		}
		link := path.Join(dir, entry.Name())
		isPrivate := s.secretFiles().matches(link, false) || s.hide.matches(link, false)
		if !isPrivate || s.show.matches(link, false) {
			continue
		}
		if target, found := s.linkedFile(link); found {
			targets = append(targets, target)
		}
	}
	return targets
}
