//go:build linux

package main

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	parkedPrefix = "refs/parallel-cc/"
	pinPrefix    = parkedPrefix + "pins/"
)

// commitStaged runs before each merge, since git refuses to merge while changes are
// staged. A job that is ended between `git add` and `git commit` leaves a staged file.
const commitStaged = "(git diff --cached --quiet || git commit -q -m staged)"

// audit sweeps each state directory once, does what the user was told to, and
// then looks for what is missing or left over.
func (r *rig) audit(ctx context.Context, trials []*trial) error {
	r.findProcesses(ctx, trials, spareLifetime+time.Minute, isKeeper)
	byState := groupBy(trials, func(t *trial) string { return t.state })
	if err := inParallel(ctx, r.lanes, byState, func(users []*trial) { r.sweep(ctx, users) }); err != nil {
		return err
	}
	if err := r.findEngineLeftovers(ctx, trials); err != nil {
		return err
	}
	r.findProcesses(ctx, trials, 5*time.Second, func(process) bool { return true })
	for _, users := range byState {
		r.findStateFiles(users)
	}
	r.findFiles(r.path("tmp"), nil, func(string) bool { return false })
	r.findFiles(r.path("home"), nil, func(string) bool { return false })

	commands := parkedCommands(trials)
	err := inParallel(ctx, r.lanes, groupBy(trials, func(t *trial) string { return t.checkout }), func(users []*trial) {
		r.findCheckoutFiles(users)
		r.auditCheckout(ctx, users, commands)
	})
	// Some go unprinted, because their run was killed first or had no stderr, but never most.
	if parked, taken := r.report.parked.Load(), r.report.taken.Load(); parked >= 10 && taken < parked/2 {
		r.report.fail(failedRemedy, nil, "a command was found for only %d of %d parked refs", taken, parked)
	}
	return err
}

func groupBy(trials []*trial, key func(*trial) string) [][]*trial {
	groups := map[string][]*trial{}
	for _, t := range trials {
		groups[key(t)] = append(groups[key(t)], t)
	}
	return slices.Collect(maps.Values(groups))
}

// sweep prunes one state directory, and applies the work that is pending there.
func (r *rig) sweep(ctx context.Context, users []*trial) {
	at := place{state: users[0].state, checkout: r.path("home")}
	pruned, err := r.manage(ctx, at, "prune")
	if err != nil {
		r.report.fail(failedCommand, sole(users), "%v", err)
	}
	users[0].tell("$ [prune]\n" + pruned.stderr)
	pending, err := r.list(ctx, at, "--status", "pending")
	if err != nil {
		r.report.fail(failedCommand, sole(users), "%v", err)
	}
	for _, s := range pending {
		suspects := slices.DeleteFunc(slices.Clone(users), func(t *trial) bool { return t.checkout != s.Checkout })
		applied, err := r.manage(ctx, at, "apply", printedID(suspects, s.ID))
		if err != nil && strings.Contains(applied.stderr, parkedPrefix) {
			continue // only its commits are pending, and takeParked sees to those
		}
		if err != nil {
			r.report.fail(failedRemedy, suspects, "%v", err)
		}
		r.report.applied.Add(1)
		users[0].tell("$ [apply " + s.ID + "]\n" + applied.stderr)
	}
}

// printedID returns a session's id as it stood in a printed `sandbox apply`, or else as it is listed.
func printedID(trials []*trial, id string) string {
	command := regexp.MustCompile(`sandbox apply (\w+)`)
	for _, t := range trials {
		for _, found := range command.FindAllStringSubmatch(t.transcript(), -1) {
			if strings.HasPrefix(id, found[1]) {
				return found[1]
			}
		}
	}
	return id
}

// sole names the user of a state directory that only one run had.
func sole(users []*trial) []*trial {
	if len(users) > 1 {
		return nil
	}
	return users
}

// parkedCommands maps each parked ref to the command that was printed for it.
func parkedCommands(trials []*trial) map[string]string {
	commands := map[string]string{}
	line := regexp.MustCompile(`(?m) with: (.*(` + parkedPrefix + `[\w/-]+).*)$`)
	for _, t := range trials {
		for _, found := range line.FindAllStringSubmatch(t.transcript(), -1) {
			commands[found[2]] = found[1]
		}
	}
	return commands
}

// auditCheckout looks for all work, and again after taking what is parked, which must cost none.
func (r *rig) auditCheckout(ctx context.Context, users []*trial, commands map[string]string) {
	at := place{state: users[0].state, checkout: users[0].checkout}
	if _, err := r.output(ctx, at, "git", "fsck", "--no-dangling"); err != nil {
		r.report.fail(damagedCheckout, users, "%v", err)
	}
	// No job removes a file, so a staged removal is a fault: the user's next commit would undo a run's work.
	if _, err := r.output(ctx, at, "git", "diff", "--cached", "--no-renames", "--exit-code", "--name-only", "--diff-filter=D"); err != nil {
		r.report.fail(damagedCheckout, users, "a removal is staged: %v", err)
	}
	var whole []*trial
	for _, t := range users {
		losses := t.losses(ctx)
		for _, l := range losses {
			t.fail(l.check, "%s", l.problem)
		}
		if len(losses) == 0 {
			whole = append(whole, t)
		}
	}
	if !r.takeParked(ctx, at, users, commands) {
		return
	}
	for _, t := range whole {
		if losses := t.losses(ctx); len(losses) > 0 {
			t.fail(failedRemedy, "after the commands for parked refs, %s", losses[0].problem)
		}
	}
}

// takeParked runs the printed commands, and reports whether there were any.
func (r *rig) takeParked(ctx context.Context, at place, users []*trial, commands map[string]string) (took bool) {
	refs, _ := r.output(ctx, at, "git", "for-each-ref", "--format=%(refname) %(objectname)", parkedPrefix) // fsck has judged them
	for line := range strings.Lines(refs.stdout) {
		ref, commit, _ := strings.Cut(strings.TrimSpace(line), " ")
		if strings.HasPrefix(ref, pinPrefix) {
			r.report.fail(leftFile, users, "the pin %s in %s", ref, at.checkout)
			continue
		}
		r.report.parked.Add(1)
		command, printed := commands[ref]
		if !printed {
			continue
		}
		proof := "git merge-base --is-ancestor " + commit + " HEAD"
		if strings.HasSuffix(ref, "/staged") {
			proof = "git diff --no-renames --name-only " + commit + "~ " + commit + " | xargs git ls-files --error-unmatch"
		}
		r.report.taken.Add(1)
		took = true
		if _, err := r.shell(ctx, at, commitStaged+" && "+command+" && "+proof); err != nil {
			r.report.fail(failedRemedy, users, "in %s: %v", at.checkout, err)
		}
	}
	return took
}
