package config

import (
	"cmp"
	"strings"
	"time"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// Kubernetes is the section providers.kubernetes.
type Kubernetes struct {
	Context, Namespace string
	// These three take the place of Docker's, which For sees to.
	Image, Network, RuntimeClass string

	CPURequest                    float64
	MemoryRequest                 int64
	PullSecrets                   []string
	Grace, Lifetime, StartTimeout time.Duration
}

func kubernetesSettings() []setting {
	const section = "providers.kubernetes."
	return []setting{{
		key: section + "context", variables: []string{"PARALLEL_CC_KUBERNETES_CONTEXT"}, widens: always,
		flag: "context", alias: "kube-context", usage: "kubeconfig context, by `name`, for --provider kubernetes",
		apply: into(parseText, func(c *Config) *string { return &c.Kubernetes.Context }),
	}, {
		key: section + "namespace", variables: []string{"PARALLEL_CC_KUBERNETES_NAMESPACE"}, widens: always,
		flag: "namespace", alias: "kube-namespace", usage: "namespace of the pod, by `name`, for --provider kubernetes",
		apply: into(parseWord, func(c *Config) *string { return &c.Kubernetes.Namespace }),
	}, {
		key: section + "runtimeClass", variables: []string{"PARALLEL_CC_KUBERNETES_RUNTIME_CLASS"}, widens: always,
		flag: "runtime-class", alias: "kube-runtime-class", usage: "runtime class of the pod, by `name`, for --provider kubernetes",
		apply: into(parseWord, func(c *Config) *string { return &c.Kubernetes.RuntimeClass }),
	}, {
		key:   section + "image",
		apply: into(parseImage, func(c *Config) *string { return &c.Kubernetes.Image }),
	}, {
		key: section + "network", choices: []string{provider.NetworkNone, provider.NetworkBridge}, widens: unless(provider.NetworkNone),
		apply: into(choice[string], func(c *Config) *string { return &c.Kubernetes.Network }),
	}, {
		key: section + "cpuRequest", kind: number, fallback: "0.25", widens: always,
		apply: into(func(v value) (float64, error) { return parseCPUs(v.text) }, func(c *Config) *float64 { return &c.Kubernetes.CPURequest }),
	}, {
		key: section + "memoryRequest", fallback: "512m", widens: always,
		apply: into(func(v value) (int64, error) { return parseMemory(v.text) }, func(c *Config) *int64 { return &c.Kubernetes.MemoryRequest }),
	}, {
		key: section + "imagePullSecrets", kind: list, widens: always,
		apply: onto(parseWord, func(c *Config) *[]string { return &c.Kubernetes.PullSecrets }),
	}, {
		key: section + "gracePeriod", fallback: "15m", widens: always,
		apply: into(parsePeriod, func(c *Config) *time.Duration { return &c.Kubernetes.Grace }),
	}, {
		key: section + "lifetime", fallback: "24h", widens: always,
		apply: into(parsePeriod, func(c *Config) *time.Duration { return &c.Kubernetes.Lifetime }),
	}, {
		key: section + "startTimeout", fallback: "30s",
		apply: into(parsePeriod, func(c *Config) *time.Duration { return &c.Kubernetes.StartTimeout }),
	}}
}

func parsePeriod(v value) (time.Duration, error) {
	period, err := parseTimeout(v)
	if err != nil || period < time.Second {
		return 0, invalid(v.text, "a duration of a second or more", "write it as 90s, 10m or 2h")
	}
	return period, nil
}

// parseText takes any one line.
func parseText(v value) (string, error) {
	if v.text == "" || strings.ContainsAny(v.text, "\r\n") {
		return "", invalid(v.text, "a name", "give one, or leave the setting out")
	}
	return v.text, nil
}

// For returns the settings as they hold for one provider. Docker's image and
// limits are every provider's, but what a file says of its network, runtime and
// processes is true of an engine alone. A flag or a variable is for whichever runs.
func (l *Loaded) For(name string) Config {
	c := l.Config
	if name == "docker" {
		return c
	}
	var image, network, runtime string
	if name == "kubernetes" {
		image, network, runtime = c.Kubernetes.Image, c.Kubernetes.Network, c.Kubernetes.RuntimeClass
	}
	stored := func(key string) bool {
		layer := l.Origin("providers.docker." + key).Layer
		return layer != Flag && layer != Environment
	}
	if stored("image") {
		c.Docker.Image = cmp.Or(image, c.Docker.Image)
	}
	if stored("network") {
		c.Docker.Network = cmp.Or(network, provider.NetworkNone)
	}
	if stored("runtime") {
		c.Docker.Runtime = runtime
	}
	if stored("pidsLimit") {
		c.Docker.Limits.Pids.Required = false
	}
	return c
}

// CheckFlagsFor refuses a flag that only another provider could obey.
func (l *Loaded) CheckFlagsFor(name string) error {
	for _, s := range l.table {
		section, isProviders := strings.CutPrefix(s.key, "providers.")
		if owner, _, _ := strings.Cut(section, "."); isProviders && owner != name && owner != "docker" && l.Origin(s.key).Layer == Flag {
			return hint.New("--"+s.flag+" is for the provider "+owner+", and this run has "+name, "add --provider "+owner+", or leave the flag out")
		}
	}
	return nil
}
