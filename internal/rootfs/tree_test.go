//go:build linux && (amd64 || arm64)

package rootfs

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
)

func TestLayersAreAppliedInOrder(t *testing.T) {
	t.Parallel()
	type layer = []entry
	lower := layer{dir("a/"), file("a/x", "1"), dir("a/sub/"), file("a/sub/y", "2"), file("b", "3")}
	for _, test := range []struct {
		name   string
		layers []layer
		want   string
	}{
		{"no layers", nil, ""},
		{"spellings", []layer{{dir("./"), file("./a//b", "1"), file("/abs", "2"), file("c/../d", "3")}}, "a/ a/b=1 abs=2 d=3"},
		{"directories merge", []layer{lower, {dir("a/"), file("a/x", "new")}}, "a/ a/sub/ a/sub/y=2 a/x=new b=3"},
		{"types change", []layer{lower, {file("a", "file"), dir("b/")}}, "a=file b/"},
		{"whiteouts", []layer{lower, {file("a/.wh.sub", ""), file(".wh.b", ""), file("no/.wh.x", "")}}, "a/ a/x=1"},
		{"a whiteout spares its own layer", []layer{lower, {file("b", "new"), file(".wh.b", ""), file("a/sub/z", "4"), file(".wh.a", "")}}, "a/ a/sub/ a/sub/z=4 b=new"},
		{"deleted and made again", []layer{lower, {file(".wh.a", ""), dir("a/"), file("a/n", "4")}}, "a/ a/n=4 b=3"},
		{"opaque first", []layer{lower, {dir("a/"), file("a/.wh..wh..opq", ""), file("a/n", "4")}}, "a/ a/n=4 b=3"},
		{"opaque last", []layer{lower, {file("a/sub/n", "4"), file("a/.wh..wh..opq", "")}}, "a/ a/sub/ a/sub/n=4 b=3"},
		{"opaque twice", []layer{lower, {file("a/.wh..wh..opq", ""), file("a/n", "4")}, {file("a/.wh..wh..opq", "")}}, "a/ b=3"},
		{"opaque root", []layer{lower, {file("n", "4"), file(".wh..wh..opq", "")}}, "n=4"},
		{"AUFS files", []layer{{dir(".wh..wh.plnk/"), file(".wh..wh.plnk/1", "x"), file(".wh..wh.aufs", "")}}, ""},
		{"a whiteout of a link", []layer{lower, {symlink("l", "a")}, {file(".wh.l", "")}}, "a/ a/sub/ a/sub/y=2 a/x=1 b=3"},
		{"whiteouts through a link", []layer{{file("a/x", "1"), symlink("l", "a")}, {file("l/.wh.x", ""), file("l/.wh..wh..opq", "")}}, "a/ a/x=1 l->a"},
		{"links lead to the image's own root", []layer{{dir("run/"), symlink("var/run", "/run"), symlink("up", "../../run")}, {file("var/run/a", "1"), file("up/b", "2")}}, "run/ run/a=1 run/b=2 up->../../run var/ var/run->/run"},
		{"a file replaces a link", []layer{{file("t", "1"), symlink("l", "t")}, {file("l", "2")}}, "l=2 t=1"},
		{"a directory replaces a link", []layer{{dir("t/"), symlink("l", "t")}, {dir("l/"), file("l/x", "1")}}, "l/ l/x=1 t/"},
		{"a link is replaced through itself", []layer{{symlink("l", "."), dir("l/l/"), file("l/x", "1")}}, "l/ l/x=1"},
		{"a hard link keeps the old content", []layer{{file("a", "1"), hardLink("b", "/a"), hardLink("a", "a")}, {file("a", "2"), hardLink("c", "b")}}, "a=2 b=1 c=1"},
		{"a hard link to a link", []layer{{symlink("l", "/target"), hardLink("h", "l")}}, "h->/target l->/target"},
		{"devices", []layer{{file("c", "1")}, {special(tar.TypeChar, "c"), special(tar.TypeBlock, "b"), special(tar.TypeFifo, "f"), hardLink("h", "c")}}, ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			testrig.Equal(t, "the tree", describe(t, applyAll(t, test.layers...)), test.want)
		})
	}
}

// applyAll returns the root of a tree that has the layers.
func applyAll(t *testing.T, layers ...[]entry) string {
	t.Helper()
	root := filepath.Join(testrig.TempDir(t), "root")
	testrig.Must(t, tryApplyAll(t, root, layers...))
	return root
}

func tryApplyAll(t *testing.T, root string, layers ...[]entry) error {
	tree, err := createTree(root, Store{}.limits())
	testrig.Must(t, err)
	defer tree.close()
	for _, layer := range layers {
		if err := tree.applyLayer(t.Context(), bytes.NewReader(tarOf(layer...))); err != nil {
			return err
		}
	}
	return nil
}

func TestModesAndTimesAreKeptWithoutPrivileges(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	marked := dir("marked/")
	marked.PAXRecords = map[string]string{"SCHILY.xattr.user.overlay.opaque": "y"}
	marked.Uid = 77
	image := f.getImage(imageOf(
		tarOf(dir("./").mode(0).at(1), dir("closed/").mode(0).at(2), file("closed/secret", "s").mode(0).at(3),
			dir("ro/").mode(0o2555).at(4), file("ro/gone", ""), file("ro/su", "x").mode(0o6755).at(5),
			dir("tmp/").mode(0o1777).at(6), symlink("tmp/link", "../ro/su").at(7), marked.at(8)),
		tarOf(file("ro/.wh.gone", ""), file("ro/new", "").mode(0o444).at(0), file("closed/implied/x", "").at(9)),
	))
	var got []string
	walk(t, image.Root, func(name string, info fs.FileInfo) {
		seconds := info.ModTime().Unix()
		if name == "closed/implied" {
			seconds = 0
		}
		got = append(got, fmt.Sprintf("%s %s %d", name, info.Mode(), seconds))
		testrig.Equal(t, "the owner of "+name, int(info.Sys().(*syscall.Stat_t).Uid), os.Getuid())
	})
	testrig.Equal(t, "the tree", strings.Join(got, "\n"), `. drwxr-xr-x 1
closed drwx------ 2
closed/implied drwxr-xr-x 0
closed/implied/x -rw-r--r-- 9
closed/secret -r-------- 3
marked drwxr-xr-x 8
ro drwxr-xr-x 4
ro/new -r--r--r-- 0
ro/su -rwxr-xr-x 5
tmp dtrwxrwxrwx 6
tmp/link Lrwxrwxrwx 7`)
	if _, err := unix.Getxattr(filepath.Join(image.Root, "marked"), "user.overlay.opaque", nil); err == nil {
		t.Error("an extended attribute was kept")
	}
	f.prune()
	f.assertEmpty()
}

func TestBadLayersAreRefused(t *testing.T) {
	t.Parallel()
	deep := strings.Repeat("d/", 200)
	outside := testrig.TempDir(t)
	testrig.Write(t, outside+"/canary", "untouched")
	for _, test := range []struct {
		layer []byte
		want  string
	}{
		{tarOf(file("a/../../x\x1b[2J", "")), `"a/../../x\x1b[2J": the path leads out of the image`},
		{tarOf(hardLink("h", "../x")), "leads out of the image"},
		{tarOf(hardLink("h", outside+"/canary")), "which is not in the image"},
		{tarOf(symlink("l", outside), hardLink("h", "l/canary")), "which is not in the image"},
		{tarOf(symlink(".", "/")), "the root of the image is not a directory"},
		{tarOf(file("a/.wh...", "")), "the whiteout names no file"},
		{tarOf(file(".wh..", "")), "the whiteout names no file"},
		{tarOf(symlink("l", "l"), file("l/x", "")), "too many levels of symbolic links"},
		{tarOf(special('Z', "z")), "unknown type"},
		{tarOf(file(strings.Repeat("n", 4096), "")), "longer than the limit of 4095 bytes"},
		{tarOf(file(deep+deep+"x", "")), "deeper than the limit of 256"},
		{tarOf(symlink("l", deep), file("l/"+deep+"x", "")), "deeper than the limit of 256"},
		{tarOf(file("x", strings.Repeat("x", 2000)))[:1000], "unexpected EOF"},
		{bytes.Repeat([]byte("not a tar"), 100), "invalid tar header"},
	} {
		f := newFixture(t)
		_, err := f.tryImage(imageOf(test.layer))
		f.assertFails(err, "image app: layer 1 of 1", test.want)
		f.assertEmpty()
	}
}

func TestLimitsAreEnforced(t *testing.T) {
	t.Parallel()
	padded := append(tarOf(file("x", "")), make([]byte, 2<<20)...)
	// The archive ends after the header, so only the announced size can cause the refusal.
	announced := file("x", "")
	announced.Size = 1 << 40
	largeConfig := imageOf()
	largeConfig.settings = `{"User":"` + strings.Repeat("x", maxConfigSize) + `"}`
	for _, test := range []struct {
		image testImage
		size  int64
		want  string
	}{
		{imageOf(padded), 1 << 20, "larger than the limit of 1MiB"},
		{imageOf(tarOf(announced)), 1 << 20, "larger than the limit of 1MiB"},
		{imageOf(tarOf(file("a", ""), file("b", "")), tarOf(file("c/d/e", ""))), 1 << 20, "limit of 4 files"},
		{imageOf(slices.Repeat([][]byte{nil}, maxLayers+1)...), 1 << 20, "501 layers, over the limit of 500"},
		{largeConfig, 1 << 30, "its configuration is larger than the limit of 8MiB"},
	} {
		f := newFixture(t)
		f.testLimits.size = test.size
		f.testLimits.entries = 4
		_, err := f.tryImage(test.image)
		f.assertFails(err, test.want)
		f.assertEmpty()
	}

	f := newFixture(t)
	f.testLimits.size = 1 << 20
	registry := startFakeRegistry(t)
	_, err := f.try(registry.push("bomb", imageOf(padded), zstded), provider.PullMissing)
	f.assertFails(err, "larger than the limit of 1MiB")
	// This is an empty frame that asks for a window of 1 GiB.
	wide := func([]byte) []byte { return []byte{0x28, 0xb5, 0x2f, 0xfd, 0, 20 << 3, 1, 0, 0} }
	_, err = f.try(registry.push("wide", imageOf(nil), wide), provider.PullMissing)
	f.assertFails(err, "its zstd window is larger than the limit of 128MiB")
	f.assertEmpty()
}

func TestASparseFileIsUnpackedWhole(t *testing.T) {
	t.Parallel()
	source := testrig.TempDir(t)
	testrig.Output(t, exec.Command("sh", "-ec", `cd "$1"; truncate -s 1M x; echo end >>x; tar --sparse -cf x.tar x`, "sh", source))
	image := newFixture(t).getImage(imageOf([]byte(testrig.Read(t, source+"/x.tar"))))
	testrig.Equal(t, "the file is the same", testrig.Read(t, image.Root+"/x") == testrig.Read(t, source+"/x"), true)
}

// The layers aim at a canary beside the tree, by every kind of name and link.
func TestRandomLayersChangeNothingOutsideTheTree(t *testing.T) {
	t.Parallel()
	// If a layer did escape, its links to ".." would still end in the test's own directory.
	base := filepath.Join(testrig.TempDir(t), strings.Repeat("d/", 8))
	outside := filepath.Join(base, "outside")
	testrig.Write(t, outside+"/canary", "untouched")
	testrig.Write(t, outside+"/a/canary", "untouched")
	snapshot := func() string {
		text := describe(t, outside)
		walk(t, outside, func(_ string, info fs.FileInfo) {
			stat := info.Sys().(*syscall.Stat_t)
			text += fmt.Sprint(" ", info.Mode(), stat.Nlink, stat.Mtim, stat.Ctim)
		})
		return text
	}
	before := snapshot()

	const rounds = 400
	accepted := 0
	for seed := range uint64(rounds) {
		random := rand.New(rand.NewPCG(seed, 16))
		root := filepath.Join(base, "root")
		if tryApplyAll(t, root, randomLayer(random, outside), randomLayer(random, outside), randomLayer(random, outside)) == nil {
			accepted++
		}
		walk(t, root, func(name string, info fs.FileInfo) {
			forbidden := fs.ModeSetuid | fs.ModeSetgid | fs.ModeDevice | fs.ModeNamedPipe
			if info.Mode()&forbidden != 0 || isWhiteout(name) && !strings.Contains(name, "/") {
				t.Errorf("seed %d left %s with the mode %s", seed, name, info.Mode())
			}
		})
		testrig.Equal(t, fmt.Sprint("the canary after seed ", seed), snapshot(), before)
		testrig.Must(t, os.RemoveAll(root))
		testrig.Equal(t, fmt.Sprint("the directory above after seed ", seed), describe(t, base),
			"outside/ outside/a/ outside/a/canary=untouched outside/canary=untouched")
	}
	if accepted < rounds/10 || accepted == rounds {
		t.Errorf("%d of %d images were accepted, so one outcome is hardly tested", accepted, rounds)
	}
}

func randomLayer(random *rand.Rand, outside string) []entry {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	target := func() string {
		return pick(outside, outside+"/canary", "../outside", "../outside/canary", "../../outside", "..", ".", "a", "b/..", "a/canary")
	}
	var layer []entry
	for range 1 + random.IntN(4) {
		parent := pick("", "", "", "", "a/", "a/", "b/", "a/b/", "a/outside/", outside+"/")
		if random.IntN(40) == 0 {
			parent = "../outside/"
		}
		name := parent + pick("a", "a", "b", "canary")
		mode := random.Int64N(0o10000)
		layer = append(layer, []entry{
			symlink(name, target()), symlink(name, target()), symlink(name, target()),
			file(name, "changed").mode(mode), file(name, "changed"), dir(name).mode(mode), hardLink(name, target()),
			file(parent+".wh."+pick("a", "canary", "outside"), ""), file(parent+opaqueMarker, ""), special(tar.TypeFifo, name),
		}[random.IntN(10)])
	}
	return layer
}
