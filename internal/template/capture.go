package template

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/provider"
)

const (
	// seedDir holds a second name for each file that a mount will hide.
	seedDir = "/opt/parallel-cc/template"
	// maxSearched is the size up to which a file is searched for secrets.
	maxSearched = 16 << 20
	maxEntries  = 2_000_000
	maxBytes    = 32 << 30
)

// Seed is a captured path that may have to be put in place when a sandbox starts.
type Seed struct {
	// To ends in a slash if it is the top of a mount, and so exists.
	From, To string
	// Lasts means that the place outlives the sandbox, and nothing in it may be replaced.
	Lasts bool
}

// Seeds returns them.
func (t Template) Seeds() (seeds []Seed) {
	for i, name := range t.CapturedPaths {
		seed := Seed{seedOf(i, name), name, isBelowAny([]string{provider.WorkspaceDir, provider.CacheDir}, name)}
		if slices.Contains(ownMounts(), name) {
			seed.To += "/"
		}
		seeds = append(seeds, seed)
	}
	return seeds
}

func seedOf(i int, name string) string { return path.Join(seedDir, strconv.Itoa(i), path.Base(name)) }

func ownMounts() []string {
	return []string{provider.WorkspaceDir, provider.HomeDir, provider.CacheDir, "/tmp"}
}

func isBelowAny(dirs []string, name string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { _, below := fsutil.Below(dir, name); return below })
}

// IsUnfit reports whether a path is the kernel's, the engine's or ours, and so belongs in no image.
func IsUnfit(name string) bool {
	return name == "/" || isBelowAny([]string{
		"/proc", "/sys", "/dev", "/run", "/etc/hosts", "/etc/hostname", "/etc/resolv.conf", provider.PrivateDir, provider.OwnFiles, seedDir, provider.WorkspaceDir + "/.git",
	}, name)
}

// Capture copies what was done in one sandbox into another, of the same image, in
// which nothing has run. All that From sends is checked on the way.
type Capture struct {
	From, To *client.Sandbox
	// Written and Deleted are the changes to the image's own files.
	Written, Deleted []string
	// Template gives the paths on mounts.
	Template Template
	// Secrets are texts that no file may hold, but for those at or below Include.
	Secrets, Include []string
	// Mounts are the user's own in From, and Volumes those that the image declares.
	Mounts, Volumes []string
	// Earlier are the paths that were captured in the image before.
	Earlier []string

	// LeftOut holds the files with credentials, after Run.
	LeftOut []string
	entries int
	bytes   int64
}

// Run makes the copy, and commits it as the template's image.
func (c *Capture) Run(ctx context.Context, commit func(image, note string) error) error {
	passing := func(name string) bool { return IsUnfit(name) || isBelowAny(append(ownMounts(), "/var/tmp"), name) }
	written := slices.Sorted(slices.Values(slices.DeleteFunc(c.Written, passing)))
	hidden := slices.DeleteFunc(slices.Clone(c.Earlier), func(name string) bool { return !isBelowAny(ownMounts(), name) || name == "/tmp" })
	err := c.To.Remove(ctx, "/", slices.Concat(slices.DeleteFunc(c.Deleted, passing), hidden, []string{seedDir}))
	if err == nil {
		err = c.pipe(ctx, func(w io.Writer) error { return c.From.Fetch(ctx, "/", written, w) }, func(name string) (string, string, bool) {
			_, asked := slices.BinarySearch(written, name)
			return name, "", asked
		})
	}
	for i, top := range c.Template.CapturedPaths {
		if err != nil {
			break
		}
		err = c.pipe(ctx, func(w io.Writer) error { return c.From.Download(ctx, top, w) }, func(name string) (string, string, bool) {
			rest, asked := fsutil.Below(path.Base(top), name)
			switch name = path.Join(top, rest); {
			case slices.ContainsFunc(slices.Concat(c.Mounts, []string{provider.CacheDir}), func(mount string) bool { return entersBetween(top, mount, name) }):
				return "", "", asked
			case isBelowAny(append(ownMounts(), c.Volumes...), name):
				return name, path.Join(seedOf(i, top), rest), asked
			}
			return name, "", asked
		})
	}
	if err != nil {
		return err
	}
	note, err := c.Template.portable().MarshalJSON()
	if err != nil {
		return err
	}
	return commit(c.Template.Image, string(note))
}

// entersBetween reports whether the way down from top to name leads into a mount, which is taken only if it is named.
func entersBetween(top, mount, name string) bool {
	return isBelowAny([]string{mount}, name) && !isBelowAny([]string{mount}, top)
}

// placer returns the path that an entry had, or "" to drop it, and its seed if it needs one.
type placer func(entry string) (name, seed string, asked bool)

func (c *Capture) pipe(ctx context.Context, read func(io.Writer) error, place placer) error {
	raw, rawEnd := io.Pipe()
	checked, checkedEnd := io.Pipe()
	filtered := make(chan error, 1)
	go func() { _ = rawEnd.CloseWithError(read(rawEnd)) }() // ends when raw closes
	go func() {
		err := c.filter(raw, checkedEnd, place)
		_, _ = raw.Close(), checkedEnd.CloseWithError(err)
		filtered <- err
	}()
	err := c.To.UploadOwned(ctx, "/", checked)
	_ = checked.Close()
	if cause := <-filtered; cause != nil && !errors.Is(cause, io.ErrClosedPipe) {
		return cause
	}
	return err
}

func (c *Capture) filter(r io.Reader, w io.Writer, place placer) error {
	buffered := bufio.NewWriterSize(w, 256<<10)
	in, out := tar.NewReader(bufio.NewReaderSize(r, 256<<10)), tar.NewWriter(buffered)
	for {
		entry, err := in.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, r) // for what the sandbox says at the end
			return errors.Join(err, out.Close(), buffered.Flush())
		}
		if err != nil {
			return err
		}
		name, seed, asked := place(path.Clean(entry.Name))
		if !asked || !slices.Contains([]byte{tar.TypeReg, tar.TypeDir, tar.TypeSymlink}, entry.Typeflag) {
			return fmt.Errorf("the sandbox sent %.200q, which was not asked for", entry.Name)
		}
		if c.entries, c.bytes = c.entries+1, c.bytes+entry.Size; c.entries > maxEntries || entry.Size > maxBytes || c.bytes > maxBytes {
			return fmt.Errorf("it is over the limit of %d files or %d GiB", maxEntries, maxBytes>>30)
		}
		if err := c.copyEntry(out, entry, in, name, seed); err != nil {
			return err
		}
	}
}

func (c *Capture) copyEntry(out *tar.Writer, entry *tar.Header, content io.Reader, name, seed string) error {
	if name == "" || IsUnfit(name) {
		return nil
	}
	head, err := io.ReadAll(io.LimitReader(content, maxSearched))
	if err != nil {
		return err
	}
	if private, tell := c.isPrivate(name, head); private {
		if tell && entry.Typeflag != tar.TypeDir {
			c.LeftOut = append(c.LeftOut, name)
		}
		return nil
	}
	const permissions, readable = 0o1777, 0o444 // no setuid; and whoever uses the image may be another user
	header := tar.Header{
		Typeflag: entry.Typeflag, Name: name[1:], Linkname: entry.Linkname, Size: entry.Size, Mode: entry.Mode & permissions,
		Uid: entry.Uid, Gid: entry.Gid, ModTime: entry.ModTime, Format: tar.FormatPAX,
	}
	if seed != "" || header.Uid != 0 {
		header.Name, header.Mode = cmp.Or(seed, name)[1:], header.Mode|readable|(header.Mode&0o100)*0o11>>6
	}
	if err := out.WriteHeader(&header); err != nil {
		return err
	}
	if _, err := io.Copy(out, io.MultiReader(bytes.NewReader(head), content)); err != nil || seed == "" || isBelowAny(append([]string{"/tmp"}, c.Volumes...), name) {
		return err
	}
	// At its own path too, for whoever runs the image without us. Those two may be mounts even here.
	if header.Name = name[1:]; header.Typeflag == tar.TypeReg {
		header.Typeflag, header.Linkname, header.Size = tar.TypeLink, seed[1:], 0
	}
	return out.WriteHeader(&header)
}
