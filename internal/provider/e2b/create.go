package e2b

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/provider/remote"
)

// Create implements provider.Provider.
func (p *Provider) Create(ctx context.Context, spec provider.Spec) (provider.Instance, error) {
	if spec.ReuseVolume {
		return p.reopen(ctx, spec.ID)
	}
	if err := spec.ID.Validate(); err != nil {
		return provider.Instance{}, err
	}
	p.known.markNeverCreated(spec.ID)
	api, err := p.api()
	if err != nil {
		return provider.Instance{}, err
	}
	if err := validateSpec(spec); err != nil {
		return provider.Instance{}, err
	}
	hostPaths, err := planHostPaths(spec)
	if err != nil {
		return provider.Instance{}, err
	}

	p.options.Log.Status("starting the E2B sandbox")
	defer p.options.Log.Status("")
	body := newCreateRequest(spec, p.options)
	created, err := p.createOnce(ctx, api, spec, body)
	if err != nil {
		return provider.Instance{}, explainCreateError(err, spec.Image)
	}
	box := newSandbox(api, created, body.Metadata)
	p.known.add(spec.ID, box)

	// Uploading the guest can take longer than the lease.
	setupCtx, stopRenewing := context.WithCancel(ctx)
	defer stopRenewing()
	go func() {
		if provider.Wait(setupCtx, box.lease.Interval()) == nil {
			box.keepLeaseRenewed(setupCtx, p.options.Log)
		}
	}()
	applied, err := box.setUp(ctx, p.options.Guests, hostPaths, resolverScript(spec))
	applied.Image = spec.Image
	applied.Guest = provider.GuestPath
	applied.VirtualMachine = true
	// The instance is returned even if the setup has failed, so that the run's result can name the sandbox.
	return provider.Instance{ID: spec.ID, Handle: box.handle, State: provider.Running, Applied: applied}, err
}

// createOnce retries a create without ever leaving a second sandbox to pay for.
// If a request may have succeeded although its response was lost, it deletes that sandbox before it tries again.
func (p *Provider) createOnce(
	ctx context.Context, api *apiClient, spec provider.Spec, body createRequest,
) (sandboxInfo, error) {
	const maxFailures = 4
	failures := 0
	return remote.Retry(ctx, remote.Every(500*time.Millisecond), func(int) (sandboxInfo, error) {
		created, err := api.create(ctx, body)
		if hasStatus(err, http.StatusTooManyRequests) && spec.WaitForCapacity {
			p.options.Log.Warnf("E2B's limit on sandboxes is reached, so tasks will wait for other sandboxes to end")
			return sandboxInfo{}, remote.TryAgain()
		}
		if err == nil || createdNothing(err) {
			return created, err
		}
		p.known.remove(spec.ID) // This makes Destroy ask E2B whether the sandbox exists.
		failures++
		if ctx.Err() != nil || failures == maxFailures || p.Destroy(ctx, spec.ID) != nil {
			return sandboxInfo{}, cmp.Or(context.Cause(ctx), err)
		}
		return sandboxInfo{}, remote.TryAgain()
	})
}

// createdNothing reports whether a create that failed with err certainly left no sandbox.
func createdNothing(err error) bool {
	refused, ok := errors.AsType[*apiError](err)
	return (ok && refused.status < http.StatusInternalServerError) || remote.IsDialError(err)
}

// explainCreateError adds a hint to an error that has none.
func explainCreateError(err error, template string) error {
	switch {
	case hint.Of(err) != "":
		return err
	case hasStatus(err, http.StatusNotFound):
		return hint.With(fmt.Errorf("E2B has no template %q: %w", template, err), missingTemplateHint(template))
	case hasStatus(err, http.StatusBadRequest):
		return hint.With(err,
			"check --template, and that providers.e2b.gracePeriod and keepFor "+
				"are within the longest lifetime that your E2B plan allows")
	case errors.As(err, new(*apiError)):
		return hint.With(err, "try again later")
	}
	return err
}

func missingTemplateHint(template string) string {
	const where = "with --template, or in the e2bTemplate field of the template that --use-template names"
	if template == formerTemplate {
		return "E2B now calls its Claude Code template " + defaultTemplate + "; choose it " + where
	}
	return "list your templates with `e2b template list`, and choose one " + where
}

// reopen returns the sandbox that already has this id, because E2B keeps no files apart from a sandbox.
func (p *Provider) reopen(ctx context.Context, id provider.ID) (provider.Instance, error) {
	instance, err := p.Inspect(ctx, id)
	if errors.Is(err, provider.ErrNotFound) {
		return provider.Instance{}, fmt.Errorf("%w: the E2B sandbox was deleted, "+
			"possibly after its grace period or at your plan's time limit", provider.ErrFilesGone)
	}
	return instance, err
}
