package template

import (
	"context"
	"io"
	"path"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
)

// Capture makes a template's image by copying what was done in one sandbox into a fresh sandbox. The first sandbox is
// not trusted, so everything that it sends is checked on the way.
type Capture struct {
	// From is the sandbox that the user has prepared.
	From *client.Client
	// To is a sandbox of the same image in which nothing has run.
	To *client.Client
	// Template is the new template. Its CapturedPaths are the paths to copy from mounts.
	Template Template

	// Written and Deleted are the paths in the image's own file system that have changed in From.
	Written, Deleted []string
	// Mounts are the user's mount points in From.
	Mounts []string
	// Volumes are the mount points that the image declares.
	Volumes []string
	// Earlier are the captured paths of the template, if any, that From was started with.
	Earlier []string

	// Secrets are texts that no file in the image may contain.
	Secrets []string
	// Include are paths at and below which files are copied even if they seem to hold credentials.
	Include []string

	// LeftOut is set by Run to the files that it left out because they seem to hold credentials.
	LeftOut []string
}

// Run copies the files, and then calls commit with the name of the image and the description to store in the image.
func (c *Capture) Run(ctx context.Context, commit func(image, description string) error) error {
	filter := &archiveFilter{credentials: credentialRules{secrets: c.Secrets, include: c.Include}}
	if err := c.To.Remove(ctx, "/", c.obsoletePaths()); err != nil {
		return err
	}
	if err := c.copyImageChanges(ctx, filter); err != nil {
		return err
	}
	for i, top := range c.Template.CapturedPaths {
		if err := c.copyCapturedPath(ctx, filter, top, seedPath(i, top)); err != nil {
			return err
		}
	}
	c.LeftOut = filter.leftOut

	description, err := c.Template.shareable().MarshalJSON()
	if err != nil {
		return err
	}
	return commit(c.Template.Image, string(description))
}

// obsoletePaths returns what to remove from the fresh sandbox: the files that were deleted, and everything that an
// earlier capture stored for the standard mounts.
func (c *Capture) obsoletePaths() []string {
	obsolete := imagePaths(c.Deleted)
	for _, name := range c.Earlier {
		if isUnder(name, standardMounts()...) && name != tmpDir {
			obsolete = append(obsolete, name)
		}
	}
	return append(obsolete, tunnel.SeedDir)
}

// imagePaths returns those of the changed paths that belong in an image, which excludes mounts and temporary files.
func imagePaths(changed []string) []string {
	return slices.DeleteFunc(slices.Clone(changed), func(name string) bool {
		return IsUnfit(name) || isUnder(name, standardMounts()...) || isUnder(name, "/var/tmp")
	})
}

// copyImageChanges copies the files that were written in the image's own file system.
func (c *Capture) copyImageChanges(ctx context.Context, filter *archiveFilter) error {
	written := imagePaths(c.Written)
	slices.Sort(written)
	download := func(w io.Writer) error { return c.From.Fetch(ctx, "/", written, w) }
	return filter.copy(ctx, c.To, download, func(entryName string) (destination, bool) {
		_, requested := slices.BinarySearch(written, entryName)
		return destination{path: entryName}, requested
	})
}

// copyCapturedPath copies the tree at top. Files that a mount will hide are stored below seed.
func (c *Capture) copyCapturedPath(ctx context.Context, filter *archiveFilter, top, seed string) error {
	download := func(w io.Writer) error { return c.From.Download(ctx, top, w) }
	return filter.copy(ctx, c.To, download, func(entryName string) (destination, bool) {
		relative, requested := fsutil.Below(path.Base(top), entryName)
		name := path.Join(top, relative)
		switch {
		case c.isOnNestedMount(name, top):
			return destination{skip: true}, requested
		case isUnder(name, tmpDir) || isUnder(name, c.Volumes...):
			// These directories may be mounts even in the fresh sandbox.
			return destination{path: name, seed: path.Join(seed, relative), seedOnly: true}, requested
		case isUnder(name, standardMounts()...):
			return destination{path: name, seed: path.Join(seed, relative)}, requested
		}
		return destination{path: name}, requested
	})
}

// isOnNestedMount reports whether name is on the cache or on a mount of the user's, and top is not. Such a mount is
// captured only if the user names it.
func (c *Capture) isOnNestedMount(name, top string) bool {
	isNested := func(mount string) bool { return isUnder(name, mount) && !isUnder(top, mount) }
	return isNested(provider.CacheDir) || slices.ContainsFunc(c.Mounts, isNested)
}
