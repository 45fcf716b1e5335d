package docker

import (
	"context"
	"io"

	"parallel-cc/internal/provider"
)

// Dial implements provider.Provider.
func (p *Provider) Dial(ctx context.Context, id provider.ID) (io.ReadWriteCloser, error) {
	e, err := p.connector.connectFor(ctx, id)
	if err != nil {
		return nil, err
	}
	name := containerName(id)
	state := p.created.get(id)
	if state == nil {
		return dialRunning(ctx, e, id)
	}
	if existing := state.existing; existing != nil {
		return dialExisting(ctx, e.api, existing, name)
	}
	if alreadyStarted := state.dialed.Swap(true); alreadyStarted {
		return dialRunning(ctx, e, id)
	}
	if state.keep {
		if err := startKept(ctx, e, name, state.socketDir, state.listener); err != nil {
			return nil, err
		}
		return dialRunning(ctx, e, id)
	}
	attached, err := startAttached(ctx, e, name, state.listener)
	if err != nil {
		return nil, err
	}
	state.attachment.Store(attached)
	return attached.conn, nil
}

// dialRelay opens a tunnel to the guest of a running container, through a second guest process that relays it.
// The guest listens on a socket that has the container's name.
func dialRelay(ctx context.Context, api *apiClient, name string) (io.ReadWriteCloser, error) {
	relay := execCommand{container: name, args: []string{provider.GuestPath, "relay", name}}
	conn, err := execGuest(ctx, api, relay)
	if err != nil {
		return nil, err
	}
	return &execTunnel{ReadWriteCloser: conn, api: api, command: relay, repeatable: true}, nil
}

// dialExisting starts the guest in a container of the user's. That guest deletes its own file when the tunnel ends.
// It listens on a socket with the given name.
func dialExisting(ctx context.Context, api *apiClient, c *existingContainer, name string) (io.ReadWriteCloser, error) {
	command := execCommand{container: c.id, user: c.user, args: []string{c.guestPath, "visit", name}}
	conn, err := execGuest(ctx, api, command)
	if err != nil {
		return nil, err
	}
	return &execTunnel{ReadWriteCloser: conn, api: api, command: command}, nil
}
