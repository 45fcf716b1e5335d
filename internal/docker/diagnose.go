package docker

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"strings"

	"github.com/docker/docker/client"

	"parallel-cc/internal/hint"
)

const tlsHint = "check that DOCKER_CERT_PATH or the Docker context has this engine's ca.pem, cert.pem and key.pem"

// diagnose turns a failure to talk to the engine into an error that gives the cause and a hint.
// It returns any other error, such as an error response from the engine, unchanged.
func diagnose(m Machine, at endpoint, err error) error {
	if errors.Is(err, errTimeout) {
		return hint.With(fmt.Errorf("the container engine at %s %w", at, err),
			"if it is busy or still starting, try again; otherwise "+serviceHint(m, at, "restart"))
	}
	if status, ok := errors.AsType[*statusError](err); ok {
		return diagnoseStatus(at, status)
	}
	if isConnectionError(err) {
		return diagnoseConnection(m, at, err)
	}
	return err
}

func diagnoseStatus(at endpoint, status *statusError) error {
	if strings.Contains(status.body, "HTTPS") {
		return hint.New(fmt.Sprintf("the container engine at %s expects TLS", at),
			"set DOCKER_TLS_VERIFY=1, and set DOCKER_CERT_PATH to the directory with ca.pem, cert.pem and key.pem")
	}
	return hint.With(fmt.Errorf("the server at %s responded with %w", at, status), at.reconfigureHint())
}

func diagnoseConnection(m Machine, at endpoint, err error) error {
	cause := rootCause(err)
	switch {
	case at.scheme == "ssh":
		return hint.With(fmt.Errorf("cannot reach the container engine at %s: %w", at, cause),
			"check that ssh can log in to that machine without a prompt, and that `docker version` works there")
	case isTLSError(err):
		return hint.With(fmt.Errorf("the TLS connection to the container engine at %s failed: %w", at, cause), tlsHint)
	case errors.Is(err, fs.ErrPermission):
		return hint.New(fmt.Sprintf("permission denied on the container engine's socket %s", at),
			permissionHint(m)+orNativeHint(m))
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, errRefused):
		return diagnoseNotRunning(m, at, errors.Is(err, errRefused))
	}
	return hint.With(fmt.Errorf("the connection to the container engine at %s failed: %w", at, cause),
		"try again; if that fails too, "+serviceHint(m, at, "restart"))
}

// diagnoseNotRunning explains why nothing listens at an endpoint.
// refused means that the connection was refused, which shows that an engine once made the socket.
func diagnoseNotRunning(m Machine, at endpoint, refused bool) error {
	start := serviceHint(m, at, "start")
	switch {
	case at.context != "":
		message := fmt.Sprintf("the Docker context %q points at %s://%s, where no container engine is running",
			at.context, at.scheme, at.address)
		return hint.New(message, start+"; or "+at.reconfigureHint())
	case at.variable != "":
		message := fmt.Sprintf("the container engine at %s is not running", at)
		return hint.New(message, start+"; or "+at.reconfigureHint())
	case refused || installedPackaging(m) != packagingUnknown:
		return hint.New(fmt.Sprintf("a container engine is installed, but is not running at %s", at),
			start+orNativeHint(m))
	}
	return hint.New("no container engine was found", installHint(m)+"; "+withoutEngineHint(m))
}

// orNativeHint ends a hint with the way round an engine that cannot be used, if this host has one.
func orNativeHint(m Machine) string {
	if m.OS != "linux" || !m.Installed("bwrap") {
		return ""
	}
	return "; " + withoutEngineHint(m)
}

func isConnectionError(err error) bool {
	_, inRequest := errors.AsType[*url.Error](err)
	_, inDial := errors.AsType[dialError](err)
	return inRequest || inDial || client.IsErrConnectionFailed(err) || isTransient(err)
}

func isTLSError(err error) bool {
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	opErr, isOpErr := errors.AsType[*net.OpError](err)
	// crypto/tls reports an alert from the server under this operation.
	isAlert := isOpErr && opErr.Op == "remote error"
	return badCertificate || notTLS || isAlert
}

// rootCause removes the SDK's wrapping, whose text names the dummy host of the request's URL.
func rootCause(err error) error {
	if dial, ok := errors.AsType[dialError](err); ok {
		return dial.cause
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		return request.Err
	}
	return err
}
