package deliver

import (
	"context"
	"errors"
	"fmt"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/session"
	"parallel-cc/internal/workspace"
	"parallel-cc/internal/workspace/gitsync"
)

// Reservation is the branch that one run will commit to, before the sandbox has switched to it.
type Reservation struct {
	plan  Plan
	state session.StateDir
	log   Log
	// dryRun reserves nothing.
	dryRun bool

	// Check sets the remaining fields.

	name string
	// existed means that the host has the branch already. generated means that parallel-cc chose its name.
	existed, generated bool
	// hostHead is where the host's HEAD was before the sandbox got the checkout.
	hostHead gitsync.Position
	// unlock is set while the checkout is reserved.
	unlock func()
}

// Reserve returns the reservation for one run. The caller must call Release. The plan must commit.
func (p Plan) Reserve(state session.StateDir, log Log, dryRun bool) *Reservation {
	return &Reservation{plan: p, state: state, log: log, dryRun: dryRun}
}

// Name returns the name of the branch, or "" until Check has succeeded.
func (r *Reservation) Name() string { return r.name }

// Check chooses the branch before there is a sandbox, and refuses a checkout or a remote that could not take it. It may
// be called again, for another inspection.
func (r *Reservation) Check(ctx context.Context, checkout *workspace.Inspection) error {
	repo, err := writableRepo(checkout.Checkout, checkout.Repos)
	if err != nil {
		return err
	}
	plan, err := r.plan.withRemote(ctx, repo, r.log)
	if err != nil {
		return err
	}
	r.plan = plan
	if err := r.lockCheckout(checkout); err != nil {
		return err
	}
	if err := r.chooseName(ctx, repo); err != nil {
		return fmt.Errorf("--branch: %w", err)
	}
	if r.plan.Publishes() {
		if err := r.plan.origin.checkPushable(r.name); err != nil {
			return err
		}
	}
	if r.plan.isTask() {
		return nil // A task works on a snapshot, so the host's HEAD does not matter.
	}
	r.hostHead, err = repo.Position(ctx)
	if err != nil {
		return fmt.Errorf("--branch: %w", err)
	}
	return nil
}

// lockCheckout keeps two runs on one bind-mounted checkout from each committing, and pushing, the other's files.
func (r *Reservation) lockCheckout(checkout *workspace.Inspection) error {
	r.Release()
	if checkout.IsCopy() || r.dryRun {
		return nil
	}
	unlock, err := fsutil.TryLock(r.state.LockFile("branch of " + checkout.Checkout))
	if errors.Is(err, fsutil.ErrLocked) {
		return hint.New("another run with --branch or --git-live is using this checkout",
			"wait for that run to finish, use another git worktree, or add --workspace copy")
	}
	r.unlock = unlock
	return err
}

// chooseName adds a number to a generated name that is taken, on the host or on origin.
func (r *Reservation) chooseName(ctx context.Context, repo *gitsync.Repo) error {
	wanted, generated := r.plan.branchName()
	name := wanted
	for number := 2; ; number++ {
		exists, err := repo.HasBranch(ctx, name)
		if err != nil {
			return err
		}
		isTaken := exists || r.plan.origin.branches.IsTaken(name)
		if !generated || !isTaken {
			r.name = name
			r.existed = exists
			r.generated = generated
			return nil
		}
		name = fmt.Sprint(wanted, "-", number)
	}
}

// Release lets other runs commit the checkout's files.
func (r *Reservation) Release() {
	if r.unlock != nil {
		r.unlock()
		r.unlock = nil
	}
}

// CheckWritable refuses a workspace whose git turned out to be read-only once its sandbox had started.
func CheckWritable(work *workspace.Record) error {
	_, err := writableRepo(work.Checkout, work.Repos)
	return err
}
