package kube

import (
	"encoding/json"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	. "parallel-cc/internal/test/testrig"
)

func TestThePodIsHardened(t *testing.T) {
	spec := provider.Spec{
		ID: "7ab75130-0000-4000-8000-000000000000", Owner: "owner", Image: "example.com/image", WorkspaceVolume: true, Timeout: 20 * time.Hour,
		Limits: provider.Limits{Memory: provider.Limit[int64]{Value: 256 << 20}, CPUs: provider.Limit[float64]{Value: 2}},
		Labels: []provider.Label{{Key: "team", Value: "web"}}, Runtime: "gvisor",
	}
	options := Options{CPURequest: 0.25, MemoryRequest: 512 << 20, Grace: 15 * time.Minute, Lifetime: 24 * time.Hour, PullSecrets: []string{"login"}}
	text, err := json.MarshalIndent(podFor(spec, options), "", "  ")
	Must(t, err)
	Golden(t, "pod.json", string(text)+"\n")
}

func TestAQuotaIsWaitedForOnlyIfThePodCouldFit(t *testing.T) {
	for amounts, want := range map[string]bool{
		"requested: pods=1, used: pods=2, limited: pods=2": true,
		"requested: pods=1, used: pods=0, limited: pods=0": false,
		"requested: limits.cpu=2,limits.memory=4Gi, used: limits.cpu=1,limits.memory=1Gi, limited: limits.cpu=2500m,limits.memory=4Gi": true,
		"requested: limits.cpu=2,limits.memory=4Gi, used: limits.cpu=1,limits.memory=1Gi, limited: limits.cpu=2500m,limits.memory=4G":  false,
	} {
		passing, problem := quotaProblem(&refusal{Code: http.StatusForbidden, Message: `pods "x" is forbidden: exceeded quota: q, ` + amounts})
		Contains(t, problem.Error(), amounts)
		Equal(t, amounts, passing, want)
	}
}

// against returns a provider whose cluster is a stand-in, for faults that a real one will not show on demand.
func against(t *testing.T, handler http.HandlerFunc) *Provider {
	file := TempDir(t) + "/kubeconfig"
	Write(t, file, `{"current-context":"c","contexts":[{"name":"c","context":{"cluster":"c"}}],"clusters":[{"name":"c","cluster":{"server":"`+StartServer(t, handler).URL+`"}}]}`)
	return New(Options{Kubeconfig: file, Namespace: "n", Log: &Buffer{}})
}

func TestListFollowsPagesAndOutwaitsThrottling(t *testing.T) {
	var requests atomic.Int64
	p := against(t, func(w http.ResponseWriter, r *http.Request) {
		id, more := provider.NewID(), "next"
		if requests.Add(1)%2 == 1 {
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		if r.URL.Query().Get("continue") == more {
			more = ""
		}
		Says(`{"metadata":{"continue":"`+more+`"},"items":[{"metadata":{"name":"`+podName(id)+`","labels":{"`+sessionLabel+`":"`+string(id)+`"}}}]}`)(w, r)
	})
	instances, err := p.List(t.Context(), "owner")
	Must(t, err)
	Equal(t, "pods", len(instances), 2)
}

func TestAnExecOutwaitsThrottling(t *testing.T) {
	var requests atomic.Int64
	c, err := against(t, func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) < 3 {
			http.Error(w, "Too many requests", http.StatusTooManyRequests)
			return
		}
		conn, err := (&websocket.Upgrader{Subprotocols: []string{protocol}}).Upgrade(w, r, nil)
		if err == nil {
			_, _ = conn.WriteMessage(websocket.BinaryMessage, []byte("\x01hello")), conn.WriteMessage(websocket.BinaryMessage, []byte("\x03"+`{"status":"Success"}`))
			_, _, _ = conn.ReadMessage()
			_ = conn.Close()
		}
	}).cluster()
	Must(t, err)
	output, err := c.runGuest(t.Context(), "pod", "role")
	Must(t, err)
	Equal(t, "output", output, "hello")
}

func TestAnEvictionByTheNodeIsExplained(t *testing.T) {
	p := against(t, Says(`{"status":{"phase":"Failed","reason":"Evicted","message":"The node was low on resource: ephemeral-storage."}}`))
	_, err := p.Create(t.Context(), provider.Spec{ID: provider.NewID(), ReuseVolume: true})
	Contains(t, err.Error(), provider.ErrFilesGone.Error(), "evicted: The node was low on resource")
}

func TestASessionIsNeverLookedForInAnotherCluster(t *testing.T) {
	p := against(t, func(http.ResponseWriter, *http.Request) { t.Error("the cluster was asked") })
	here := p.Location(t.Context())
	Equal(t, "its own place", p.At(t.Context(), here), provider.Provider(p))
	_, rest, _ := strings.Cut(here, namespacePart)
	_, err := p.At(t.Context(), "https://other.invalid"+namespacePart+rest).Inspect(t.Context(), provider.NewID())
	Contains(t, err.Error()+hint.Of(err), "other.invalid", "KUBECONFIG")
}
