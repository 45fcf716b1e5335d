package workspace

import (
	"path"
	"slices"
	"strings"

	"parallel-cc/internal/secret"
)

// secretFiles recognises the untracked files that a copy leaves out, and that no commit of ours takes.
type secretFiles struct{ envFiles []string }

func (w *Workspace) secretFiles() secretFiles { return secretFiles{envFiles: w.options.EnvFiles} }

// secretPatterns recognises secrets by their names alone, for files that need not be a checkout's.
func secretPatterns() secretFiles { return secretFiles{} }

// matches also holds for everything in a directory such as .env.d.
func (s secretFiles) matches(name string, isDir bool) bool {
	dir := name
	if !isDir {
		if s.isEnvFile(name) || secret.IsFile(name) {
			return true
		}
		dir = path.Dir(name)
	}
	for part := range strings.SplitSeq(strings.ToLower(dir), "/") {
		if strings.HasPrefix(part, ".env") && secret.IsFile(part) {
			return true
		}
	}
	return secret.IsDir(dir)
}

// isEnvFile ignores letter case, as the file system may.
func (s secretFiles) isEnvFile(name string) bool {
	return slices.ContainsFunc(s.envFiles, func(file string) bool { return strings.EqualFold(file, name) })
}

func (s secretFiles) hasEnvFileIn(dir string) bool {
	return slices.ContainsFunc(s.envFiles, func(file string) bool { return anyHolds([]string{dir}, file) })
}

// StoreEnvFiles makes more of the checkout's files count as secrets, for every later command too.
// The caller keeps other processes out, as for SyncOut.
func (w *Workspace) StoreEnvFiles(names []string) error {
	if err := w.Reload(); err != nil {
		return err
	}
	w.addEnvFiles(names)
	return w.Save()
}

func (w *Workspace) addEnvFiles(names []string) {
	all := slices.Concat(w.Rules.EnvFiles, names)
	slices.Sort(all)
	w.Rules.EnvFiles = slices.Compact(all)
	w.options.EnvFiles = w.Rules.EnvFiles
}
