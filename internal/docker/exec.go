package docker

import (
	"context"
	"fmt"
	"io"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"

	"parallel-cc/internal/provider"
)

// execCommand is a command to run in a running container.
type execCommand struct {
	// container is the container's name or id.
	container string
	// user is empty for the container's own user.
	user string
	args []string
}

// startExec starts a command, and returns its stdio.
func startExec(ctx context.Context, api *apiClient, command execCommand) (*stream, error) {
	options := container.ExecOptions{
		Cmd:          command.args,
		User:         command.user,
		AttachStdin:  true,
		AttachStdout: true,
		AttachStderr: true,
		DetachKeys:   detachKeys,
	}
	stdio, err := api.hijack(ctx, func(ctx context.Context) (types.HijackedResponse, error) {
		created, err := api.sdk.ContainerExecCreate(ctx, command.container, options)
		if err != nil {
			return types.HijackedResponse{}, err
		}
		return api.sdk.ContainerExecAttach(ctx, created.ID, container.ExecAttachOptions{})
	})
	if cerrdefs.IsNotFound(err) {
		return nil, fmt.Errorf("%w: %s", provider.ErrNotFound, command.container)
	}
	if err != nil {
		return nil, fmt.Errorf("start a process in the container: %w", err)
	}
	return stdio, nil
}

// execGuest starts a command of the guest, and returns its stdio once the guest has written something or ended.
func execGuest(ctx context.Context, api *apiClient, command execCommand) (io.ReadWriteCloser, error) {
	stdio, err := startExec(ctx, api, command)
	if err != nil {
		return nil, err
	}
	conn, err := awaitGuest(ctx, api.timeout, stdio, nil)
	if err != nil {
		_ = stdio.Close()
		return nil, err
	}
	return conn, nil
}
