package sandbox

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"path"
	"time"

	"parallel-cc/internal/forward"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
	"parallel-cc/internal/tunnel"
)

const (
	// storedCommandFile, in provider.RuntimeDir, holds the encrypted StoredCommand.
	storedCommandFile    = "restart"
	storedCommandVersion = 1
)

// StoredCommand is a detached command, with all that is needed to run it again.
type StoredCommand struct {
	Version int          `json:"version"`
	Args    []tunnel.Raw `json:"args"`
	// Variables are NAME=VALUE entries.
	Variables []tunnel.Raw `json:"variables,omitempty"`
	// Path holds directories to put first on PATH.
	Path    []tunnel.Raw  `json:"path,omitempty"`
	Workdir tunnel.Raw    `json:"workdir"`
	Hosts   []string      `json:"hosts,omitempty"`
	Timeout time.Duration `json:"timeout,omitempty"`
	TTY     bool          `json:"tty,omitempty"`
}

// StoreCommand makes command the one that a restart runs, unless the sandbox's first command already is. It does
// nothing if the sandbox could not be restarted.
func (s *Sandbox) StoreCommand(ctx context.Context, command StoredCommand, ports []forward.Rule) error {
	canRestart := s.role.isShared() && s.manager.Provider.Features().Hibernator != nil
	if !canRestart || (s.role.kept.Restart != nil && s.role.kept.Restart.IsFirst) {
		return nil
	}
	command.Version = storedCommandVersion
	plain, err := json.Marshal(command)
	if err != nil {
		return err
	}
	key := make([]byte, sealKeySize)
	_, _ = rand.Read(key) // It never fails.
	aead, err := newAEAD(key)
	if err != nil {
		return err
	}
	sealed := aead.Seal(nil, nil, plain, nil) //nolint:gosec // This AEAD makes its own random nonce.
	// The lock keeps the file and its key together when several commands start at once.
	return s.manager.editKept(ctx, s.ID(), func(kept *session.Kept) error {
		kept.Restart = &session.Restart{Key: key, IsFirst: !s.role.attached}
		kept.Ports = forward.Merge(kept.Ports, ports)
		return s.guest.Put(ctx, provider.RuntimeDir, client.File{Name: storedCommandFile, Content: string(sealed)})
	})
}

// readStoredCommand needs a running sandbox that has a session.Restart.
func (h *Handle) readStoredCommand(ctx context.Context) (StoredCommand, error) {
	guest, err := h.Connect(ctx)
	if err != nil {
		return StoredCommand{}, err
	}
	defer guest.Close()
	sealed, err := guest.Get(ctx, path.Join(provider.RuntimeDir, storedCommandFile), maxSecretsSize)
	if err != nil && !isGuestFailure(err) && !errors.Is(err, client.ErrLimitExceeded) {
		return StoredCommand{}, err
	}
	command, err := unsealCommand(h.Kept.Restart.Key, sealed)
	if err != nil {
		return StoredCommand{}, hint.With(err, "run the command yourself, with "+detachedExecHint(h.ID))
	}
	return command, nil
}

func unsealCommand(key, sealed []byte) (StoredCommand, error) {
	aead, err := newAEAD(key)
	if err != nil {
		return StoredCommand{}, err
	}
	plain, err := aead.Open(nil, nil, sealed, nil)
	if err != nil {
		return StoredCommand{}, errors.New("the command to restart was stored in the sandbox, " +
			"and has been deleted or changed there")
	}
	var command StoredCommand
	if err := json.Unmarshal(plain, &command); err != nil || command.Version != storedCommandVersion {
		return StoredCommand{}, errors.New("the command to restart was stored by a newer version of parallel-cc")
	}
	return command, nil
}

func detachedExecHint(id provider.ID) string {
	return "`parallel-cc sandbox exec " + id.Short() + " --detach -- COMMAND`"
}
