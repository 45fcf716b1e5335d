package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/transport/websocket"
	"k8s.io/streaming/pkg/httpstream"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider/remote"
)

// execProtocol is the first version of the exec protocol that can close a command's stdin.
// It came with Kubernetes 1.30.
const execProtocol = "v5.channel.k8s.io"

// run runs a short command in a pod, with no input, and returns its output.
func (c *cluster) run(ctx context.Context, name string, command ...string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, 2*requestTimeout, errors.New("the pod did not respond in time"))
	defer cancel()
	stream, err := c.exec(ctx, name, command)
	if err != nil {
		return "", err
	}
	defer stream.Close()
	_ = stream.closeStdin() // If this fails, so does the read.
	return remote.ReadOutput(ctx, stream, stream.interrupt)
}

// exec starts a command in a pod. ctx bounds only the start, and not the life of the stream.
func (c *cluster) exec(ctx context.Context, name string, command []string) (*execStream, error) {
	ctx, cancel := c.withRequestTimeout(ctx)
	defer cancel()
	return callWithRetry(ctx, c, func() (*execStream, error) { return c.execOnce(ctx, name, command) })
}

func (c *cluster) execOnce(ctx context.Context, name string, command []string) (*execStream, error) {
	query := url.Values{
		"container": {containerName},
		"command":   command,
		"stdin":     {"true"},
		"stdout":    {"true"},
		"stderr":    {"true"},
	}
	address := c.server + c.podsPath() + "/" + name + "/exec?" + query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	transport, holder, err := websocket.RoundTripperFor(c.config)
	if err != nil {
		return nil, err
	}
	// The handshake obeys the deadline of ctx but not its cancellation, so it runs in a goroutine.
	handshake := make(chan error, 1)
	go func() {
		_, err := websocket.Negotiate(transport, holder, request, execProtocol)
		handshake <- err
	}()
	select {
	case err := <-handshake:
		if err != nil {
			return nil, c.explainHandshakeError(err)
		}
		return &execStream{conn: holder.Connection()}, nil
	case <-ctx.Done():
		go func() { // This goroutine ends with the handshake.
			if <-handshake == nil {
				_ = holder.Connection().Close()
			}
		}()
		return nil, context.Cause(ctx)
	}
}

// explainHandshakeError returns an apiError if the server refused the handshake, so that callWithRetry can judge it.
func (c *cluster) explainHandshakeError(err error) error {
	failure, ok := errors.AsType[*httpstream.UpgradeFailureError](err)
	if !ok {
		return err
	}
	if status, ok := errors.AsType[*apierrors.StatusError](failure.Cause); ok {
		return apiErrorFrom(status)
	}
	// A response from a proxy, or from the server's own throttling, is not a Status object.
	// Its code is then only in the error's text, as in "bad handshake (429 Too Many Requests)".
	if _, status, found := strings.Cut(failure.Cause.Error(), "bad handshake ("); found {
		if code, _ := strconv.Atoi(fmt.Sprintf("%.3s", status)); isBusyStatus(code) {
			return &apiError{Code: code, Message: "HTTP " + strings.Replace(status, ")", "", 1)}
		}
	}
	return hint.With(fmt.Errorf("cannot open a WebSocket to the pod through %s: %w", c.server, failure.Cause),
		"check that the cluster has Kubernetes 1.30 or later, and that any proxy in front of it allows WebSockets")
}

// apiErrorFrom takes the delay from the status itself, because client-go does not pass on a handshake's headers.
func apiErrorFrom(status *apierrors.StatusError) *apiError {
	seconds, asksForRetry := apierrors.SuggestsClientDelay(status)
	return &apiError{
		Code:         int(status.ErrStatus.Code),
		Message:      status.ErrStatus.Message,
		asksForRetry: asksForRetry,
		retryAfter:   remote.RetryDelay(seconds),
	}
}
