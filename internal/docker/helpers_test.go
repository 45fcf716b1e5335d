package docker

import (
	"os"
	"slices"
	"testing"

	"parallel-cc/internal/guest/binary"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/test/testrig"
)

// testMachine knows nothing of the real one's engines, so no default can reach one.
func testMachine(t *testing.T, env map[string]string, installed ...string) Machine {
	t.Helper()
	m := ThisMachine()
	m.Root, m.Home = testrig.TempDir(t), testrig.TempDir(t)
	m.Getenv = func(name string) string { return env[name] }
	m.Installed = func(program string) bool { return slices.Contains(installed, program) }
	return m
}

func newProvider(t *testing.T, host string) (*Provider, *testrig.Buffer) {
	t.Helper()
	return providerOn(t, testMachine(t, map[string]string{"DOCKER_HOST": host}))
}

func providerOn(t *testing.T, m Machine) (*Provider, *testrig.Buffer) {
	t.Helper()
	log := &testrig.Buffer{}
	p := New(Options{
		Machine: m, Dir: testrig.TempDir(t), Log: log, LabelPrefix: "parallel-cc", NetworkName: "parallel-cc",
		Guests: binary.Store{Source: os.DirFS(testrig.Root(t)), Dir: testrig.TempDir(t)},
	})
	t.Cleanup(func() { _ = p.Close() })
	return p, log
}

// told is all that the user learns of an error.
func told(err error) string {
	if err == nil {
		return "(no error)"
	}
	return err.Error() + "\n" + hint.Of(err)
}
