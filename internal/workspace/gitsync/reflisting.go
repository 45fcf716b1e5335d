package gitsync

import "context"

// refListing is the result of listRefs.
type refListing struct {
	text string
	err  error
}

// listRefs returns a record for each of the host's refs: its name, object, symbolic target and worktree.
func (r *Repo) listRefs(ctx context.Context) (string, error) {
	args := []string{"for-each-ref", "--format=%(refname)%00%(objectname)%00%(symref)%00%(worktreepath)%00"}
	if r.usesReftable() {
		args = append(args, "--include-root-refs")
	}
	return r.git().Run(ctx, args...)
}

// startListingRefs runs listRefs in a goroutine, which ends with git.
func (r *Repo) startListingRefs(ctx context.Context) {
	listing := make(chan refListing, 1)
	r.earlyRefs = listing
	go func() {
		text, err := r.listRefs(ctx)
		listing <- refListing{text: text, err: err}
	}()
}

// takeRefListing is listRefs, except that the first call after startListingRefs returns that result.
func (r *Repo) takeRefListing(ctx context.Context) (string, error) {
	if r.earlyRefs == nil {
		return r.listRefs(ctx)
	}
	listing := <-r.earlyRefs
	r.earlyRefs = nil
	return listing.text, listing.err
}
