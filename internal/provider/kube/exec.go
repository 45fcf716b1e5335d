package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"

	gorilla "github.com/gorilla/websocket"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/transport/websocket"
	"k8s.io/streaming/pkg/httpstream"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// protocol came with Kubernetes 1.30, and is the first that can end a command's input.
const protocol = "v5.channel.k8s.io"

// Each message starts with its channel.
const (
	stdinChannel  = 0
	stdoutChannel = 1
	stderrChannel = 2
	statusChannel = 3
	closeChannel  = 255
)

var errBroken = errors.New("the connection to the cluster broke")

// stream is the stdin and stdout of a command in a pod. Reading ends with
// io.EOF only if the command has succeeded.
type stream struct {
	conn    *gorilla.Conn
	writing sync.Mutex
	// The rest is the reader's.
	message   io.Reader
	complaint strings.Builder
}

// exec starts a command. ctx bounds only that.
func (c *cluster) exec(ctx context.Context, name string, command []string) (s *stream, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, requestTimeout, c.explain(errSilent))
	defer cancel()
	err = c.persist(ctx, func() (err error) {
		s, err = c.upgrade(ctx, name, command)
		return err
	})
	return s, err
}

func (c *cluster) upgrade(ctx context.Context, name string, command []string) (*stream, error) {
	query := url.Values{"container": {containerName}, "command": command, "stdin": {"true"}, "stdout": {"true"}, "stderr": {"true"}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.server+c.pods()+"/"+name+"/exec?"+query.Encode(), nil)
	if err != nil {
		return nil, err
	}
	transport, holder, err := websocket.RoundTripperFor(c.config)
	if err != nil {
		return nil, err
	}
	opened := make(chan error, 1)
	go func() { // the handshake heeds a deadline, but no cancellation
		_, err := websocket.Negotiate(transport, holder, request, protocol)
		opened <- err
	}()
	select {
	case err = <-opened:
	case <-ctx.Done():
		go func() {
			if <-opened == nil {
				_ = holder.Connection().Close()
			}
		}()
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, c.explainUpgrade(err)
	}
	return &stream{conn: holder.Connection()}, nil
}

func (c *cluster) explainUpgrade(err error) error {
	upgrade, ok := errors.AsType[*httpstream.UpgradeFailureError](err)
	if !ok {
		return err
	}
	if status, ok := errors.AsType[*apierrors.StatusError](upgrade.Cause); ok {
		return &refusal{Code: int(status.ErrStatus.Code), Message: status.ErrStatus.Message}
	}
	// An answer that is no Status, as from a proxy or from the server's own throttling, has its code only in these words.
	if _, rest, found := strings.Cut(upgrade.Cause.Error(), "bad handshake ("); found {
		if code, _ := strconv.Atoi(fmt.Sprintf("%.3s", rest)); code == http.StatusTooManyRequests || code > http.StatusNotImplemented {
			return &refusal{Code: code, Message: "the cluster answered " + strings.Replace(rest, ")", "", 1)}
		}
	}
	return hint.With(fmt.Errorf("the cluster at %s opens no WebSocket to the pod: %w", c.server, upgrade.Cause), "it needs Kubernetes 1.30 or later, and any proxy before it must pass WebSockets")
}

// runGuest runs a short role of the guest, and returns its output.
func (c *cluster) runGuest(ctx context.Context, name string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, 2*requestTimeout, errors.New("the pod gave no answer"))
	defer cancel()
	s, err := c.exec(ctx, name, append([]string{provider.GuestPath}, args...))
	if err != nil {
		return "", err
	}
	defer s.Close()
	defer context.AfterFunc(ctx, func() { _ = s.Close() })()
	_ = s.closeInput() // reading meets the same failure
	output, err := io.ReadAll(io.LimitReader(s, 64<<10))
	return strings.TrimSpace(string(output)), cmp.Or(context.Cause(ctx), err)
}

func (s *stream) Read(p []byte) (int, error) {
	for {
		if s.message != nil {
			n, err := s.message.Read(p)
			if errors.Is(err, io.EOF) {
				s.message, err = nil, nil
			}
			if n > 0 || err != nil {
				return n, err
			}
			continue
		}
		if err := s.next(); err != nil {
			return 0, err
		}
	}
}

// next takes one message, and keeps it if it is output.
func (s *stream) next() error {
	const maxComplaint = 2000
	_, message, err := s.conn.NextReader()
	if err != nil {
		return hint.With(fmt.Errorf("%w: %w", errBroken, err), "check your network")
	}
	channel := make([]byte, 1)
	if _, err := io.ReadFull(message, channel); err != nil {
		return nil //nolint:nilerr // it is empty, or else the next meets the failure
	}
	switch channel[0] {
	case stdoutChannel:
		s.message = message
	case stderrChannel:
		_, _ = io.CopyN(&s.complaint, message, int64(maxComplaint-s.complaint.Len()))
	case statusChannel:
		var end struct{ Status, Message string }
		if json.NewDecoder(io.LimitReader(message, 64<<10)).Decode(&end) != nil {
			return nil //nolint:nilerr // some servers greet each channel
		}
		if end.Status == "Success" {
			return io.EOF
		}
		return errors.New(cmp.Or(strings.TrimSpace(s.complaint.String()), end.Message))
	}
	return nil
}

func (s *stream) Write(p []byte) (written int, err error) {
	const most = 32 << 10 // what the server's own clients send
	for written < len(p) && err == nil {
		piece := p[written:min(written+most, len(p))]
		if err = s.send(stdinChannel, piece); err == nil {
			written += len(piece)
		}
	}
	return written, err
}

func (s *stream) closeInput() error { return s.send(closeChannel, []byte{stdinChannel}) }

func (s *stream) send(channel byte, data []byte) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	message, err := s.conn.NextWriter(gorilla.BinaryMessage)
	if err != nil {
		return err
	}
	_, _ = message.Write([]byte{channel}) // Close has the first failure
	_, _ = message.Write(data)
	return message.Close()
}

// Close interrupts reads and writes. The command sees its input end.
func (s *stream) Close() error { return s.conn.Close() }
