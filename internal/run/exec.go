package run

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"parallel-cc/internal/config"
	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
)

// Exec is Run in this sandbox, which it leaves as it is. Of the request's
// settings, those of the command count, and not those of a sandbox.
func (h *Handle) Exec(ctx context.Context, request Request) (result Result, err error) {
	if err := h.usable(); err != nil {
		return result, err
	}
	if err := h.awaitReady(ctx); err != nil {
		return result, err
	}
	request.adoptPrompt()
	current := &run{homecoming: homecoming{Runner: h.Runner, session: h.Store.Visit(h.Record)}, Request: request, joined: cmp.Or(h.Kept, &session.Kept{})}
	if err = current.inherit(); err == nil {
		err = current.makePlan(ctx)
	}
	if err != nil {
		return result, err
	}
	signals := listen()
	defer signals.close()
	defer current.disconnect()

	err = signals.interrupt(ctx, 0, func(ctx context.Context) error { return current.join(ctx, h) })
	result = current.newResult()
	started := err == nil
	if started {
		result.Outcome, err = current.execute(ctx, signals)
	}
	current.closeAccess(&result)
	current.closeAccount(&result, err == nil && result.Succeeded())
	if started && current.shared {
		_ = signals.interrupt(context.WithoutCancel(ctx), impatience, func(ctx context.Context) error {
			if syncErr := current.syncOut(ctx, &result); err == nil {
				err = result.withCause(syncErr)
			}
			return nil
		})
	}
	if result.Work = current.result; started && current.Agent && !current.shared && current.work != nil {
		result.Review = new(current.work.Review(ctx))
	}
	current.endDetachedExec(result, err)
	return result, err
}

// inherit puts the sandbox's own settings under those of the command line.
func (r *run) inherit() error {
	kept, settings := r.joined, &r.Config.Sandbox
	r.Config.Sandbox.Image, r.Config.Sandbox.Network = r.session.Image, r.session.Network
	settings.Env = slices.DeleteFunc(slices.Clone(settings.Env), func(v config.Variable) bool { return !v.FromFlag })
	settings.Publish, settings.Workdir = nil, cmp.Or(r.Workdir, kept.Workdir)
	if !r.OwnBudget && kept.Version != 0 {
		r.Config.Budget.PerSessionDefault = kept.Budget
	}
	if len(kept.Hosts) == 0 {
		return nil
	}
	hosts, err := allow.Parse(strings.Join(kept.Hosts, " "))
	settings.AllowHosts = slices.Concat(hosts, settings.AllowHosts)
	return err
}

// join is start for a sandbox that exists.
func (r *run) join(ctx context.Context, h *Handle) (err error) {
	r.instance = provider.Instance{ID: h.ID, Handle: h.Sandbox, Applied: provider.Applied{User: r.joined.User}}
	r.plan.Template, r.plan.defaultEnv = r.joined.Template, r.joined.DefaultEnv
	for _, target := range h.Mounts {
		r.plan.Mounts = append(r.plan.Mounts, provider.Mount{Target: target})
	}
	if r.work, err = h.loadWork(); err != nil {
		return err
	}
	if err := h.checkOrigin(r.work); err != nil {
		return err
	}
	h.acceptUsersNewHooks(ctx)
	r.shared = h.Kept != nil && r.work != nil
	if err := r.storeEnvFiles(ctx); err != nil {
		return err
	}
	r.plan.apply(r.instance.Applied, r.work != nil && r.work.Copy)

	synced := make(chan error, 1)
	if r.shared && !r.work.Copy { // behind the engine's own slowness
		go func() { synced <- r.sync(ctx, nil, bothWays) }()
	} else {
		synced <- nil
	}
	box, err := h.Connect(ctx)
	syncErr := <-synced
	if rechecker := r.Provider.Features().Rechecker; rechecker != nil && err == nil {
		err = rechecker.Recheck(ctx, h.ID)
	}
	if r.box = box; err != nil {
		return err
	}
	if r.shared && r.work.Copy {
		syncErr = r.sync(ctx, box, bothWays)
	}
	if syncErr != nil && ctx.Err() == nil { // the command may be the very remedy
		r.Log.Warnf("%v", syncErr)
	}
	if err := r.verifyJoined(ctx, h); err != nil {
		return err
	}
	return errors.Join(r.readyJoined(ctx), context.Cause(ctx))
}

// readyJoined is ready for a sandbox that exists.
func (r *run) readyJoined(ctx context.Context) (err error) {
	if r.Agent && r.work != nil && !r.work.NoApply {
		r.work.Watch(ctx)
	}
	if r.Detach != nil && !r.session.Logged {
		return hint.New("the sandbox has no log for the output of a detached command", "use one that was made with --keep or --detach")
	}
	r.shareSecrets(ctx)
	if r.Detach != nil {
		err = r.openLog(ctx)
	}
	if err == nil {
		err = r.openGateway(ctx)
	}
	if err == nil {
		err = r.startRent()
	}
	if err == nil {
		err = r.openAccount()
	}
	return err
}
