package gitsync

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"

	"parallel-cc/internal/fsutil"
)

// An unfinished rebase, am or series of picks keeps its steps as commands to
// run, so the host's git must never get them. They wait in Repo.Paused instead,
// for the next sandbox that finds HEAD where the last one left it.

const pausedAt = "paused-at"

// PausedName is the name of Repo.Paused for a git directory.
func PausedName(gitDir string) string { return fmt.Sprintf("v1-%.12x", sha256.Sum256([]byte(gitDir))) }

func stepDirs() []string {
	return []string{"rebase-merge", "rebase-apply", "sequencer", "refs/rewritten"}
}

// readSteps returns the files of whatever is unfinished in a git directory.
func readSteps(root *os.Root) (files, error) {
	steps, room := files{}, maxText
	for _, dir := range stepDirs() {
		if info, err := root.Lstat(dir); err != nil || !info.IsDir() {
			continue
		}
		err := walk(root, dir, func(name string) error {
			content, err := fsutil.ReadRegular(root, name, int64(room))
			if steps[name], room = string(content), room-len(content)-4096; err == nil && !fsutil.IsPlainPath(name) {
				err = fmt.Errorf("%q is no name for a step", name)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return steps, nil
}

func (h head) position() string { return h.branch + " " + h.commit }

// pausedSteps returns the steps that wait, unless the user has moved on.
func (r *Repo) pausedSteps(at head) files {
	root, err := os.OpenRoot(r.Paused)
	if err != nil {
		return nil
	}
	steps, _ := readSteps(root)
	_ = root.Close()
	if readIn(r.Paused, pausedAt) != at.position() {
		_ = os.RemoveAll(r.Paused)
		return nil
	}
	return steps
}

// landSteps runs when HEAD has, or has not, followed the sandbox.
func (m *merger) landSteps(ctx context.Context, followed bool) {
	if maps.Equal(m.base.steps, m.sandbox.steps) && m.base.head == m.sandbox.head {
		return
	}
	operation := operationIn(m.Private())
	if followed {
		m.failures = append(m.failures, os.RemoveAll(m.Paused))
	}
	if operation == "" {
		return
	}
	if followed {
		m.failures = append(m.failures, errors.Join(putAll(m.Paused, m.sandbox.steps), put(m.Paused, pausedAt, m.sandbox.head.position())))
		m.note("%s is unfinished, and only git in a sandbox knows of it; continue or abort it there, before HEAD moves here", operation)
	}
	if stash := m.autostash(); m.types[stash] == "commit" {
		m.park(ctx, "autostash", stash, "an unfinished operation has put these changes aside", "git stash apply")
	}
}

// autostash returns the changes that an unfinished rebase has put aside.
func (m *merger) autostash() string {
	return strings.TrimSpace(m.sandbox.steps["rebase-merge/autostash"] + m.sandbox.steps["rebase-apply/autostash"])
}
