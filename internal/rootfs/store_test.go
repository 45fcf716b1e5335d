//go:build linux && (amd64 || arm64)

package rootfs

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
)

func (f *fixture) assertSource(name string, pull provider.Pull, want Source) {
	f.Helper()
	_, source, err := f.Find(f.Context(), name, pull)
	testrig.Must(f.T, err)
	testrig.Equal(f.T, "the source of "+name, source, want)
}

func TestANameFollowsTheEngineAndOutlivesIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	engine := engineWith(imageSaying("one"))
	// With the containerd image store, the engine's id is not that of the configuration.
	engine.id = digest.FromString("index").String()
	f.Engine = engine
	f.assertSource("app", provider.PullMissing, SourceEngine)
	testrig.Equal(t, "Find made the store", fsutil.Exists(f.Dir), false)
	testrig.Equal(t, "the id", f.get("app", provider.PullMissing).ID, imageSaying("one").id())
	testrig.Equal(t, "another tag", f.says("other:1", provider.PullNever), "one")
	testrig.Equal(t, "saves", engine.saves.Load(), 1)
	f.assertSource("app", provider.PullMissing, SourceStore)

	f.Engine = engineWith(imageSaying("two"))
	f.assertSource("app", provider.PullMissing, SourceEngine)
	testrig.Equal(t, "a rebuilt tag", f.says("app", provider.PullMissing), "two")

	for _, f.Engine = range []Engine{nil, &fakeEngine{}, &fakeEngine{err: errors.New("stopped")}} {
		testrig.Equal(t, "another spelling", f.says("docker.io/library/app:latest", provider.PullMissing), "two")
		testrig.Equal(t, "the engine's id", f.says(engine.id, provider.PullAlways), "one")
		testrig.Equal(t, "the image's id", f.says(imageSaying("two").id(), provider.PullNever), "two")
	}
}

// lateEngine looks up an image only after wait has returned.
type lateEngine struct {
	Engine
	wait func()
}

func (e lateEngine) ImageID(ctx context.Context, name string) (string, bool, error) {
	e.wait()
	return e.Engine.ImageID(ctx, name)
}

func TestAWaitForTheEngineIsExplained(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.testLimits.engineNotice = 0
	f.Engine = lateEngine{Engine: engineWith(imageSaying("one")), wait: func() {
		testrig.Eventually(t, "the notice", func() bool { return strings.Contains(f.log.String(), "whether it has app") })
	}}
	testrig.Equal(t, "the image", f.says("app", provider.PullMissing), "one")
}

func TestLocalImagesAreNeverPulled(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	template := provider.TemplateRepository + ":x"
	for name, remedy := range map[string]string{
		provider.DefaultImage: "image build", "docker.io/library/claude-code": "image build",
		template: "template", imageOf().id(): "an id cannot be pulled",
	} {
		_, err := f.try(name, provider.PullMissing)
		f.assertFails(err, name, remedy)
		testrig.Equal(t, "is ErrNotStored", errors.Is(err, ErrNotStored), true)
		_, _, err = f.Find(t.Context(), name, provider.PullMissing)
		f.assertFails(err, name, remedy)
	}
	_, err := f.try("app", provider.PullNever)
	f.assertFails(err, "--pull missing")
	_, err = f.try(provider.DefaultImage, provider.PullAlways)
	f.assertFails(err, "built locally")
	_, err = f.try("../App", provider.PullMissing)
	f.assertFails(err, "not a valid image name")

	f.Engine = engineWith(imageSaying("local"))
	testrig.Equal(t, "a template", f.says(template, provider.PullAlways), "local")
}

func TestTheConfigurationIsCleaned(t *testing.T) {
	t.Parallel()
	image := imageSaying("x")
	image.settings = `{"Env":["A=1","B","=2","C=\u0000--bind"],"Volumes":{"/b/":{},"a/../../c":{},"/b":{},"/":{}},
		"User":"node","WorkingDir":"/app","Labels":{"k":"v"}}`
	got := newFixture(t).getImage(image)
	testrig.Equal(t, "has a size", got.Size > 0, true)
	want := Image{
		ID: image.id(), Root: got.Root, Size: got.Size, Env: []string{"A=1"}, Volumes: []string{"/b", "/c"},
		User: "node", WorkingDir: "/app", Labels: map[string]string{"k": "v"},
	}
	testrig.Equal(t, "the image", testrig.JSON(got), testrig.JSON(want))
}

func TestSavedArchives(t *testing.T) {
	t.Parallel()
	layer := tarOf(file("says", "hello"))
	image := imageOf(layer, layer, layer)
	foreign := imageOf()
	foreign.arch = "s390x"
	manifest := `[{"Config":"foreign","Layers":[]},{"Config":"config","Layers":["blobs/gz","1/layer.tar","./blobs/zst"]}]`
	archive := func(zst []byte) []byte {
		return tarOf(file("manifest.json", manifest), symlink("1/layer.tar", "../blobs/gz"), dir("blobs/"),
			file("blobs/gz", string(gzipped(layer))), file("./blobs/zst", string(zstded(zst))),
			file("config", string(image.config())), file("foreign", string(foreign.config())))
	}
	f := newFixture(t)
	for want, bad := range map[string][]byte{
		"layer 3 of 3: its content does not have the digest": archive(tarOf(file("says", "other"))),
		"cannot copy it from the container engine":           archive(layer)[:2000],
		`the archive lacks "manifest.json"`:                  tarOf(),
		"it is built for linux/s390x":                        foreign.saved(),
	} {
		f.Engine = &fakeEngine{id: image.id(), archive: bad}
		_, err := f.try("app", provider.PullNever)
		f.assertFails(err, want)
		f.assertEmpty()
	}
	f.Engine = &fakeEngine{id: strings.TrimPrefix(image.id(), "sha256:"), archive: archive(layer)}
	testrig.Equal(t, "the file", f.says("app", provider.PullNever), "hello")
}

func TestASilentEngineTimesOut(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.testLimits.engineStall = time.Millisecond
	f.Engine = &fakeEngine{id: imageOf().id(), onSave: func(ctx context.Context) { <-ctx.Done() }}
	_, err := f.try("app", provider.PullNever)
	f.assertFails(err, "nothing arrived for 1ms", "docker save")
	f.assertEmpty()
}

func TestTheStoreIsPrivate(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for range 2 {
		testrig.Must(t, os.MkdirAll(f.Dir, 0o700))
		testrig.Must(t, os.Chmod(f.Dir, 0o777))
		f.getImage(imageSaying("x"))
		info, err := os.Stat(f.Dir)
		testrig.Must(t, err)
		testrig.Equal(t, "the mode", info.Mode().Perm(), 0o700)
	}
	if os.Getuid() == 0 {
		testrig.Must(t, os.Chown(f.Dir, testrig.OtherUser, testrig.OtherUser))
		_, err := f.try("app", provider.PullNever)
		f.assertFails(err, "belongs to another user")
	}
}

func TestPruneRemovesOnlyUnusedImages(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	testrig.Equal(t, "an absent store", len(f.prune()), 0)
	testrig.Equal(t, "Prune made the store", fsutil.Exists(f.Dir), false)
	used := f.getImage(imageSaying("used"))
	held := f.getImage(imageSaying("held"))
	unused := f.getImage(imageSaying("unused"))
	unused.Names = []string{"app:latest"}
	_, release, err := f.OpenID(t.Context(), held.ID)
	testrig.Must(t, err)

	_, err = f.Prune(t.Context(), func() ([]string, error) { return nil, os.ErrPermission })
	testrig.Equal(t, "the error of inUse", errors.Is(err, os.ErrPermission), true)
	testrig.Equal(t, "pruned", testrig.JSON(f.prune(used.ID)), testrig.JSON([]Image{unused}))
	_, _, err = f.OpenID(t.Context(), unused.ID)
	testrig.Equal(t, "is ErrNotStored", errors.Is(err, ErrNotStored), true)
	testrig.Equal(t, "the others", describe(t, used.Root)+" "+describe(t, held.Root), "says=used says=held")

	release()
	release()
	testrig.Equal(t, "pruned after the release", len(f.prune()), 2)
	f.assertEmpty()
	testrig.Equal(t, "names", len(f.readNames()), 0)
}

func TestAnOpenImageIsWholeWhileOthersPrune(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	image := imageOf(tarOf(file("a/b", "1"), file("c", "2")))
	var running sync.WaitGroup
	for worker := range 3 {
		store := f.Store
		// Each engine has its own id for the image, so the workers also race to move it in.
		store.Engine = &fakeEngine{id: digest.FromBytes([]byte{byte(worker)}).String(), archive: image.saved()}
		running.Go(func() {
			for range 5 {
				opened, release, err := store.Open(t.Context(), "app", provider.PullNever)
				testrig.Must(t, err)
				f.prune()
				testrig.Equal(t, "the tree", describe(t, opened.Root), "a/ a/b=1 c=2")
				release()
				f.prune()
			}
		})
	}
	running.Wait()
	f.prune()
	f.assertEmpty()
}

func TestASecondUnpackWaitsAndUsesTheFirst(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	proceed := make(chan struct{})
	engine := engineWith(imageSaying("once"))
	engine.onSave = func(context.Context) { <-proceed }
	f.Engine = engine
	var running sync.WaitGroup
	for range 3 {
		running.Go(func() { testrig.Equal(t, "the file", f.says("app", provider.PullNever), "once") })
	}
	testrig.Eventually(t, "two wait", func() bool {
		return strings.Count(f.log.String(), "waiting for another process that is unpacking app") == 2
	})
	close(proceed)
	running.Wait()
	testrig.Equal(t, "saves", engine.saves.Load(), 1)
}

func TestVersion1Opens(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	testrig.Must(t, os.CopyFS(f.Dir, os.DirFS(filepath.Join(testrig.ModuleRoot(t), "testdata/formats/images-v1"))))
	image := f.get("example.test/app:1", provider.PullNever)
	id := strings.Repeat("1", 64)
	testrig.Equal(t, "the image", testrig.JSON(image), testrig.JSON(Image{
		ID: "sha256:" + id, Root: filepath.Join(f.Dir, "unpacked", id, "root"), Env: []string{"PATH=/bin"},
		Volumes: []string{"/data"}, User: "node", WorkingDir: "/app", Labels: map[string]string{"team": "web"}, Size: 4096,
	}))
	f.Engine = &fakeEngine{id: strings.Repeat("2", 64)}
	testrig.Equal(t, "by the engine's id", f.says("example.test/app:1", provider.PullNever), "hello\n")
}

func TestNewerImagesStayAndDamagedOnesGo(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	record := filepath.Join(f.getImage(imageSaying("x")).Root, "..", recordName)
	testrig.Write(t, record, `{"size":"large","version":2}`)
	_, err := f.try("app", provider.PullNever)
	f.assertFails(err, "newer release")
	testrig.Equal(t, "pruned", len(f.prune()), 0)

	testrig.Write(t, record, "")
	_, err = f.try("app", provider.PullNever)
	f.assertFails(err, "is damaged", "sandbox prune")
	testrig.Equal(t, "pruned", len(f.prune()), 1)
	testrig.Equal(t, "unpacked again", f.says("app", provider.PullNever), "x")
}

func BenchmarkOpenStored(b *testing.B) {
	store := Store{Dir: testrig.TempDir(b), Log: &testLog{}, Engine: engineWith(imageSaying("x"))}
	open := func() {
		_, release, err := store.Open(b.Context(), "example.test/app:1", provider.PullNever)
		testrig.Must(b, err)
		release()
	}
	open()
	for b.Loop() {
		open()
	}
}
