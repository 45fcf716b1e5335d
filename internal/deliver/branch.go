package deliver

import (
	"context"
	"fmt"

	"parallel-cc/internal/deliver/commit"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/workspace"
	"parallel-cc/internal/workspace/gitsync"
)

// Branch is a branch that a sandbox has switched to.
type Branch struct {
	plan Plan
	log  Log
	name string
	work *workspace.Record
	// hostHead is where the host's HEAD was before the sandbox got the checkout.
	hostHead gitsync.Position
	// secretBlobs holds the git object ids of the user's secret files.
	secretBlobs map[string]bool
	// published holds the tips of origin's branches from before the command, which could move the refs that name them.
	published []string
	inSandbox *commit.Branch
	// tip is the branch's last commit once Commit has returned. It is empty if there is nothing to deliver.
	tip string
}

// Enter switches the sandbox to the branch before the command runs, so that the command's own commits go there too.
// It returns commit.ErrNoGit, wrapped, if the sandbox has no git.
func (r *Reservation) Enter(
	ctx context.Context, guest *client.Client, work *workspace.Record, umask int,
) (*Branch, error) {
	b := &Branch{plan: r.plan, log: r.log, name: r.name, work: work, hostHead: r.hostHead}
	repo := work.Repos[0]
	secrets := workspace.NewSecretFilter(work)
	var err error
	b.secretBlobs, err = secrets.BlobIDs(ctx)
	if err != nil {
		return nil, fmt.Errorf("find the secret files in the checkout: %w", err)
	}
	if r.plan.Publishes() {
		b.published, err = repo.Origin().Tips(ctx)
		if err != nil {
			return nil, fmt.Errorf("read origin's branches: %w", err)
		}
	}
	b.inSandbox, err = commit.Enter(ctx, guest, commit.Options{
		Name:               r.name,
		Exists:             r.existed,
		MustBeNew:          r.generated,
		Dir:                work.Root(),
		Umask:              umask,
		IncludeUncommitted: r.plan.options.IncludeUncommitted,
		IsSecret:           secrets.Match,
		SecretBlobs:        b.secretBlobs,
		Filters:            repo.Filters().HostOnly(),
		HostAttributes:     repo.Filters().Attributes,
		HasSubmodules:      len(work.Repos) > 1,
	})
	if err == nil {
		return b, nil
	}
	if hint.Of(err) == "" {
		command := "git switch " + hint.ShellQuote(r.name)
		if !r.existed {
			command = "git switch --create " + hint.ShellQuote(r.name)
		}
		err = hint.With(err, "check that `"+command+"` works in the checkout, or choose another --branch")
	}
	return nil, fmt.Errorf("cannot switch to the branch %s: %w", r.name, err)
}

// Name returns the name of the branch.
func (b *Branch) Name() string { return b.name }
