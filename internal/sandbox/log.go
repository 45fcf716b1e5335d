package sandbox

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/secret"
	"parallel-cc/internal/session"
)

// OpenLog opens the session's log for writing. It adds to masker the secrets that any other command of the sandbox was
// given or will be given, because this process's command could come to print them.
func (s *Sandbox) OpenLog(ctx context.Context, masker *secret.Masker) (*session.Log, error) {
	// updateTimeout bounds how long a write to the log waits for another command's secrets.
	const updateTimeout = 10 * time.Second
	if s.role.attached {
		inherited, err := readInheritedSecrets(ctx, s.guest)
		if err != nil && !isGuestFailure(err) { // If the file is missing, the command inherits no variable either.
			return nil, err
		}
		masker.Add(inherited)
	}
	log, err := s.dir.Log().Open(masker)
	if err != nil {
		return nil, fmt.Errorf("open the run's log: %w", err)
	}
	sealed := newSealedSecrets(s.guest, s.dir)
	ctx = context.WithoutCancel(ctx) // The log is written long after the start has ended.
	log.BeforeWrite(func() {
		ctx, cancel := context.WithTimeout(ctx, updateTimeout)
		defer cancel()
		_ = sealed.readNew(ctx, masker.Add) // The next write tries again.
	})
	return log, nil
}

// ShareSecrets lets the log's other writers mask the secrets of this process's command. Call it before the command
// starts. A failure is only a warning, because HOME may be full, and the command may be the remedy.
func (s *Sandbox) ShareSecrets(ctx context.Context, secrets []string) {
	if len(secrets) == 0 || !s.record.Logged || s.record.Container != "" {
		return
	}
	known, _ := readSealedSecrets(ctx, s.guest, s.dir) // At worst, a secret is stored twice.
	isKnown := map[string]bool{}
	for _, text := range known {
		isKnown[text] = true
	}
	secrets = slices.DeleteFunc(slices.Clone(secrets), func(text string) bool { return isKnown[text] })
	if len(secrets) == 0 {
		return
	}
	if err := newSealedSecrets(s.guest, s.dir).add(ctx, secrets); err != nil && ctx.Err() == nil {
		s.manager.Log.Warnf("this command's secrets will not be masked in the sandbox's log "+
			"if another command prints them: %v", err)
	}
}

// Secrets returns every secret that a shared sandbox, or any single command in it, was given.
func (h *Handle) Secrets(ctx context.Context, guest *client.Client) ([]string, error) {
	inherited, err := readInheritedSecrets(ctx, guest)
	if err != nil {
		return nil, err
	}
	sealed, err := readSealedSecrets(ctx, guest, h.Dir())
	return append(inherited, sealed...), err
}

// readInheritedSecrets returns the secrets among the variables that a shared sandbox was created with.
func readInheritedSecrets(ctx context.Context, guest *client.Client) ([]string, error) {
	stored, err := guest.Get(ctx, path.Join(provider.RuntimeDir, variablesFile), maxSecretsSize)
	if err != nil {
		return nil, fmt.Errorf("read the sandbox's environment variables to find its secrets: %w", err)
	}
	return secret.Texts(strings.Split(string(stored), "\x00")), nil
}
