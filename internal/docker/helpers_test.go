package docker

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"go.uber.org/goleak"

	"parallel-cc/internal/guest/binary"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// testMachine has an empty root and home, so that no default endpoint can reach an engine of the real host.
func testMachine(t *testing.T, env map[string]string, installed ...string) Machine {
	t.Helper()
	m := ThisMachine()
	m.Root = testrig.TempDir(t)
	m.Home = testrig.TempDir(t)
	m.Getenv = func(name string) string { return env[name] }
	m.Installed = func(program string) bool { return slices.Contains(installed, program) }
	return m
}

// newProvider returns a provider for the engine at host, and its log.
func newProvider(t *testing.T, host string, adjust ...func(*Options)) (*Provider, *testrig.Buffer) {
	t.Helper()
	return newProviderOn(t, testMachine(t, map[string]string{"DOCKER_HOST": host}), adjust...)
}

func newProviderOn(t *testing.T, m Machine, adjust ...func(*Options)) (*Provider, *testrig.Buffer) {
	t.Helper()
	log := &testrig.Buffer{}
	options := Options{
		Machine:     m,
		Dir:         testrig.TempDir(t),
		Guests:      binary.Store{Source: os.DirFS(testrig.ModuleRoot(t)), Dir: testrig.TempDir(t)},
		LabelPrefix: "parallel-cc",
		NetworkName: "parallel-cc",
		Log:         log,
	}
	for _, change := range adjust {
		change(&options)
	}
	p := New(options)
	t.Cleanup(func() { _ = p.Close() })
	return p, log
}

func plainSpec(*testing.T) provider.Spec {
	return provider.Spec{ID: provider.NewID(), Owner: "test", Image: testrig.Image, Pull: provider.PullNever}
}

// engineCheck returns, as text, the check of the engine itself from a probe.
func engineCheck(t *testing.T, p *Provider) string {
	check := p.Probe(t.Context(), plainSpec(t)).Checks[0]
	return fmt.Sprintf("%s: %s\n%s", check.Status, check.Detail, check.Remedy)
}

// messageAndHint returns all that a user is shown of an error.
func messageAndHint(err error) string {
	if err == nil {
		return "(no error)"
	}
	return err.Error() + "\n" + hint.Of(err)
}
