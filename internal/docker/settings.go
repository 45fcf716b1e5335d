package docker

import (
	"slices"
	"strings"

	"parallel-cc/internal/config"
	"parallel-cc/internal/provider"
)

const imageKey = "providers.docker.image"

// settings holds the keys of providers.docker that only this provider uses.
// The section's other keys fill config.Sandbox, where other providers can take them over.
type settings struct {
	baseImage   string
	networkName string
	labelPrefix string
}

// Rows implements config.ProviderSettings.
func (s *settings) Rows(general *config.Config) []config.Setting {
	sandbox := &general.Sandbox
	return slices.Concat(s.imageRows(sandbox), s.engineRows(sandbox), confinementRows(sandbox))
}

func (s *settings) imageRows(sandbox *config.Sandbox) []config.Setting {
	return []config.Setting{{
		Key:       imageKey,
		Default:   provider.DefaultImage,
		Variables: []string{"PARALLEL_CC_DOCKER_IMAGE"},
		Flag:      "image",
		FlagAlias: "docker-image",
		Usage:     "container `image` to run the command in",
		Binding:   config.Bind(&sandbox.Image, config.ParseImage),
		Doc: "The container image that the sandbox runs in. The default image is built on first use, and is never " +
			"pulled. Kubernetes uses this image too, unless `providers.kubernetes.image` is set.",
	}, {
		Key:        "providers.docker.baseImage",
		Variables:  []string{"PARALLEL_CC_DOCKER_BASE_IMAGE"},
		NeedsTrust: config.Always,
		Binding:    config.Bind(&s.baseImage, config.ParseImage),
		Doc: "The base image from which the default image is built. It must be Debian or Ubuntu with Node.js. By " +
			"default, it is the one that the embedded Dockerfile names.",
	}, {
		Key:        "providers.docker.pull",
		Default:    "missing",
		Choices:    []string{"missing", "always", "never"},
		Flag:       "pull",
		Usage:      "`when` to pull the image",
		NeedsTrust: allowsForbiddenPull,
		Binding:    config.BindChoice(&sandbox.Pull),
		TrustWhen:  "if your config file has `never`, and the project file has another value",
		Doc:        "When to pull the image. This applies to Kubernetes too.",
	}}
}

func (s *settings) engineRows(sandbox *config.Sandbox) []config.Setting {
	return []config.Setting{{
		Key:        "providers.docker.network",
		Default:    provider.NetworkNone,
		Variables:  []string{"PARALLEL_CC_DOCKER_NETWORK"},
		Flag:       "network",
		FlagAlias:  "docker-network",
		SharedFlag: true,
		Usage:      "network to connect to: none, bridge, host, or the `name` of a Docker network",
		NeedsTrust: config.Unless(provider.NetworkNone),
		Binding:    config.Bind(&sandbox.Network, parseNetworkSetting),
		TrustWhen:  "unless it is `none`",
		Doc: "The sandbox's network. `none` has only loopback, and is the only one that works with " +
			"`sandbox.allowHosts`. `bridge` gives unrestricted outbound access, and `host` shares the host's " +
			"network. Any other value is the name of a Docker network. In a config file this applies only to " +
			"Docker; the flag and the environment variable apply to every provider.",
	}, {
		Key:        "providers.docker.networkName",
		Default:    "parallel-cc",
		Variables:  []string{"PARALLEL_CC_SANDBOX_DOCKER_NETWORK", "SANDBOX_DOCKER_NETWORK"},
		NeedsTrust: config.Always,
		Binding:    config.Bind(&s.networkName, parseNetworkName),
		Doc:        "The name of the Docker network that is created for `--network bridge`.",
	}, {
		Key:        "providers.docker.labelPrefix",
		Default:    "parallel-cc",
		NeedsTrust: config.Always,
		Binding:    config.Bind(&s.labelPrefix, parseLabelPrefix),
		Doc: "The prefix of the labels on parallel-cc's containers. Cleanup finds containers by these labels, so " +
			"run `parallel-cc sandbox prune` before you change it.",
	}}
}

func confinementRows(sandbox *config.Sandbox) []config.Setting {
	return []config.Setting{{
		Key:        "providers.docker.memoryLimit",
		Default:    "4g",
		Variables:  []string{"PARALLEL_CC_DOCKER_MEMORY_LIMIT"},
		Flag:       "memory",
		FlagAlias:  "docker-memory",
		SharedFlag: true,
		Usage:      "memory limit, as a `size` such as 512m or 8g",
		NeedsTrust: config.IfRaised(config.ParseSize),
		Binding:    config.BindLimit(&sandbox.Limits.Memory, config.ParseSize),
		Format:     config.FormatSize,
		TrustWhen:  "if it raises the limit that would apply without the project file",
		Doc: "The sandbox's memory limit. There is no swap. This applies to Kubernetes too, and to the native " +
			"provider where the host can enforce it.",
	}, {
		Key:        "providers.docker.cpuLimit",
		Kind:       config.KindNumber,
		Default:    "2",
		Variables:  []string{"PARALLEL_CC_DOCKER_CPU_LIMIT"},
		Flag:       "cpus",
		FlagAlias:  "docker-cpus",
		SharedFlag: true,
		Usage:      "CPU limit, as a `number` of CPUs such as 0.5",
		NeedsTrust: config.IfRaised(config.ParseCPUs),
		Binding:    config.BindLimit(&sandbox.Limits.CPUs, config.ParseCPUs),
		Format:     config.FormatCPUs,
		TrustWhen:  "if it raises the limit that would apply without the project file",
		Doc: "The number of CPUs that the sandbox may use. This applies to Kubernetes too, and to the native " +
			"provider where the host can enforce it.",
	}, {
		Key:        "providers.docker.pidsLimit",
		Kind:       config.KindNumber,
		Default:    "4096",
		Flag:       "pids",
		SharedFlag: true,
		Usage:      "maximum `number` of processes and threads",
		NeedsTrust: config.IfRaised(config.ParsePids),
		Binding:    config.BindLimit(&sandbox.Limits.Pids, config.ParsePids),
		Format:     config.FormatPids,
		TrustWhen:  "if it raises the limit that would apply without the project file",
		Doc: "The maximum number of processes and threads in the sandbox. parallel-cc's helper process uses about " +
			"14 of them. This applies to the native provider too, where the host can enforce it.",
	}, {
		Key:        "providers.docker.runtime",
		Flag:       "runtime",
		SharedFlag: true,
		Usage:      "`name` of the container runtime, such as runsc",
		NeedsTrust: config.Always,
		Binding:    config.Bind(&sandbox.Runtime, config.ParseWord),
		Doc: "A container runtime that the engine has, such as `runsc` for gVisor. By default, it is the engine's " +
			"default runtime.",
	}}
}

// Adjust implements config.ProviderSettings. This provider's own rows have already filled config.Sandbox.
func (*settings) Adjust(loaded *config.Loaded) config.Config { return loaded.Config }

// allowsForbiddenPull is true if the user has forbidden pulls and the project allows them.
func allowsForbiddenPull(o config.Override) bool {
	isNever := func(text string) bool { return strings.EqualFold(strings.TrimSpace(text), string(provider.PullNever)) }
	return isNever(o.Baseline) && !isNever(o.Project)
}

func isBuiltInNetwork(name string) bool {
	builtIn := []string{provider.NetworkNone, provider.NetworkBridge, provider.NetworkHost}
	return slices.Contains(builtIn, strings.ToLower(name))
}

func parseNetworkSetting(text string) (string, error) {
	if isBuiltInNetwork(text) {
		return strings.ToLower(text), nil
	}
	if !config.IsName(text) {
		return "", config.Invalid(text, "a network", "use none, bridge, host, or a name from `docker network ls`")
	}
	return text, nil
}

// parseNetworkName parses the name of the network that is created for --network bridge.
func parseNetworkName(text string) (string, error) {
	if !config.IsName(text) || isBuiltInNetwork(text) || text == "default" {
		return "", config.Invalid(text, "a name for the bridge network",
			"use letters, digits and _.-; to choose the kind of network, use --network")
	}
	return text, nil
}

func parseLabelPrefix(text string) (string, error) {
	if !config.IsName(text) {
		return "", config.Invalid(text, "a label prefix", "use letters, digits and _.-, as in com.example.sandbox")
	}
	return strings.TrimSuffix(text, "."), nil
}
