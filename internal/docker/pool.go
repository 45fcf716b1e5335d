package docker

import (
	"context"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/versions"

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
	if listsCurrentImageNames(e.api) && listedImageName(ctx, e, spec.ID) == spec.Image {
		return true
	}
	image, present, _ := e.images.find(ctx, spec.Image)
	return present && image.id == applied.Image
}

// listsCurrentImageNames reports whether a list of containers gives the id of a container's image, in place of its
// name, once that name refers to another image or to none. The API documents this since version 1.48. Listing one
// container is several times quicker than describing an image in the containerd image store.
func listsCurrentImageNames(api *apiClient) bool {
	return !api.podman && versions.GreaterThanOrEqualTo(api.sdk.ClientVersion(), "1.48")
}

// listedImageName returns the image that the engine lists for a running sandbox, or "" if it lists none.
func listedImageName(ctx context.Context, e *engine, id provider.ID) string {
	options := container.ListOptions{Filters: labelFilter(e.labels.sessionKey(), string(id))}
	listed, err := callForResult(ctx, e.api, func(ctx context.Context) ([]container.Summary, error) {
		return e.api.sdk.ContainerList(ctx, options)
	})
	if err != nil || len(listed) != 1 {
		return ""
	}
	return listed[0].Image
}

// Variables names the environment variables that choose the engine and its network.
func (pooler) Variables() []string {
	return []string{
		"DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG", "DOCKER_CERT_PATH", "DOCKER_TLS", "DOCKER_TLS_VERIFY",
		"DOCKER_API_VERSION", "DOCKER_SOCKET_PATH", "SANDBOX_DOCKER_NETWORK", "PARALLEL_CC_SANDBOX_DOCKER_NETWORK",
	}
}
