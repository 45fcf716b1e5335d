package gitsync

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync/gitconfig"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// Finding the host's changes takes several git commands, and usually finds none. So a refresh that finds none stores a
// stamp of every file that it depended on, and the next refresh does nothing if those files still have that stamp.
// In any doubt there is no stamp, and git is asked.

const (
	// refreshStampFile, in Repo.Dir, holds a refreshStamp.
	refreshStampFile    = "refresh-stamp.json"
	refreshStampVersion = 1

	// settleTime is how old a file must be before a further change is certain to give it another change time. The
	// kernel takes that time from a clock that advances only every few milliseconds.
	settleTime = 50 * time.Millisecond
	// coarseSettleTime is settleTime for a file system that stores whole seconds, or even only every other one.
	coarseSettleTime = 3 * time.Second
)

// refreshStamp describes the inputs of the last refresh that found no change.
type refreshStamp struct {
	Version int `json:"version"`
	// Files are the inputs that only git's configuration can name, such as included config files.
	Files []string `json:"files"`
	// Digest covers Files, the git directories, the baseline and the environment. It is empty if it is not known.
	Digest string `json:"digest,omitempty"`
}

// refreshInputs is the state of the inputs of a refresh, just before it starts.
type refreshInputs struct {
	repo   *Repo
	stored refreshStamp
	// digest is the current value for stored.Digest, or "" if a change could go unnoticed.
	digest string
}

func readRefreshInputs(repo *Repo) refreshInputs {
	var stored refreshStamp
	err := json.Unmarshal([]byte(gitdir.ReadFile(repo.Dir, refreshStampFile)), &stored)
	if err != nil || stored.Version != refreshStampVersion {
		return refreshInputs{repo: repo}
	}
	return refreshInputs{repo: repo, stored: stored, digest: digestInputs(repo, stored.Files)}
}

// areUnchanged reports whether a refresh is certain to find no change.
func (in refreshInputs) areUnchanged() bool { return in.digest != "" && in.digest == in.stored.Digest }

// remember must follow a refresh that found no change. It stores a digest only if that was the same before and after
// the refresh. The first call therefore stores only the list of files.
func (in refreshInputs) remember(ctx context.Context) {
	if startedByGit() {
		return
	}
	files, isKnown := configuredInputs(ctx, in.repo)
	if !isKnown {
		return
	}
	stamp := refreshStamp{Version: refreshStampVersion, Files: files}
	if slices.Equal(files, in.stored.Files) {
		if in.digest == "" || in.digest != digestInputs(in.repo, files) {
			return
		}
		stamp.Digest = in.digest
	}
	content, err := json.Marshal(stamp)
	if err != nil {
		return
	}
	// If the write fails, the next refresh asks git again.
	_ = fsutil.WriteVolatile(filepath.Join(in.repo.Dir, refreshStampFile), content, 0o600)
}

// configuredInputs returns the files that git's settings and rules may come from, and whether it knows them all.
func configuredInputs(ctx context.Context, repo *Repo) ([]string, bool) {
	if err := repo.ensureConfig(ctx); err != nil {
		return nil, false
	}
	// Any other value may name a directory that holds the refs.
	if !slices.Contains([]string{"", "files", "reftable"}, repo.config.Get("extensions.refstorage")) {
		return nil, false
	}
	files, isKnown := repo.config.Sources(repo.Top())
	if !isKnown {
		return nil, false
	}
	files = append(files, systemAttributesFile)
	return sortedSet(append(files, emptySystemConfigFiles(ctx, repo)...)), true
}

// emptySystemConfigFiles returns where the system's settings would be, unless the settings themselves say so.
func emptySystemConfigFiles(ctx context.Context, repo *Repo) []string {
	if slices.ContainsFunc(repo.config, func(s gitconfig.Setting) bool { return s.Scope == "system" }) {
		return nil
	}
	git := repo.git()
	if file, err := git.Run(ctx, "var", "GIT_CONFIG_SYSTEM"); err == nil {
		return []string{file}
	}
	// Git before 2.42 cannot be asked. Its file is in /etc, or below the prefix with which git was installed.
	prefix := filepath.Dir(filepath.Dir(git.program))
	return []string{os.Getenv("GIT_CONFIG_SYSTEM"), "/etc/gitconfig", filepath.Join(prefix, "etc", "gitconfig")}
}

// digestInputs returns a digest of all that a refresh reads, or "" if a later change might not alter the digest.
func digestInputs(repo *Repo, configured []string) string {
	if startedByGit() {
		return "" // The index, the message and the operation of that git concern only this process.
	}
	s := &stamper{hash: sha256.New(), started: time.Now()}
	s.addEnvironment()
	for _, file := range configured {
		s.addFile(file)
	}
	s.addGitDir(repo.GitDir)
	if repo.CommonDir != repo.GitDir {
		s.addGitDir(repo.CommonDir)
	}
	s.addTree(repo.Baseline().dir())
	s.addFile(filepath.Join(repo.Dir, syncedConfigFile))
	s.addFile(filepath.Join(repo.Dir, syncedRulesFile))
	if s.isUnreliable {
		return ""
	}
	return hex.EncodeToString(s.hash.Sum(nil))
}

// stamper hashes the inode numbers and the change times of files. Unlike a modification time, no program can set those.
type stamper struct {
	hash    hash.Hash
	started time.Time
	// isUnreliable means that a file could not be examined, or could change again without getting a new stamp.
	isUnreliable bool
}

// addEnvironment adds what decides which git runs, and which settings it reads.
func (s *stamper) addEnvironment() {
	for _, entry := range slices.Sorted(slices.Values(os.Environ())) {
		name := variableName(entry)
		if strings.HasPrefix(name, "GIT_") || name == "HOME" || name == "XDG_CONFIG_HOME" {
			fmt.Fprintf(s.hash, "%q\n", entry)
		}
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if filepath.IsAbs(dir) {
			s.addFile(filepath.Join(dir, "git"))
		}
	}
}

// addGitDir adds the files at the top of a git directory, such as HEAD, the index and packed-refs, and the directories
// that hold refs and rules. It leaves out the directory's own stamp, which every `git status` changes.
func (s *stamper) addGitDir(gitDir string) {
	for _, entry := range s.readDir(gitDir) {
		if !entry.IsDir() {
			s.addFile(filepath.Join(gitDir, entry.Name()))
		}
	}
	for _, name := range []string{"refs", "reftable", "info"} {
		s.addTree(filepath.Join(gitDir, name))
	}
	s.addFile(filepath.Join(gitDir, "logs", gitdir.StashRef))
}

// addTree adds a directory, which may be missing, and everything below it.
func (s *stamper) addTree(dir string) {
	s.addFile(dir)
	for _, entry := range s.readDir(dir) {
		path := filepath.Join(dir, entry.Name())
		switch {
		case entry.IsDir():
			s.addTree(path)
		case entry.Type().IsRegular():
			s.addStamp(path)
		case fsutil.IsDir(path):
			s.isUnreliable = true // Following a link to a directory might never end.
		default:
			s.addFile(path)
		}
	}
}

func (s *stamper) readDir(dir string) []fs.DirEntry {
	entries, err := os.ReadDir(dir)
	if err != nil && !isMissing(err) {
		s.isUnreliable = true
	}
	return entries
}

// addFile adds a file, which may be missing. For a symbolic link, it also adds the file that the link leads to.
func (s *stamper) addFile(path string) {
	info, err := os.Lstat(path)
	// Git runs as the same user, and so cannot read a file in a closed directory either.
	if isMissing(err) || errors.Is(err, fs.ErrPermission) {
		return
	}
	s.addStamp(path)
	if err != nil || info.Mode()&fs.ModeSymlink == 0 {
		return
	}
	target, err := fsutil.Resolve(path)
	switch {
	case err == nil:
		s.addStamp(target)
	case !isMissing(err):
		s.isUnreliable = true
	}
}

func (s *stamper) addStamp(path string) {
	stamp, err := fsutil.ReadChangeStamp(path)
	// Windows has no inode numbers, and only a modification time.
	if err != nil || stamp.Inode == 0 || !hasSettled(stamp, s.started) {
		s.isUnreliable = true
	}
	fmt.Fprintf(s.hash, "%s\x00%d %d\n", path, stamp.Inode, stamp.Changed)
}

// hasSettled reports whether any change after now would give the file another stamp.
func hasSettled(stamp fsutil.ChangeStamp, now time.Time) bool {
	changed := time.Unix(0, stamp.Changed)
	if changed.Nanosecond() == 0 {
		return now.Sub(changed) > coarseSettleTime
	}
	return now.Sub(changed) > settleTime
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
