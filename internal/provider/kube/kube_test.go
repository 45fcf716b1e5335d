package kube

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	. "parallel-cc/internal/test/testrig"
)

func TestThePodIsHardened(t *testing.T) {
	t.Parallel()
	spec := provider.Spec{
		ID:              "7ab75130-0000-4000-8000-000000000000",
		Owner:           "owner",
		Image:           "example.com/image",
		WorkspaceVolume: true,
		Timeout:         20 * time.Hour,
		Limits: provider.Limits{
			Memory: provider.Limit[int64]{Value: 256 << 20},
			CPUs:   provider.Limit[float64]{Value: 2},
		},
		Labels:  []provider.Label{{Key: "team", Value: "web"}},
		Runtime: "gvisor",
	}
	options := Options{
		CPURequest:    0.25,
		MemoryRequest: 512 << 20,
		Grace:         15 * time.Minute,
		Lifetime:      24 * time.Hour,
		PullSecrets:   []string{"login"},
	}
	text, err := json.MarshalIndent(podFor(spec, options), "", "  ")
	Must(t, err)
	EqualGolden(t, "pod.json", string(text)+"\n")
}

func TestAQuotaIsWaitedForOnlyIfThePodCouldFit(t *testing.T) {
	t.Parallel()
	const large = "requested: limits.cpu=2,limits.memory=4Gi, used: limits.cpu=1,limits.memory=1Gi, "
	for amounts, want := range map[string]bool{
		"requested: pods=1, used: pods=2, limited: pods=2":    true,
		"requested: pods=1, used: pods=0, limited: pods=0":    false,
		large + "limited: limits.cpu=2500m,limits.memory=4Gi": true,
		large + "limited: limits.cpu=2500m,limits.memory=4G":  false,
	} {
		message := `pods "x" is forbidden: exceeded quota: q, ` + amounts
		couldFit, err := (&cluster{}).explainQuotaError(&apiError{Code: http.StatusForbidden, Message: message})
		Contains(t, err.Error(), amounts)
		Equal(t, amounts, couldFit, want)
	}
}

func TestOnlyAnInvalidLabelGetsAHintAboutLabels(t *testing.T) {
	t.Parallel()
	for field, want := range map[string]string{
		"metadata.labels":                       "change --label;",
		"spec.containers[0].resources.requests": "memoryRequest",
	} {
		invalid := &apiError{Code: http.StatusUnprocessableEntity, Message: `Pod "x" is invalid: ` + field}
		Contains(t, hint.Of((&cluster{}).explainCreateError(invalid)), want)
	}
}

func TestListFollowsPagesAndRetriesWhenThrottled(t *testing.T) {
	t.Parallel()
	var requests atomic.Int64
	p := providerFor(t, func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1)%2 == 1 {
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		nextPage := "next"
		if r.URL.Query().Get("continue") == nextPage {
			nextPage = ""
		}
		id := provider.NewID()
		fmt.Fprintf(w, `{"metadata":{"continue":%q},"items":[{"metadata":{"name":%q,"labels":{%q:%q}}}]}`,
			nextPage, podName(id), sessionLabel, id)
	})
	instances, err := p.List(t.Context(), "owner")
	Must(t, err)
	Equal(t, "pods", len(instances), 2)
}

func TestAnExecRetriesWhenThrottled(t *testing.T) {
	t.Parallel()
	var requests atomic.Int64
	c, err := providerFor(t, func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) < 3 {
			http.Error(w, "Too many requests", http.StatusTooManyRequests)
			return
		}
		conn, ok := acceptExec(w, r)
		if !ok {
			return
		}
		defer conn.Close()
		conn.print("hello")
		conn.succeed()
		conn.discardStdin()
	}).cluster()
	Must(t, err)
	output, err := c.run(t.Context(), "pod", "command")
	Must(t, err)
	Equal(t, "output", output, "hello")
}

func TestAnEvictionByTheNodeIsExplained(t *testing.T) {
	t.Parallel()
	p := providerFor(t, RespondWith(`{"status":{"phase":"Failed","reason":"Evicted",
		"message":"The node was low on resource: ephemeral-storage."}}`))
	_, err := p.Create(t.Context(), provider.Spec{ID: provider.NewID(), ReuseVolume: true})
	Contains(t, err.Error(), provider.ErrFilesGone.Error(), "evicted: The node was low on resource")
}

func TestASessionIsNeverLookedForInAnotherCluster(t *testing.T) {
	t.Parallel()
	p := providerFor(t, func(http.ResponseWriter, *http.Request) { t.Error("the cluster was asked") })
	here := p.Location(t.Context())
	Equal(t, "the provider at its own location", p.At(t.Context(), here), provider.Provider(p))
	_, rest, _ := strings.Cut(here, namespaceSeparator)
	other := p.At(t.Context(), "https://other.invalid"+namespaceSeparator+rest)
	_, err := other.Inspect(t.Context(), provider.NewID())
	Contains(t, err.Error()+hint.Of(err), "other.invalid", "KUBECONFIG")
}
