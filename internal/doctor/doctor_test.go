package doctor

import (
	"os"
	"path/filepath"
	"testing"

	"go.uber.org/goleak"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
	. "parallel-cc/internal/test/testrig"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestOnlyTheSystemAndTheChosenProviderCanBeAProblem(t *testing.T) {
	t.Parallel()
	diagnosis := Diagnosis{Provider: "chosen"}
	diagnosis.add(SystemSection, warning("git", "", ""))
	diagnosis.add("other", failure("engine", "", ""))
	_, failed := diagnosis.Problem()
	Equal(t, "whether there is a problem", failed, false)
	diagnosis.add("chosen", failure("image", "", ""))
	problem, _ := diagnosis.Problem()
	Equal(t, "the problem", problem.Name, "image")
}

func TestTheStateCheckCreatesNothing(t *testing.T) {
	t.Parallel()
	parent := t.TempDir()
	check := checkStateDir(session.StateDir{Path: filepath.Join(parent, "not", "yet")})
	Equal(t, "the status", check.Status, provider.OK)
	entries, err := os.ReadDir(parent)
	Must(t, err)
	Equal(t, "the number of entries", len(entries), 0)
}

func TestTheHostsProxyIsDescribedForEachScheme(t *testing.T) {
	t.Parallel()
	Equal(t, "without a proxy", checkHostProxy(FakeGetenv()).Detail, "no proxy is set; allowed hosts are reached directly")
	check := checkHostProxy(FakeGetenv("HTTP_PROXY=http://proxy.test:3128"))
	Equal(t, "with a proxy for plain HTTP", check.Detail,
		"allowed hosts are reached directly over HTTPS, and through proxy.test:3128 over plain HTTP")
}

func TestALocalCanaryHasNoNetworkAndNoneOfTheUsersMounts(t *testing.T) {
	t.Parallel()
	settings := provider.Spec{
		Network: provider.NetworkBridge, Pull: provider.PullAlways, Mounts: []provider.Mount{{Source: "private"}},
	}
	local := canarySpec(settings, provider.Capabilities{}, canaryMode{}, "state", "checkout")
	Equal(t, "the network", local.Network, provider.NetworkNone)
	Equal(t, "the pull policy", local.Pull, provider.PullNever)
	Equal(t, "the number of mounts", len(local.Mounts), 1)
	Equal(t, "the mount", local.Mounts[0].Source, "checkout")

	remote := canarySpec(settings, provider.Capabilities{Remote: true}, canaryMode{usesVolume: true}, "state", "")
	Equal(t, "the remote network", remote.Network, provider.NetworkBridge)
	Equal(t, "the number of remote mounts", len(remote.Mounts), 0)
}
