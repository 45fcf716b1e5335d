package docker

import (
	"fmt"
	"strings"

	"github.com/docker/docker/api/types/filters"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// labelPrefix makes the keys by which we know our containers.
type labelPrefix string

func (p labelPrefix) managed() string { return string(p) + ".managed" }
func (p labelPrefix) owner() string   { return string(p) + ".owner" }
func (p labelPrefix) session() string { return string(p) + ".session" }
func (p labelPrefix) keep() string    { return string(p) + ".keep" }

func (p *Provider) labels() labelPrefix { return labelPrefix(p.options.LabelPrefix) }

func (p labelPrefix) check(user []provider.Label) error {
	for _, label := range user {
		if strings.HasPrefix(label.Key, string(p)+".") {
			return hint.New(fmt.Sprintf("--label %s: keys that start with %q are ours", label.Key, string(p)+"."), "choose another key")
		}
	}
	return nil
}

func (p labelPrefix) of(spec provider.Spec) map[string]string {
	labels := map[string]string{p.managed(): "true", p.owner(): spec.Owner, p.session(): string(spec.ID)}
	if spec.Keep {
		labels[p.keep()] = "true"
	}
	for _, label := range spec.Labels {
		labels[label.Key] = label.Value
	}
	return labels
}

func withLabel(key, value string) filters.Args {
	return filters.NewArgs(filters.Arg("label", key+"="+value))
}
