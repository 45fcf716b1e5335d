package run

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
	"parallel-cc/internal/workspace"
)

// bypassError means that a file share ignores letter case, while its mounts do not.
type bypassError struct {
	spelling string
	// inCheckout means that a copy of the checkout would not have the problem.
	inCheckout bool
}

func (e bypassError) Error() string {
	return fmt.Sprintf("the engine's file share ignores letter case, so %.500s would reach a path that must be hidden or read-only", e.spelling)
}

// Is has --workspace auto go on to a copy.
func (e bypassError) Is(target error) bool {
	return e.inCheckout && target == provider.ErrBindUnavailable
}

// verifyNewMounts checks the protective mounts of a sandbox that has just started, and has its guest watch them.
func (r *run) verifyNewMounts(ctx context.Context, work *workspace.Workspace) error {
	mounts := work.ProtectiveMounts()
	required := len(mounts)
	for _, target := range r.instance.Applied.HiddenPaths {
		mounts = append(mounts, tunnel.WatchedMount{Path: tunnel.Raw(target), MayBeDeleted: true})
	}
	if len(mounts) == 0 {
		return nil
	}
	report, err := r.box.CheckMounts(ctx, mounts)
	if err != nil {
		return err
	}
	if report.Bypass != "" {
		return explainBypass(string(report.Bypass), work.Copy)
	}
	for _, i := range report.Missing {
		if i < required {
			return r.explainLostMount(&client.MountLostError{Path: string(mounts[i].Path)})
		}
	}
	return nil
}

func explainBypass(spelling string, copied bool) error {
	if _, inCheckout := fsutil.Below(provider.WorkspaceDir, spelling); inCheckout && !copied {
		return hint.With(bypassError{spelling: spelling, inCheckout: true}, "use --workspace auto or copy")
	}
	return hint.With(bypassError{spelling: spelling}, "leave out that --mount, or mount only a part that needs no protection")
}

// explainLostMount adds a remedy to a client.MountLostError, and passes any other error on.
func (r *run) explainLostMount(err error) error {
	if !errors.As(err, new(*client.MountLostError)) {
		return err
	}
	if r.Store.IsKept(r.session.ID) {
		return hint.With(err, "its files are kept, and `parallel-cc sandbox resume "+r.session.ID.Short()+"` starts it again with its mounts")
	}
	return hint.With(err, "what it wrote is kept; run the command again, with --workspace copy if that path changes during runs")
}

// verifyJoined is the check before each command in a sandbox that exists: the sandbox
// still takes commands, it has this checkout, and it can reach nothing that a new one could not.
func (r *run) verifyJoined(ctx context.Context, h *Handle) error {
	if err := h.checkAcceptsWork(); err != nil {
		return err
	}
	if r.work == nil {
		return nil
	}
	if err := r.verifySameCheckout(ctx); err != nil {
		return err
	}
	if err := r.verifyJoinedMounts(ctx, h); err != nil {
		return err
	}
	backUp := r.Detach == nil || r.Agent // a server runs for so long that a change is more likely the user's
	return r.updateSharedWork(ctx, func() error { return h.needsNewSandbox(r.work.MarkBusy(backUp)) })
}

// acceptUsersNewHooks keeps the next sync from moving aside hooks that appeared
// after the sandbox's last process had ended. In any doubt it does nothing.
func (h *Handle) acceptUsersNewHooks(ctx context.Context) {
	work, _ := h.loadWork()
	if work == nil || h.Kept == nil {
		return
	}
	if _, found := work.NewGuardsTime(); !found {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, client.Grace)
	defer cancel()
	release, err := h.Store.Share(ctx, h.ID)
	if err != nil {
		return
	}
	defer release()
	box, err := client.Connect(ctx, h.backEnd(), h.ID)
	if err != nil {
		return
	}
	defer box.Close()
	idleSince, idle := box.IdleSince(ctx)
	if !idle || work.Reload() != nil {
		return
	}
	if written, found := work.NewGuardsTime(); found && written.After(idleSince) {
		work.MarkIdle()
	}
}

// verifySameCheckout compares a few files, where the checkout has no identity to go by.
func (r *run) verifySameCheckout(ctx context.Context) error {
	if r.work.Copy || r.work.HasIdentity() {
		return nil
	}
	var mounts []provider.Mount
	for _, m := range r.work.MountRecords {
		mounts = append(mounts, provider.Mount{Target: m.Target})
	}
	same, err := r.hasCheckout(ctx, mounts)
	if err != nil || same {
		return err
	}
	return workspace.Replaced(r.work.Checkout)
}

// hasCheckout reports whether the sandbox sees the checkout's files as the host does.
func (r *run) hasCheckout(ctx context.Context, mounts []provider.Mount) (bool, error) {
	for range 3 { // the checkout's only file may be changing as we look
		witnesses := r.Checkout.Witnesses(mounts)
		answer, err := r.box.Examine(ctx, tunnel.Examine{Paths: witnesses.Paths})
		if err != nil {
			return false, err
		}
		if witnesses.Agree(answer.Files) {
			return true, nil
		}
	}
	return false, nil
}

func (r *run) verifyJoinedMounts(ctx context.Context, h *Handle) error {
	private, err := r.work.PrivateFiles(ctx, r.privacy())
	if err != nil {
		return err
	}
	mounts := r.work.ProtectiveMounts()
	required := len(mounts)
	for _, file := range private {
		mounts = append(mounts, tunnel.WatchedMount{Path: tunnel.Raw(file.Target)})
	}
	if len(mounts) == 0 && r.work.Copy {
		return nil
	}
	report, err := r.box.CheckMounts(ctx, mounts)
	if err != nil {
		return r.explainLostMount(err)
	}
	if report.Bypass != "" {
		return h.needsNewSandbox(bypassError{spelling: string(report.Bypass)})
	}
	var exposed []string
	for _, i := range report.Missing {
		if i < required {
			lost := &client.MountLostError{Path: string(mounts[i].Path)}
			return r.explainLostMount(errors.Join(lost, h.stopAtOnce(ctx)))
		}
		exposed = append(exposed, private[i-required].Name)
	}
	if len(exposed) > 0 {
		return hint.New("the sandbox can read files that must be hidden from this command, and a running sandbox cannot be given new mounts: "+workspace.Summarize(exposed),
			"move them out of the checkout, or make a new sandbox with the same flags as this command; there, --show lets a file in")
	}
	return nil
}

// privacy is what this command must not see.
func (r *run) privacy() workspace.Privacy {
	madeForAgent := r.joined != nil && r.shared && !r.joined.ShowsSecrets
	return workspace.Privacy{Agent: r.Agent, HideSecrets: r.Agent || madeForAgent, Credentials: r.credentialFiles()}
}

// noteOwnFiles follows a command in a shared sandbox.
func (r *run) noteOwnFiles(ctx context.Context) {
	if r.work.Copy || r.idle() {
		return
	}
	privacy := r.privacy()
	if r.Detach != nil {
		privacy.Agent = false // the user went on working meanwhile, so no later agent may see these files
	}
	err := r.updateSharedWork(ctx, func() error { return r.work.NoteOwnFiles(ctx, privacy) })
	if err != nil {
		r.Log.Debugf("the next command may be refused for a file that this one wrote: %v", err)
	}
}

// updateSharedWork calls update under the session's shared lock, with the latest
// stored workspace. It does nothing for a sandbox that is not shared.
func (r *run) updateSharedWork(ctx context.Context, update func() error) error {
	if !r.shared || r.work.Copy {
		return nil
	}
	release, err := r.Store.Share(ctx, r.session.ID)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // it is ending, and its owner makes the checks
	}
	if err != nil {
		return err
	}
	defer release()
	if err := r.work.Reload(); err != nil {
		return err
	}
	return update()
}

// needsNewSandbox adds the remedy for a sandbox that cannot be made safe again.
func (h *Handle) needsNewSandbox(err error) error {
	return hint.With(err, "end it with `parallel-cc sandbox kill "+h.ID.Short()+"`, which keeps its work, and make a new one")
}

// checkOrigin refuses a sandbox whose checkout is gone, or has been replaced. work may be nil.
func (h *Handle) checkOrigin(work *workspace.Workspace) error {
	if work == nil {
		return nil
	}
	err := work.CheckOrigin()
	return hint.With(err, hint.Of(err)+", or end the sandbox with `parallel-cc sandbox kill "+h.ID.Short()+"`")
}
