// Package capture makes a template from a kept sandbox, for `templates capture`.
package capture

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/template"
	"parallel-cc/internal/tunnel"
	"parallel-cc/internal/workspace"
)

// Options says what to capture besides the sandbox's own files and its home directory.
type Options struct {
	// Template gives the name and the description of the new template.
	Template template.Template
	// Paths are further paths to take, which are on mounts.
	Paths []string
	// Include holds paths that are taken, with everything below them, even if they look like credentials.
	Include []string
	// Limits apply to the scratch sandbox in which the image is assembled.
	Limits provider.Limits
}

// Capture makes an image of a sandbox, and adds a template for that image to store.
func Capture(ctx context.Context, h *sandbox.Handle, store template.Store, options Options) (template.Template, error) {
	manager := h.Manager()
	images := manager.Provider.Features().Images
	if images == nil {
		return template.Template{}, sandbox.UnsupportedError(manager.Provider, "capture a sandbox")
	}
	if err := store.CheckFree(options.Template.Name); err != nil {
		return template.Template{}, err
	}
	guest, err := h.Connect(ctx)
	if err != nil {
		return template.Template{}, err
	}
	defer guest.Close()
	if h.Kept == nil {
		return template.Template{}, hint.New(
			"sandbox "+h.ID.Short()+" cannot be captured, because it is not a kept sandbox",
			"create one with `parallel-cc sandbox-run --keep`, set it up, and capture that one")
	}
	base, _ := store.Get(h.Kept.Template) // The sandbox may have had no template, or it may have been deleted.
	work, err := h.LoadWorkspace()
	if err != nil {
		return template.Template{}, err
	}
	c := capturer{sandbox: h, work: work, guest: guest, images: images, options: options}
	capture, err := c.makeImage(ctx, base)
	if err != nil {
		return template.Template{}, fmt.Errorf("capture the sandbox: %w", err)
	}
	if len(capture.LeftOut) > 0 {
		manager.Log.Warnf("skipped files that look like credentials or contain a secret from the environment: %s; "+
			"use --include PATH to capture one anyway", workspace.SummarizeUpTo(20, capture.LeftOut))
	}
	added, err := addUnlessCancelled(ctx, store, capture.Template)
	if err != nil {
		removeErr := images.RemoveImage(context.WithoutCancel(ctx), capture.Template.Image)
		return template.Template{}, errors.Join(err, removeErr)
	}
	return added, nil
}

func addUnlessCancelled(ctx context.Context, store template.Store, t template.Template) (template.Template, error) {
	if err := context.Cause(ctx); err != nil {
		return template.Template{}, err
	}
	return store.Add(ctx, t)
}

type capturer struct {
	sandbox *sandbox.Handle
	work    *workspace.Record
	guest   *client.Client
	images  provider.ImageStore
	options Options
}

// makeImage builds the image of a sandbox that was created from the template base.
func (c capturer) makeImage(ctx context.Context, base template.Template) (*template.Capture, error) {
	capture := &template.Capture{
		Template: c.options.Template,
		From:     c.guest,
		Mounts:   slices.Concat(c.sandbox.Mounts, hostLocations(c.work)),
		Earlier:  base.CapturedPaths,
	}
	capture.Template.Image = template.NewImageName(capture.Template.Name)
	capture.Template.Environment = base.Environment
	for _, name := range c.options.Include {
		capture.Include = append(capture.Include, c.sandboxPath(name))
	}
	var err error
	capture.Template.CapturedPaths, err = c.capturedPaths(ctx, base.CapturedPaths)
	if err != nil {
		return nil, err
	}
	capture.Secrets, err = c.sandbox.Secrets(ctx, c.guest)
	if err != nil {
		return nil, err
	}
	capture.Written, capture.Deleted, err = c.images.Changes(ctx, c.sandbox.ID)
	if err != nil {
		return nil, err
	}
	capture.Written = withoutLocations(capture.Written, hostLocations(c.work))
	return capture, c.assemble(ctx, capture)
}

// capturedPaths returns the home directory, those paths of an earlier capture that still exist, and the user's paths.
func (c capturer) capturedPaths(ctx context.Context, earlier []string) ([]string, error) {
	candidates := slices.Clone(earlier)
	for _, name := range c.options.Paths {
		candidates = append(candidates, c.sandboxPath(name))
	}
	answer, err := c.guest.Examine(ctx, tunnel.Examine{Paths: tunnel.Convert[tunnel.Raw](candidates)})
	if err != nil {
		return nil, err
	}
	paths := []string{provider.HomeDir}
	for i, name := range candidates {
		exists := answer.Files[i] != (tunnel.FileSummary{})
		switch {
		case template.IsUnfit(name):
			return nil, hint.New("--path "+name+" cannot be captured in an image",
				"name a file or directory that your setup created")
		case !exists && i >= len(earlier):
			return nil, hint.New("--path "+name+" does not exist in the sandbox",
				"give an absolute path, or one relative to "+provider.WorkspaceDir)
		case exists && !slices.Contains(paths, name):
			paths = append(paths, name)
		}
	}
	return paths, nil
}

// assemble copies the files into a scratch sandbox of the same image, and commits that sandbox.
func (c capturer) assemble(ctx context.Context, capture *template.Capture) error {
	manager := c.sandbox.Manager()
	manager.Log.Status("capturing the sandbox")
	defer manager.Log.Status("")
	scratch, err := manager.StartScratch(ctx, c.sandbox.Checkout, "(capture)", provider.Spec{
		Image:   c.sandbox.Kept.ImageID,
		Pull:    provider.PullNever,
		Network: provider.NetworkNone,
		Limits:  c.options.Limits,
		User:    "0:0",
		Bare:    true,
		Remote:  c.sandbox.Kept.Remote,
	})
	if err != nil {
		return err
	}
	defer scratch.Close(ctx)
	capture.To = scratch.Guest
	capture.Volumes = scratch.Instance.Applied.Volumes
	return capture.Run(ctx, func(image, note string) error {
		// The engine would finish a commit that was cancelled, and nothing would then refer to the image.
		return c.images.Commit(context.WithoutCancel(ctx), scratch.ID(), image, note)
	})
}
