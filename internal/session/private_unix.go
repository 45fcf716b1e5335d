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

// refuseShared fails for a directory in which another user could plant settings, or replace our files.
func (s Store) refuseShared() error {
	if !fsutil.IsDir(s.Dir) {
		return nil // Prepare creates it, or says why it cannot
	}
	info, err := os.Stat(s.Dir)
	if err != nil {
		return err
	}
	reason := s.whyShared(info)
	if reason == "" {
		return nil
	}
	return hint.New(fmt.Sprintf("the state directory %s is shared: %s", s.Dir, reason),
		"set "+HomeVariable+" to a directory that only you can write, or to one that does not exist yet")
}

func (s Store) whyShared(info fs.FileInfo) string {
	stat, ok := info.Sys().(*syscall.Stat_t)
	switch mode := info.Mode(); {
	case ok && int(stat.Uid) != os.Geteuid():
		return "it belongs to another user"
	case mode&fs.ModeSticky != 0:
		return "it has the sticky bit"
	case mode&0o022 == 0, s.hasDefaultName():
		return ""
	case mode&0o002 != 0:
		return "every user may write to it"
	case ok && int(stat.Gid) == os.Getegid() && mode&fs.ModeSetgid == 0 && s.holdsOnlyState():
		return "" // as mkdir makes it under umask 002
	}
	return "its group may write to it"
}

// makePrivate closes the directory to others, unless it also holds files that they may need.
// Then it keeps its mode, and our state is private because each of our entries is.
func (s Store) makePrivate() error {
	info, err := os.Stat(s.Dir)
	if err != nil {
		return err
	}
	if info.Mode()&0o077 == 0 || (!s.hasDefaultName() && !s.holdsOnlyState()) {
		return nil
	}
	return os.Chmod(s.Dir, 0o700)
}

// hasDefaultName follows links, since ~/.parallel-cc may lead to any directory.
func (s Store) hasDefaultName() bool {
	dir, err := fsutil.Resolve(s.Dir)
	return err == nil && filepath.Base(dir) == defaultName
}

func (s Store) holdsOnlyState() bool {
	ours := strings.Fields("bundles caches config.json config.json.lock guests history locks logs owner parked paused providers sandboxes sessions spares spend templates trust")
	entries, err := os.ReadDir(s.Dir)
	return err == nil && !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return !slices.Contains(ours, entry.Name()) && !strings.HasPrefix(entry.Name(), ".tmp-")
	})
}
