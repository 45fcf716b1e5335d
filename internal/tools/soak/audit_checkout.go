//go:build linux

package main

import (
	"context"
	"regexp"
	"strings"
)

const (
	// pendingRefPrefix is where parallel-cc keeps commits that it could not put on the user's branches.
	pendingRefPrefix = "refs/parallel-cc/"
	// pinRefPrefix holds the refs that only protect a sandbox's commits from garbage collection while it exists.
	pinRefPrefix = pendingRefPrefix + "pins/"
)

// commitStagedChanges is run before each recovery command, because git refuses to merge while changes are staged.
// A job that is killed between `git add` and `git commit` leaves a staged file.
const commitStagedChanges = "(git diff --cached --quiet || git commit -q -m staged)"

// recoveryCommands maps a pending ref to the shell command that parallel-cc printed for recovering it.
type recoveryCommands map[string]string

func findRecoveryCommands(trials []*trial) recoveryCommands {
	commands := recoveryCommands{}
	suggestion := regexp.MustCompile("run `([^`\n]*(" + pendingRefPrefix + "[\\w/-]+)[^`\n]*)`")
	for _, t := range trials {
		for _, match := range suggestion.FindAllStringSubmatch(t.transcript.String(), -1) {
			ref := match[2]
			commands[ref] = match[1]
		}
	}
	return commands
}

// checkoutAudit checks that one checkout is intact and holds the work of all the trials that used it.
type checkoutAudit struct {
	harness   *harness
	location  location
	trials    []*trial
	commands  recoveryCommands
	recovered *recoveryCounts
}

func newCheckoutAudit(a *auditor, checkout trialGroup, commands recoveryCommands) *checkoutAudit {
	return &checkoutAudit{
		harness:   a.harness,
		location:  location{stateDir: checkout.trials[0].location.stateDir, checkout: checkout.dir},
		trials:    checkout.trials,
		commands:  commands,
		recovered: &a.recovered,
	}
}

// run looks for all the work twice: before the pending refs are recovered, and afterwards, because their recovery
// must not destroy other work.
func (c *checkoutAudit) run(ctx context.Context) {
	c.checkRepository(ctx)
	var intact []*trial
	for _, t := range c.trials {
		lost := findLostWork(ctx, t, t.jobs...)
		for _, work := range lost {
			t.fail(work.kind, "%s", work.description)
		}
		if len(lost) == 0 {
			intact = append(intact, t)
		}
	}

	ranCommands := c.recoverPendingRefs(ctx)
	if !ranCommands {
		return
	}
	for _, t := range intact {
		if lost := findLostWork(ctx, t, t.jobs...); len(lost) > 0 {
			t.fail(failedRemedy, "after the commands for pending refs, %s", lost[0].description)
		}
	}
}

func (c *checkoutAudit) checkRepository(ctx context.Context) {
	if _, err := c.git(ctx, "fsck", "--no-dangling"); err != nil {
		c.fail(damagedCheckout, "%v", err)
	}
	// No job removes a file. So a staged removal is a bug, by which the user's next commit would undo a run's work.
	_, err := c.git(ctx, "diff", "--cached", "--no-renames", "--exit-code", "--name-only", "--diff-filter=D")
	if err != nil {
		c.fail(damagedCheckout, "a removal is staged: %v", err)
	}
}

// recoverPendingRefs runs the printed command for each pending ref that has one, and reports whether it ran any.
// A pin that it finds on the way is a leftover, because every sandbox has been removed.
func (c *checkoutAudit) recoverPendingRefs(ctx context.Context) bool {
	// The error is ignored, because checkRepository has already reported any damaged refs.
	refs, _ := c.git(ctx, "for-each-ref", "--format=%(refname) %(objectname)", pendingRefPrefix)
	ranCommands := false
	for line := range strings.Lines(refs.stdout) {
		ref, commit, _ := strings.Cut(strings.TrimSpace(line), " ")
		if strings.HasPrefix(ref, pinRefPrefix) {
			c.fail(leftoverFile, "the pin %s in %s", ref, c.location.checkout)
			continue
		}
		c.recovered.pendingRefs.Add(1)
		command, printed := c.commands[ref]
		if !printed {
			continue
		}
		c.recovered.recoveredRefs.Add(1)
		ranCommands = true
		script := commitStagedChanges + " && " + command + " && " + verifyRecoveryScript(ref, commit)
		if _, err := c.harness.runner.shell(ctx, c.location, script); err != nil {
			c.fail(failedRemedy, "in %s: %v", c.location.checkout, err)
		}
	}
	return ranCommands
}

// verifyRecoveryScript returns a shell command that succeeds if a pending ref has been recovered. Commits must have
// become ancestors of HEAD. For a ref that holds staged changes, the changed files must be in the index.
func verifyRecoveryScript(ref, commit string) string {
	if strings.HasSuffix(ref, "/staged") {
		return "git diff --no-renames --name-only " + commit + "~ " + commit + " | xargs git ls-files --error-unmatch"
	}
	return "git merge-base --is-ancestor " + commit + " HEAD"
}

func (c *checkoutAudit) git(ctx context.Context, args ...string) (output, error) {
	return c.harness.runner.run(ctx, c.location, "git", args...)
}

// fail reports a failure that may be due to any of the checkout's trials.
func (c *checkoutAudit) fail(kind failureKind, format string, args ...any) {
	c.harness.report.fail(kind, c.trials, format, args...)
}
