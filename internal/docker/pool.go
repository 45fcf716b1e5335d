package docker

import (
	"context"

	"parallel-cc/internal/provider"
)

// pooler implements provider.Pooler.
type pooler struct{ connector *connector }

// IsCurrent reports whether the image's name still refers to the image that the sandbox was created from.
func (p pooler) IsCurrent(ctx context.Context, spec provider.Spec, applied provider.Applied) bool {
	e, err := p.connector.connect(ctx)
	if err != nil {
		return false
	}
	image, present, _ := e.images.find(ctx, spec.Image)
	return present && image.id == applied.Image
}

// Variables names the environment variables that choose the engine and its network.
func (pooler) Variables() []string {
	return []string{
		"DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG", "DOCKER_CERT_PATH", "DOCKER_TLS", "DOCKER_TLS_VERIFY",
		"DOCKER_API_VERSION", "DOCKER_SOCKET_PATH", "SANDBOX_DOCKER_NETWORK", "PARALLEL_CC_SANDBOX_DOCKER_NETWORK",
	}
}
