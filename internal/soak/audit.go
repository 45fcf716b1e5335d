//go:build linux

package main

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// audit sweeps each state directory once, does what the user was told to, and
// then looks for what is missing or left over.
func (r *rig) audit(ctx context.Context, trials []*trial) error {
	byState, byCheckout := map[string][]*trial{}, map[string][]*trial{}
	for _, t := range trials {
		byState[t.state], byCheckout[t.checkout] = append(byState[t.state], t), append(byCheckout[t.checkout], t)
	}
	var told strings.Builder
	for _, state := range slices.Sorted(maps.Keys(byState)) {
		told.WriteString(r.sweep(ctx, state, byState[state]))
	}
	for _, t := range trials {
		told.WriteString(t.said)
	}
	if err := r.findEngineLeftovers(ctx, trials); err != nil {
		return err
	}
	r.findProcesses(ctx, trials)
	for state, users := range byState {
		r.findStateFiles(state, users)
	}
	r.findFiles(r.path("tmp"), nil, func(string) bool { return false })
	r.findFiles(r.path("home"), nil, func(string) bool { return false })

	remedies := map[string]string{} // by the ref that each takes
	for _, found := range regexp.MustCompile(`to take with: (.* (refs/parallel-cc/\S+))\n`).FindAllStringSubmatch(told.String(), -1) {
		remedies[found[2]] = found[1]
	}
	return inParallel(ctx, r.lanes, slices.Collect(maps.Values(byCheckout)), func(users []*trial) error {
		r.findCheckoutFiles(users)
		r.auditCommits(ctx, users, remedies)
		return nil
	})
}

// sweep prunes, applies the work that is said to wait, and returns all that was printed.
func (r *rig) sweep(ctx context.Context, state string, users []*trial) string {
	at := place{state: state, checkout: r.path("home")}
	told, err := r.output(ctx, at, r.program, "sandbox", "prune", "--provider", "docker")
	if err != nil {
		r.report.fail(failedSweep, sole(users), "%v", err)
	}
	for _, found := range regexp.MustCompile(`kept the run (\w+), whose work for (\S+) waits`).FindAllStringSubmatch(told, -1) {
		r.report.countRemedy()
		more, err := r.output(ctx, at, r.program, "sandbox", "apply", found[1])
		if told += more; err != nil {
			r.report.fail(failedRemedy, slices.DeleteFunc(slices.Clone(users), func(t *trial) bool { return t.checkout != found[2] }), "%v", err)
		}
	}
	return told
}

// sole names the user of a state directory that only one run had.
func sole(users []*trial) []*trial {
	if len(users) > 1 {
		return nil
	}
	return users
}

// auditCommits checks one checkout.
func (r *rig) auditCommits(ctx context.Context, users []*trial, remedies map[string]string) {
	at := users[0].place
	if _, err := r.output(ctx, at, "git", "fsck", "--no-dangling"); err != nil {
		r.report.fail(damagedCheckout, users, "%v", err)
	}
	refs, _ := r.output(ctx, at, "git", "for-each-ref", "--format=%(refname)", "refs/parallel-cc") // fsck has judged them
	for ref := range strings.FieldsSeq(refs) {
		remedy, printed := remedies[ref]
		if !printed { // its run was killed first, or had no stderr
			continue
		}
		proof := "git merge-base --is-ancestor " + ref + " HEAD"
		if strings.HasSuffix(ref, "/staged") { // committed, as a user would before the next merge
			proof = "git commit -q --allow-empty -m staged"
		}
		r.report.countRemedy()
		if _, err := r.shell(ctx, at, remedy+" && "+proof); err != nil {
			r.report.fail(failedRemedy, users, "%v", err)
		}
	}
	for _, t := range users {
		if t.commit != "" && !r.reachable(ctx, at, t.commit) {
			t.fail(lostCommit, "no ref of %s leads to %s", at.checkout, t.commit)
		}
	}
}

func (r *rig) reachable(ctx context.Context, at place, commit string) bool {
	refs, err := r.output(ctx, at, "git", "for-each-ref", "--count=1", "--contains", commit)
	return err == nil && refs != ""
}
