//go:build kubernetes

package kube

import (
	"os"
	"testing"
	"time"

	"parallel-cc/internal/guest/binary"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/provider/providertest"
	"parallel-cc/internal/test/testrig"
)

func TestConformance(t *testing.T) {
	cluster := testrig.NewNamespace(t)
	p := New(Options{
		Kubeconfig:    cluster.Kubeconfig,
		CPURequest:    0.01,
		MemoryRequest: 16 << 20,
		Grace:         time.Hour,
		Lifetime:      time.Hour,
		StartTimeout:  testrig.WaitTimeout,
		Guests:        binary.Store{Source: os.DirFS(testrig.ModuleRoot(t)), Dir: testrig.TempDir(t)},
		Log:           &testrig.Buffer{},
	})
	spec := provider.Spec{Image: testrig.Image, Pull: provider.PullNever, Network: provider.NetworkBridge}
	if testrig.EnforcesNetworkPolicy() {
		spec.Network = provider.NetworkNone
	}
	providertest.Run(t, providertest.Target{
		Provider: p,
		Spec:     func(*testing.T) provider.Spec { return spec },
		Outside:  testrig.ClusterAPIAddress,
	})
}
