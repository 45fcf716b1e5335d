package protect

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync"
)

// UserConfigFiles returns the paths of the user's global git configuration, whether or not they exist.
func UserConfigFiles() []string {
	home, _ := os.UserHomeDir()
	home, _ = fsutil.Resolve(home)
	configHome := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	return []string{
		cmp.Or(os.Getenv("GIT_CONFIG_GLOBAL"), filepath.Join(home, ".gitconfig")),
		filepath.Join(configHome, "git", "config"),
	}
}

// ConfigStamp changes whenever the set of protected files may have changed. It says whether the checkout has a .git,
// and when each source of git configuration was modified. Reading it is much faster than running git.
type ConfigStamp string

// ReadConfigStamp returns the current stamp of a checkout and its repositories.
func ReadConfigStamp(checkout string, repos []*gitsync.Repo) ConfigStamp {
	files := UserConfigFiles()
	for _, repo := range repos {
		files = append(files,
			filepath.Join(repo.CommonDir, "config"),
			filepath.Join(repo.GitDir, "config.worktree"),
			filepath.Join(repo.CommonDir, "worktrees"),
			filepath.Join(repo.CommonDir, "hooks"),
		)
	}
	stamp := strconv.FormatBool(fsutil.Exists(filepath.Join(checkout, ".git")))
	for _, file := range files {
		if info, err := os.Stat(file); err == nil {
			stamp += fmt.Sprint(" ", info.ModTime().UnixNano())
		}
	}
	return ConfigStamp(stamp)
}

// HadNoGitDir reports whether the checkout had no .git when the stamp was read.
func (s ConfigStamp) HadNoGitDir() bool { return strings.HasPrefix(string(s), "false") }
