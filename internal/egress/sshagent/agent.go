package sshagent

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"io"

	"golang.org/x/crypto/ssh"
)

// The messages of the SSH agent protocol that this agent uses. The server in x/crypto/ssh/agent is not used,
// because it would also parse private keys that a sandbox sends, and would accept messages of 16 MiB.
type (
	identitiesResponse struct {
		Count   uint32 `sshtype:"12"`
		Key     []byte
		Comment string
	}
	signRequest struct {
		Key   []byte `sshtype:"13"`
		Data  []byte
		Flags uint32
	}
	signResponse struct {
		Signature []byte `sshtype:"14"`
	}
)

// The types of the messages that have no body.
const (
	messageFailure           = 5
	messageRequestIdentities = 11
)

// The flags of a signRequest, which choose the hash function for an RSA key.
const (
	flagSHA256 = 2
	flagSHA512 = 4
)

const maxMessageSize = 256 << 10

// Serve answers one client until the client disconnects or sends a malformed frame. A client can list
// the key and sign with it, but cannot add, remove, lock or export a key.
func (k *Key) Serve(conn io.ReadWriter) {
	for {
		request, err := readMessage(conn)
		if err != nil {
			return
		}
		if err := writeMessage(conn, k.respond(request)); err != nil {
			return
		}
	}
}

// readMessage reads a length-prefixed message, which is never empty.
func readMessage(r io.Reader) ([]byte, error) {
	var size uint32
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size == 0 || size > maxMessageSize {
		return nil, fmt.Errorf("invalid message size %d", size)
	}
	message := make([]byte, size)
	if _, err := io.ReadFull(r, message); err != nil {
		return nil, err
	}
	return message, nil
}

func writeMessage(w io.Writer, message []byte) error {
	frame := binary.BigEndian.AppendUint32(nil, uint32(len(message)))
	_, err := w.Write(append(frame, message...))
	return err
}

func (k *Key) respond(message []byte) []byte {
	if message[0] == messageRequestIdentities {
		return ssh.Marshal(identitiesResponse{Count: 1, Key: k.signer.PublicKey().Marshal(), Comment: "parallel-cc"})
	}
	signature, ok := k.sign(message)
	if !ok {
		return []byte{messageFailure}
	}
	return ssh.Marshal(signResponse{Signature: ssh.Marshal(signature)})
}

// sign carries out a signRequest for this key. It reports false for any other message.
func (k *Key) sign(message []byte) (*ssh.Signature, bool) {
	var request signRequest
	if err := ssh.Unmarshal(message, &request); err != nil {
		return nil, false
	}
	public := k.signer.PublicKey()
	signer, ok := k.signer.(ssh.AlgorithmSigner)
	if !ok || !bytes.Equal(request.Key, public.Marshal()) {
		return nil, false
	}
	signature, err := signer.SignWithAlgorithm(rand.Reader, request.Data, signatureAlgorithm(public, request.Flags))
	return signature, err == nil
}

func signatureAlgorithm(key ssh.PublicKey, flags uint32) string {
	isRSA := key.Type() == ssh.KeyAlgoRSA
	switch {
	case isRSA && flags&flagSHA512 != 0:
		return ssh.KeyAlgoRSASHA512
	case isRSA && flags&flagSHA256 != 0:
		return ssh.KeyAlgoRSASHA256
	}
	return key.Type()
}
