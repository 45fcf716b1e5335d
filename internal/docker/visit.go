package docker

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path"
	"strconv"
	"strings"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// visited is a container of the user's own, with our guest in it.
type visited struct{ id, user, guest string }

// visit puts the guest into a container. It deletes itself when its tunnel ends.
func (p *Provider) visit(ctx context.Context, e *engine, spec provider.Spec) (instance provider.Instance, err error) {
	found, err := ask(ctx, e, func(ctx context.Context) (container.InspectResponse, error) {
		return e.ContainerInspect(ctx, spec.Container)
	})
	switch {
	case cerrdefs.IsNotFound(err):
		err = hint.New("the engine has no container "+spec.Container, "name one from `docker ps`")
	case err == nil && (found.ContainerJSONBase == nil || found.State == nil || found.Config == nil || stateOf(found.State.Status) != provider.Running):
		err = hint.New("the container "+spec.Container+" is not running", "start or unpause it yourself")
	}
	var image imageInfo
	if err == nil {
		image, _, err = e.findImage(ctx, found.Image)
	}
	var guest string
	if err == nil {
		guest, err = p.options.Guests.Path(ctx, image.arch)
	}
	if err != nil {
		return instance, &provider.SettingError{Setting: "container", Err: err}
	}
	program, err := os.ReadFile(guest)
	if err != nil {
		return instance, err
	}
	v := &visited{id: found.ID, user: cmp.Or(spec.User, found.Config.User)}
	if v.guest, err = e.deliver(ctx, v, program); err != nil {
		return instance, err
	}
	p.recall(spec.ID).host = v
	return provider.Instance{ID: spec.ID, Handle: found.ID, State: provider.Running, Applied: provider.Applied{User: cmp.Or(v.user, "root"), Image: found.Image, Guest: v.guest}}, nil
}

// unknownUserText is in an engine's message for a user or group that a container lacks.
const unknownUserText = "unable to find"

func unknownUserError(user string) error {
	return &provider.SettingError{Setting: "user", Err: hint.New("the container has no user or group "+user, "name one of its own, or give a number")}
}

// deliver prefers the container's own shell: the engine's copy cannot write to
// a tmpfs, or to a read-only container.
func (e *engine) deliver(ctx context.Context, v *visited, program []byte) (string, error) {
	name := ".parallel-cc-" + strings.ToLower(rand.Text()[:12])
	const script = `for d in /tmp /var/tmp /dev/shm /run "$HOME" "$PWD"; do
		f=$d/$0; { printf '#!/bin/sh\n' >"$f" && chmod 755 "$f" && "$f"; } 2>/dev/null || { rm -f "$f"; continue; }
		head -c "$1" >"$f" && [ "$(wc -c <"$f")" -eq "$1" ] && echo "delivered $f" || rm -f "$f"; exit
	done`
	stdio, err := e.exec(ctx, v.id, v.user, "sh", "-c", script, name, strconv.Itoa(len(program)))
	// Engine 28 refuses an unknown user here. Older ones say so in the command's output.
	if err != nil && strings.Contains(err.Error(), unknownUserText) {
		return "", unknownUserError(v.user)
	}
	if err == nil {
		defer context.AfterFunc(ctx, func() { _ = stdio.Close() })()
		go func() { _, _ = stdio.Write(program) }() // ends when stdio closes
		answer, _ := io.ReadAll(io.LimitReader(stdio, 4096))
		_ = stdio.Close()
		if file, ok := strings.CutPrefix(strings.TrimSpace(string(answer)), "delivered "); ok {
			return file, nil
		}
		if strings.Contains(string(answer), unknownUserText) {
			return "", unknownUserError(v.user)
		}
	}
	var content bytes.Buffer
	archive := tar.NewWriter(&content)
	uid, _ := parseID(strings.Split(v.user, ":")[0]) // so that it can delete itself
	_ = archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(program)), Uid: uid})
	_, _ = archive.Write(program)
	_ = archive.Close() // none of which can fail in memory
	for _, dir := range []string{"/tmp", "/"} {
		err = e.call(ctx, func(ctx context.Context) error {
			return e.CopyToContainer(ctx, v.id, dir, bytes.NewReader(content.Bytes()), container.CopyToContainerOptions{})
		})
		if err == nil {
			return path.Join(dir, name), nil
		}
	}
	return "", hint.With(fmt.Errorf("the container has no place where its user can write a program and run it: %w", err), "give it a /tmp that allows both, as with --tmpfs /tmp:exec")
}
