package run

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
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
)

const (
	sealKeySize = 32
	// maxSecrets bounds a file of variables that is read from a sandbox.
	maxSecrets = 4 << 20
)

// sealedSecrets tells every process that writes a sandbox's log of the secrets that were passed to single commands.
//
// The values must be in no file on the host, and later commands must not be able to read them. So each
// set is encrypted into a file in the sandbox, and its key is appended to a file in the session's directory.
type sealedSecrets struct {
	box      *client.Sandbox
	keysFile string

	mu sync.Mutex
	// read counts the bytes of keysFile whose secrets have been returned.
	read int64
}

func newSealedSecrets(box *client.Sandbox, sessionDir string) *sealedSecrets {
	return &sealedSecrets{box: box, keysFile: filepath.Join(sessionDir, "secrets.keys")}
}

func sealedName(key []byte) string { return fmt.Sprintf("sealed-%.8x", sha256.Sum256(key)) }

func newSealer(key []byte) (cipher.AEAD, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// add must return before a command gets the secrets, so that no log sees them first.
func (s *sealedSecrets) add(ctx context.Context, texts []string) error {
	key := make([]byte, sealKeySize)
	_, _ = rand.Read(key) // it never fails
	sealer, err := newSealer(key)
	if err != nil {
		return err
	}
	sealed := sealer.Seal(nil, nil, []byte(strings.Join(texts, "\x00")), nil) //nolint:gosec // this AEAD makes its own random nonce
	if err := s.box.Put(ctx, provider.RuntimeDir, client.File{Name: sealedName(key), Content: string(sealed)}); err != nil {
		return err
	}
	keys, err := os.OpenFile(s.keysFile, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = keys.Write(key)
	return errors.Join(err, keys.Close())
}

// takeNew passes on the secrets that were added since the last call. Without any, it costs one stat.
// Concurrent callers return only once take has, so none goes on to write with an old list.
func (s *sealedSecrets) takeNew(ctx context.Context, take func(texts []string)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	info, err := os.Stat(s.keysFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil || info.Size() < s.read+sealKeySize {
		return err
	}
	keys, err := os.ReadFile(s.keysFile)
	if err != nil {
		return err
	}
	for ; s.read+sealKeySize <= int64(len(keys)); s.read += sealKeySize {
		texts, err := s.open(ctx, keys[s.read:s.read+sealKeySize])
		if err != nil {
			return err
		}
		take(texts)
	}
	return nil
}

// open returns nothing for a file that a command has deleted or changed, which no retry would bring back.
func (s *sealedSecrets) open(ctx context.Context, key []byte) ([]string, error) {
	sealed, err := s.box.Get(ctx, provider.RuntimeDir+"/"+sealedName(key), maxSecrets)
	if isGuestsAnswer(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	sealer, err := newSealer(key)
	if err != nil {
		return nil, err
	}
	plain, _ := sealer.Open(nil, nil, sealed, nil)
	return slices.DeleteFunc(strings.Split(string(plain), "\x00"), func(text string) bool { return text == "" }), nil
}

// isGuestsAnswer tells a file that the guest could not read from a tunnel that failed.
func isGuestsAnswer(err error) bool {
	_, answered := errors.AsType[*tunnel.Failure](err)
	return answered
}

// all returns every secret that has been added.
func (s *sealedSecrets) all(ctx context.Context) ([]string, error) {
	var all []string
	fresh := &sealedSecrets{box: s.box, keysFile: s.keysFile}
	err := fresh.takeNew(ctx, func(texts []string) { all = append(all, texts...) })
	return all, err
}
