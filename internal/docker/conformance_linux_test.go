package docker

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/provider/providertest"
	"parallel-cc/internal/test/testrig"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	p, _ := newProvider(t, testrig.EngineHost(t))
	t.Run("over stdio", func(t *testing.T) {
		t.Parallel()
		providertest.Run(t, providertest.Target{Provider: p, Spec: plainSpec})
	})
	t.Run("over the direct socket", func(t *testing.T) {
		t.Parallel()
		providertest.Run(t, providertest.Target{Provider: p, Spec: func(t *testing.T) provider.Spec {
			spec := plainSpec(t)
			spec.Scratch = testrig.TempDir(t)
			return spec
		}})
	})
}

// TestConformanceOnRootlessPodman runs TestConformance again, in a process of the user that Podman runs as.
func TestConformanceOnRootlessPodman(t *testing.T) {
	t.Parallel()
	testrig.EngineHost(t)
	testrig.RequireRoot(t)
	dir := copyTestForOtherUser(t)

	engine := testrig.StartPodman(t)
	output, err := runConformanceAsOtherUser(dir, engine.Host)
	// The service of Podman 4.3 sometimes crashes.
	if crash := engine.CrashReport(); err != nil && crash != "" {
		t.Logf("trying once more, because Podman itself crashed:\n%s", crash)
		output, err = runConformanceAsOtherUser(dir, testrig.StartPodman(t).Host)
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	testrig.Contains(t, string(output),
		"--- PASS: TestConformance/over_stdio/streams", "--- PASS: TestConformance/over_the_direct_socket/streams")
}

// copyTestForOtherUser copies this test program and the guest's source to a directory that any user can read,
// which the checkout may not be. It returns that directory.
func copyTestForOtherUser(t *testing.T) string {
	dir := testrig.TempDir(t)
	self, err := os.Executable()
	testrig.Must(t, err)
	const script = `cp --parents go.mod go.sum internal/guest/*.go internal/tunnel/*.go "$1"
		cp "$2" "$1/test"
		chmod -R a+rX "$1"`
	command := exec.Command("sh", "-ec", script, "sh", dir, self)
	command.Dir = testrig.ModuleRoot(t)
	testrig.Output(t, command)
	return dir
}

func runConformanceAsOtherUser(dir, host string) ([]byte, error) {
	suite := exec.Command(filepath.Join(dir, "test"), "-test.run=^TestConformance$", "-test.parallel=3", "-test.v")
	suite.Dir = dir
	suite.Env = []string{"CI=true", "PARALLEL_CC_TEST_ENGINE=" + host, "PATH=" + os.Getenv("PATH")}
	suite.SysProcAttr = &syscall.SysProcAttr{Credential: testrig.AsOtherUser()}
	return suite.CombinedOutput()
}
