package gitsync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
)

// checkout is the decision on HEAD, the index and the branch that is checked
// out. They follow the sandbox together or not at all: a branch that moved
// without its index would make the user's next commit undo the sandbox's.
type checkout struct {
	// obstacle is why they stay as they are.
	obstacle string
	lock     *indexLock
	// journalSize is the length of the host's reflog before we added to it, in bytes, or with reftable in entries.
	journalSize int64
}

func (c *checkout) release() {
	if c.lock != nil {
		c.lock.release()
		c.lock = nil
	}
}

// planCheckout decides, and if they are to follow, holds the index's lock with
// the new index written into it.
func (m *merger) planCheckout(ctx context.Context) (*checkout, error) {
	c := &checkout{}
	if err := m.vetStaged(); err != nil {
		m.staged, c.obstacle = nil, err.Error()
		m.note("what was staged in the sandbox is not staged here: %v", err)
		return c, nil
	}
	err := m.rejectStaged(ctx)
	if err != nil {
		return nil, err
	}
	if c.lock, err = lockIndex(ctx, m.GitDir, fmt.Sprintf("%.8s", m.label)); errors.Is(err, fs.ErrExist) {
		c.obstacle = "another git holds the index"
		return c, nil
	}
	// Read afresh, now that no other git can commit.
	if err == nil {
		m.host, err = m.readHost(ctx)
	}
	if err == nil {
		m.index, m.indexed, err = m.readHostIndex(ctx)
	}
	if err == nil {
		c.obstacle, err = m.checkoutObstacle()
	}
	if err == nil && c.obstacle == "" && len(m.staged) > 0 {
		err = m.buildIndex(ctx, c.lock)
	}
	if err != nil {
		c.release()
		return nil, err
	}
	if m.usesReftable() {
		c.journalSize = m.countReftableJournal(ctx)
	} else if info, err := os.Stat(m.journalFile()); err == nil {
		c.journalSize = info.Size()
	}
	return c, nil
}

// checkoutObstacle takes a host that is where the sandbox ended for unchanged,
// since an earlier import may have been cut short.
func (m *merger) checkoutObstacle() (string, error) {
	base, inside, host := m.base.head, m.sandbox.head, m.host.head
	halfWay := head{base.branch, m.sandbox.refs[base.branch]}
	switch {
	case m.sandbox.damaged || (inside.commit != "" && m.types[inside.commit] != "commit"):
		return "the sandbox's git directory was damaged or replaced", nil
	case m.tainted[inside.commit] != "":
		return m.tainted[inside.commit], nil
	case operationIn(m.GitDir) != "":
		return operationIn(m.GitDir) + " is in progress here", nil
	case isBisecting(m.GitDir) && inside != base: // its next step would leave new commits on no ref
		return "a bisect is in progress here", nil
	case host != base && host != inside && (host != halfWay || base.branch == ""):
		return "HEAD moved here meanwhile", nil
	case len(m.staged) == 0:
		return "", nil
	}
	now, err := parseIndex(m.index, m.HashSize)
	for path, entry := range m.staged {
		if !sameStages(now[path], m.baseIndex[path]) && !sameStages(now[path], entry) {
			return ShellWord(path) + " was staged here meanwhile", err
		}
	}
	return "", err
}

// buildIndex starts from the host's index, so the attributes that it caches are
// the host's own. The sandbox's could make a changed file look clean.
func (m *merger) buildIndex(ctx context.Context, lock *indexLock) error {
	built := filepath.Join(m.neutral.dir, "index")
	if err := m.writeIndex(m.neutral.dir); err != nil {
		return err
	}
	if err := m.restage(ctx, m.staged); err != nil {
		return err
	}
	// Only a saving for the host's next git, so a failure is none.
	_, _ = m.neutral.In(m.Top()).Run(ctx, "update-index", "-q", "--ignore-submodules", "--unmerged", "--ignore-missing", "--refresh")
	info, err := os.Stat(built)
	if err != nil {
		return err
	}
	content, err := os.ReadFile(built)
	if err == nil {
		_, err = lock.Write(content)
	}
	return errors.Join(err, lock.Sync(), os.Chtimes(lock.path, info.ModTime(), info.ModTime()))
}

// landCheckout runs once the refs have moved.
func (m *merger) landCheckout(ctx context.Context, c *checkout) {
	target := m.sandbox.head
	if target.branch != "" && c.obstacle == "" && (m.host.refs[target.branch] != target.commit || m.host.elsewhere[target.branch] != "") {
		if target.branch == m.host.head.branch || target.commit == "" {
			c.obstacle = shortName(target.branch) + " could not be moved"
		} else {
			m.note("HEAD is detached at the sandbox's commit, because %s has moved or is checked out elsewhere", shortName(target.branch))
			target.branch = ""
		}
	}
	if c.obstacle == "" {
		m.failures = append(m.failures, m.follow(ctx, c, target))
		if m.rejected != nil {
			m.failures = append(m.failures, m.parkRejected(ctx))
		}
		return
	}
	switch {
	case target == m.base.head || m.sandbox.damaged:
	case target.branch == "" && m.types[target.commit] == "commit":
		m.park(ctx, "HEAD", target.commit, c.obstacle, c.mergeVerb())
	case target.branch != m.base.head.branch && target.branch != m.host.head.branch:
		m.note("the sandbox switched to %s, and this checkout does not follow: %s", shortName(target.branch), c.obstacle)
	case target.branch != m.host.head.branch && m.host.refs[target.branch] == target.commit:
		m.note("the sandbox's commits are on %s, and its files are here too, uncommitted: %s", shortName(target.branch), c.obstacle)
	}
	if m.rejected != nil {
		m.failures = append(m.failures, m.parkRejected(ctx))
	} else if len(m.staged) > 0 {
		m.failures = append(m.failures, m.parkStaged(ctx, m.staged, c.obstacle))
	}
}

func (m *merger) follow(ctx context.Context, c *checkout, target head) (err error) {
	// `git switch -` goes by this message, where the sandbox's own steps cannot replace it.
	message := cmp.Or(lastSwitch(missingFrom(m.base.journal, m.sandbox.journal)), m.message())
	switch {
	case target.branch == "" && target != m.host.head:
		err = m.update(ctx, message, "update HEAD "+target.commit)
	case target.branch != m.host.head.branch:
		_, err = m.Repo.host().With(m.committer()...).Run(ctx, "symbolic-ref", "-m", message, "HEAD", target.branch)
	}
	if err != nil {
		return err
	}
	err = errors.Join(m.landNotes(ctx), m.landJournal(ctx, c))
	if len(m.staged) == 0 {
		return err
	}
	lock := c.lock
	c.lock = nil
	return errors.Join(err, lock.commit())
}

// landNotes carries a merge or a pick that stopped at a conflict, or its end.
func (m *merger) landNotes(ctx context.Context) error {
	var errs []error
	for _, name := range noteNames() {
		content, present := m.sandbox.notes[name]
		before, was := m.base.notes[name]
		switch {
		case (content == before && present == was) || m.host.notes[name] != before:
		case !present && isRootRef(name) && m.usesReftable():
			_, err := m.Repo.host().Run(ctx, "update-ref", "--no-deref", "-d", name)
			errs = append(errs, err)
		case !present:
			errs = append(errs, fsutil.RemoveAll(filepath.Join(m.GitDir, name)))
		case namesCommits(name) && slices.ContainsFunc(strings.Fields(content), func(oid string) bool { return m.types[oid] != "commit" || m.tainted[oid] != "" }):
		case isRootRef(name) && isOID(strings.TrimSpace(content)):
			_, err := m.Repo.host().Run(ctx, "update-ref", "--no-deref", name, strings.TrimSpace(content))
			errs = append(errs, err)
		default:
			errs = append(errs, put(m.GitDir, name, content))
		}
	}
	return errors.Join(errs...)
}

func (m *merger) journalFile() string { return filepath.Join(m.GitDir, "logs", "HEAD") }

// landJournal puts the sandbox's own steps in the reflog of HEAD, in place of
// our summary of them. Commits that it abandoned stay within reach that way.
func (m *merger) landJournal(ctx context.Context, c *checkout) error {
	steps := missingFrom(m.base.journal, m.sandbox.journal)
	unknown := func(oid string) bool { return !isNull(oid) && m.types[oid] != "commit" }
	if len(steps) == 0 || steps[len(steps)-1].to != m.sandbox.head.commit ||
		slices.ContainsFunc(steps, func(e logEntry) bool { return unknown(e.from) || unknown(e.to) }) {
		return nil
	}
	if m.base.head.commit != "" && steps[0].from != m.base.head.commit {
		return nil // they would hide where HEAD was
	}
	if m.usesReftable() {
		return m.writeReftableJournal(ctx, steps, c.journalSize)
	}
	if !fsutil.Exists(m.journalFile()) {
		return nil
	}
	file, err := os.OpenFile(m.journalFile(), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	text := formatLog(steps)
	_, err = file.WriteAt([]byte(text), c.journalSize)
	return errors.Join(err, file.Truncate(c.journalSize+int64(len(text))), file.Close())
}

// mergeVerb is the command that merges a parked commit. If the host's HEAD and index were not
// updated, the sandbox's files are in the work tree uncommitted, and `git merge` refuses to overwrite them.
func (c *checkout) mergeVerb() string {
	if c.obstacle == "" {
		return gitMerge
	}
	return ourMerge
}
