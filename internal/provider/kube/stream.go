package kube

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/gorilla/websocket"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider/remote"
)

// In execProtocol, the first byte of each WebSocket message names one of these channels.
const (
	stdinChannel  = 0
	stdoutChannel = 1
	stderrChannel = 2
	statusChannel = 3
	closeChannel  = 255
)

var errConnectionBroke = errors.New("lost the connection to the cluster")

// exitError reports a command that ran in the pod, and failed.
type exitError struct{ message string }

func (e exitError) Error() string { return e.message }

// execStream is the stdin and stdout of a command in a pod. Read returns io.EOF only if the command has succeeded.
type execStream struct {
	conn    *websocket.Conn
	writeMu sync.Mutex

	// Only Read uses the remaining fields. stdout is the unread part of the current message, or nil.
	stdout io.Reader
	stderr remote.Stderr
}

func (s *execStream) Read(p []byte) (int, error) {
	for {
		for s.stdout == nil {
			if err := s.receive(); err != nil {
				return 0, err
			}
		}
		n, err := s.stdout.Read(p)
		if errors.Is(err, io.EOF) { // This is only the end of one message.
			s.stdout = nil
			err = nil
		}
		if n > 0 || err != nil {
			return n, err
		}
	}
}

// receive handles the next message. It returns io.EOF if the command has succeeded, and its stderr if it has failed.
func (s *execStream) receive() error {
	_, message, err := s.conn.NextReader()
	if err != nil {
		return hint.With(fmt.Errorf("%w: %w", errConnectionBroke, err), "check your network and VPN")
	}
	var channel [1]byte
	if _, err := io.ReadFull(message, channel[:]); err != nil {
		return nil //nolint:nilerr // Either the message is empty, or the next call gets the same failure.
	}
	switch channel[0] {
	case stdoutChannel:
		s.stdout = message
	case stderrChannel:
		_, _ = io.Copy(&s.stderr, message)
	case statusChannel:
		return s.readStatus(message)
	}
	return nil
}

func (s *execStream) readStatus(message io.Reader) error {
	var status struct{ Status, Reason, Message string }
	if json.NewDecoder(io.LimitReader(message, 64<<10)).Decode(&status) != nil {
		return nil //nolint:nilerr // Some servers open each channel with an empty message.
	}
	switch {
	case status.Status == "Success":
		return io.EOF
	case status.Reason == "NonZeroExitCode":
		return exitError{message: cmp.Or(s.stderr.String(), status.Message)}
	case reportsUnreachableNode(status.Message): // The API server connects to the node only after the handshake.
		return nodeUnreachableError(status.Message)
	}
	return errors.New(cmp.Or(s.stderr.String(), status.Message))
}

func (s *execStream) Write(p []byte) (int, error) {
	const maxMessageSize = 32 << 10 // This is the size that Kubernetes' own clients send.
	written := 0
	for chunk := range slices.Chunk(p, maxMessageSize) {
		if err := s.send(stdinChannel, chunk); err != nil {
			return written, err
		}
		written += len(chunk)
	}
	return written, nil
}

func (s *execStream) closeStdin() error { return s.send(closeChannel, []byte{stdinChannel}) }

func (s *execStream) send(channel byte, data []byte) error {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	message, err := s.conn.NextWriter(websocket.BinaryMessage)
	if err != nil {
		return err
	}
	// Close returns the first error of these writes.
	_, _ = message.Write([]byte{channel})
	_, _ = message.Write(data)
	return message.Close()
}

// Close interrupts reads and writes. The command sees the end of its stdin.
func (s *execStream) Close() error { return s.conn.Close() }

// interrupt is Close for a caller that has no use for the error.
func (s *execStream) interrupt() { _ = s.Close() }
