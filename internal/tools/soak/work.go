//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// loss is a write or a commit that a job saw succeed, and that the host does not have.
type loss struct {
	check   check
	problem string
}

func (t *trial) missingWork(ctx context.Context, j job) []loss {
	var losses []loss
	seen := j.journal()
	for _, name := range seen.files {
		file := filepath.Join(t.checkout, name)
		content, err := os.ReadFile(file)
		if err != nil {
			losses = append(losses, loss{lostWrite, err.Error()})
		} else if string(content) != fileContent(name) {
			losses = append(losses, loss{lostWrite, fmt.Sprintf("%s has other content, of %d bytes", file, len(content))})
		}
	}
	for _, commit := range seen.commits {
		if !t.hasCommit(ctx, commit) {
			losses = append(losses, loss{lostCommit, fmt.Sprintf("no ref of %s leads to %s", t.checkout, commit)})
		}
	}
	return losses
}

// hasCommit does not count pins, which go with their sandbox.
func (t *trial) hasCommit(ctx context.Context, commit string) bool {
	refs, _ := t.rig.output(ctx, t.place, "git", "for-each-ref", "--format=%(refname)", "--contains", commit) // fails for an unknown commit
	for ref := range strings.Lines(refs.stdout) {
		if !strings.HasPrefix(ref, pinPrefix) {
			return true
		}
	}
	return false
}

// losses is missingWork for all of the run's jobs.
func (t *trial) losses(ctx context.Context) []loss {
	var all []loss
	for _, j := range t.jobs {
		all = append(all, t.missingWork(ctx, j)...)
	}
	return all
}
