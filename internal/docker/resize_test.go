package docker

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/docker/docker/api/types/container"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
)

// mockPodman has one container, and updates it as Podman 5.1 and later do:
// it reads the CPU period and quota, and ignores NanoCpus.
type mockPodman struct {
	mu     sync.Mutex
	limits container.Resources
	// ignoresUpdates makes it accept an update and apply none of it.
	ignoresUpdates bool
}

func startMockPodman(t *testing.T, ignoresUpdates bool) provider.Features {
	t.Helper()
	mock := &mockPodman{
		limits: container.Resources{
			Memory: 64 << 20, CPUPeriod: 100_000, CPUQuota: 200_000, PidsLimit: new(int64(50)),
		},
		ignoresUpdates: ignoresUpdates,
	}
	p, _ := newProvider(t, startMock(t, mock.serve))
	return p.Features()
}

func (m *mockPodman) serve(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	w.Header().Set("Api-Version", oldestAPI)
	w.Header().Set("Libpod-Api-Version", "5.4.2")
	switch {
	case strings.HasSuffix(r.URL.Path, "/libpod/info"):
		fmt.Fprint(w, `{"host":{"cpus":8,"cgroupVersion":"v2","cgroupControllers":["cpu","memory","pids"]}}`)
	case strings.HasSuffix(r.URL.Path, "/update"):
		var change container.Resources
		if err := json.NewDecoder(r.Body).Decode(&change); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		if !m.ignoresUpdates {
			m.apply(change)
		}
		fmt.Fprint(w, `{}`)
	case strings.HasSuffix(r.URL.Path, "/json"):
		fmt.Fprintf(w, `{"Id":"1","State":{},"Config":{},"HostConfig":%s}`, testrig.JSON(m.limits))
	}
}

func (m *mockPodman) apply(change container.Resources) {
	if change.CPUPeriod != 0 {
		m.limits.CPUPeriod = change.CPUPeriod
	}
	if change.CPUQuota != 0 {
		m.limits.CPUQuota = change.CPUQuota
	}
	if change.Memory != 0 {
		m.limits.Memory = change.Memory
	}
	if change.PidsLimit != nil {
		m.limits.PidsLimit = change.PidsLimit
	}
}

func required[T int64 | float64](value T) provider.Limit[T] {
	return provider.Limit[T]{Value: value, Required: true}
}

func TestResizeOnPodman(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		limits provider.Limits
		want   string
	}{
		"CPUs":                    {provider.Limits{CPUs: required(0.5)}, "64 0.5 50"},
		"CPUs finer than a quota": {provider.Limits{CPUs: required(1.0 / 3)}, "64 0.33333 50"},
		"memory":                  {provider.Limits{Memory: required[int64](128 << 20)}, "128 2 50"},
		"processes":               {provider.Limits{Pids: required[int64](99)}, "64 2 99"},
		"no process limit":        {provider.Limits{Pids: required[int64](0)}, "64 2 0"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			features := startMockPodman(t, false)
			id := provider.NewID()
			testrig.Must(t, features.Resizer.Resize(t.Context(), id, c.limits, 0))
			usage, err := features.Meter.Measure(t.Context(), id)
			testrig.Must(t, err)
			testrig.Equal(t, "the limits", fmt.Sprint(usage.MemoryLimit>>20, usage.CPULimit, usage.PidsLimit), c.want)
		})
	}
}

func TestResizeFailsIfTheEngineIgnoresIt(t *testing.T) {
	t.Parallel()
	for want, limits := range map[string]provider.Limits{
		"the CPU limit is 2, not 0.5":           {CPUs: required(0.5)},
		"the memory limit is 64MiB, not 128MiB": {Memory: required[int64](128 << 20)},
		"the process limit is 50, not 99":       {Pids: required[int64](99)},
		"the process limit is 50, not none":     {Pids: required[int64](0)},
	} {
		err := startMockPodman(t, true).Resizer.Resize(t.Context(), provider.NewID(), limits, 0)
		testrig.Contains(t, messageAndHint(err), want, "start a new sandbox")
	}
}
