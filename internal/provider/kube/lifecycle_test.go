package kube

import (
	"fmt"
	"io"
	"testing"

	"parallel-cc/internal/provider"
	. "parallel-cc/internal/test/testrig"
)

func TestCreateAndDestroy(t *testing.T) {
	t.Parallel()
	const (
		addresses = "$KUBERNETES_SERVICE api.invalid:443"
		isolate   = "install [" + addresses + "]; create policy; cutoff 3ms " + addresses + "; "
		destroy   = "delete pod in 1s; delete pod in 0s"
		quota     = "exceeded quota: q, requested: pods=1, used: pods=1, limited: pods=1"
	)
	for _, test := range []struct {
		name        string
		cluster     *fakeCluster
		network     string
		wantErr     string
		wantHistory string
	}{{
		name:        "isolated",
		cluster:     &fakeCluster{status: runningStatus},
		wantHistory: "create pod; " + isolate + destroy,
	}, {
		name:        "with the cluster's network",
		cluster:     &fakeCluster{status: runningStatus},
		network:     provider.NetworkBridge,
		wantHistory: "create pod; install []; " + destroy,
	}, {
		name:        "the namespace already denies egress",
		cluster:     &fakeCluster{status: runningStatus, policies: `{"spec":{"policyTypes":["Egress"]}}`},
		wantHistory: "create pod; install []; create policy; cutoff 200ms " + addresses + "; " + destroy,
	}, {
		name:    "the namespace allows egress",
		cluster: &fakeCluster{policies: `{"spec":{"policyTypes":["Egress"],"egress":[{}]}}`},
		wantErr: "allows traffic",
	}, {
		name:        "policies are not enforced",
		cluster:     &fakeCluster{status: runningStatus, stillReachable: "a\nb\n"},
		wantErr:     "the pod still reaches a and b",
		wantHistory: "create pod; " + isolate + destroy,
	}, {
		name:        "the quota has room after a moment",
		cluster:     &fakeCluster{status: runningStatus, refusals: []string{quota}},
		wantHistory: "create pod; create pod; " + isolate + destroy,
	}, {
		name:        "the pod is refused",
		cluster:     &fakeCluster{refusals: []string{`pods "x" is forbidden: a rule`}},
		wantErr:     "the cluster rejected the pod: a rule",
		wantHistory: "create pod",
	}, {
		name: "the image cannot be pulled",
		cluster: &fakeCluster{
			status: `{"containerStatuses":[{"name":"sandbox","state":{"waiting":{"reason":"ErrImagePull"}}}]}`,
		},
		wantErr:     "cannot pull the image",
		wantHistory: "create pod; " + destroy,
	}, {
		name: "no node has room",
		cluster: &fakeCluster{
			status: `{"conditions":[{"type":"PodScheduled","status":"False","message":"full. No preemption"}]}`,
		},
		wantErr:     "no node can run the pod: full",
		wantHistory: "create pod; " + destroy,
	}} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			p := test.cluster.start(t)
			spec := provider.Spec{ID: provider.NewID(), Image: "image", Network: test.network}
			instance, err := p.Create(t.Context(), spec)
			if test.wantErr != "" {
				Contains(t, fmt.Sprint(err), test.wantErr)
			} else {
				Must(t, err)
				Equal(t, "the network is verified", instance.Applied.NetworkVerified, test.network == "")
			}
			Must(t, p.Destroy(t.Context(), spec.ID))
			Equal(t, "the history", test.cluster.history(), test.wantHistory)
		})
	}
}

func TestATunnelEndsWithThePodsFailure(t *testing.T) {
	t.Parallel()
	const restarted = `{"phase":"Running","containerStatuses":[{"name":"sandbox","restartCount":1,
		"state":{"running":{}},"lastState":{"terminated":{"reason":"OOMKilled","exitCode":137}}}]}`
	for status, want := range map[string]string{evictedStatus: "evicted: low on storage", restarted: "out of memory"} {
		cluster := &fakeCluster{status: runningStatus}
		p := cluster.start(t)
		spec := provider.Spec{ID: provider.NewID(), Network: provider.NetworkBridge}
		_, err := p.Create(t.Context(), spec)
		Must(t, err)
		stream, err := p.Dial(t.Context(), spec.ID)
		Must(t, err)
		cluster.setStatus(status)
		_, err = io.ReadAll(stream)
		Contains(t, fmt.Sprint(err), want)
		_ = stream.Close()
	}
}

func TestAPodIsReopenedAfterItsProcessesHaveEnded(t *testing.T) {
	t.Parallel()
	cluster := &fakeCluster{status: runningStatus}
	p := cluster.start(t)
	spec := provider.Spec{ID: provider.NewID(), Network: provider.NetworkBridge, WorkspaceVolume: true}
	_, err := p.Create(t.Context(), spec)
	Must(t, err)
	Must(t, p.RemoveKeepVolumes(t.Context(), spec.ID))
	spec.ReuseVolume = true
	_, err = p.Create(t.Context(), spec)
	Must(t, err)
	Equal(t, "the history", cluster.history(), "create pod; install []; order parallel-cc vacate; launch parallel-cc")
}

func TestRecheckNoticesADeletedPolicy(t *testing.T) {
	t.Parallel()
	p := (&fakeCluster{status: runningStatus}).start(t) // The fake does not keep the policies that it is sent.
	spec := provider.Spec{ID: provider.NewID()}
	_, err := p.Create(t.Context(), spec)
	Must(t, err)
	Contains(t, fmt.Sprint(p.Recheck(t.Context(), spec.ID)), "its NetworkPolicy was deleted")
}
