//go:build linux && (amd64 || arm64)

package rootfs

import (
	"context"
	"net/http"

	"github.com/distribution/reference"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"parallel-cc/internal/egress/outbound"
	"parallel-cc/internal/provider"
)

const (
	maxAttempts = 5
	// dockerHubHost serves the API of the registry that image names call docker.io.
	dockerHubHost = "registry-1.docker.io"
)

// repository reads from one repository of a registry.
//
// It uses go-containerregistry to authenticate, but not that module's remote package, which cannot resume a download,
// and refuses the redirects of a private registry to its storage.
type repository struct {
	named  reference.Named
	log    provider.Log
	limits limits
	// url is the start of the URLs of the repository's manifests and blobs.
	url         string
	connections *http.Transport
	// client is nil until the registry has answered.
	client *http.Client
}

// connect authenticates with the registry of an image. The caller must close the result.
func (s Store) connect(ctx context.Context, named reference.Named) (*repository, error) {
	registry, err := registryOf(named)
	if err != nil {
		return nil, err
	}
	network, err := outbound.New(s.Env.Get)
	if err != nil {
		return nil, err
	}
	if s.testDial != nil {
		network.Dial = s.testDial
	}
	r := &repository{
		named:  named,
		log:    s.Log,
		limits: s.limits(),
		// The library changes the scheme if a registry on loopback answers only in plain HTTP.
		url:         "https://" + registry.RegistryStr() + "/v2/" + reference.Path(named) + "/",
		connections: network.Transport(),
	}
	guarded := guardedTransport{
		inner:     r.connections,
		plainHTTP: isLoopback(registry.RegistryStr()),
		stall:     r.limits.registryStall,
	}
	login := s.findLogin(ctx, named)
	scopes := []string{registry.Repo(reference.Path(named)).Scope(transport.PullScope)}
	err = r.retry(ctx, func() error {
		authenticated, err := transport.NewWithContext(ctx, registry, login, guarded, scopes)
		if err != nil {
			return err
		}
		r.client = &http.Client{Transport: authenticated}
		return nil
	})
	if err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func registryOf(named reference.Named) (name.Registry, error) {
	host := reference.Domain(named)
	if host == dockerHubDomain {
		host = dockerHubHost
	}
	if isLoopback(host) {
		return name.NewRegistry(host, name.Insecure)
	}
	return name.NewRegistry(host)
}

func (r *repository) close() { r.connections.CloseIdleConnections() }

// get makes one request, and returns an error for any status but success.
//
//nolint:gosec // The user names the registry, and the path holds only a valid tag or digest.
func (r *repository) get(ctx context.Context, path string, header http.Header) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url+path, nil)
	if err != nil {
		return nil, err
	}
	request.Header = header
	response, err := r.client.Do(request)
	if err != nil {
		return nil, err
	}
	if err := transport.CheckError(response, http.StatusOK, http.StatusPartialContent); err != nil {
		_ = response.Body.Close()
		return nil, err
	}
	return response, nil
}

// retry repeats an attempt whose failure may pass, and explains the last failure.
func (r *repository) retry(ctx context.Context, attempt func() error) error {
	for try := 1; ; try++ {
		err := attempt()
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if try == maxAttempts || !mayPass(err, r.client != nil) {
			return explainRegistryError(err, reference.Domain(r.named))
		}
		r.log.Status("trying again: " + describeRegistryError(err))
		r.log.Debugf("trying the registry again: %s", describeRegistryError(err))
		if err := pause(ctx, r.limits.retryPause<<(try-1)); err != nil {
			return err
		}
	}
}
