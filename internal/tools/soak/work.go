//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// lostWork is a write or a commit that is in a job's journal, but not in the checkout.
type lostWork struct {
	kind        failureKind
	description string
}

// findLostWork compares the journals of some of a trial's jobs with the trial's checkout.
func findLostWork(ctx context.Context, t *trial, jobs ...job) []lostWork {
	var lost []lostWork
	for _, j := range jobs {
		journal := j.readJournal()
		for _, name := range journal.files {
			if err := verifyJobFile(t.location.checkout, name); err != nil {
				lost = append(lost, lostWork{lostWrite, err.Error()})
			}
		}
		for _, commit := range journal.commits {
			if !isReachable(ctx, t, commit) {
				description := fmt.Sprintf("no ref of %s leads to %s", t.location.checkout, commit)
				lost = append(lost, lostWork{lostCommit, description})
			}
		}
	}
	return lost
}

// verifyJobFile returns an error unless the checkout has the named file, with the content that a job writes to it.
func verifyJobFile(checkout, name string) error {
	path := filepath.Join(checkout, name)
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if string(content) != expectedContent(name) {
		return fmt.Errorf("%s has other content, of %d bytes", path, len(content))
	}
	return nil
}

// isReachable reports whether a ref of the trial's checkout leads to a commit. Pins do not count, because they are
// deleted with their sandbox.
func isReachable(ctx context.Context, t *trial, commit string) bool {
	// If git does not have the commit, it fails and lists no refs.
	refs, _ := t.harness.runner.run(ctx, t.location, "git", "for-each-ref", "--format=%(refname)", "--contains", commit)
	for ref := range strings.Lines(refs.stdout) {
		if !strings.HasPrefix(ref, pinRefPrefix) {
			return true
		}
	}
	return false
}
