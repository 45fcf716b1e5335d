package run

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
	"parallel-cc/internal/tunnel"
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
		lease.Timeout, lease.Grace = settings.Timeout+time.Second, client.Grace+5*time.Second
		r.deadline = time.Now().Add(settings.Timeout)
		kept.Deadline = r.deadline.UTC()
	}
	err := r.box.Put(ctx, provider.RuntimeDir, client.File{Name: envFile, Content: strings.Join(r.plan.named, "\x00")})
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

// hasCompany reports whether `sandbox exec` may have processes in the sandbox.
func (r *run) hasCompany(ctx context.Context) bool {
	// First, so that a command which connects after the count is refused.
	if r.session.MarkEnding() != nil || r.shared {
		return true
	}
	answer, _ := r.box.Examine(ctx, tunnel.Examine{}) // the collection notices one that is lost
	return answer.Tunnels > 1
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
