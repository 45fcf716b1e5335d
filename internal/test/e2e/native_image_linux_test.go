package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// nativeImageScript makes an image with busybox and git, and a file that says which version of the image it is.
const nativeImageScript = "add_busybox; add /usr/bin/git; mkdir -p etc opt/app; mkdir -m 1777 tmp; echo $version >opt/app/version"

// newNativeImageFixture returns the fixture of a user who is not root and can reach no engine.
func newNativeImageFixture(t *testing.T) (f *fixture, registry ImageRegistry, image string) {
	f = newFixtureAs(t, AsOtherUser()).useNative()
	// The test script may have put a newer bubblewrap on PATH, which useNative has left out.
	bin := f.root + "/bubblewrap"
	bubblewrap, err := exec.LookPath("bwrap")
	Require(t, err == nil, "bubblewrap")
	f.sh("mkdir " + bin + "; ln -s " + bubblewrap + " " + bin)
	f.setenv("PATH="+bin+":"+f.sh("echo $PATH"), "DOCKER_HOST=unix://"+f.root+"/no-engine.sock")
	registry = StartImageRegistry(t)
	return f, registry, registry.Push(t, "app", "version=1;"+nativeImageScript, "PATH=/usr/bin:/bin", "FROM_IMAGE=yes")
}

func nativeImageRequireOverlay(t *testing.T) {
	usage, _ := exec.Command("bwrap", "--help").CombinedOutput()
	Require(t, strings.Contains(string(usage), "--overlay"), "bubblewrap 0.11 or later")
}

// nativeImagePrune returns the names of the images that `sandbox prune` removes.
func (f *fixture) nativeImagePrune() string {
	var pruned struct {
		Images []struct {
			ID        string
			Names     []string
			SizeBytes int64
		}
	}
	output := f.start(f.command("parallel-cc", "sandbox", "prune", "--json")).exits(0).stdout.String()
	Must(f, json.Unmarshal([]byte(output), &pruned))
	var names []string
	for _, image := range pruned.Images {
		Equal(f, "an id and a size", strings.HasPrefix(image.ID, "sha256:") && image.SizeBytes > 0, true)
		names = append(names, "["+strings.Join(image.Names, " ")+"]")
	}
	return strings.Join(names, " ")
}

func TestNativeImageHasAPrivateLayerThatOutlastsAStop(t *testing.T) {
	nativeImageRequireOverlay(t)
	f, registry, image := newNativeImageFixture(t)
	f.killAllOnCleanup()
	page := StartServer(t, RespondWith("a page"))
	Equal(t, "in the sandbox", f.runForOutput(`set -e; echo $FROM_IMAGE $(id -un):$(id -gn); ls -d /usr/local /etc/ssl 2>/dev/null || true
		rm -r /opt/app; mkdir /opt/app; echo mine >/opt/app/version; cd `+f.dir+`; git commit -q --allow-empty -m inside
		wget -qO- `+page.URL, "--image", image, "--keep", "--name", "box", "--quiet", "--allow-host", page.Address()),
		"yes dev:dev\na page")
	Equal(t, "the commit", f.sh("git log -1 --format=%s"), "inside")
	Contains(t, f.startExec("exec absent").exits(127).stderr.String(), "absent")
	Equal(t, "another sandbox", f.runForOutput("cat /opt/app/version", "--image", image, "--pull", "never"), "1")
	Contains(t, f.startRun("touch ~/a /tmp/a && touch /opt/a", "--image", image, "--read-only").exits(1).stderr.String(),
		"/opt/a: Read-only file system")

	f.cli(0, "sandbox", "hibernate", "box")
	registry.Push(t, "app", "version=2;"+nativeImageScript)
	Equal(t, "a newer image", f.runForOutput("cat /opt/app/version", "--image", image, "--pull", "always", "--quiet"), "2")
	Equal(t, "pruned beside a hibernated sandbox", f.nativeImagePrune(), "["+image+"]")
	f.cli(0, "sandbox", "resume", "box")
	Equal(t, "after the stop", f.exec("cat /opt/app/version; echo $FROM_IMAGE"), "mine\nyes")
	Equal(t, "pruned beside a running sandbox", f.nativeImagePrune(), "")
	f.killAndCheck()
	Contains(t, f.cli(0, "sandbox", "prune"), "removed the unpacked image sha256:")
	Contains(t, f.startRun("true", "--image", image, "--pull", "never").exits(125).stderr.String(), image, "never")
	f.assertNoNativeLeftovers()
}

func TestNativeImageSaysWhyItIsReadOnly(t *testing.T) {
	f, _, image := newNativeImageFixture(t)
	f.setenv("PATH="+BubblewrapWithoutOverlay(t)+":"+filepath.Dir(programUnderTest(t))+":/usr/bin:/bin",
		"PARALLEL_CC_NATIVE_IMAGE="+image)
	const why = "read-only, because this bubblewrap cannot mount an overlay"
	Contains(t, f.cli(0, "doctor"), "the next run will take "+image+" from the registry", why, "bubblewrap 0.11")
	Contains(t, f.startRun("touch /opt/a").exits(1).stderr.String(), why, "bubblewrap 0.11", "Read-only file system")
	Equal(t, "a later run", f.runForOutput("touch ~/a /tmp/a a; TZ=UTC date +%Z"), "UTC")
	Contains(t, f.cli(0, "sandbox-run", "--dry-run", "--json", "true"), `"readOnly": true`, `"image": "`+image)
	Contains(t, f.cli(0, "doctor"), image+" is unpacked", why, "Sandboxes can run with the native provider")
	f.assertNoNativeLeftovers()
}

func TestNativeImageWorksInEachModeOrIsRefused(t *testing.T) {
	f, registry, image := newNativeImageFixture(t)
	f.killAllOnCleanup()
	f.createTemplate("with-image", "--image", image, "--setup-commands", "cp /opt/app/version ~/copy")
	Equal(t, "a template", f.runForOutput("cat ~/copy", "--use-template", "with-image", "--quiet"), "1")
	Contains(t, f.startRun("echo new >~/.profile", "--image", image, "--audit").exits(0).stderr.String(), ".profile")
	f.startBatch("--image", image, "--exec", "--task", "cp /opt/app/version x", "cp /opt/app/version y").exits(0)
	Equal(t, "the batch", f.sh("git apply parallel-results/*/changes.patch; cat x y; rm -r x y parallel-results"), "1\n1")
	f.discardAll()
	f.runDetached("cat /opt/app/version; sleep 600", "--image", image, "--name", "box")
	Equal(t, "in a detached sandbox", f.exec("echo $FROM_IMAGE"), "yes")
	f.cli(0, "sandbox", "kill", "box")

	// The changes of a killed run are collected with the image that it had, whatever has become of the name.
	j := f.startWithPendingCommit("--image", image, "--workspace", "copy")
	j.signal(syscall.SIGKILL)
	<-j.done
	Equal(t, "pruned after the recovery", f.nativeImagePrune(), "["+image+"]")
	Equal(t, "the commit", f.sh("git log -1 --format=%s"), "work")

	bare := registry.Push(t, "bare", `add "$(command -v busybox)"`)
	Equal(t, "without a shell or /etc", f.cli(0, "sandbox-run", "--quiet", "--image", bare, "--", "busybox", "id", "-un"), "dev\n")
	Contains(t, f.cli(127, "sandbox-run", "--image", bare, "--", "git"), "programs come from the image "+bare)
	Contains(t, f.cli(127, "sandbox-run", "--", "absent"), "the host's system directories")
	for flags, want := range map[string]string{
		"--user root --image " + image: "only as your own user",
		"--warm 1m --image " + image:   "--warm cannot be used with the native provider",
		"--pull always":                "name an image with --image",
	} {
		Contains(t, f.startRun("true", strings.Fields(flags)...).exits(125).stderr.String(), want)
	}
	f.assertNoNativeLeftovers()
}

// The fixture sets PARALLEL_CC_DOCKER_IMAGE, as do the scripts of many users.
func TestNativeImageComesFromTheEngineOnlyOnRequest(t *testing.T) {
	f := newFixtureAs(t, AsOtherUser()).useNative()
	const script = "test -d /usr/share/doc && echo host || echo image"
	Equal(t, "with Docker's image set", f.runForOutput(script), "host")
	Equal(t, "with --image", f.runForOutput(script, "--image", Image, "--pull", "never", "--quiet"), "image")

	// A run starts with the image that the name last meant, but its command must get the one that the name means now.
	name := "native-moving:" + strings.ToLower(filepath.Base(f.root))
	t.Cleanup(func() { f.docker("rmi", name) })
	changed := name + "-changed"
	container := f.docker("create", Image)
	f.docker("commit", "--change", "ENV VERSION=2", container, changed)
	f.docker("rm", container)
	t.Cleanup(func() { f.docker("rmi", changed) })
	for _, step := range []struct{ image, want string }{{Image, "1"}, {Image, "1"}, {changed, "2"}, {Image, "1"}} {
		f.docker("tag", step.image, name)
		Equal(t, "the version of "+step.image,
			f.runForOutput("echo ${VERSION:-1}", "--image", name, "--pull", "never", "--quiet"), step.want)
	}

	// The agent's image is large, and takes longer to unpack than the rest of this test takes to run.
	if os.Getenv("FULL") != "" {
		f.setenv("PARALLEL_CC_NATIVE_IMAGE=" + AgentImage)
		f.checkAgentBatch()
	}
	f.assertNoNativeLeftovers()
}

func TestAutoRunsAnImageNativelyOnlyIfNoEngineIsInstalled(t *testing.T) {
	RequireRoot(t)
	f := newFixture(t)
	image := StartImageRegistry(t).Push(t, "app", "version=1;"+nativeImageScript)
	f.sh(`mkdir ../bin; for program in git bwrap; do ln -s "$(PATH=/usr/bin command -v $program)" ../bin; done`)
	f.setenv("DOCKER_HOST=", "PARALLEL_CC_DOCKER_IMAGE="+image)
	// The empty directories hide any engine that this machine has.
	f.prefix = []string{"unshare", "--mount", "sh", "-ec",
		`for dir in /run /usr/sbin; do mount -t tmpfs tmpfs $dir; done; exec env PATH="$0" "$@"`, f.root + "/bin"}
	j := f.startRun("cat /opt/app/version").exits(0)
	Equal(t, "the output", j.stdout.String(), "1\n")
	Contains(t, j.stderr.String(), "using the native provider to run the image, because no container engine was found\n")
	Equal(t, "with --quiet", f.startRun("true", "--quiet").exits(0).stderr.String(), "")
	Contains(t, f.cli(0, "providers"), "The default provider is native: defaultProvider is auto, and no container engine was found")

	Must(t, exec.Command("ln", "-s", "/bin/true", f.root+"/bin/dockerd").Run())
	Contains(t, f.startRun("true").exits(125).stderr.String(), "a container engine is installed, but is not running")
	Must(t, exec.Command("rm", f.root+"/bin/dockerd", f.root+"/bin/bwrap").Run())
	f.setenv("E2B_API_KEY=key", "E2B_API_URL=http://"+RefusingAddress(t))
	Contains(t, f.startRun("true").exits(125).stderr.String(), "no container engine was found", "install one", "or install bubblewrap")
}
