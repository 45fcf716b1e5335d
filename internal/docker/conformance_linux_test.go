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

func plainSpec(*testing.T) provider.Spec {
	return provider.Spec{ID: provider.NewID(), Owner: "test", Image: testrig.Image, Pull: provider.PullNever}
}

func TestConformance(t *testing.T) {
	t.Parallel()
	p, _ := newProvider(t, testrig.Host(t))
	t.Run("over stdio", func(t *testing.T) {
		t.Parallel()
		providertest.Run(t, providertest.Target{Provider: p, Spec: plainSpec})
	})
	t.Run("over the shortcut", func(t *testing.T) {
		t.Parallel()
		providertest.Run(t, providertest.Target{Provider: p, Spec: func(t *testing.T) provider.Spec {
			spec := plainSpec(t)
			spec.Scratch = testrig.TempDir(t)
			return spec
		}})
	})
}

// TestConformanceOnRootlessPodman runs TestConformance again, as Podman's user,
// from a copy of what that needs: the checkout may be closed to that user.
func TestConformanceOnRootlessPodman(t *testing.T) {
	t.Parallel()
	testrig.Host(t)
	testrig.NeedRoot(t)
	dir := testrig.TempDir(t)
	self, err := os.Executable()
	testrig.Must(t, err)
	stage := exec.Command("sh", "-ec", `cp --parents go.mod go.sum internal/guest/*.go internal/tunnel/*.go "$1"; cp "$2" "$1/test"; chmod -R a+rX "$1"`, "sh", dir, self)
	stage.Dir = testrig.Root(t)
	testrig.Output(t, stage)

	run := func() (output []byte, crash string, err error) {
		engine := testrig.StartPodman(t)
		suite := exec.Command(filepath.Join(dir, "test"), "-test.run=^TestConformance$", "-test.parallel=3", "-test.v")
		suite.Dir, suite.Env = dir, []string{"CI=true", "PARALLEL_CC_TEST_ENGINE=" + engine.Host, "PATH=" + os.Getenv("PATH")}
		suite.SysProcAttr = &syscall.SysProcAttr{Credential: testrig.AsOtherUser()}
		output, err = suite.CombinedOutput()
		return output, engine.Crash(), err
	}
	output, crash, err := run()
	if err != nil && crash != "" { // Podman 4.3's service does that now and then
		t.Logf("trying once more, because Podman itself crashed:\n%s", crash)
		output, _, err = run()
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	testrig.Contains(t, string(output), "--- PASS: TestConformance/over_stdio/streams", "--- PASS: TestConformance/over_the_shortcut/streams")
}
