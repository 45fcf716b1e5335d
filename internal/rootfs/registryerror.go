//go:build linux && (amd64 || arm64)

package rootfs

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// mayPass reports whether a request that failed is worth repeating. If the registry has never answered, a failure to
// connect is not: the name is probably wrong or the host offline, and the user should hear that at once.
func mayPass(err error, hasAnswered bool) bool {
	if isCertificateError(err) || errors.Is(err, errPlainHTTP) {
		return false
	}
	if status := statusOf(err); status != 0 {
		return status >= http.StatusInternalServerError ||
			status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
	}
	if hasAnswered {
		return true
	}
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "read"
}

// statusOf returns the HTTP status with which the registry refused a request, or 0 for any other error.
func statusOf(err error) int {
	if refusal, ok := errors.AsType[*transport.Error](err); ok {
		return refusal.StatusCode
	}
	return 0
}

func isCertificateError(err error) bool {
	_, ok := errors.AsType[*tls.CertificateVerificationError](err)
	return ok
}

// explainRegistryError returns provider.ErrUnreachable, provider.ErrNotAllowed or provider.ErrNoImage, with a hint.
func explainRegistryError(err error, domain string) error {
	kind := provider.ErrUnreachable
	remedy := "check that this host can reach " + domain + ", and set HTTPS_PROXY if it needs a proxy"
	switch status := statusOf(err); {
	case isCertificateError(err):
		remedy = "if the registry has a CA certificate of its own, set SSL_CERT_FILE to that file"
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		kind = provider.ErrNotAllowed
		remedy = "check the image name; if the image is private, run `docker login " + hint.ShellQuote(domain) + "`"
	case status == http.StatusNotFound:
		kind = provider.ErrNoImage
		remedy = "check the image's name and tag"
	case status == http.StatusTooManyRequests:
		remedy = "the registry limits pulls; try again later, or run `docker login " + hint.ShellQuote(domain) + "`"
	case status != 0:
		remedy = "try again later"
	case errors.Is(err, errPlainHTTP), errors.Is(err, http.ErrSchemeMismatch):
		remedy = "check that " + domain + " is reachable over HTTPS; only a registry on loopback may use plain HTTP"
	}
	return hint.With(fmt.Errorf("%w (%s)", kind, describeRegistryError(err)), remedy)
}

// describeRegistryError leaves out URLs, since that of a redirect may hold a signature that gives access.
func describeRegistryError(err error) string {
	if refusal, ok := errors.AsType[*transport.Error](err); ok && !isCertificateError(err) {
		status := fmt.Sprintf("%d %s", refusal.StatusCode, http.StatusText(refusal.StatusCode))
		if len(refusal.Errors) == 0 {
			return status
		}
		return excerpt(status + ": " + refusal.Errors[0].Message)
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return describeRegistryError(failure.Err)
	}
	// The library quotes a token response that it cannot use on the lines after the first.
	first, _, _ := strings.Cut(err.Error(), "\n")
	return excerpt(first)
}
