package protect

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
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

// ConfigStamp changes whenever the set of protected files may have changed. Reading it is much faster than running git.
//
// Its first line says whether the checkout has a .git, and when the usual sources of git configuration were modified.
// Each further line has the time and the quoted path of a source that only the configuration itself can name, such as
// an included file.
type ConfigStamp string

// unknownSources is a line that makes a stamp never current.
const unknownSources = "unknown"

// ReadConfigStamp returns the current stamp of a checkout and its repositories, which must have just been opened.
func ReadConfigStamp(checkout string, repos []*gitsync.Repo) ConfigStamp {
	var sources []string
	for _, repo := range repos {
		files, isKnown := repo.ConfigSources()
		if !isKnown {
			return ConfigStamp(stampUsualSources(checkout, repos) + "\n" + unknownSources)
		}
		sources = append(sources, files...)
	}
	slices.Sort(sources)
	lines := []string{stampUsualSources(checkout, repos)}
	for _, file := range slices.Compact(sources) {
		lines = append(lines, stampNamedSource(file))
	}
	return ConfigStamp(strings.Join(lines, "\n"))
}

// IsCurrent reports whether none of the stamp's sources has changed.
func (s ConfigStamp) IsCurrent(checkout string, repos []*gitsync.Repo) bool {
	lines := strings.Split(string(s), "\n")
	if len(repos) > 0 && len(lines) == 1 {
		return false // The stamp does not name its sources.
	}
	for _, line := range lines[1:] {
		_, quoted, _ := strings.Cut(line, " ")
		file, err := strconv.Unquote(quoted)
		if err != nil || stampNamedSource(file) != line {
			return false
		}
	}
	return lines[0] == stampUsualSources(checkout, repos)
}

// WithUsualSources returns the stamp with its first line read again, for another set of repositories.
func (s ConfigStamp) WithUsualSources(checkout string, repos []*gitsync.Repo) ConfigStamp {
	lines := strings.Split(string(s), "\n")
	lines[0] = stampUsualSources(checkout, repos)
	return ConfigStamp(strings.Join(lines, "\n"))
}

func stampUsualSources(checkout string, repos []*gitsync.Repo) string {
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
	return stamp
}

func stampNamedSource(file string) string {
	var modified int64
	if info, err := os.Stat(file); err == nil {
		modified = info.ModTime().UnixNano()
	}
	return fmt.Sprintf("%d %q", modified, file)
}

// HadNoGitDir reports whether the checkout had no .git when the stamp was read.
func (s ConfigStamp) HadNoGitDir() bool { return strings.HasPrefix(string(s), "false") }
