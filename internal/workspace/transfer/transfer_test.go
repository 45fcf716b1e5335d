//go:build unix

package transfer

import (
	"archive/tar"
	"context"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

// scriptedBox answers with what a test wrote, as a guest that is not ours might.
type scriptedBox struct {
	entries []tunnel.Entry
	archive func(w io.Writer, names []string) error
}

func (scriptedBox) Upload(context.Context, string, io.Reader) error { return nil }

func (b scriptedBox) List(_ context.Context, _ string, _ []string, w io.Writer) error {
	for _, entry := range b.entries {
		if err := tunnel.WriteFrame(w, entry, tunnel.MaxFrame); err != nil {
			return err
		}
	}
	return nil
}

func (b scriptedBox) Fetch(_ context.Context, _ string, names []string, w io.Writer) error {
	return b.archive(w, names)
}

// boxOf reads lines such as "f name", "d name" and "l name>target".
func boxOf(script string) scriptedBox {
	var box scriptedBox
	headers := map[string]*tar.Header{}
	for line := range strings.SplitSeq(script, "\n") {
		kind, rest, _ := strings.Cut(line, " ")
		name, target, _ := strings.Cut(rest, ">")
		entry := tunnel.Entry{Path: tunnel.Raw(name), Kind: tunnel.Kind(kind), Mode: 0o777 | fs.ModeSetuid | 0o6000, Stamp: "new"}
		switch kind {
		case "f":
			entry.Kind, headers[name] = tunnel.Regular, &tar.Header{Name: name, Mode: 0o6777, Size: 4}
		case "l":
			entry.Kind, headers[name] = tunnel.Symlink, &tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: target}
		case "d":
			entry.Kind = tunnel.Directory
		}
		box.entries = append(box.entries, entry)
	}
	box.archive = func(w io.Writer, names []string) error {
		archive := tar.NewWriter(w)
		for _, name := range names {
			if err := archive.WriteHeader(headers[name]); err != nil {
				return err
			}
			_, _ = io.WriteString(archive, "evil"[:headers[name].Size])
		}
		return archive.Close()
	}
	return box
}

// attack lets a box return what it likes to a checkout that has links out of
// it and into its .git, and checks that only the checkout's own files changed.
func attack(t *testing.T, box Box, force string) error {
	t.Helper()
	root := testrig.TempDir(t)
	for _, name := range []string{"outside/f", "checkout/.git/config", "checkout/d/f"} {
		testrig.Write(t, filepath.Join(root, name), "safe")
	}
	testrig.Must(t, os.Symlink("../outside", root+"/checkout/out"))
	testrig.Must(t, os.Symlink(".git", root+"/checkout/in"))
	data := filepath.Join(t.TempDir(), "data")
	changes, err := Receive(t.Context(), box, Manifest{}, nil, data, func(string) bool { return true })
	var plan *Plan
	if err == nil {
		plan, err = changes.Plan(Target{Dir: root + "/checkout", Force: force})
	}
	if err == nil {
		err = plan.Apply(data)
	}

	var protected []string
	_ = filepath.WalkDir(root, func(file string, entry fs.DirEntry, _ error) error {
		name := strings.TrimPrefix(file, root)
		if info, err := entry.Info(); err == nil && info.Mode()&(fs.ModeSetuid|fs.ModeSetgid|fs.ModeDevice|fs.ModeNamedPipe) != 0 {
			t.Errorf("%s is %v", name, info.Mode())
		}
		if !strings.HasPrefix(name, "/checkout/") || strings.Contains(strings.ToLower(name+"/"), "/.git/") {
			content, _ := os.ReadFile(file)
			protected = append(protected, name+"="+string(content))
		}
		return nil
	})
	if want := []string{"=", "/checkout=", "/checkout/.git=", "/checkout/.git/config=safe", "/outside=", "/outside/f=safe"}; !slices.Equal(protected, want) {
		t.Errorf("something landed: %q", protected)
	}
	return err
}

func FuzzWhatComesBack(f *testing.F) {
	for _, script := range []string{
		"f ../outside/f", "f /tmp/x", "f out/f", "f in/config", "f .git/config", "d .GiT\nf .GiT/config", "f d/../../outside/f", "f .",
		"l l>../outside\nf l/f", "l d>.git\nf d/config", "d out\nf out/f", "device x", "f a\x00b", "l a>\nf a", "f x\nl x>y\nd x",
	} {
		f.Add(script, false)
		f.Add(script, true)
	}
	f.Fuzz(func(t *testing.T, script string, force bool) {
		_ = attack(t, boxOf(script), map[bool]string{true: ".host"}[force])
	})
}

func FuzzArchive(f *testing.F) {
	box := boxOf("f a\nl b>a")
	var honest strings.Builder
	testrig.Must(f, box.archive(&honest, []string{"a", "b"}))
	f.Add(honest.String())
	f.Add(honest.String()[:600])
	f.Fuzz(func(t *testing.T, archive string) {
		_ = attack(t, scriptedBox{box.entries, func(w io.Writer, _ []string) error {
			_, err := io.WriteString(w, archive)
			return err
		}}, "")
	})
}

func TestRandomTreesStayInside(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	applied := 0
	for range 300 {
		var script []string
		for range 1 + random.IntN(4) {
			name := pick("a", "d", "in", "out") + pick("", "", "/f", "/config", "/a/f")
			script = append(script, pick("f "+name, "d "+name, "l "+name+">"+pick("..", "../outside", ".git", "../.git", "/")))
		}
		if attack(t, boxOf(strings.Join(script, "\n")), pick("", ".host")) == nil {
			applied++
		}
	}
	if applied < 100 {
		t.Errorf("only %d of the trees got as far as being applied", applied)
	}
}

func TestAnArchiveMustMatchItsListing(t *testing.T) {
	for want, archive := range map[string][]*tar.Header{
		"vanished":           {},
		`"b", which was not`: {{Name: "b"}},
		`"a", which was not`: {{Name: "a", Typeflag: tar.TypeLink, Linkname: "/etc/passwd"}},
		"was not asked for":  {{Name: "a"}, {Name: "a"}},
		"limit of 32 GiB":    {{Name: "a", Size: MaxBytes + 1}},
	} {
		err := attack(t, scriptedBox{boxOf("f a").entries, func(w io.Writer, _ []string) error {
			for out := tar.NewWriter(w); len(archive) > 0; archive = archive[1:] {
				_ = out.WriteHeader(archive[0])
			}
			return nil
		}}, "")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	huge := scriptedBox{entries: []tunnel.Entry{{Path: "a", Kind: tunnel.Regular, Size: MaxBytes}, {Path: "b", Kind: tunnel.Regular, Size: 1}}}
	testrig.Contains(t, attack(t, huge, "").Error(), "limit of 32 GiB")
}

func (scriptedBox) Remove(context.Context, string, []string) error { return nil }

func (scriptedBox) Swap(context.Context, string, string, []tunnel.Step) error { return nil }
