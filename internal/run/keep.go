package run

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/session"
	"parallel-cc/internal/tunnel"
	"parallel-cc/internal/workspace/transfer"
)

// envFile holds a lasting sandbox's variables, so that no record on the host does.
const envFile = "env"

// lasts reports whether other processes may come to share the sandbox.
func (r *Request) lasts() bool { return (r.Keep || r.Detach != nil) && r.Container == "" }

// idle reports whether the sandbox is only to be made.
func (r *run) idle() bool { return r.DryRun || (r.Keep && len(r.Args) == 0 && !r.plan.TTY) }

// establish hands a furnished sandbox over to whoever comes later. Until then,
// a failure or a kill leaves nothing to keep.
func (r *run) establish(ctx context.Context) error {
	settings := r.Config.Sandbox
	kept := &session.Kept{
		Tethered: !r.Keep, ImageID: r.instance.Applied.Image, User: r.instance.Applied.User,
		Remote: r.work.Sandbox.Remote, Hosts: r.plan.AllowHosts, Workdir: settings.Workdir, DefaultEnv: r.plan.defaultEnv,
		Budget: r.Config.Budget.PerSessionDefault, ShowsSecrets: !r.Agent && !r.work.Copy, Template: r.plan.Template,
	}
	for _, entry := range r.plan.named {
		name, _, _ := strings.Cut(entry, "=")
		kept.Variables = append(kept.Variables, name)
	}
	if r.Keep && r.work.GitIsReadOnly {
		r.Log.Warnf("git stays so for as long as this sandbox is kept")
	}
	lease := tunnel.Lease{Tether: kept.Tethered}
	if r.Keep && settings.TimeoutSet && settings.Timeout > 0 {
		// Just after the command's own, and with time for its work to come home.
		lease.Timeout, lease.Grace = settings.Timeout+time.Second, sandbox.Grace+5*time.Second
		kept.Deadline = time.Now().Add(settings.Timeout).UTC()
	}
	err := r.box.Put(ctx, provider.OwnFiles, sandbox.File{Name: envFile, Content: strings.Join(r.plan.named, "\x00")})
	if err == nil {
		err = r.box.Lease(ctx, lease)
	}
	if err == nil {
		err = r.Store.WriteKept(r.session.ID, kept)
	}
	if r.shared = err == nil; err != nil {
		return fmt.Errorf("keep the sandbox: %w", err)
	}
	// From now on a kill has the guest send TERM, and a second might cut a clean end short.
	if r.stopHeeding(); r.Store.Condemned(r.session.ID) {
		return InterruptedError{tunnel.SIGTERM}
	}
	return nil
}

// leave ends the owner's part in a sandbox that is kept, or is being killed, and
// reports whether it was either. Any other is now the owner's alone.
func (r *run) leave(ctx context.Context, result *Result) (left bool, err error) {
	if !r.shared {
		return false, nil
	}
	if !r.Store.IsKept(r.session.ID) && !r.Store.Condemned(r.session.ID) {
		if err := r.retire(ctx); !errors.Is(err, errKept) {
			return err != nil, err
		}
	}
	result.Kept = !r.Store.Condemned(r.session.ID)
	return true, r.syncOut(ctx, result)
}

// syncOut follows a command in a shared sandbox.
func (r *run) syncOut(ctx context.Context, result *Result) error {
	err := r.sync(ctx, r.box, outward)
	review := func() error {
		result.Review = new(r.work.Review(ctx))
		return nil
	}
	if r.Agent && (!r.work.NoApply || r.peek(ctx, r.box, review) != nil) {
		_ = review()
	}
	return err
}

// peek calls look while a copy's changes are collected, and leaves them in the sandbox.
func (h *homecoming) peek(ctx context.Context, box *sandbox.Sandbox, look func() error) error {
	release, err := h.Store.Share(ctx, h.session.ID)
	if err != nil {
		return err
	}
	defer release()
	if err = h.work.Reload(); err == nil && h.work.Copy {
		_, err = h.work.CollectLive(ctx, box)
	}
	if err == nil {
		err = look()
	}
	return errors.Join(err, h.work.Uncollect())
}

var errKept = errors.New("the sandbox is kept")

// retire makes a shared sandbox an ordinary one, which only its holder touches,
// and which goes with its session. One that is kept must have been condemned.
func (h *homecoming) retire(ctx context.Context) error {
	id := h.session.ID
	release, err := h.Store.Share(ctx, id)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer release()
	if staysKept(h.Store, id) {
		return errKept
	}
	if h.work != nil {
		err = h.work.Reload()
	}
	if err != nil {
		return err
	}
	return h.Store.WriteKept(id, nil)
}

// direction says how far a sync goes.
type direction int

const (
	outward direction = iota
	bothWays
	// applying is bothWays at the user's own request, and forcing that over conflicts.
	applying
	forcing
)

// sync brings a shared sandbox's work home. Only a copy needs box. A sandbox
// that is being killed is left to whoever does that.
func (h *homecoming) sync(ctx context.Context, box *sandbox.Sandbox, how direction) error {
	id := h.session.ID
	if (h.work.NoApply && how < applying) || h.Store.Condemned(id) {
		return nil
	}
	release, err := h.Store.Share(ctx, id)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer release()
	if err = h.work.Reload(); err == nil {
		h.result, err = h.work.SyncOut(ctx, box, h.landing(how == forcing))
	}
	if how == bothWays { // what waits is told of after the command
		h.result.Pending = false
	}
	if h.tell(); h.result.Pending {
		h.Log.Alertf("that work stays in the sandbox: `parallel-cc sandbox diff %s` shows it, and `parallel-cc sandbox apply --force %[1]s` takes it", id.Short())
	}
	if err != nil {
		return hint.With(fmt.Errorf("the sandbox's work has not come home: %w", err),
			fmt.Sprintf("it stays there; the next `parallel-cc sandbox exec %s`, or `sandbox kill %[1]s`, tries again", id.Short()))
	}
	if how != outward {
		h.syncIn(ctx, box)
	}
	return nil
}

// syncIn only warns: a command on a sandbox that is behind loses nothing.
func (h *homecoming) syncIn(ctx context.Context, box *sandbox.Sandbox) {
	err := errors.New("both sides have changed the same files")
	if !slices.ContainsFunc(h.result.Conflicts, transfer.Conflict.IsBlocking) {
		err = h.work.SyncIn(ctx, box, string(h.session.ID))
	}
	if err != nil && ctx.Err() == nil {
		h.Log.Warnf("the sandbox does not have this checkout's latest state: %v", err)
	}
}
