package sshagent

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"io"

	"golang.org/x/crypto/ssh"
)

// The two requests that are served, and their answers. The library's server
// would also parse keys that a sandbox sends, and messages of 16 MiB.
type (
	identities struct {
		Count   uint32 `sshtype:"12"`
		Key     []byte
		Comment string
	}
	signRequest struct {
		Key   []byte `sshtype:"13"`
		Data  []byte
		Flags uint32
	}
	signAnswer struct {
		Signature []byte `sshtype:"14"`
	}
)

const (
	failure           = 5
	requestIdentities = 11

	flagSHA256 = 2
	flagSHA512 = 4

	maxMessage = 256 << 10
)

// Serve answers one client until it leaves. It lists the key and signs with it.
// Nothing can add, remove, lock or export a key.
func (k *Key) Serve(conn io.ReadWriter) {
	for {
		var length uint32
		if binary.Read(conn, binary.BigEndian, &length) != nil || length == 0 || length > maxMessage {
			return
		}
		request := make([]byte, length)
		if _, err := io.ReadFull(conn, request); err != nil {
			return
		}
		answer := k.answer(request)
		if _, err := conn.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(answer))), answer...)); err != nil {
			return
		}
	}
}

func (k *Key) answer(message []byte) []byte {
	public := k.signer.PublicKey()
	if message[0] == requestIdentities {
		return ssh.Marshal(identities{1, public.Marshal(), "parallel-cc"})
	}
	var request signRequest
	signer, ok := k.signer.(ssh.AlgorithmSigner)
	if !ok || ssh.Unmarshal(message, &request) != nil || !bytes.Equal(request.Key, public.Marshal()) {
		return []byte{failure}
	}
	algorithm := public.Type()
	switch {
	case algorithm != ssh.KeyAlgoRSA:
	case request.Flags&flagSHA512 != 0:
		algorithm = ssh.KeyAlgoRSASHA512
	case request.Flags&flagSHA256 != 0:
		algorithm = ssh.KeyAlgoRSASHA256
	}
	signature, err := signer.SignWithAlgorithm(rand.Reader, request.Data, algorithm)
	if err != nil {
		return []byte{failure}
	}
	return ssh.Marshal(signAnswer{ssh.Marshal(signature)})
}
