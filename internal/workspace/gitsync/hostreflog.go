package gitsync

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync/gitconfig"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// sharedReflogLength limits how much of the host's reflog a sandbox gets.
const sharedReflogLength = 100

// headReflog is the reflog of the host's HEAD, in either of git's formats for refs.
type headReflog interface {
	// recent returns the newest entries as the text of a reflog file.
	recent(ctx context.Context) string
	// end returns the current end of the reflog, in a unit that only replaceFrom understands.
	end(ctx context.Context) int64
	// replaceFrom replaces what has been added since an earlier end with the given entries.
	replaceFrom(ctx context.Context, end int64, entries gitdir.Reflog) error
}

func (r *Repo) headReflog() headReflog {
	if r.usesReftable() {
		return reftableReflog{repo: r}
	}
	return fileReflog{gitDir: r.GitDir}
}

// sharedReflog returns the reflog that a sandbox gets, so that `git switch -` works there. Git logs a pull with the URL
// as it was typed, so credentials are removed.
func (r *Repo) sharedReflog(ctx context.Context) string {
	return gitconfig.StripCredentialsInText(r.headReflog().recent(ctx))
}

// fileReflog is the file logs/HEAD. Its end is measured in bytes.
type fileReflog struct{ gitDir string }

func (l fileReflog) path() string { return filepath.Join(l.gitDir, "logs", "HEAD") }

func (l fileReflog) recent(context.Context) string {
	lines := strings.SplitAfter(gitdir.ReadFile(l.gitDir, "logs/HEAD"), "\n")
	return strings.Join(lines[max(0, len(lines)-sharedReflogLength):], "")
}

func (l fileReflog) end(context.Context) int64 {
	info, err := os.Stat(l.path())
	if err != nil {
		return 0
	}
	return info.Size()
}

func (l fileReflog) replaceFrom(_ context.Context, end int64, entries gitdir.Reflog) error {
	if !fsutil.Exists(l.path()) {
		return nil
	}
	file, err := os.OpenFile(l.path(), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	text := []byte(entries.String())
	_, writeErr := file.WriteAt(text, end)
	truncateErr := file.Truncate(end + int64(len(text)))
	return errors.Join(writeErr, truncateErr, file.Close())
}

// reftableReflog is a reflog in the reftable format. Its end is measured in entries. Git cannot list it while HEAD is
// unborn, so it then counts as empty.
type reftableReflog struct{ repo *Repo }

func (l reftableReflog) recent(ctx context.Context) string {
	listing, _ := l.repo.git().Run(ctx, "log", "--walk-reflogs", "--no-show-signature", "--date=raw",
		"--max-count="+strconv.Itoa(sharedReflogLength), "--format=%H %H %gn <%ge> %gd%x09%gs", "HEAD", "--")
	// Git prints an entry's time only as part of its selector, as in HEAD@{1700000000 +0000}.
	selector := regexp.MustCompile(`> HEAD@\{(\d+ [+-]\d{4})\}\t`)
	return gitdir.ParseReflogListing(selector.ReplaceAllString(listing, "> $1\t")).String()
}

func (l reftableReflog) end(ctx context.Context) int64 {
	output, _ := l.repo.git().Run(ctx, "rev-list", "--walk-reflogs", "--count", "HEAD", "--")
	count, _ := strconv.ParseInt(output, 10, 64)
	return count
}

func (l reftableReflog) replaceFrom(ctx context.Context, end int64, entries gitdir.Reflog) error {
	git := l.repo.gitWithCommitter()
	replaced := l.end(ctx) - end
	for i, entry := range entries {
		_, err := git.Run(ctx, "reflog", "write", "--", "HEAD", entry.From, entry.To, entry.Message)
		if err != nil && i == 0 {
			// Git has this command only since 2.52. With an older one, the reflog stays as it is.
			return nil
		}
		if err != nil {
			return err
		}
	}
	if end == 0 {
		// HEAD may have been unborn, so the number of older entries is unknown, and none may be deleted.
		return nil
	}
	for range replaced {
		if _, err := git.Run(ctx, "reflog", "delete", fmt.Sprintf("HEAD@{%d}", len(entries))); err != nil {
			return err
		}
	}
	return nil
}
