package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/secret"
	"parallel-cc/internal/session"
	"parallel-cc/internal/template"
	"parallel-cc/internal/tunnel"
	"parallel-cc/internal/workspace"
)

// Selection is what to capture besides the sandbox's own files and its HOME.
type Selection struct {
	// Paths are on mounts. What is at or below Include is taken even if it looks private.
	Paths, Include []string
}

// Capture makes a new template of the sandbox.
func (h *Handle) Capture(ctx context.Context, store template.Store, t template.Template, chosen Selection, limits provider.Limits) (template.Template, error) {
	archivist := h.backEnd().Features().Images
	if archivist == nil {
		return t, unsupported(h.backEnd(), "capture a sandbox")
	}
	if err := store.CheckFree(t.Name); err != nil {
		return t, err
	}
	box, err := h.Connect(ctx)
	if err != nil {
		return t, err
	}
	defer box.Close()
	if h.Kept == nil {
		return t, hint.New("the sandbox "+h.ID.Short()+" is not kept", "prepare one with --keep, and capture that")
	}
	origin, _ := store.Get(h.Kept.Template) // there may be none, or none any more
	t.Image, t.Environment = template.NewImageName(t.Name), origin.Environment
	capture := &template.Capture{From: box, Mounts: h.Mounts, Earlier: origin.CapturedPaths}
	for _, name := range chosen.Include {
		capture.Include = append(capture.Include, insidePath(name))
	}
	if t.CapturedPaths, err = capturedPaths(ctx, box, origin.CapturedPaths, chosen.Paths); err == nil {
		capture.Secrets, err = h.allSecrets(ctx, box)
	}
	if err == nil {
		capture.Written, capture.Deleted, err = archivist.Changes(ctx, h.ID)
	}
	if capture.Template = t; err == nil {
		err = h.assemble(ctx, archivist, capture, limits)
	}
	if err != nil {
		return t, fmt.Errorf("capture the sandbox: %w", err)
	}
	if len(capture.LeftOut) > 0 {
		h.Log.Warnf("left out as credentials, or for holding a passed secret: %s; --include takes one all the same", workspace.SummarizeUpTo(20, capture.LeftOut))
	}
	if err = context.Cause(ctx); err == nil {
		t, err = store.Add(ctx, t)
	}
	if err != nil {
		err = errors.Join(err, archivist.RemoveImage(context.WithoutCancel(ctx), t.Image))
	}
	return t, err
}

// capturedPaths starts with HOME. Those of an earlier capture count if they are still there.
func capturedPaths(ctx context.Context, box *client.Sandbox, earlier, named []string) ([]string, error) {
	all := slices.Clone(earlier)
	for _, name := range named {
		all = append(all, insidePath(name))
	}
	there, err := box.Examine(ctx, tunnel.Examine{Paths: tunnel.Convert[tunnel.Raw](all)})
	if err != nil {
		return nil, err
	}
	paths := []string{provider.HomeDir}
	for i, name := range all {
		switch exists := (there.Files[i] != tunnel.File{}); {
		case template.IsUnfit(name):
			return nil, hint.New("--path "+name+" belongs in no image", "name what the set-up has made")
		case !exists && i >= len(earlier):
			return nil, hint.New("--path "+name+" does not exist in the sandbox", "give an absolute path, or one relative to "+provider.WorkspaceDir)
		case exists && !slices.Contains(paths, name):
			paths = append(paths, name)
		}
	}
	return paths, nil
}

// allSecrets adds those that were passed to single commands.
func (h *Handle) allSecrets(ctx context.Context, box *client.Sandbox) ([]string, error) {
	stored, err := passedSecrets(ctx, box)
	if err != nil {
		return nil, err
	}
	sealed, err := newSealedSecrets(box, h.Store.Visit(h.Record).Dir).all(ctx)
	return append(stored, sealed...), err
}

// passedSecrets returns the secrets among the variables that a lasting sandbox was made with.
func passedSecrets(ctx context.Context, box *client.Sandbox) ([]string, error) {
	stored, err := box.Get(ctx, provider.RuntimeDir+"/"+envFile, maxSecrets)
	if err != nil {
		return nil, fmt.Errorf("read its variables, which must be kept out: %w", err)
	}
	return secret.Texts(strings.Split(string(stored), "\x00")), nil
}

// assemble uses a throwaway sandbox with a session of its own, so that a sweep finds it after a kill.
func (h *Handle) assemble(ctx context.Context, archivist provider.ImageStore, capture *template.Capture, limits provider.Limits) (err error) {
	h.Log.Status("capturing the sandbox")
	defer h.Log.Status("")
	throwaway, err := h.Store.Begin(ctx, session.Record{Provider: h.backEnd().Name(), Checkout: h.Checkout, Program: "(capture)"})
	if err != nil {
		return err
	}
	defer func() {
		if (&homecoming{Runner: h.Runner, session: throwaway}).vacate(context.WithoutCancel(ctx)) == nil {
			_ = throwaway.Remove() // or else the next sweep does
		}
		throwaway.Release()
	}()
	spec := provider.Spec{
		ID: throwaway.ID, Image: h.Kept.ImageID, Pull: provider.PullNever, Network: provider.NetworkNone, Limits: limits, User: "0:0", Bare: true, Remote: h.Kept.Remote,
	}
	if spec.Owner, err = h.Store.Owner(); err == nil {
		var made provider.Instance
		made, err = h.backEnd().Create(ctx, spec)
		capture.Volumes = made.Applied.Volumes
	}
	if err == nil {
		capture.To, err = client.Connect(ctx, h.backEnd(), spec.ID)
	}
	if err != nil {
		return err
	}
	defer capture.To.Close()
	// The engine would finish a commit that we walked away from, and nothing would name its image.
	return capture.Run(ctx, func(image, note string) error {
		return archivist.Commit(context.WithoutCancel(ctx), spec.ID, image, note)
	})
}
