// Package sshagent is an SSH agent that lets a sandbox sign with one of the user's keys.
// The key stays on the host.
package sshagent

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"

	"golang.org/x/crypto/ssh"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/textfile"
)

const keyFileRemedy = "give the path of a private key, such as ~/.ssh/id_ed25519"

// Key is a decrypted private key.
type Key struct {
	signer ssh.Signer
	// Exposed is set if the key file's permissions give other users access.
	Exposed bool
}

// Fingerprint returns the key's fingerprint as `ssh-keygen -l` shows it.
func (k *Key) Fingerprint() string { return ssh.FingerprintSHA256(k.signer.PublicKey()) }

// Load reads a private key from a file. It calls askPassphrase only if the key is encrypted.
func Load(path string, askPassphrase func() ([]byte, error)) (*Key, error) {
	content, mode, err := readKeyFile(path)
	if err != nil {
		return nil, hint.With(err, keyFileRemedy)
	}
	signer, err := parseKey(path, content, askPassphrase)
	if err != nil {
		return nil, err
	}
	return &Key{signer: signer, Exposed: mode&0o077 != 0 && runtime.GOOS != "windows"}, nil
}

func readKeyFile(path string) ([]byte, fs.FileMode, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	}
	if info.IsDir() {
		return nil, 0, fmt.Errorf("%s is a directory", path)
	}
	text, err := textfile.ReadForeign(path)
	if err != nil {
		return nil, 0, err
	}
	return bytes.TrimSpace([]byte(text)), info.Mode(), nil
}

func parseKey(path string, content []byte, askPassphrase func() ([]byte, error)) (ssh.Signer, error) {
	signer, err := ssh.ParsePrivateKey(content)
	if err == nil {
		return signer, nil
	}
	if _, isEncrypted := errors.AsType[*ssh.PassphraseMissingError](err); !isEncrypted {
		return nil, hint.With(unusableKeyError(path, content, err), keyFileRemedy)
	}
	passphrase, err := askPassphrase()
	if err != nil {
		return nil, hint.With(fmt.Errorf("cannot read the passphrase for %s: %w", path, err),
			"run the command in a terminal, or use a key without a passphrase")
	}
	signer, err = ssh.ParsePrivateKeyWithPassphrase(content, passphrase)
	if err != nil {
		return nil, hint.With(unusableKeyError(path, content, err), "check the passphrase, and try again")
	}
	return signer, nil
}

// unusableKeyError explains why content could not be parsed. Naming the public key is the usual mistake.
func unusableKeyError(path string, content []byte, cause error) error {
	if _, _, _, _, err := ssh.ParseAuthorizedKey(content); err == nil {
		return errors.New(path + " is a public key")
	}
	return fmt.Errorf("%s cannot be used as a private key: %w", path, cause)
}
