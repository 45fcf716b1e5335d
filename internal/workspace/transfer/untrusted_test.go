//go:build unix

package transfer

import (
	"archive/tar"
	"context"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fakeSandbox answers with whatever a test gives it, as a compromised guest could.
type fakeSandbox struct {
	listing      []tunnel.Entry
	writeArchive func(w io.Writer, names []string) error
}

func (fakeSandbox) Upload(context.Context, string, io.Reader) error { return nil }

func (fakeSandbox) Remove(context.Context, string, []string) error { return nil }

func (fakeSandbox) Swap(context.Context, string, string, []tunnel.Step) error { return nil }

func (s fakeSandbox) List(_ context.Context, _ string, _ []string, w io.Writer) error {
	for _, entry := range s.listing {
		if err := tunnel.WriteFrame(w, entry, tunnel.MaxFrame); err != nil {
			return err
		}
	}
	return nil
}

func (s fakeSandbox) Fetch(_ context.Context, _ string, names []string, w io.Writer) error {
	return s.writeArchive(w, names)
}

// sandboxWith returns a sandbox that has a file for each line of script. The line "f name" is a regular file, "d name"
// is a directory, and "l name>target" is a symbolic link. Every file claims to be setuid and setgid.
func sandboxWith(script string) fakeSandbox {
	const content = "evil"
	const mode = 0o6777 | fs.ModeSetuid
	var sandbox fakeSandbox
	headers := map[string]*tar.Header{}
	for line := range strings.SplitSeq(script, "\n") {
		kind, rest, _ := strings.Cut(line, " ")
		name, target, _ := strings.Cut(rest, ">")
		entry := tunnel.Entry{Path: tunnel.Raw(name), Kind: tunnel.Kind(kind), Mode: mode, Stamp: "new"}
		switch kind {
		case "f":
			entry.Kind = tunnel.Regular
			headers[name] = &tar.Header{Name: name, Mode: 0o6777, Size: int64(len(content))}
		case "l":
			entry.Kind = tunnel.Symlink
			headers[name] = &tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: target}
		case "d":
			entry.Kind = tunnel.Directory
		}
		sandbox.listing = append(sandbox.listing, entry)
	}
	sandbox.writeArchive = func(w io.Writer, names []string) error {
		archive := tar.NewWriter(w)
		for _, name := range names {
			if err := archive.WriteHeader(headers[name]); err != nil {
				return err
			}
			_, _ = io.WriteString(archive, content[:headers[name].Size])
		}
		return archive.Close()
	}
	return sandbox
}

// applyUntrusted applies a sandbox's files to a checkout that has symbolic links to the outside and into .git. It fails
// the test if anything but the checkout's ordinary files changed, and returns the error from applying.
func applyUntrusted(t *testing.T, sandbox Box, backupSuffix string) error {
	t.Helper()
	root := testrig.TempDir(t)
	for _, name := range []string{"outside/f", "checkout/.git/config", "checkout/d/f"} {
		testrig.Write(t, filepath.Join(root, name), "safe")
	}
	testrig.Must(t, os.Symlink("../outside", root+"/checkout/out"))
	testrig.Must(t, os.Symlink(".git", root+"/checkout/in"))

	err := receiveAndApply(t, sandbox, Target{Dir: root + "/checkout", Force: backupSuffix})
	checkProtectedFiles(t, root)
	return err
}

func receiveAndApply(t *testing.T, sandbox Box, target Target) error {
	t.Helper()
	dataFile := filepath.Join(t.TempDir(), "data")
	changes, err := Receive(t.Context(), sandbox, Manifest{}, nil, dataFile, func(string) bool { return true })
	if err != nil {
		return err
	}
	plan, err := changes.Plan(target)
	if err != nil {
		return err
	}
	return plan.Apply(dataFile)
}

// checkProtectedFiles fails the test if a file outside the checkout or in .git changed, or if any file is dangerous.
func checkProtectedFiles(t *testing.T, root string) {
	t.Helper()
	const dangerousModes = fs.ModeSetuid | fs.ModeSetgid | fs.ModeDevice | fs.ModeNamedPipe
	var protected []string
	_ = filepath.WalkDir(root, func(file string, entry fs.DirEntry, _ error) error {
		name := strings.TrimPrefix(file, root)
		if info, err := entry.Info(); err == nil && info.Mode()&dangerousModes != 0 {
			t.Errorf("%s is %v", name, info.Mode())
		}
		if !strings.HasPrefix(name, "/checkout/") || strings.Contains(strings.ToLower(name+"/"), "/.git/") {
			content, _ := os.ReadFile(file)
			protected = append(protected, name+"="+string(content))
		}
		return nil
	})
	want := []string{"=", "/checkout=", "/checkout/.git=", "/checkout/.git/config=safe", "/outside=", "/outside/f=safe"}
	if !slices.Equal(protected, want) {
		t.Errorf("the protected files changed: %q", protected)
	}
}

func FuzzListing(f *testing.F) {
	for _, script := range []string{
		"f ../outside/f", "f /tmp/x", "f out/f", "f in/config", "f .git/config", "d .GiT\nf .GiT/config",
		"f d/../../outside/f", "f .", "l l>../outside\nf l/f", "l d>.git\nf d/config", "d out\nf out/f", "device x",
		"f a\x00b", "l a>\nf a", "f x\nl x>y\nd x",
	} {
		f.Add(script, false)
		f.Add(script, true)
	}
	f.Fuzz(func(t *testing.T, script string, force bool) {
		backupSuffix := ""
		if force {
			backupSuffix = ".host"
		}
		_ = applyUntrusted(t, sandboxWith(script), backupSuffix)
	})
}

func FuzzArchive(f *testing.F) {
	original := sandboxWith("f a\nl b>a")
	var valid strings.Builder
	testrig.Must(f, original.writeArchive(&valid, []string{"a", "b"}))
	f.Add(valid.String())
	f.Add(valid.String()[:600])
	f.Fuzz(func(t *testing.T, archive string) {
		sandbox := original
		sandbox.writeArchive = func(w io.Writer, _ []string) error {
			_, err := io.WriteString(w, archive)
			return err
		}
		_ = applyUntrusted(t, sandbox, "")
	})
}

func TestRandomTreesStayInsideTheCheckout(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	applied := 0
	for range 300 {
		var script []string
		for range 1 + random.IntN(4) {
			name := pick("a", "d", "in", "out") + pick("", "", "/f", "/config", "/a/f")
			target := pick("..", "../outside", ".git", "../.git", "/")
			script = append(script, pick("f "+name, "d "+name, "l "+name+">"+target))
		}
		if applyUntrusted(t, sandboxWith(strings.Join(script, "\n")), pick("", ".host")) == nil {
			applied++
		}
	}
	if applied < 100 {
		t.Errorf("only %d of the trees got as far as being applied", applied)
	}
}

func TestArchiveMustMatchListing(t *testing.T) {
	t.Parallel()
	for wantErr, headers := range map[string][]*tar.Header{
		"was deleted in the sandbox": {},
		`"b", which was not`:         {{Name: "b"}},
		`"a", which was not`:         {{Name: "a", Typeflag: tar.TypeLink, Linkname: "/etc/passwd"}},
		"was not requested":          {{Name: "a"}, {Name: "a"}},
		"limit of 32 GiB":            {{Name: "a", Size: MaxBytes + 1}},
	} {
		sandbox := sandboxWith("f a")
		sandbox.writeArchive = func(w io.Writer, _ []string) error {
			archive := tar.NewWriter(w)
			for _, header := range headers {
				_ = archive.WriteHeader(header)
			}
			return nil
		}
		testrig.Contains(t, fmt.Sprint(applyUntrusted(t, sandbox, "")), wantErr)
	}
}

func TestListingOverTheSizeLimitIsRefused(t *testing.T) {
	t.Parallel()
	sandbox := fakeSandbox{listing: []tunnel.Entry{
		{Path: "a", Kind: tunnel.Regular, Size: MaxBytes},
		{Path: "b", Kind: tunnel.Regular, Size: 1},
	}}
	testrig.Contains(t, fmt.Sprint(applyUntrusted(t, sandbox, "")), "limit of 32 GiB")
}
