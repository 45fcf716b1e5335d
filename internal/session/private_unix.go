//go:build unix

package session

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
)

// refuseShared fails for a state directory in which another user could add settings or replace files.
func refuseShared(dir string) error {
	if !fsutil.IsDir(dir) {
		return nil // Prepare creates the directory, or reports why it cannot.
	}
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	reason := whyShared(dir, info)
	if reason == "" {
		return nil
	}
	return hint.New(fmt.Sprintf("the state directory %s is not private: %s", dir, reason),
		"set "+HomeVariable+" to a directory that only you can write to, or to one that does not exist yet")
}

// whyShared returns the reason that other users can write to a directory, or "" if the directory is safe to use.
func whyShared(dir string, info fs.FileInfo) string {
	stat, hasStat := info.Sys().(*syscall.Stat_t)
	mode := info.Mode()
	switch {
	case hasStat && int(stat.Uid) != os.Geteuid():
		return "it belongs to another user"
	case mode&fs.ModeSticky != 0:
		return "it has the sticky bit"
	case mode&0o022 == 0, hasDefaultName(dir):
		return ""
	case mode&0o002 != 0:
		return "every user can write to it"
	case hasStat && int(stat.Gid) == os.Getegid() && mode&fs.ModeSetgid == 0 && holdsOnlyState(dir):
		return "" // This is what mkdir creates under umask 002, and makePrivate corrects it.
	}
	return "its group can write to it"
}

// makePrivate removes other users' access to the directory, unless it also holds unrelated files that they may need.
// In that case the state is still private, because each entry that parallel-cc creates is.
func makePrivate(dir string) error {
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	if info.Mode()&0o077 == 0 {
		return nil
	}
	if !hasDefaultName(dir) && !holdsOnlyState(dir) {
		return nil
	}
	return os.Chmod(dir, 0o700)
}

// hasDefaultName reports whether a directory is called .parallel-cc. It resolves symbolic links first, because
// ~/.parallel-cc may be a link to a directory that has other uses.
func hasDefaultName(dir string) bool {
	resolved, err := fsutil.Resolve(dir)
	return err == nil && filepath.Base(resolved) == defaultName
}

// holdsOnlyState reports whether every entry of a directory has a name that parallel-cc uses.
func holdsOnlyState(dir string) bool {
	ownNames := []string{
		"bundles", "caches", "config.json", "config.json.lock", "guests", "history", "locks", "logs", "owner", "parked",
		"paused", "providers", "sandboxes", "sessions", "spares", "spend", "templates", "trust",
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return false
	}
	for _, entry := range entries {
		if !slices.Contains(ownNames, entry.Name()) && !strings.HasPrefix(entry.Name(), ".tmp-") {
			return false
		}
	}
	return true
}
