package sshagent

import (
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	. "parallel-cc/internal/test/testrig"
)

func noTerminal() ([]byte, error) { return nil, errors.New("no terminal") }

func newEd25519Key(t *testing.T) ed25519.PrivateKey {
	_, private, err := ed25519.GenerateKey(rand.Reader)
	Must(t, err)
	return private
}

func writeKeyFile(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "key")
	Write(t, path, string(content))
	return path
}

// startAgent serves a key over an in-memory pipe, and returns a client and the only key that the agent lists.
func startAgent(t *testing.T, private crypto.PrivateKey) (agent.ExtendedAgent, ssh.PublicKey) {
	block, err := ssh.MarshalPrivateKey(private, "")
	Must(t, err)
	key, err := Load(writeKeyFile(t, pem.EncodeToMemory(block)), noTerminal)
	Must(t, err)
	clientEnd, serverEnd := net.Pipe()
	t.Cleanup(func() { _ = clientEnd.Close() })
	go key.Serve(serverEnd)

	client := agent.NewClient(clientEnd)
	listed, err := client.List()
	Must(t, err)
	Equal(t, "the number of keys", len(listed), 1)
	Equal(t, "the fingerprint", ssh.FingerprintSHA256(listed[0]), key.Fingerprint())
	return client, listed[0]
}

func TestAgentSignsWithTheRequestedAlgorithm(t *testing.T) {
	t.Parallel()
	rsaKey, err := rsa.GenerateKey(rand.Reader, 1024)
	Must(t, err)
	tests := []struct {
		key   crypto.PrivateKey
		flags agent.SignatureFlags
		want  string
	}{
		{newEd25519Key(t), agent.SignatureFlagRsaSha512, ssh.KeyAlgoED25519},
		{rsaKey, agent.SignatureFlagRsaSha256, ssh.KeyAlgoRSASHA256},
		{rsaKey, agent.SignatureFlagRsaSha512, ssh.KeyAlgoRSASHA512},
	}
	for _, test := range tests {
		client, public := startAgent(t, test.key)
		signature, err := client.SignWithFlags(public, []byte("data"), test.flags)
		Must(t, err)
		Equal(t, "the algorithm", signature.Format, test.want)
		Must(t, public.Verify([]byte("data"), signature))
	}
}

func TestAgentRefusesOtherRequests(t *testing.T) {
	t.Parallel()
	client, _ := startAgent(t, newEd25519Key(t))
	other, err := ssh.NewSignerFromKey(newEd25519Key(t))
	Must(t, err)
	_, err = client.Sign(other.PublicKey(), []byte("data"))
	Equal(t, "signing with another key fails", err != nil, true)
	Equal(t, "adding a key fails", client.Add(agent.AddedKey{PrivateKey: newEd25519Key(t)}) != nil, true)
	Equal(t, "removing the keys fails", client.RemoveAll() != nil, true)
	Equal(t, "locking fails", client.Lock([]byte("dummy")) != nil, true)
}

func TestLoadExplainsUnusableFiles(t *testing.T) {
	t.Parallel()
	private := newEd25519Key(t)
	signer, err := ssh.NewSignerFromKey(private)
	Must(t, err)
	encrypted, err := ssh.MarshalPrivateKeyWithPassphrase(private, "", []byte("dummy"))
	Must(t, err)
	for want, path := range map[string]string{
		"is a directory":                  t.TempDir(),
		"is a public key":                 writeKeyFile(t, ssh.MarshalAuthorizedKey(signer.PublicKey())),
		"cannot be used as a private key": writeKeyFile(t, []byte("text")),
		"cannot read the passphrase":      writeKeyFile(t, pem.EncodeToMemory(encrypted)),
	} {
		_, err := Load(path, noTerminal)
		Contains(t, fmt.Sprint(err), want)
	}
}
