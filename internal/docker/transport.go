package docker

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"

	"github.com/docker/cli/cli/connhelper"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
)

type dialFunc func(ctx context.Context) (net.Conn, error)

// dialError carries the cause of a failed connection past the SDK, which
// replaces any error whose text it recognises.
type dialError struct{ cause error }

func (dialError) Error() string   { return "cannot connect" }
func (e dialError) Unwrap() error { return e.cause }

// dialer does TLS itself, so that requests and hijacked streams connect alike.
func (e endpoint) dialer() (dialFunc, error) {
	switch {
	case e.scheme == "npipe":
		return func(ctx context.Context) (net.Conn, error) { return dialPipe(ctx, e.address) }, nil
	case e.scheme == "ssh":
		helper, err := connhelper.GetConnectionHelper(e.address)
		if err != nil {
			return nil, err
		}
		return func(ctx context.Context) (net.Conn, error) {
			conn, err := helper.Dialer(ctx, "", "")
			return sshConn{conn}, err
		}, nil
	case e.certDir != "":
		config, err := e.tlsConfig()
		if err != nil {
			return nil, hint.With(fmt.Errorf("read the TLS files for %s: %w", e, err), tlsRemedy)
		}
		dialer := &tls.Dialer{Config: config}
		return func(ctx context.Context) (net.Conn, error) { return dialer.DialContext(ctx, "tcp", e.address) }, nil
	}
	var dialer net.Dialer
	return func(ctx context.Context) (net.Conn, error) { return dialer.DialContext(ctx, e.scheme, e.address) }, nil
}

// sshConn leaves it to Read to say that ssh has ended, since only that error
// holds what ssh said.
type sshConn struct{ net.Conn }

func (c sshConn) Write(p []byte) (int, error) {
	_, _ = c.Conn.Write(p)
	return len(p), nil
}

func (e endpoint) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: e.skipVerify} //nolint:gosec // the user's choice, as in the docker CLI
	authority, err := os.ReadFile(filepath.Join(e.certDir, "ca.pem"))
	switch {
	case err == nil:
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(authority) {
			return nil, fmt.Errorf("%s holds no certificate", filepath.Join(e.certDir, "ca.pem"))
		}
	case !errors.Is(err, fs.ErrNotExist):
		return nil, err
	}
	if file := filepath.Join(e.certDir, "cert.pem"); fsutil.Exists(file) {
		certificate, err := tls.LoadX509KeyPair(file, filepath.Join(e.certDir, "key.pem"))
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}
