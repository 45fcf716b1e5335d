//go:build linux && (amd64 || arm64)

package native

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/provider/providertest"
	. "parallel-cc/internal/test/testrig"
)

// guestsVariable names a directory with a compiled guest, for a test that runs as a user who has no Go cache.
const guestsVariable = "PARALLEL_CC_TEST_GUESTS"

// newImageProvider returns a provider that uses the bubblewrap on PATH, with or without its overlays.
func newImageProvider(t *testing.T, withLayer bool) *Provider {
	bubblewrap, err := exec.LookPath("bwrap")
	Require(t, err == nil, "bubblewrap")
	bin := filepath.Dir(bubblewrap)
	if withLayer {
		usage, _ := exec.Command(bubblewrap, "--help").CombinedOutput()
		Require(t, strings.Contains(string(usage), "--overlay"), "bubblewrap 0.11 or later")
	} else {
		bin = BubblewrapWithoutOverlay(t)
	}
	options := newOptions(t)
	options.Env = hostenv.New([]string{"HOME=" + TempDir(t), "PATH=" + bin, "USER=dev"})
	options.CacheDir = options.StateDir + "/cache"
	options.ImageDir = options.StateDir + "/images"
	options.Guests.ReadOnlyDir = os.Getenv(guestsVariable)
	p := New(options)
	t.Cleanup(func() { Must(t, p.Close()) })
	return p
}

func withAndWithoutLayer(t *testing.T, test func(t *testing.T, p *Provider, withLayer bool)) {
	for name, withLayer := range map[string]bool{"layer": true, "read-only": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newImageProvider(t, withLayer), withLayer)
		})
	}
}

// createSandbox creates a sandbox that is destroyed when the test ends.
func createSandbox(t *testing.T, p *Provider, spec provider.Spec) (provider.Instance, error) {
	spec.ID = provider.NewID()
	t.Cleanup(func() { Must(t, p.Destroy(context.Background(), spec.ID)) })
	return p.Create(t.Context(), spec)
}

// runScript returns the stdout and stderr of a script that runs on a tunnel of its own.
func runScript(t *testing.T, p *Provider, id provider.ID, script string) string {
	t.Helper()
	box, err := client.Connect(t.Context(), p, id)
	Must(t, err)
	defer box.Close()
	var output Buffer
	_, err = box.Execute(t.Context(), client.Command{Args: []string{"sh", "-c", script}, Stdout: &output})
	Must(t, err)
	return strings.TrimSpace(output.String())
}

// rerunAsOtherUser runs the current test in a process of OtherUser.
func rerunAsOtherUser(t *testing.T) {
	guests := newOptions(t).Guests
	_, err := guests.Path(t.Context(), runtime.GOARCH)
	Must(t, err)
	program := guests.Dir + "/native.test"
	Output(t, exec.Command("sh", "-ec", `cp "$0" "$1"; chmod -R a+rX "${1%/*}"`, os.Args[0], program))
	// The user may not be able to read the module, whose sources name the guest.
	module := TempDir(t)
	Output(t, exec.Command("sh", "-ec", `cd "$0"; cp -r --parents go.mod go.sum internal/guest internal/tunnel "$1"
		chmod -R a+rX "$1"`, ModuleRoot(t), module))

	test := exec.CommandContext(t.Context(), program, "-test.v", "-test.run", "^"+t.Name()+"$")
	test.Dir = module
	test.Env = []string{"PATH=" + os.Getenv("PATH"), "CI=" + os.Getenv("CI"), "FULL=" + os.Getenv("FULL"),
		guestsVariable + "=" + guests.Dir}
	test.SysProcAttr = &syscall.SysProcAttr{Credential: AsOtherUser()}
	output, err := test.CombinedOutput()
	if err != nil {
		t.Fatalf("as another user: %v\n%s", err, output)
	}
	Contains(t, string(output), "--- PASS: "+t.Name()+"/layer/git")
}

func TestConformanceWithAnImage(t *testing.T) {
	t.Parallel()
	if os.Getuid() == 0 {
		rerunAsOtherUser(t)
		return
	}
	image := StartImageRegistry(t).Push(t, "tools", "add_busybox; add /usr/bin/git; mkdir etc; mkdir -m 1777 tmp",
		"PATH=/usr/bin:/bin")
	withAndWithoutLayer(t, func(t *testing.T, p *Provider, withLayer bool) {
		instance, err := createSandbox(t, p, provider.Spec{Image: image})
		Must(t, err)
		Equal(t, "read-only", instance.Applied.ReadOnly, !withLayer)
		if withLayer {
			Equal(t, "a write to the image", runScript(t, p, instance.ID, "touch /etc/new"), "")
			holder := *p.processOf(instance.ID).mountHolder.Load()
			Equal(t, "another process will unmount the layer", holder() != nil, true)
		}
		// Other tests run commands in a read-only image, so the second pass of the suite adds little.
		if !withLayer && os.Getenv("FULL") == "" {
			return
		}
		providertest.Run(t, providertest.Target{
			Provider: p,
			Spec:     func(*testing.T) provider.Spec { return provider.Spec{Image: image} },
		})
	})
}

// Each link leads to a directory of the host, both as the host would follow it and as bubblewrap would.
func TestAnImagesLinksNeverLeadToTheHost(t *testing.T) {
	t.Parallel()
	registry := StartImageRegistry(t)
	host := TempDir(t)
	Write(t, host+"/passwd", "host-secret:x:7:7::/:/bin/sh\n")
	Output(t, exec.Command("sh", "-ec", `cd "$0"; mkdir etc home mnt`, host))
	var images []string
	const dirs = "etc home tmp workspace .parallel-cc proc dev sys var mnt srv"
	const files = "etc/passwd etc/group etc/hosts etc/resolv.conf etc/zoneinfo home/sandbox var/tmp srv/me"
	for i, image := range []struct{ links, prefix string }{
		{dirs, "/oldroot"}, {dirs, "../oldroot"}, {files, ""}, {files, "/oldroot"}, {files, "../../oldroot"},
	} {
		script := fmt.Sprintf(`add_busybox; for link in %s; do mkdir -p "$(dirname $link)"
			ln -s %s/${link#etc/} $link; done`, image.links, image.prefix+host)
		images = append(images, registry.Push(t, fmt.Sprint("links", i), script))
	}
	withAndWithoutLayer(t, func(t *testing.T, p *Provider, _ bool) {
		checkout := TempDir(t)
		Write(t, checkout+"/file", "mounted")
		for _, image := range images {
			instance, err := createSandbox(t, p, provider.Spec{
				Image: image,
				Mounts: []provider.Mount{
					{Source: checkout, Target: provider.WorkspaceDir, Writable: true},
					{Source: checkout + "/file", Target: "/mnt/a/file"},
				},
				HostPaths: []provider.HostPath{{Path: "/srv/me/app", Source: checkout, Target: provider.WorkspaceDir}},
			})
			Must(t, err)
			Equal(t, "skipped host paths", len(instance.Applied.HostPaths.Skipped), 1)
			Equal(t, image, runScript(t, p, instance.ID,
				`touch ~/new /tmp/new; cut -d: -f6 /etc/passwd; cat /etc/resolv.conf /workspace/file /mnt/a/file`),
				"/home/sandbox\n"+provider.ResolverConfig+"mountedmounted")
		}
		Equal(t, "the host's files", Output(t, exec.Command("sh", "-c", `cd "$0"; find . | sort | xargs`, host)),
			". ./etc ./home ./mnt ./passwd")
		Equal(t, "the checkout", Output(t, exec.Command("ls", "-A", checkout)), "file")
	})
}

func TestALinkIntoAnotherMountIsRefused(t *testing.T) {
	t.Parallel()
	registry := StartImageRegistry(t)
	p := newImageProvider(t, false)
	mounts := []provider.Mount{{Source: TempDir(t), Target: provider.WorkspaceDir, Writable: true}}
	for script, want := range map[string]string{
		"ln -s workspace/.git home": "leads from /home/sandbox to /workspace/.git/sandbox",
		"ln -s /proc/1/root etc":    "where the sandbox has another mount",
		"ln -s home home":           "a loop of symbolic links",
	} {
		spec := provider.Spec{Image: registry.Push(t, "link", script), Pull: provider.PullAlways, Mounts: mounts}
		_, err := createSandbox(t, p, spec)
		Contains(t, fmt.Sprint(err), want)
	}
}

func TestAnImagesOrdinaryLinksAndFilesStay(t *testing.T) {
	t.Parallel()
	image := StartImageRegistry(t).Push(t, "app", `add_busybox; mkdir -p etc run var/tmp usr/src/app opt/empty usr/etc
		echo image >usr/src/app/file; ln -s /run var/run; ln -s ../run/resolv.conf etc/resolv.conf
		echo node:x:4321:4321::/home/node:/bin/sh >usr/etc/passwd; ln -s /usr/etc/passwd etc/passwd`,
		"PATH=/opt/bin:/bin", "HOME=/root", "GOMEMLIMIT=malformed", "LD_PRELOAD=", "ODD=--bind\n/ /")
	withAndWithoutLayer(t, func(t *testing.T, p *Provider, _ bool) {
		checkout := TempDir(t)
		Write(t, checkout+"/file", "checkout\n")
		spec := provider.Spec{Image: image, Mounts: []provider.Mount{
			{Source: checkout, Target: provider.WorkspaceDir, Writable: true},
			{Source: checkout, Target: "/var/run/data"},
		}}
		for _, name := range []string{"/usr/src/app", "/usr/src/other", "/opt/empty", "/var/tmp/app"} {
			spec.HostPaths = append(spec.HostPaths, provider.HostPath{Path: name, Source: name, Target: provider.WorkspaceDir})
		}
		instance, err := createSandbox(t, p, spec)
		Must(t, err)
		Equal(t, "the host paths", fmt.Sprint(instance.Applied.HostPaths),
			"{[/opt/empty] [{/usr/src/app the image has its own files there}]}")
		Equal(t, "the output", runScript(t, p, instance.ID, `for dir in /usr/src/app /usr/src/other /opt/empty /var/tmp/app \
			/var/run/data /run/data; do cat $dir/file; done | xargs; id -u node; echo "$PATH $HOME $GOMEMLIMIT $ODD"`),
			"image checkout checkout checkout checkout checkout\n4321\n/opt/bin:/bin /home/sandbox malformed --bind\n/ /")

		spec.Mounts[1] = provider.Mount{Source: checkout, Target: "/usr/src", AtHostPath: true}
		_, err = createSandbox(t, p, spec)
		Contains(t, fmt.Sprint(err), "cannot mount /usr/src at its host path: the image has its own files there")
	})
}

func TestLinksThatASandboxLeavesAreNotFollowedWhenItResumes(t *testing.T) {
	t.Parallel()
	p := newImageProvider(t, true)
	host, data := TempDir(t), TempDir(t)
	Write(t, data+"/file", "mounted\n")
	instance, err := createSandbox(t, p, provider.Spec{
		Image: StartImageRegistry(t).Push(t, "app", "add_busybox"),
		Keep:  true,
		Cache: TempDir(t),
		Mounts: []provider.Mount{
			{Source: data, Target: "/mnt/a/b"},
			{Source: data, Target: provider.HomeDir + "/a/b"},
			{Source: data, Target: provider.CacheDir + "/a/b"},
		},
	})
	Must(t, err)
	Equal(t, "the first output", runScript(t, p, instance.ID,
		`for dir in /mnt/a ~/a ~/.cache/a; do mv $dir $dir.old; ln -s /oldroot`+host+` $dir; done; chmod 0 /mnt`), "")
	Must(t, p.Hibernate(t.Context(), instance.ID, provider.Stop, 0))
	_, err = p.Resume(t.Context(), instance.ID, provider.Stop)
	Must(t, err)
	Equal(t, "the second output", runScript(t, p, instance.ID, "cat /mnt/a/b/file ~/a/b/file ~/.cache/a/b/file; readlink /mnt/a.moved-*"),
		"mounted\nmounted\nmounted\n/oldroot"+host)
	Equal(t, "the host's files", Output(t, exec.Command("ls", "-A", host)), "")
}

func TestALinkInACopiedCheckoutIsNotFollowedWhenItResumes(t *testing.T) {
	t.Parallel()
	p := New(newOptions(t))
	t.Cleanup(func() { Must(t, p.Close()) })
	host := TempDir(t)
	instance, err := createSandbox(t, p, provider.Spec{
		Keep:            true,
		WorkspaceVolume: true,
		Mounts:          []provider.Mount{{Source: TempDir(t), Target: provider.WorkspaceDir + "/a/b"}},
	})
	Must(t, err)
	stopAndResume := func() error {
		Must(t, p.Hibernate(t.Context(), instance.ID, provider.Stop, 0))
		_, err := p.Resume(t.Context(), instance.ID, provider.Stop)
		return err
	}
	Equal(t, "the first output", runScript(t, p, instance.ID, "cd /workspace; mv a old"), "")
	Must(t, stopAndResume())
	Equal(t, "the second output", runScript(t, p, instance.ID, "cd /workspace; mv a older; ln -s /oldroot"+host+" a"), "")
	Contains(t, fmt.Sprint(stopAndResume()), "/workspace/a has been replaced by a symbolic link")
	Equal(t, "the host's files", Output(t, exec.Command("ls", "-A", host)), "")
}

func TestSandboxesCanMakeAMountPointInTheCacheAtOnce(t *testing.T) {
	t.Parallel()
	cache := TempDir(t)
	r := record{Cache: cache, Args: []string{
		writable, cache, provider.CacheDir,
		readOnly, TempDir(t), provider.CacheDir + strings.Repeat("/a", 100),
	}}
	errs := make(chan error)
	const sandboxes = 8
	for range sandboxes {
		go func() { errs <- sandboxDir("/absent").clearMountPoints(r) }()
	}
	var all error
	for range sandboxes {
		all = errors.Join(all, <-errs)
	}
	Must(t, all)
}

func TestOverlaySupportIsTriedOnceForEachBubblewrap(t *testing.T) {
	t.Parallel()
	p := New(Options{CacheDir: TempDir(t), Root: TempDir(t)})
	dir := TempDir(t)
	install := func(stderr string) {
		script := "#!/bin/sh\necho >>" + dir + "/calls; echo '" + stderr + "' >&2; exit 1\n"
		Output(t, exec.Command("sh", "-ec", `printf %s "$1" >"$0.new"; chmod +x "$0.new"; mv "$0.new" "$0"`, dir+"/bwrap", script))
	}
	for _, step := range []struct {
		stderr, want string
		calls        int
	}{
		{"setting up uid map: Permission denied", "user namespaces are blocked", 2},
		{"Unknown option --overlay-src", "this bubblewrap cannot", 3},
		{"Cannot make overlay mount on /newroot", "the kernel refuses", 4},
	} {
		install(step.stderr)
		for range 2 {
			support, err := p.findOverlaySupport(t.Context(), dir+"/bwrap", sandboxDir(dir))
			Contains(t, cmp.Or(support.Obstacle, fmt.Sprint(err)), step.want)
		}
		Equal(t, "the calls", len(Read(t, dir+"/calls")), step.calls)
	}
}

// Bubblewrap 0.12 would hide a mistake here, because it no longer follows links out of the new root.
func TestNoMountPointOfARandomImageIsBehindALink(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	randomPath := func(names ...string) string {
		var elements []string
		for range 1 + random.IntN(3) {
			elements = append(elements, names[random.IntN(len(names))])
		}
		return strings.Join(elements, "/")
	}
	for range 200 {
		root := TempDir(t)
		image := imageTree(root + "/image")
		Must(t, os.Mkdir(string(image), 0o755))
		for range 8 {
			name := "/" + randomPath("a", "b", "c")
			if parent := path.Dir(name); (parent != "/" && !image.hasDir(parent)) || image.lstat(name) != nil {
				continue
			}
			if random.IntN(2) == 0 {
				Must(t, os.Mkdir(image.hostPath(name), 0o755))
			} else {
				Must(t, os.Symlink(randomPath("a", "b", "..", "", "/oldroot")+"/.", image.hostPath(name)))
			}
		}
		v := &view{}
		for range 2 {
			v.add(layer{option: tmpfs, target: "/" + randomPath("a", "b", "c")})
		}
		planner := imagePlanner{tree: image, view: v}
		if planner.followImageLinks() != nil {
			continue
		}
		points := planner.mountPoints()
		args, err := readOnlyRootArgs(image, etcCopy{}, points)
		Must(t, err)
		Must(t, sandboxDir(root).createLayer(image, nil))
		_, err = sandboxDir(root).prepareLayer(image, points)
		Must(t, err)

		for _, point := range points {
			Equal(t, "a real directory in the layer at "+point.Path, imageTree(root+"/"+layerDir).hasDir(point.Path), true)
			for i := range len(args) - 2 {
				isAbove := slices.Contains([]string{symlink, readOnly}, args[i]) && fsutil.BelowAny(args[i+2:i+3], point.Path)
				if isAbove && (args[i] == symlink || !image.hasDir(point.Path)) {
					t.Fatalf("%s is behind %v", point.Path, args[i:i+3])
				}
			}
		}
	}
}

func TestAStoredSandboxWithAnImageOpens(t *testing.T) {
	t.Parallel()
	r, err := sandboxDir(ModuleRoot(t) + "/testdata/formats/native-v2").loadRecord()
	Must(t, err)
	Equal(t, "the image", fmt.Sprint(*r.Image),
		"{sha256:0f1e2d3c4b5a69788796a5b4c3d2e1f00f1e2d3c4b5a69788796a5b4c3d2e1f0 true [{/sys dir} {/etc/hosts file}]}")
}
