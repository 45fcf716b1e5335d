package docker

import (
	"fmt"
	"strings"

	"github.com/docker/docker/api/types/filters"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// labelPrefix starts the keys of the labels that mark this program's containers, volumes and network.
type labelPrefix string

func (p labelPrefix) managedKey() string { return string(p) + ".managed" }
func (p labelPrefix) ownerKey() string   { return string(p) + ".owner" }
func (p labelPrefix) sessionKey() string { return string(p) + ".session" }
func (p labelPrefix) keepKey() string    { return string(p) + ".keep" }

// checkUserLabels returns an error if one of the user's labels has the reserved prefix.
func (p labelPrefix) checkUserLabels(labels []provider.Label) error {
	reserved := string(p) + "."
	for _, label := range labels {
		if strings.HasPrefix(label.Key, reserved) {
			message := fmt.Sprintf("--label %s: keys that start with %q are reserved", label.Key, reserved)
			return hint.New(message, "choose another key")
		}
	}
	return nil
}

// forSandbox returns the labels of a sandbox's container and volumes, including the user's.
func (p labelPrefix) forSandbox(spec provider.Spec) map[string]string {
	labels := map[string]string{p.managedKey(): "true", p.ownerKey(): spec.Owner, p.sessionKey(): string(spec.ID)}
	if spec.Keep {
		labels[p.keepKey()] = "true"
	}
	for _, label := range spec.Labels {
		labels[label.Key] = label.Value
	}
	return labels
}

// forSharedVolume returns the labels of a volume that all of an owner's sandboxes share.
func (p labelPrefix) forSharedVolume(owner string) map[string]string {
	return map[string]string{p.managedKey(): "true", p.ownerKey(): owner}
}

func labelFilter(key, value string) filters.Args {
	return filters.NewArgs(filters.Arg("label", key+"="+value))
}
