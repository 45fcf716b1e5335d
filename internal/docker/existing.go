package docker

import (
	"archive/tar"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strconv"
	"strings"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"

	"parallel-cc/internal/accounts"
	"parallel-cc/internal/guest/binary"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// existingContainer is a container of the user's, into which the guest has been copied; see provider.Spec.Container.
type existingContainer struct {
	id string
	// user is who the guest runs as. It is empty for root.
	user      string
	guestPath string
}

// attachExisting is Create for a Spec that names an existing container. It copies the guest into that container.
func attachExisting(
	ctx context.Context, e *engine, guests binary.Store, spec provider.Spec, state *sandboxState,
) (provider.Instance, error) {
	found, err := inspectRunning(ctx, e.containers, spec.Container)
	if err != nil {
		return provider.Instance{}, &provider.SettingError{Setting: "container", Err: err}
	}
	guest, err := guestForImage(ctx, e, guests, found.Image)
	if err != nil {
		return provider.Instance{}, &provider.SettingError{Setting: "container", Err: err}
	}
	program, err := os.ReadFile(guest)
	if err != nil {
		return provider.Instance{}, err
	}
	user := cmp.Or(spec.User, found.Config.User)
	installer := guestInstaller{
		engine:    e,
		container: found.ID,
		user:      user,
		fileName:  ".parallel-cc-" + strings.ToLower(rand.Text()[:12]),
		program:   program,
	}
	guestPath, err := installer.install(ctx)
	if err != nil {
		return provider.Instance{}, err
	}
	state.existing = &existingContainer{id: found.ID, user: user, guestPath: guestPath}
	applied := provider.Applied{User: cmp.Or(user, "root"), Image: found.Image, Guest: guestPath}
	return provider.Instance{ID: spec.ID, Handle: found.ID, State: provider.Running, Applied: applied}, nil
}

// inspectRunning describes a container of the user's, which must be running.
func inspectRunning(ctx context.Context, containers containerService, name string) (container.InspectResponse, error) {
	found, err := containers.inspectByName(ctx, name)
	switch {
	case cerrdefs.IsNotFound(err):
		return found, hint.New("the container "+name+" does not exist", "list the running containers with `docker ps`")
	case err != nil:
		return found, err
	case isComplete(found) && stateOf(found.State.Status) == provider.Paused:
		return found, hint.New("the container "+name+" is paused", "unpause it with `docker unpause "+name+"`")
	case !isComplete(found) || stateOf(found.State.Status) != provider.Running:
		return found, hint.New("the container "+name+" is not running", "start it with `docker start "+name+"`")
	}
	return found, nil
}

// guestForImage returns the host path of the guest for the architecture of a container's image.
func guestForImage(ctx context.Context, e *engine, guests binary.Store, imageID string) (string, error) {
	image, present, err := e.images.find(ctx, imageID)
	if err != nil {
		return "", err
	}
	if present {
		return guests.Path(ctx, image.arch)
	}
	// The containerd image store can delete an image that a container uses, when the image's tag is rebuilt.
	// The guest is a static program, so the one for the engine's own architecture runs in any container.
	info, err := e.info(ctx)
	if err != nil {
		return "", err
	}
	return guests.Path(ctx, info.Arch)
}

const (
	// installScript writes $1 bytes of its stdin to a file named $0, in the first directory in which the user can both
	// write and run a program. If that succeeds, it prints installedPrefix and the file's path.
	installScript = `for d in /tmp /var/tmp /dev/shm /run "$HOME" "$PWD"; do
		f=$d/$0; { printf '#!/bin/sh\n' >"$f" && chmod 755 "$f" && "$f"; } 2>/dev/null || { rm -f "$f"; continue; }
		head -c "$1" >"$f" && [ "$(wc -c <"$f")" -eq "$1" ] && echo "delivered $f" || rm -f "$f"; exit
	done`
	installedPrefix = "delivered "
	// maxInstallOutput bounds how much of the script's output is read.
	maxInstallOutput = 4096
	// unknownUserText is part of an engine's message about a user or group that a container lacks.
	unknownUserText = "unable to find"
)

// errShellInstallFailed means that the container has no usable shell, or that installScript did not succeed.
var errShellInstallFailed = errors.New("the container's shell cannot install the guest")

// guestInstaller copies the guest into an existing container.
type guestInstaller struct {
	engine    *engine
	container string
	user      string
	fileName  string
	program   []byte
}

// install returns the path of the guest in the container. It prefers the container's own shell,
// because the engine's copy request cannot write to a tmpfs or to a read-only container.
func (g guestInstaller) install(ctx context.Context) (string, error) {
	guestPath, err := g.installWithShell(ctx)
	if errors.Is(err, errShellInstallFailed) {
		return g.installWithEngine(ctx)
	}
	return guestPath, err
}

func (g guestInstaller) installWithShell(ctx context.Context) (string, error) {
	args := []string{"sh", "-c", installScript, g.fileName, strconv.Itoa(len(g.program))}
	stdio, err := startExec(ctx, g.engine.api, execCommand{container: g.container, user: g.user, args: args})
	if err != nil {
		return "", g.shellError(err.Error())
	}
	defer stdio.Close()
	stop := context.AfterFunc(ctx, func() { _ = stdio.Close() })
	defer stop()
	// This goroutine ends at the latest when stdio is closed.
	go func() { _, _ = stdio.Write(g.program) }()
	output, _ := io.ReadAll(io.LimitReader(stdio, maxInstallOutput))
	guestPath, installed := strings.CutPrefix(strings.TrimSpace(string(output)), installedPrefix)
	if !installed {
		return "", g.shellError(string(output))
	}
	return guestPath, nil
}

// shellError returns the error of installWithShell, given the text of the exec request's error or the script's output.
// Engine 28 reports an unknown user in the former, and older engines in the latter.
func (g guestInstaller) shellError(text string) error {
	if !strings.Contains(text, unknownUserText) {
		return errShellInstallFailed
	}
	err := hint.New("the container has no user or group "+g.user,
		"use a numeric UID[:GID], or names from the container's /etc/passwd and /etc/group")
	return &provider.SettingError{Setting: "user", Err: err}
}

func (g guestInstaller) installWithEngine(ctx context.Context) (string, error) {
	// The file must belong to the user, or the guest could not delete it.
	userPart, _, _ := strings.Cut(g.user, ":")
	uid, _ := accounts.ParseID(userPart)
	header := tar.Header{Name: g.fileName, Mode: 0o755, Uid: uid}
	archive, err := makeArchive(archiveEntry{header: header, content: g.program})
	if err != nil {
		return "", err
	}
	for _, dir := range []string{"/tmp", "/"} {
		err = g.engine.containers.extract(ctx, g.container, dir, archive)
		if err == nil {
			return path.Join(dir, g.fileName), nil
		}
	}
	err = fmt.Errorf("cannot copy parallel-cc's helper program into the container: %w", err)
	return "", hint.With(err,
		"create the container with a /tmp that is writable and executable, as `docker run --tmpfs /tmp:exec` does")
}
