package docker

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"

	"github.com/docker/cli/cli/connhelper"
	"github.com/docker/go-connections/tlsconfig"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
)

// dialFunc opens a connection to an engine.
type dialFunc func(ctx context.Context) (net.Conn, error)

// dialError hides the text of a failure to connect. The SDK replaces any error whose text it recognizes,
// which would lose the cause.
type dialError struct{ cause error }

func (dialError) Error() string   { return "cannot connect" }
func (e dialError) Unwrap() error { return e.cause }

// newTransport returns a transport that sends every request to the endpoint.
func newTransport(at endpoint) (*http.Transport, error) {
	dial, err := newDialer(at)
	if err != nil {
		return nil, err
	}
	return &http.Transport{
		MaxIdleConnsPerHost: 4,
		DisableCompression:  true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			conn, err := dial(ctx)
			if err != nil {
				return nil, dialError{err}
			}
			return conn, nil
		},
	}, nil
}

func newDialer(at endpoint) (dialFunc, error) {
	switch {
	case at.scheme == "npipe":
		return func(ctx context.Context) (net.Conn, error) { return dialPipe(ctx, at.address) }, nil
	case at.scheme == "ssh":
		return newSSHDialer(at)
	case at.certDir != "":
		return newTLSDialer(at)
	}
	var dialer net.Dialer
	return func(ctx context.Context) (net.Conn, error) { return dialer.DialContext(ctx, at.scheme, at.address) }, nil
}

func newSSHDialer(at endpoint) (dialFunc, error) {
	helper, err := connhelper.GetConnectionHelper(at.address)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) (net.Conn, error) {
		conn, err := helper.Dialer(ctx, "", "")
		return sshConn{conn}, err
	}, nil
}

// sshConn ignores write errors, so that Read is what reports that ssh has exited.
// Only the error of Read includes ssh's stderr.
type sshConn struct{ net.Conn }

func (c sshConn) Write(p []byte) (int, error) {
	_, _ = c.Conn.Write(p)
	return len(p), nil
}

// newTLSDialer does the handshake in the dialer and not in the transport,
// so that ordinary requests and hijacked streams connect in the same way.
func newTLSDialer(at endpoint) (dialFunc, error) {
	config, err := tlsconfig.Client(tlsOptions(at))
	if err != nil {
		return nil, hint.With(fmt.Errorf("read the TLS files for %s: %w", at, err), tlsHint)
	}
	dialer := &tls.Dialer{Config: config}
	return func(ctx context.Context) (net.Conn, error) { return dialer.DialContext(ctx, "tcp", at.address) }, nil
}

// tlsOptions names the endpoint's certificate files. Each is optional: without ca.pem the system's CA certificates
// are trusted, and without cert.pem the client offers no certificate.
func tlsOptions(at endpoint) tlsconfig.Options {
	options := tlsconfig.Options{InsecureSkipVerify: at.skipVerify, ExclusiveRootPools: true}
	caFile := filepath.Join(at.certDir, "ca.pem")
	// A file that may exist but cannot be read must cause an error, and not a fallback to the system's certificates.
	if _, err := os.Stat(caFile); !errors.Is(err, fs.ErrNotExist) {
		options.CAFile = caFile
	}
	if certFile := filepath.Join(at.certDir, "cert.pem"); fsutil.Exists(certFile) {
		options.CertFile = certFile
		options.KeyFile = filepath.Join(at.certDir, "key.pem")
	}
	return options
}
