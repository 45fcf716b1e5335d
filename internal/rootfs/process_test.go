//go:build linux && (amd64 || arm64)

package rootfs

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
)

// childDirVariable tells a test that it runs in a child process of itself, and gives it a directory.
const childDirVariable = "ROOTFS_TEST_CHILD_DIR"

func childCommand(t *testing.T, dir string) *exec.Cmd {
	command := exec.Command("/proc/self/exe", "-test.run=^"+t.Name()+"$")
	command.Env = append(os.Environ(), childDirVariable+"="+dir)
	return command
}

// incompressible returns text that gzip cannot shrink by more than half.
func incompressible(size int) string {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(rand.Text())
	}
	return text.String()
}

func TestAKilledUnpackLeavesNoImage(t *testing.T) {
	t.Parallel()
	if dir := os.Getenv(childDirVariable); dir != "" {
		newFixtureIn(t, dir).get(os.Getenv("IMAGE"), provider.PullMissing)
		return
	}
	f := newFixture(t)
	registry := startFakeRegistry(t)
	image := imageOf(tarOf(file("says", "first")), tarOf(file("says", "second")))
	name := registry.push("1", image, gzipped)
	killHalfway := func() {
		registry.hangOn(gzipped(image.layers[1]))
		defer registry.setFault(nil)
		child := childCommand(t, f.Dir)
		child.Env = append(child.Env, "IMAGE="+name)
		testrig.Must(t, child.Start())
		defer func() {
			_ = child.Process.Kill()
			_ = child.Wait()
		}()
		partial := filepath.Join(f.workDir(), strings.TrimPrefix(image.id(), "sha256:"), "root/says")
		testrig.Eventually(t, "the first layer", func() bool {
			content, _ := os.ReadFile(partial)
			return string(content) == "first"
		})
		f.prune()
		testrig.Equal(t, "the live unpack stays", fsutil.Exists(partial), true)
	}

	killHalfway()
	f.assertSource(name, provider.PullMissing, SourceRegistry)
	testrig.Equal(t, "there is a leftover", f.filesIn("work") != "", true)
	f.prune()
	f.assertEmpty()

	killHalfway()
	f.says(registry.push("other", imageSaying("other"), gzipped), provider.PullMissing)
	testrig.Equal(t, "leftovers after another unpack", f.filesIn("work"), "")

	killHalfway()
	testrig.Equal(t, "the next unpack", f.says(name, provider.PullMissing), "second")
	testrig.Equal(t, "leftovers", f.filesIn("work"), "")
}

func TestAFullDiskIsExplainedAndFreed(t *testing.T) {
	t.Parallel()
	dir := os.Getenv(childDirVariable)
	if dir == "" {
		testrig.RequireRoot(t)
		child := childCommand(t, testrig.TempDir(t))
		child.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
		if output, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	testrig.Must(t, unix.Mount("tmpfs", dir, "tmpfs", 0, "size=1m"))
	f := newFixtureIn(t, dir)
	registry := startFakeRegistry(t)
	zeros := imageSaying(strings.Repeat("0", 2<<20))
	_, err := f.try(registry.push("zeros", zeros, gzipped), provider.PullMissing)
	f.assertFails(err, "no space left on device", "sandbox prune")
	_, err = f.try(registry.push("large", imageSaying(incompressible(2<<20)), gzipped), provider.PullMissing)
	f.assertFails(err, "it needs at least", "sandbox prune")
	_, err = f.tryImage(zeros)
	f.assertFails(err, "no space left on device", "sandbox prune")
	f.assertEmpty()
}

// Root can write to any directory, so only another user shows that modes get in nobody's way.
func TestAsAUserOtherThanRoot(t *testing.T) {
	t.Parallel()
	testrig.RequireRoot(t)
	program := filepath.Join(testrig.TempDir(t), "test")
	self, err := os.Executable()
	testrig.Must(t, err)
	testrig.Output(t, exec.Command("install", "-m", "755", self, program))
	// The umask would show in any mode that is not set explicitly.
	child := exec.Command("sh", "-c", `umask 077; exec "$@"`, "sh", program, "-test.v",
		"-test.run=^Test(Layers|Modes|Bad|Random|Prune|AKilled|TheStore|ARealRegistry)")
	child.Dir = filepath.Dir(program)
	child.Env = []string{"PATH=" + os.Getenv("PATH")}
	child.SysProcAttr = &syscall.SysProcAttr{Credential: testrig.AsOtherUser()}
	output, err := child.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	testrig.Contains(t, string(output), "--- PASS: TestModesAndTimes", "--- PASS: TestRandomLayers")
}
