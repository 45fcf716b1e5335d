// Package sshagent lets a sandbox sign with one of the user's SSH keys, which
// stays on the host.
package sshagent

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/crypto/ssh"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/textfile"
)

// Key is a private key, ready to sign.
type Key struct {
	signer ssh.Signer
	// Exposed means that other users can read its file.
	Exposed bool
}

// Fingerprint is as `ssh-keygen -l` shows it.
func (k *Key) Fingerprint() string { return ssh.FingerprintSHA256(k.signer.PublicKey()) }

// Load reads a key. passphrase is called only for an encrypted one.
func Load(path string, passphrase func() ([]byte, error)) (*Key, error) {
	remedy := "name a private key, such as ~/.ssh/id_ed25519"
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		err = fmt.Errorf("%s is a directory", path)
	}
	var text string
	if err == nil {
		text, err = textfile.ReadForeign(path)
	}
	if err != nil {
		return nil, hint.With(err, remedy)
	}
	key := &Key{Exposed: info.Mode()&0o077 != 0 && runtime.GOOS != "windows"}
	content := bytes.TrimSpace([]byte(text))
	key.signer, err = ssh.ParsePrivateKey(content)
	if _, encrypted := errors.AsType[*ssh.PassphraseMissingError](err); encrypted {
		var secret []byte
		if secret, err = passphrase(); err != nil {
			return nil, hint.With(fmt.Errorf("%s has a passphrase: %w", path, err), "run this on a terminal, or use a deploy key that has none")
		}
		key.signer, err = ssh.ParsePrivateKeyWithPassphrase(content, secret)
		remedy = "try its passphrase again"
	}
	if err == nil {
		return key, nil
	}
	if _, _, _, _, notPublic := ssh.ParseAuthorizedKey(content); notPublic == nil {
		return nil, hint.New(path+" is a public key", remedy)
	}
	return nil, hint.With(fmt.Errorf("%s cannot be used as a private key: %w", path, err), remedy)
}
