package sandbox

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
	"parallel-cc/internal/tunnel"
)

const (
	sealKeySize = 32
	// maxSecretsSize bounds a file of variables or secrets that is read from a sandbox.
	maxSecretsSize = 4 << 20
)

// sealedSecrets tells every process that writes a sandbox's log about the secrets that single commands were given.
//
// The secrets must not be in any file on the host, and later commands must not be able to read them. So each set of
// secrets is encrypted into a file in the sandbox, and its key is appended to a file in the session's directory.
type sealedSecrets struct {
	guest    *client.Client
	keysFile string

	mu sync.Mutex
	// offset is the number of bytes of keysFile whose secrets readNew has passed on.
	offset int64
}

func newSealedSecrets(guest *client.Client, dir session.Dir) *sealedSecrets {
	return &sealedSecrets{guest: guest, keysFile: dir.SecretKeysFile()}
}

// readSealedSecrets returns every secret that any process has added.
func readSealedSecrets(ctx context.Context, guest *client.Client, dir session.Dir) ([]string, error) {
	var all []string
	err := newSealedSecrets(guest, dir).readNew(ctx, func(secrets []string) { all = append(all, secrets...) })
	return all, err
}

// add stores a set of secrets. It must return before a command gets them, so that no log sees them unmasked.
func (s *sealedSecrets) add(ctx context.Context, secrets []string) error {
	key := make([]byte, sealKeySize)
	_, _ = rand.Read(key) // It never fails.
	aead, err := newAEAD(key)
	if err != nil {
		return err
	}
	plain := []byte(strings.Join(secrets, "\x00"))
	sealed := aead.Seal(nil, nil, plain, nil) //nolint:gosec // This AEAD makes its own random nonce.
	file := client.File{Name: sealedFileName(key), Content: string(sealed)}
	if err := s.guest.Put(ctx, provider.RuntimeDir, file); err != nil {
		return err
	}
	keys, err := os.OpenFile(s.keysFile, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = keys.Write(key)
	return errors.Join(err, keys.Close())
}

// readNew passes the secrets that were added since its last call to use. If there are none, it costs one stat.
// A concurrent call waits for use to return, so that no caller goes on to write with an old list.
func (s *sealedSecrets) readNew(ctx context.Context, use func(secrets []string)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	info, err := os.Stat(s.keysFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil || info.Size() < s.offset+sealKeySize {
		return err
	}
	keys, err := os.ReadFile(s.keysFile)
	if err != nil {
		return err
	}
	for s.offset+sealKeySize <= int64(len(keys)) {
		secrets, err := s.unseal(ctx, keys[s.offset:s.offset+sealKeySize])
		if err != nil {
			return err
		}
		use(secrets)
		s.offset += sealKeySize
	}
	return nil
}

// unseal returns no secrets, and no error, if a command has deleted or changed the file. No retry could mend that.
func (s *sealedSecrets) unseal(ctx context.Context, key []byte) ([]string, error) {
	sealed, err := s.guest.Get(ctx, path.Join(provider.RuntimeDir, sealedFileName(key)), maxSecretsSize)
	if isGuestFailure(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	aead, err := newAEAD(key)
	if err != nil {
		return nil, err
	}
	plain, _ := aead.Open(nil, nil, sealed, nil)
	return strings.FieldsFunc(string(plain), func(r rune) bool { return r == 0 }), nil
}

func sealedFileName(key []byte) string { return fmt.Sprintf("sealed-%.8x", sha256.Sum256(key)) }

func newAEAD(key []byte) (cipher.AEAD, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// isGuestFailure reports whether the guest answered with an error, as opposed to the tunnel failing.
func isGuestFailure(err error) bool { return errors.As(err, new(*tunnel.Failure)) }
