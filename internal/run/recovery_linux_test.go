package run_test

import (
	"context"
	"fmt"
	"testing"

	"parallel-cc/internal/config"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/faulty"
	. "parallel-cc/internal/test/testrig"
)

// renamed is a provider under another name.
type renamed struct{ provider.Provider }

func (renamed) Name() string { return "other" }

// remote is a provider that claims to be reached over a network.
type remote struct{ provider.Provider }

func (remote) Capabilities() provider.Capabilities { return provider.Capabilities{Remote: true} }

// stalled is a provider whose engine never answers.
type stalled struct{ provider.Provider }

func (stalled) Inspect(ctx context.Context, _ provider.ID) (provider.Instance, error) {
	<-ctx.Done()
	return provider.Instance{}, ctx.Err()
}

// leaveKilledRun leaves the same state as a run on a copy that was killed after it had made its changes.
func (w *world) leaveKilledRun() {
	w.Helper()
	w.provider.When(changesMade, func() {
		w.provider.At(faulty.BeforeRemove, faulty.Fail)
		w.provider.CutTunnels()
	})
	_, err := w.run(w.options(config.WorkspaceCopy, changeAndRemain))
	Contains(w, fmt.Sprint(err), "changes are kept")
	w.provider.Repair()
}

// switchProvider makes later runs use another provider, and reach the killed run's through earlier.
func (w *world) switchProvider(earlier provider.Provider) {
	other := renamed{Provider: w.provider}
	w.runner.Sandboxes.Provider = other
	w.runner.Sandboxes.Providers = provider.Registry{other, earlier}
}

func TestARunRecoversTheChangesOfAKilledRunOnAnotherProvider(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.leaveKilledRun()
	w.switchProvider(w.provider)
	result, err := w.run(w.options(config.WorkspaceCopy, "grep -q new file"))
	Must(t, err)
	Equal(t, "the new run saw the changes", result.ExitCode, 0)
	Equal(t, "the changes arrived", w.hasChanges(), true)
	w.expectNothingLeft()
}

func TestAKilledRunOnARemoteOrStalledProviderIsLeftToPrune(t *testing.T) {
	t.Parallel()
	for name, wrap := range map[string]func(provider.Provider) provider.Provider{
		"remote":  func(p provider.Provider) provider.Provider { return remote{Provider: p} },
		"stalled": func(p provider.Provider) provider.Provider { return stalled{Provider: p} },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.leaveKilledRun()
			w.switchProvider(wrap(w.provider))
			_, err := w.run(w.options(config.WorkspaceBind, "true"))
			Must(t, err)
			Contains(t, w.output(), "was killed, and its changes have not been applied to this checkout")
			Equal(t, "the checkout is untouched", w.isUntouched(), true)

			w.switchProvider(w.provider)
			w.cleanUpAsAUser()
			Equal(t, "the changes arrived", w.hasChanges(), true)
		})
	}
}
