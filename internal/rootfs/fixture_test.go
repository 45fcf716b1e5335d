//go:build linux && (amd64 || arm64)

package rootfs

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/opencontainers/go-digest"
	"go.uber.org/goleak"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// entryTime is the modification time of an entry that sets none.
const entryTime = 1_600_000_000

// entry is one entry of a layer.
type entry struct {
	tar.Header
	content string
}

func file(name, content string) entry {
	return entry{tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: 0o644, Size: int64(len(content))}, content}
}

func dir(name string) entry { return special(tar.TypeDir, name).mode(0o755) }

func symlink(name, target string) entry {
	return entry{Header: tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target}}
}

func hardLink(name, target string) entry {
	return entry{Header: tar.Header{Typeflag: tar.TypeLink, Name: name, Linkname: target}}
}

func special(kind byte, name string) entry {
	return entry{Header: tar.Header{Typeflag: kind, Name: name}}
}

func (e entry) mode(mode int64) entry {
	e.Mode = mode
	return e
}

func (e entry) at(seconds int64) entry {
	e.ModTime = time.Unix(seconds, 0)
	return e
}

func tarOf(entries ...entry) []byte {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, e := range entries {
		e.ModTime = cmp.Or(e.ModTime, time.Unix(entryTime, 0))
		if err := writer.WriteHeader(&e.Header); err != nil {
			panic(err)
		}
		_, _ = io.WriteString(writer, e.content)
	}
	_ = writer.Close()
	return archive.Bytes()
}

func gzipped(content []byte) []byte {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write(content)
	_ = writer.Close()
	return packed.Bytes()
}

func zstded(content []byte) []byte {
	writer, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	return writer.EncodeAll(content, nil)
}

// testImage is an image of tar archives.
type testImage struct {
	layers [][]byte
	arch   string
	// settings is the JSON of the configuration's "config".
	settings string
}

func imageOf(layers ...[]byte) testImage {
	return testImage{layers: layers, arch: runtime.GOARCH, settings: "{}"}
}

// imageSaying returns an image with one file, named "says".
func imageSaying(text string) testImage { return imageOf(tarOf(file("says", text))) }

func (i testImage) config() []byte {
	ids := []digest.Digest{}
	for _, layer := range i.layers {
		ids = append(ids, digest.FromBytes(layer))
	}
	return fmt.Appendf(nil, `{"os":"linux","architecture":%q,"config":%s,"rootfs":{"type":"layers","diff_ids":%s}}`,
		i.arch, i.settings, testrig.JSON(ids))
}

func (i testImage) id() string { return digest.FromBytes(i.config()).String() }

// saved returns the image as `docker save` gives it.
func (i testImage) saved() []byte {
	entries := []entry{file("config.json", string(i.config()))}
	manifest := savedManifest{Config: "config.json"}
	for n, layer := range i.layers {
		manifest.Layers = append(manifest.Layers, fmt.Sprintf("%d/layer.tar", n))
		entries = append(entries, file(manifest.Layers[n], string(layer)))
	}
	return tarOf(append(entries, file("manifest.json", testrig.JSON([]savedManifest{manifest})))...)
}

// fakeEngine has one image, under every name.
type fakeEngine struct {
	// id is empty if the engine has no image.
	id      string
	archive []byte
	err     error
	// onSave, if set, is called before the archive is returned.
	onSave func(ctx context.Context)
	saves  atomic.Int32
}

func engineWith(image testImage) *fakeEngine {
	return &fakeEngine{id: image.id(), archive: image.saved()}
}

func (e *fakeEngine) ImageID(context.Context, string) (string, bool, error) {
	return e.id, e.id != "", e.err
}

func (e *fakeEngine) Save(ctx context.Context, _ string) (io.ReadCloser, error) {
	e.saves.Add(1)
	if e.onSave != nil {
		e.onSave(ctx)
	}
	return io.NopCloser(bytes.NewReader(e.archive)), ctx.Err()
}

type testLog struct{ testrig.Buffer }

func (l *testLog) Debugf(string, ...any)            {}
func (l *testLog) Infof(format string, args ...any) { fmt.Fprintf(l, format+"\n", args...) }
func (l *testLog) Warnf(format string, args ...any) { l.Infof("warning: "+format, args...) }
func (l *testLog) Status(text string)               { l.Infof("status: %s", text) }

// fixture is a store that can connect only to loopback.
type fixture struct {
	*testing.T
	Store
	log *testLog
}

func newFixture(t *testing.T) *fixture {
	return newFixtureIn(t, filepath.Join(testrig.TempDir(t), "images"))
}

func newFixtureIn(t *testing.T, dir string) *fixture {
	f := &fixture{T: t, log: &testLog{}}
	quick := Store{}.limits()
	quick.retryPause = time.Millisecond
	f.Store = Store{Dir: dir, Log: f.log, testLimits: &quick, testDial: dialLoopback}
	return f
}

// try opens an image and releases it.
func (f *fixture) try(name string, pull provider.Pull) (Image, error) {
	image, release, err := f.Open(f.Context(), name, pull)
	if err == nil {
		release()
	}
	return image, err
}

func (f *fixture) get(name string, pull provider.Pull) Image {
	f.Helper()
	image, err := f.try(name, pull)
	testrig.Must(f.T, err)
	return image
}

// says returns the text of an image from imageSaying.
func (f *fixture) says(name string, pull provider.Pull) string {
	f.Helper()
	return testrig.Read(f.T, filepath.Join(f.get(name, pull).Root, "says"))
}

func (f *fixture) tryImage(image testImage) (Image, error) {
	f.Engine = engineWith(image)
	return f.try("app", provider.PullNever)
}

func (f *fixture) getImage(image testImage) Image {
	f.Helper()
	f.Engine = engineWith(image)
	return f.get("app", provider.PullNever)
}

// assertFails checks that an error has a hint, and that its message and hint contain each part.
func (f *fixture) assertFails(err error, parts ...string) {
	f.Helper()
	if hint.Of(err) == "" {
		f.Fatalf("got %v, want an error with a hint", err)
	}
	testrig.Contains(f.T, err.Error()+"\n"+hint.Of(err), parts...)
}

// assertEmpty checks that the store holds no image, whole or partial.
func (f *fixture) assertEmpty() {
	f.Helper()
	testrig.Equal(f.T, "the store's content", f.filesIn("unpacked")+f.filesIn("work"), "")
}

func (f *fixture) filesIn(dir string) string {
	paths, _ := filepath.Glob(filepath.Join(f.Dir, dir, "*"))
	return strings.Join(paths, " ")
}

func (f *fixture) prune(inUse ...string) []Image {
	f.Helper()
	pruned, err := f.Prune(f.Context(), func() ([]string, error) { return inUse, nil })
	testrig.Must(f.T, err)
	return pruned
}

// describe lists a tree as DIR/, FILE=CONTENT and LINK->TARGET.
func describe(t *testing.T, root string) string {
	t.Helper()
	var parts []string
	walk(t, root, func(name string, info fs.FileInfo) {
		switch info.Mode().Type() {
		case fs.ModeDir:
			parts = append(parts, name+"/")
		case fs.ModeSymlink:
			target, err := os.Readlink(filepath.Join(root, name))
			testrig.Must(t, err)
			parts = append(parts, name+"->"+target)
		case 0:
			parts = append(parts, name+"="+testrig.Read(t, filepath.Join(root, name)))
		default:
			t.Errorf("%s has the mode %s", name, info.Mode())
		}
	})
	return strings.Join(parts[1:], " ")
}

// walk visits the root first, under the name ".".
func walk(t *testing.T, root string, visit func(name string, info fs.FileInfo)) {
	t.Helper()
	testrig.Must(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			visit(name, info)
		}
		return err
	}))
}
